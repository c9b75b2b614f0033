"""The ordered logit: `P(y <= k) = sigmoid(cut_k - x @ coef)`."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from crashsev.support.errors import require, warn_unconverged
from crashsev.support.state import ClassWeight, Integers, State, Vector

_PENALTIES = (1000, 300, 100, 30, 10, 3)
_MANY_ROWS = 30_000  # With more, the penalty matters too little to search for.
_CHUNK_CELLS = 2**21
_MAX_STEPS = 50


class OrderedLogit(ClassifierMixin, BaseEstimator):
    """Proportional odds (McCullagh, 1980) by Newton's method, with a ridge `penalty` on `coef`.

    With `penalty=None`, the penalty is the one that does best on the validation rows.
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
        weights = compute_sample_weight(self.class_weight, y) * _relative(sample_weight, len(y))
        shares = np.cumsum(np.bincount(y, weights))[:-1] / weights.sum()
        params = np.concatenate([np.zeros(X.shape[1]), logit(shares)])
        if self.penalty is not None or validation is None:
            params = _maximise(params, X, y, weights, 1.0 if self.penalty is None else self.penalty)
        else:
            held_X, held_y = validation[0], np.searchsorted(self.classes_, validation[1])
            held_weights = compute_sample_weight(self.class_weight, held_y)
            best = -np.inf
            for penalty in _PENALTIES if len(X) < _MANY_ROWS else (30,):
                trial = _maximise(params, X, y, weights, penalty)
                score = _log_likelihood(trial, held_X, held_y, held_weights)
                if score < best:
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

    def influence(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray, weight: np.ndarray | None = None
    ) -> np.ndarray:
        """Each group's pull on (coef, cuts). Its Gram matrix is their clustered covariance."""
        params = np.concatenate([self.coef_, self.cuts_])
        y, weight = np.searchsorted(self.classes_, y), _relative(weight, len(y))
        _, information = _derivatives(params, X, y, weight)
        groups = np.unique(groups, return_inverse=True)[1]
        by_group = np.zeros((groups.max() + 1, len(params)))
        for rows in _chunks(X):
            of_score, of_cuts, *_ = _row_derivatives(params, X[rows], y[rows])
            pulls = np.hstack([X[rows] * of_score[:, None], of_cuts]) * weight[rows, None]
            np.add.at(by_group, groups[rows], pulls)
        correction = np.sqrt(len(by_group) / max(len(by_group) - 1, 1))
        return correction * by_group @ np.linalg.pinv(information, hermitian=True)


def _relative(weight: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weight is None else weight / weight.mean()


def _maximise(
    params: np.ndarray, X: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    ridge = np.where(np.arange(len(params)) < X.shape[1], penalty, 0) + 1e-9

    def objective(trial: np.ndarray) -> float:
        return _log_likelihood(trial, X, y, weights) - ridge @ trial**2 / 2

    current = objective(params)
    for _ in range(_MAX_STEPS):
        gradient, information = _derivatives(params, X, y, weights)
        gradient -= ridge * params
        step = np.linalg.solve(information + np.diag(ridge), gradient)
        if gradient @ step < 1e-4:
            return params + step
        while not (reached := objective(params + step)) >= current and np.abs(step).max() > 1e-9:
            step /= 2
        params, current = params + step, reached
    warn_unconverged(f"the ordered logit did not converge in {_MAX_STEPS} steps")
    return params


def _chunks(X: np.ndarray) -> Iterator[slice]:
    step = _CHUNK_CELLS // max(X.shape[1], 32)
    return (slice(start, start + step) for start in range(0, len(X), step))


def _bounds(params: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's P(class < y) and P(class <= y)."""
    coef, cuts = np.split(params, [X.shape[1]])
    cuts, score = np.concatenate([[-np.inf], cuts, [np.inf]]), X @ coef
    return expit(cuts[y] - score), expit(cuts[y + 1] - score)


def _log_likelihood(params: np.ndarray, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for rows in _chunks(X):
        below, up_to = _bounds(params, X[rows], y[rows])
        total += weights[rows] @ np.log(np.maximum(up_to - below, 1e-300))
    return total


def _row_derivatives(params: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of each row's log-likelihood: by its score, by the cuts, and the pieces of the curvature."""
    below, up_to = _bounds(params, X, y)
    p = np.maximum(up_to - below, 1e-300)
    a, b = up_to * (1 - up_to) / p, below * (1 - below) / p
    cut = np.arange(len(params) - X.shape[1])
    upper, lower = y[:, None] == cut, y[:, None] == cut + 1
    curvature = a * a - a * (1 - 2 * up_to), b * b + b * (1 - 2 * below), -a * b
    return b - a, upper * a[:, None] - lower * b[:, None], upper, lower, *curvature


def _derivatives(
    params: np.ndarray, X: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood's gradient, and minus its Hessian."""
    gradient, information = np.zeros(len(params)), np.zeros((len(params), len(params)))
    for rows in _chunks(X):
        x, w = X[rows].astype(float), weights[rows]
        of_score, of_cuts, upper, lower, *curvature = _row_derivatives(params, x, y[rows])
        uu, ll, ul = ((w * part)[:, None] for part in curvature)
        gradient += np.concatenate([(w * of_score) @ x, w @ of_cuts])
        by_upper, by_lower = uu * upper + ul * lower, ul * upper + ll * lower
        mixed = -x.T @ (by_upper + by_lower)
        x *= np.sqrt(np.maximum(uu + ll + 2 * ul, 0))
        information += np.block(
            [[x.T @ x, mixed], [mixed.T, upper.T @ by_upper + lower.T @ by_lower]]
        )
    return gradient, information
