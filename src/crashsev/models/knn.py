"""WEKA's nearest-neighbour classifier, which the York paper used."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight

from crashsev.preprocessing.neighbours import distinct_rows, nearest
from crashsev.settings.sections import Classical
from crashsev.support.validation import ClassWeight, Flags, Integers, Matrix, State, Vector

_DEFAULT = Classical()


class TiedNeighbours(ClassifierMixin, BaseEstimator):
    """The k nearest rows vote, and so does every row tied with the last.

    Numbers are scaled to [0, 1], and `one_hot` columns by 1/√2 so that a differing category counts
    1. A tied vote goes to the last class, which is the most severe.
    """

    class Saved(State):
        k: int
        one_hot: Flags | None
        class_weight: ClassWeight
        classes_: Integers
        scale_: Vector
        points_: Matrix
        counts_: Integers
        votes_: Matrix

    def __init__(
        self,
        k: int = _DEFAULT.k,
        one_hot: np.ndarray | None = None,
        class_weight: str | None = None,
    ) -> None:
        self.k = k
        self.one_hot = one_hot
        self.class_weight = class_weight

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        Classical.of_arguments(vars(self), "params")
        self.classes_, y = np.unique(y, return_inverse=True)
        span = np.ptp(X, axis=0)
        one_hot = False if self.one_hot is None else self.one_hot
        self.scale_ = np.where(one_hot, 0.5**0.5, 1 / np.where(span, span, 1)).astype(np.float32)
        self.points_, which = distinct_rows(X * self.scale_)
        self.counts_ = np.bincount(which)
        self.votes_ = np.zeros((len(self.points_), len(self.classes_)))
        np.add.at(self.votes_, (which, y), compute_sample_weight(self.class_weight, y))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        queries, which = distinct_rows(X * self.scale_)
        query, point, _ = nearest(self.points_, self.counts_, queries, self.k)
        votes = np.add.reduceat(self.votes_[point], np.searchsorted(query, np.arange(len(queries))))
        return (votes / votes.sum(1, keepdims=True))[which]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[::-1][self.predict_proba(X)[:, ::-1].argmax(1)]
