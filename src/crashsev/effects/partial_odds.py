"""The partial proportional odds model (Peterson and Harrell, 1990), with errors clustered by crash.

`P(y <= k) = sigmoid(cut_k - x @ slopes_k)`, where only the `free` terms' slopes depend on k.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from crashsev.models import cumulative

# It keeps the slope of a level with no severe row finite, and moves no other.
_PENALTY = 1e-3


@dataclass
class PartialOdds:
    """`at[term, cut]` is a slope's place in `params`. Its last row has the cuts' own."""

    params: np.ndarray
    at: np.ndarray
    influence: np.ndarray  # Each crash's, on the params.
    log_likelihood: float

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        weight: np.ndarray | None,
        free: Sequence[int] = (),
    ) -> Self:
        y = np.unique(y, return_inverse=True)[1]
        common, cuts = [j for j in range(X.shape[1]) if j not in free], int(y.max())
        Z = np.column_stack([-X[:, list(free)], np.ones(len(X), X.dtype)])
        rows = cumulative.Design(
            X[:, common] if free else X, y, cumulative.relative(weight, len(y)), Z
        )
        params = cumulative.maximise(rows.start(), rows, _PENALTY)
        at = np.empty((X.shape[1] + 1, cuts), int)
        at[common] = np.arange(len(common))[:, None]
        at[[*free, -1]] = np.arange(len(common), len(params)).reshape(-1, cuts)
        influence = cumulative.influence(params, rows, groups)
        return cls(params, at, influence, cumulative.log_likelihood(params, rows))

    @cached_property
    def covariance(self) -> np.ndarray:
        return self.influence.T @ self.influence

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())

    def shares(self, X: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean probability of each class, and its slope by each param. `weight` sums to 1."""
        slopes, cuts = self.params[self.at[:-1]], self.params[self.at[-1]]
        up_to = expit(cuts - X @ slopes.astype(X.dtype))
        density = (up_to * (1 - up_to)).T * weight
        by_param = np.zeros((len(cuts), len(self.params)))
        own = np.column_stack([-density.astype(X.dtype) @ X, density.sum(1)])
        np.put_along_axis(by_param, self.at.T, own, axis=1)
        edges = np.zeros((1, len(self.params)))
        return np.diff(weight @ up_to, prepend=0, append=1), np.diff(by_param, 1, 0, edges, edges)
