"""Gradient-boosted trees, by LightGBM."""

from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

_MAX_ROUNDS = 2000
_LARGE = 30_000


class Boosting(ClassifierMixin, BaseEstimator):
    """LightGBM with trees sized to the data. With `rounds=None`, validation rows stop it.

    `shallow` trees allow fewer interactions, which suits data with little signal.
    """

    def __init__(
        self,
        shallow: bool = False,
        rounds: int | None = None,
        class_weight: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.shallow = shallow
        self.rounds = rounds
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(
        self, X: np.ndarray, y: np.ndarray, validation: tuple[np.ndarray, np.ndarray] | None = None
    ) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        self.prior_ = np.bincount(y) / len(y)
        params = self._params(X)
        rows = lightgbm.Dataset(X, y, weight=self._weights(y), params=params)
        if self.rounds is None and validation is not None:
            held_y = np.searchsorted(self.classes_, validation[1])
            held = rows.create_valid(validation[0], held_y, weight=self._weights(held_y))
            stop = lightgbm.early_stopping(round(1.5 / params["learning_rate"]), verbose=False)
            booster = lightgbm.train(params, rows, _MAX_ROUNDS, [held], callbacks=[stop])
            self.tuned_ = {"rounds": booster.best_iteration}
        else:
            booster = lightgbm.train(params, rows, self.rounds or 100)
        self.trees_ = booster.model_to_string()
        self.__dict__.pop("_booster", None)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        p = np.asarray(self._booster.predict(X, num_threads=int(len(X) < 500)))
        return p if p.ndim == 2 else np.column_stack([1 - p, p])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(1)]

    def contributions(self, X: np.ndarray, is_ksi: np.ndarray) -> np.ndarray:
        """SHAP values, per column, of the KSI classes' mean score less the other classes'."""
        values = np.asarray(self._booster.predict(X, pred_contrib=True))
        values = values.reshape(len(X), -1, X.shape[1] + 1)[..., :-1]
        if len(self.classes_) == 2:
            return values[:, 0]
        sides = np.where(is_ksi, self.prior_[is_ksi].sum(), -self.prior_[~is_ksi].sum())
        return np.einsum("nkc,k->nc", values, self.prior_ / sides)

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.trees_)

    def _weights(self, y: np.ndarray) -> np.ndarray | None:
        return compute_sample_weight(self.class_weight, y) if self.class_weight else None

    def _params(self, X: np.ndarray) -> dict[str, Any]:
        n, classes = len(X), len(self.classes_)
        task = (
            {"objective": "multiclass", "num_class": classes}
            if classes > 2
            else {"objective": "binary"}
        )
        if n < _LARGE:
            size = {"num_leaves": 4 if self.shallow else 8, "learning_rate": 0.04}
            size |= {"feature_fraction": 0.8, "bagging_fraction": 0.6, "bagging_freq": 1}
        else:
            size = {
                "num_leaves": 8 if self.shallow else 31,
                "learning_rate": 0.2 if self.shallow else 0.1,
            }
            size |= {"feature_fraction": 0.8 if X.shape[1] < 100 else 0.3}
        return (
            task
            | size
            | {
                "min_data_in_leaf": int(np.clip(n // 100, 5, 20 if n < _LARGE else 80)),
                "lambda_l2": 20,
                "max_bin": 63,
                "seed": self.random_state,
                "deterministic": True,
                "force_col_wise": True,
                "num_threads": int(n < _LARGE),  # One where more would cost time; 0 is all.
                "verbosity": -1,
            }
        )
