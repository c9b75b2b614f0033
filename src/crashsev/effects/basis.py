"""The columns that a logit is fitted on: the formula's own, moved apart from each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

# Both are shares of a column's square that the other columns leave unexplained.
_COPY = 1e-9  # A file's numbers are read to 7 digits, so much less than this may be rounding.
_NEAR = 1e-3  # With less, a coefficient is over 30 times the change that it makes to the log-odds.
# What is left of a sum, as a share of the size of its terms. With less, under 4 digits are right.
_CANCELLED = 1e-12
_PART = 1e-4  # A column with a smaller weight in another is there by rounding.
_BLOCK = 4096  # Rows that are factored at once, which then stay in the processor's cache.


@dataclass(frozen=True)
class Basis:
    """The model stays the same, but each param's size then says how far it moves the rows.

    Numbers are centred. One that others nearly determine, as a year does its square, is also
    replaced by what they leave of it: `X[:, near] - X @ overlap`. `rounding` is the relative error
    that this leaves in each column. `collinear` has each column that the earlier ones wholly
    determine, with those columns.
    """

    centres: np.ndarray
    near: list[int]
    overlap: np.ndarray
    rounding: np.ndarray
    collinear: dict[int, list[int]]

    @classmethod
    def of(
        cls,
        X: np.ndarray,
        variables: Sequence[set[str]],
        is_number: np.ndarray,
        is_present: np.ndarray,
        level: bool,
    ) -> Self:
        """`level` says that there is an intercept or cuts, without which centring changes a model.

        Each column is made from its `variables`. `is_present` is (outcomes, columns), and a column
        may be taken out of another only if it is in every outcome that the other is in.
        """
        means = X.mean(0) * level
        centres, R = means * is_number, _condensed(X, means)
        # What is left of a constant is the rounding of its mean.
        R[:, level & (np.ptp(X, axis=0) == 0)] = 0
        sizes = np.linalg.norm(R, axis=0)
        uncentred = np.hypot(sizes, means * np.sqrt(len(X)))
        collinear = _collinear(R, uncentred, variables)
        # Columns of 0 and 1 differ by whole rows, so they come first and stay as they are.
        order = np.lexsort((is_number, -is_present.sum(0)))
        order = order[~np.isin(order, list(collinear))]
        left = _triangle(R[:, order]).diagonal()
        is_near = is_number[order] & (left**2 < _NEAR * sizes[order] ** 2)
        near = order[is_near].tolist()
        overlap, rounding = np.zeros((len(means), len(near))), np.zeros(len(means))
        for own, place, at in zip(overlap.T, np.flatnonzero(is_near), near):
            earlier = [j for j in order[:place] if is_present[is_present[:, at], j].all()]
            factor = _triangle(R[:, [*earlier, at]])
            own[earlier] = solve_triangular(factor[:-1, :-1], factor[:-1, -1])
            terms = uncentred[at] + np.abs(own) @ uncentred
            rounding[at] = np.finfo(float).eps * terms / abs(factor[-1, -1])
        centres[near] -= means @ overlap
        return cls(centres, near, overlap, rounding, collinear)

    def columns(self, X: np.ndarray) -> np.ndarray:
        """The fit's, made in place from the formula's."""
        X[:, self.near] -= X @ self.overlap
        X -= self.centres
        return X

    def coefficients(self, params: np.ndarray) -> np.ndarray:
        """Of the formula's columns, from a row of the fit's for each outcome. Not the intercept."""
        return params - params[:, self.near] @ self.overlap.T


def _triangle(columns: np.ndarray) -> np.ndarray:
    """The R of their QR factors."""
    return np.asarray(np.linalg.qr(columns, mode="r"))


def _condensed(X: np.ndarray, means: np.ndarray) -> np.ndarray:
    """A few rows whose columns have the lengths and angles of the centred X's.

    The Gram matrix is quicker to make, but holds half as many digits: too few for a year's cube.
    """
    R = np.zeros((0, X.shape[1]))
    for start in range(0, len(X), _BLOCK):
        R = _triangle(np.vstack([R, X[start : start + _BLOCK] - means]))
    return R


def _collinear(
    R: np.ndarray, uncentred: np.ndarray, variables: Sequence[set[str]]
) -> dict[int, list[int]]:
    """Each column of which the earlier ones leave only rounding, with those that it is made of.

    A column that brings in a variable may be a rounded copy of others, as mph is of km/h. One that
    is worked out from variables already there has only the rounding of floating point.
    """
    sizes, found, seen = np.linalg.norm(R, axis=0), {}, set[str]()
    # What is left of each column so far, and the weights of the columns whose sum that is.
    rest, weights = R.copy(), np.eye(len(sizes))
    for at, size in enumerate(sizes):
        left = np.linalg.norm(rest[:, at])
        is_copy = not variables[at] <= seen and left**2 <= _COPY * size**2
        if is_copy or left <= _CANCELLED * (np.abs(weights[:, at]) @ uncentred):
            parts = np.abs(weights[:at, at]) * sizes[:at]
            found[at] = np.flatnonzero(parts > _PART * size).tolist()
            continue
        seen |= variables[at]
        along = rest[:, at] @ rest[:, at + 1 :] / left**2
        rest[:, at + 1 :] -= np.outer(rest[:, at], along)
        weights[:, at + 1 :] -= np.outer(weights[:, at], along)
    return found
