"""`best` as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from crashsev.data.dataset import Sample
from crashsev.models.ensemble import Ensemble
from crashsev.models.stacking import stack
from crashsev.preprocessing.encoder import read_inputs
from crashsev.schema import scales
from crashsev.settings.methods import Method
from crashsev.settings.sections import Best, Rule, Settings
from crashsev.support.errors import InputError, quoted, require

_DEFAULT = Best()


class SeverityClassifier(ClassifierMixin, BaseEstimator):
    """A calibrated blend of classifiers, with a decision rule: the pipeline's `best`.

    X is a data frame, whose columns are typed as `Encoder` types them, or an array of numbers.

    Parameters
    ----------
    candidates : sequence of str or classifier, default=("ridge", "lightgbm", "ksi_boost")
        Models by name, or unfitted scikit-learn classifiers. Each sees the encoded matrix.
    resampler : str or sampler, default="none"
        A resampler by name, or an imbalanced-learn sampler. It runs inside each fold.
    folds : int, default=5
        The grouped folds on which the blend, its calibration and its rules are fitted.
    rule : str, default="macro_f1"
        How `predict` decides: "macro_f1", "balanced_accuracy", "least_cost", "recall_floor" or
        "likeliest". Only the last always gives the class with the highest probability.
    recall_floor : float, default=0.95
        The share of KSI rows that the rule "recall_floor" is to find.
    order : sequence, optional
        The labels, least severe first. The default is the order of an ordered categorical, of a
        usual scale such as slight, serious and fatal, or else of the sorted labels.
    ksi : label, optional
        The least severe class that counts as killed or seriously injured. The default is the first
        that reads as serious, or else the second.
    costs : array-like of shape (classes, classes), optional
        For "least_cost": a row per true class and a column per predicted one, in `order`.
    group : str, optional
        The column of X that identifies a crash, in place of `fit`'s `groups`. It is not an input.
        It reaches the inner folds from any search, with or without metadata routing.
    settings : mapping, optional
        Other keys of params.yaml, such as ``{"classical": {"trees": 500}}``.
    random_state : int, default=0
        Seeds the folds, the resampler and the models.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted, as in the columns of `predict_proba`.
    order_ : ndarray
        The labels, least severe first.
    members_ : dict
        The weight of each candidate that was kept.

    Examples
    --------
    >>> import crashsev
    >>> X, y, groups = crashsev.load_dataset("simulated")
    >>> model = SeverityClassifier(["ridge"]).fit(X, y, groups=groups)
    >>> model.predict_proba(X).mean(0).round(1).tolist()
    [0.8, 0.2, 0.0]
    """

    # With scikit-learn's metadata routing, a search or a cross-validation hands on its `groups`.
    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        candidates: Sequence[Any] = tuple(_DEFAULT.candidates),
        *,
        resampler: Any = _DEFAULT.resampler,
        folds: int = _DEFAULT.folds,
        rule: Rule = _DEFAULT.rule,
        recall_floor: float = _DEFAULT.recall_floor,
        order: Sequence[Any] | None = None,
        ksi: Any = None,
        costs: Any = None,
        group: str | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.candidates = candidates
        self.resampler = resampler
        self.folds = folds
        self.rule = rule
        self.recall_floor = recall_floor
        self.order = order
        self.ksi = ksi
        self.costs = costs
        self.group = group
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to labelled rows. `groups` has each row's crash, so that no fold parts one."""
        declared = getattr(y, "dtype", None)
        y = validate_data(self, y=y)
        groups = self._groups(X) if groups is None else groups
        inputs = read_inputs(self, self._without_group(X), reset=True)
        check_consistent_length(next(iter(inputs.values())), y, groups)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class")
        order = self._order(declared)
        self.order_ = np.array(order, self.classes_.dtype)
        self.places_ = np.array([order.index(label) for label in self.classes_.tolist()])
        crashes = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        classes, first_ksi = list(map(str, order)), self._first_ksi(order)
        sample = Sample(inputs, self.places_[y], crashes, classes, first_ksi=first_ksi)
        self.ensemble_ = self._blend(sample)
        self.members_ = self.ensemble_.members
        return self

    def _blend(self, train: Sample) -> Ensemble:
        settings, candidates = self._settings(), []
        for entry in [self.candidates] if isinstance(self.candidates, str) else self.candidates:
            require("a candidate", entry, not isinstance(entry, type), "a name or an instance")
            is_name = isinstance(entry, str)
            candidates.append(settings.candidate(entry) if is_name else Method.of(entry))
        require("candidates", self.candidates, candidates, "one model or more")
        resampler = settings.method(settings.best.resampler, "resampler")
        if not isinstance(self.resampler, str):
            resampler = Method.of(self.resampler)
        costs = None if self.costs is None else np.asarray(self.costs, float).tolist()
        if costs is not None or self.rule == "least_cost":
            square = np.shape(costs or []) == (train.n_classes,) * 2
            require("costs", self.costs, square, "a row and a column per class")
        return stack(train, candidates, resampler, costs, settings, borrowed=None)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's calibrated probabilities, a column for each of `classes_`."""
        return self._in_order(X)[:, self.places_]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, under `rule`."""
        p = self._in_order(X)
        return self.order_[self.ensemble_.decide(p)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _in_order(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.ensemble_.predict_proba(read_inputs(self, self._without_group(X), reset=False))

    def _groups(self, X: Any) -> np.ndarray | None:
        if self.group is not None:
            require("group", self.group, self.group in getattr(X, "columns", ()), "a column of X")
            codes = X[self.group].factorize()[0]
            return np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # A blank stands alone.
        if getattr(X, "attrs", {}).get("grouped"):
            warnings.warn(
                "rows of X share crashes, but fit got no groups, so its inner folds part them. "
                "A search hands them on under sklearn.set_config(enable_metadata_routing=True).",
                stacklevel=3,
            )
        return None

    def _without_group(self, X: Any) -> Any:
        return X.drop(columns=self.group) if self.group in getattr(X, "columns", ()) else X

    def _settings(self) -> Settings:
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        best: dict[str, Any] = {
            "folds": self.folds,
            "rule": self.rule,
            "recall_floor": self.recall_floor,
        }
        if isinstance(self.resampler, str):
            best["resampler"] = self.resampler
        settings = Settings.parse(self.settings or {}, "settings")
        return settings.changed({"seed": seed, "best": best}, "SeverityClassifier")

    def _order(self, dtype: Any) -> list[Any]:
        labels = self.classes_.tolist()
        given = dtype.categories if getattr(dtype, "ordered", False) else None
        given = given if self.order is None else self.order
        if given is not None:
            if missing := [label for label in labels if label not in list(given)]:
                raise InputError(f"order lacks {quoted(missing)}")
            return [label for label in given if label in labels]
        if not isinstance(labels[0], str):
            return labels
        if (usual := scales.in_usual_order(labels)) and len(usual) == len(labels):
            return usual
        warnings.warn(
            f"taking {quoted(labels)} to run from least to most severe. If not, give `order`.",
            stacklevel=3,
        )
        return labels

    def _first_ksi(self, order: list[Any]) -> int:
        if self.ksi is not None:
            require("ksi", self.ksi, self.ksi in order[1:], f"one of {quoted(order[1:])}")
            return order.index(self.ksi)
        serious = (i for i, label in enumerate(order) if i and scales.is_ksi(str(label)))
        return next(serious, 1)
