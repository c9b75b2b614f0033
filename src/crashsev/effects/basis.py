"""The columns that a logit is fitted on: the formula's own, moved apart from each other."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Both are shares of a column's square that the other columns leave unexplained.
_COLLINEAR = 1e-9  # A file's numbers are read to 7 digits, so much less than this may be rounding.
_NEAR = 1e-3  # With less, a coefficient is over 30 times the change that it makes to the log-odds.
_PART = 1e-4  # A column with a smaller weight in another is there by rounding.


@dataclass(frozen=True)
class Basis:
    """The model stays the same, but each param's size then says how far it moves the rows.

    Numbers are centred. One that others nearly determine, as a year does its square, is also
    replaced by what they leave of it: `X[:, near] - X @ overlap`. `collinear` has each column that
    the earlier ones wholly determine, with those columns.
    """

    centres: np.ndarray
    near: list[int]
    overlap: np.ndarray
    collinear: dict[int, list[int]]

    @classmethod
    def of(cls, X: np.ndarray, is_number: np.ndarray, is_shared: np.ndarray, level: bool) -> Self:
        """`level` says that there is an intercept or cuts, without which centring changes a model.

        Only a column that `is_shared` by all the outcomes may be taken out of another.
        """
        means = X.mean(0) * level
        centres, X = means * is_number, X - means
        gram = X.T @ X
        sizes = np.sqrt(gram.diagonal()).clip(1e-100)
        gram /= np.outer(sizes, sizes)
        # What is left of a constant is the rounding of its mean.
        is_constant = level & (np.ptp(X, axis=0) == 0)
        gram[is_constant] = gram[:, is_constant] = 0
        is_kept = _unexplained(gram) > _COLLINEAR

        def weights(others: np.ndarray, at: int) -> np.ndarray:
            return np.linalg.solve(gram[np.ix_(others, others)], gram[others, at])

        collinear = {}
        for at in np.flatnonzero(~is_kept).tolist():
            earlier = np.flatnonzero(is_kept[:at])
            collinear[at] = earlier[np.abs(weights(earlier, at)) > _PART].tolist()
        # Columns of 0 and 1 differ by whole rows, so they come first and stay as they are.
        order = np.lexsort((is_number, ~is_shared))
        order = order[is_kept[order]]
        is_near = is_number[order] & (_unexplained(gram[np.ix_(order, order)]) < _NEAR)
        near, overlap = order[is_near].tolist(), np.zeros((len(gram), is_near.sum()))
        for own, place, at in zip(overlap.T, np.flatnonzero(is_near), near):
            earlier = order[:place][is_shared[order[:place]]]
            own[earlier] = weights(earlier, at) * sizes[at] / sizes[earlier]
        centres[near] -= means @ overlap
        return cls(centres, near, overlap, collinear)

    def columns(self, X: np.ndarray) -> np.ndarray:
        """The fit's, made in place from the formula's."""
        X[:, self.near] -= X @ self.overlap
        X -= self.centres
        return X

    def coefficients(self, params: np.ndarray) -> np.ndarray:
        """Of the formula's columns, from a row of the fit's for each outcome. Not the intercept."""
        return params - params[:, self.near] @ self.overlap.T


def _unexplained(gram: np.ndarray) -> np.ndarray:
    """The share of each column that the earlier ones leave."""
    rest = gram.copy()
    for at in range(len(rest)):
        if rest[at, at] > _COLLINEAR:
            later = slice(at + 1, None)
            rest[later, later] -= np.outer(rest[at, later], rest[at, later]) / rest[at, at]
    return rest.diagonal()
