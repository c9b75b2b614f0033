"""Gradient-boosted trees, by LightGBM."""

from functools import cached_property, partial
from typing import Any, Self

import lightgbm
import numpy as np
from lightgbm.basic import LightGBMError, _ConfigAliases
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from crashsev.support.errors import InputError, nearest, warn_unconverged
from crashsev.support.parallel import LARGE
from crashsev.support.validation import ClassWeight, Integers, State, Vector

_MAX_ROUNDS = 2000
# Without rows to stop on. Randomised trees learn less in each.
_ROUNDS, _RANDOMISED_ROUNDS = 50, 85
_FEW_TO_SCORE = 500
_ONE_THREAD, _ALL_THREADS = 1, 0
# Or else LightGBM writes the trees out and reads them back, as `fit` does anyway.
_train = partial(lightgbm.train, keep_training_booster=True)
# From this many columns, in small data and in large, each tree draws a smaller share of them.
_WIDE_SMALL, _WIDE_LARGE = 40, 100
# Randomised trees on a national file differ enough as they are. Given every column and longer
# steps, they reach the same validation score in under half the rounds.
_ALONE = {"feature_fraction": 1.0, "learning_rate": 0.15, "is_enable_sparse": True}
# With this many KSI rows, randomised trees tell the deaths among them as well as the whole blend
# does, on validation rows. With far fewer they follow noise, and shallow ones are safer.
_MANY_WITHIN = 10_000
_WITHIN: dict[str, Any] = {"extra_trees": True, "num_leaves": 16, "feature_fraction": 0.5}


class Boosting(ClassifierMixin, BaseEstimator):
    """LightGBM with trees sized to the data. With `rounds=None`, validation rows stop it.

    `shallow` trees allow fewer interactions, which suits data with little signal. With `ksi_only`,
    extremely randomised trees learn KSI alone, and each side's classes keep their shares of it.
    If it is also `nested`, small trees learn those shares, each side from its own rows.
    Given `rounds` that were tuned on `sized_for` rows, the trees keep the size that those had.
    `params` are LightGBM's own, under any of their aliases, and replace our choices.
    """

    class Saved(State):
        shallow: bool
        ksi_only: bool = False
        nested: bool = False
        first_ksi: int = 1
        rounds: int | None
        sized_for: int | None = None
        class_weight: ClassWeight
        random_state: int
        params: dict[str, Any]
        classes_: Integers
        prior_: Vector
        trees_: str
        tuned_: dict[str, int]
        within_: list[Any] = []

    def __init__(
        self,
        shallow: bool = False,
        rounds: int | None = None,
        class_weight: str | None = None,
        random_state: int = 0,
        ksi_only: bool = False,
        first_ksi: int = 1,
        sized_for: int | None = None,
        nested: bool = False,
        **params: Any,
    ) -> None:
        self.shallow = shallow
        self.rounds = rounds
        self.class_weight = class_weight
        self.random_state = random_state
        self.ksi_only = ksi_only
        self.first_ksi = first_ksi
        self.sized_for = sized_for
        self.nested = nested
        self.params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self.params

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        validation: tuple[np.ndarray, np.ndarray] | None = None,
        sample_weight: np.ndarray | None = None,
    ) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        self.prior_ = np.bincount(y, sample_weight) / np.bincount(y, sample_weight).sum()
        self.tuned_: dict[str, int] = {}
        params = self._defaults(X) | _under_main_names(self.params)
        rounds = params.pop("num_iterations", self.rounds)
        if rounds and self.sized_for:  # More rows bear more rounds.
            rounds = round(rounds * min(np.sqrt(len(X) / self.sized_for), 1.5))
        rows = lightgbm.Dataset(
            X, self._learned[y], weight=self._weights(y, sample_weight), params=params
        )
        try:
            if rounds:
                booster = _train(params, rows, rounds)
            elif validation is not None:
                booster = self._stopped_early(params, rows, *validation)
            else:  # Nothing can stop it, so it makes no split that is no better than chance.
                rounds = _RANDOMISED_ROUNDS if self.ksi_only else _ROUNDS
                booster = _train({"min_gain_to_split": 1} | params, rows, rounds)
        except LightGBMError as error:
            raise InputError(f"LightGBM refused its params: {error}") from error
        self.trees_ = booster.model_to_string()
        self.__dict__.pop("_booster", None)
        self.within_: list[Boosting] = []
        for side in (self.classes_[self._learned == one] for one in (0, 1) if self.nested):
            if len(side) > 1:
                at, held = np.isin(self.classes_[y], side), validation and _among(side, *validation)
                weight = None if sample_weight is None else sample_weight[at]
                size = _WITHIN if at.sum() >= _MANY_WITHIN else {"shallow": True}
                own = Boosting(random_state=self.random_state, **size)
                self.within_.append(own.fit(X[at], self.classes_[y[at]], held, weight))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        threads = _ONE_THREAD if len(X) < _FEW_TO_SCORE else _ALL_THREADS
        p = np.asarray(self._booster.predict(X, num_threads=threads))
        p, learned = p if p.ndim == 2 else np.column_stack([1 - p, p]), self._learned
        shares = np.tile(self.prior_ / np.bincount(learned, self.prior_)[learned], (len(X), 1))
        for own in self.within_:
            shares[:, np.isin(self.classes_, own.classes_)] = own.predict_proba(X)
        return p[:, learned] * shares

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(1)]

    def contributions(self, X: np.ndarray, is_ksi: np.ndarray) -> np.ndarray:
        """SHAP values, per column, of the KSI classes' mean score less the other classes'."""
        values = np.asarray(self._booster.predict(X, pred_contrib=True))
        values = values.reshape(len(X), -1, X.shape[1] + 1)[..., :-1]
        if self._learned.max() == 1:
            return values[:, 0]
        sides = np.where(is_ksi, self.prior_[is_ksi].sum(), -self.prior_[~is_ksi].sum())
        return np.einsum("nkc,k->nc", values, self.prior_ / sides)

    @property
    def _learned(self) -> np.ndarray:
        """For each class, the one that the trees know it by."""
        sides = (self.classes_ >= self.first_ksi).astype(int) if self.ksi_only else np.zeros(1)
        return sides if np.ptp(sides) else np.arange(len(self.classes_))

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.trees_)

    def _weights(self, y: np.ndarray, given: np.ndarray | None = None) -> np.ndarray | None:
        if not self.class_weight:
            return given
        return compute_sample_weight(self.class_weight, y) * (1 if given is None else given)

    def _stopped_early(
        self, params: dict[str, Any], rows: lightgbm.Dataset, X: np.ndarray, y: np.ndarray
    ) -> lightgbm.Booster:
        y = np.searchsorted(self.classes_, y)
        held = rows.create_valid(X, self._learned[y], weight=self._weights(y))
        patience = max(1, round(1.5 / params["learning_rate"]))
        stop = lightgbm.early_stopping(patience, verbose=False)
        booster = _train(params, rows, _MAX_ROUNDS, [held], callbacks=[stop])
        if booster.best_iteration > _MAX_ROUNDS - patience:
            warn_unconverged(f"the trees were still improving after {_MAX_ROUNDS:,} rounds")
        self.tuned_ = {"rounds": booster.best_iteration, "sized_for": rows.num_data()}
        return booster

    def _defaults(self, X: np.ndarray) -> dict[str, Any]:
        n, classes = self.sized_for or len(X), max(2, int(self._learned.max()) + 1)
        params: dict[str, Any] = {
            "objective": "multiclass" if classes > 2 else "binary",
            "num_class": classes if classes > 2 else 1,
            "learning_rate": 0.1,
            "lambda_l2": int(np.clip(n // 500, 5, 20)),
            "max_bin": 63,
            "seed": self.random_state,
            "deterministic": True,
            "force_row_wise": True,
            "bin_construct_sample_cnt": 50_000,
            "is_enable_sparse": False,
            "extra_trees": self.ksi_only,
            "verbosity": -1,
        }
        if n < LARGE:
            return params | {
                "num_leaves": 4 if self.shallow else 16 if self.ksi_only else 8,
                "min_data_in_leaf": int(np.clip(n // 200, 3, 20)),
                "feature_fraction": 0.8 if X.shape[1] < _WIDE_SMALL else 0.5,
                "bagging_fraction": 0.6,
                "bagging_freq": 1,
                "num_threads": _ONE_THREAD,  # More would cost time.
            }
        params |= {
            "num_leaves": 8 if self.shallow else 31,
            "learning_rate": 0.2 if self.shallow else 0.1,
            "min_data_in_leaf": 80,
            "feature_fraction": 0.8 if X.shape[1] < _WIDE_LARGE else 0.3,
            "num_threads": _ALL_THREADS,
        }
        return params | _ALONE if self.nested else params


def _among(
    classes: np.ndarray, X: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    at = np.isin(y, classes)
    return (X[at], y[at]) if at.any() else None


def _under_main_names(params: dict[str, Any]) -> dict[str, Any]:
    """LightGBM would ignore a name that it does not know, and an alias of one that we have set."""
    aliases = _ConfigAliases._get_all_param_aliases() if params else {}
    main = {alias: name for name, names in aliases.items() for alias in names}
    for name in params:
        if name not in main:
            raise InputError(f"LightGBM has no parameter {name!r}. {nearest(name, main)}")
        if main[name] in ("objective", "num_class"):
            raise InputError(f"{name} follows from the classes, and cannot be set")
    return {main[name]: value for name, value in params.items()}
