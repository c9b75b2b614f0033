"""The ordered logit: `P(y <= k) = sigmoid(cut_k - x @ coef)`."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from crashsev.models.cumulative import Design, log_likelihood, maximise, relative
from crashsev.support.errors import require
from crashsev.support.validation import ClassWeight, Integers, State, Vector

_PENALTIES, _USUAL_PENALTY = (1000, 300, 100, 30, 10, 3), 30
_MANY_ROWS = 30_000  # With more, the penalty matters too little to search for.


class OrderedLogit(ClassifierMixin, BaseEstimator):
    """Proportional odds (McCullagh, 1980) by Newton's method, with a ridge `penalty` on `coef`.

    With `penalty=None`, the penalty is the one that does best on the validation rows, or else 30.
    """

    class Saved(State):
        penalty: float | None
        class_weight: ClassWeight
        classes_: Integers
        mean_: Vector
        coef_: Vector
        cuts_: Vector
        tuned_: dict[str, int]

    def __init__(self, penalty: float | None = 1.0, class_weight: str | None = None) -> None:
        self.penalty = penalty
        self.class_weight = class_weight

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        validation: tuple[np.ndarray, np.ndarray] | None = None,
        sample_weight: np.ndarray | None = None,
    ) -> Self:
        require("penalty", self.penalty, (self.penalty or 0) >= 0, "at least 0")
        self.classes_, y = np.unique(y, return_inverse=True)
        self.tuned_: dict[str, int] = {}
        self.mean_ = X.mean(0, dtype=float)
        weights = compute_sample_weight(self.class_weight, y) * relative(sample_weight, len(y))
        rows = Design(X, y, weights)
        params = rows.start()
        if self.penalty is not None or validation is None:
            params = maximise(
                params, rows, _USUAL_PENALTY if self.penalty is None else self.penalty
            )
        else:
            held_y = np.searchsorted(self.classes_, validation[1])
            held = Design(validation[0], held_y, compute_sample_weight(self.class_weight, held_y))
            best = -np.inf
            for penalty in _PENALTIES if len(X) < _MANY_ROWS else (30,):
                trial = maximise(params, rows, penalty)
                if (score := log_likelihood(trial, held)) < best:
                    break
                best, params, self.tuned_ = score, trial, {"penalty": penalty}
        self.coef_, self.cuts_ = np.split(params, [X.shape[1]])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.probabilities(X @ self.coef_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(1)]

    def probabilities(self, score: np.ndarray) -> np.ndarray:
        return np.diff(expit(self.cuts_ - score[:, None]), prepend=0, append=1)

    def contributions(self, X: np.ndarray, is_ksi: np.ndarray) -> np.ndarray:
        """SHAP values of the log-odds of KSI, per column."""
        return (X - self.mean_) * self.coef_
