"""The normal parameters of a logit, and the covariance that they give each row's utilities."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from crashsev.effects.quadrature import Index

IMAGINARY_STEP = 1e-30  # So small that its square is lost, which leaves the exact slope.


@dataclass(frozen=True)
class RandomTerms:
    """Term k multiplies `x[:, k]` in the utility of `outcome[k]`.

    The params are the entries of a Cholesky factor, and then a coefficient for each column of `w`.
    Column j multiplies the deviation of term `scaled[j]` by `exp(coefficient * w[:, j])`.
    """

    x: np.ndarray
    outcome: tuple[int, ...]
    w: np.ndarray
    scaled: tuple[int, ...] = ()
    correlated: bool = False

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, x=self.x[rows], w=self.w[rows])

    @cached_property
    def entries(self) -> list[tuple[int, int]]:
        """The places in the factor that have a param."""
        terms = range(len(self.outcome))
        return [(k, m) for k in terms for m in terms if m == k or (self.correlated and m < k)]

    @property
    def n_params(self) -> int:
        return len(self.entries) + len(self.scaled)

    @property
    def pairs(self) -> list[Index]:
        """The outcomes whose utilities may covary."""
        every = combinations_with_replacement(sorted(set(self.outcome)), 2)
        return [(a, b) for a, b in every if a == b or self.correlated]

    def factor(self, params: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(self.outcome),) * 2, params.dtype)
        for entry, value in zip(self.entries, params):
            matrix[entry] = value
        return matrix

    def multipliers(self, params: np.ndarray) -> np.ndarray:
        """(rows, terms): what heterogeneity in variances makes of each deviation."""
        logs = np.zeros(self.x.shape, params.dtype)
        for k, column, value in zip(self.scaled, self.w.T, params[len(self.entries) :]):
            logs[:, k] += value * column
        return np.exp(logs) if self.scaled else logs + 1

    def covariance(self, params: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, pairs), and its slopes (rows, pairs, params)."""
        factor, x, outcome = self.factor(params), self.x * self.multipliers(params), self.outcome
        loadings = {a: x @ (factor * np.equal(outcome, a)[:, None]) for a in set(outcome)}
        values = np.zeros((len(x), len(self.pairs)), params.dtype)
        slopes = np.zeros((len(self.pairs), self.n_params, len(x)), params.dtype)
        for pair, (a, b) in enumerate(self.pairs):
            values[:, pair] = np.einsum("nm,nm->n", loadings[a], loadings[b])
            for own, other in ((a, loadings[b]), (b, loadings[a])):
                for at, (k, m) in enumerate(self.entries):
                    if outcome[k] == own:
                        slopes[pair, at] += x[:, k] * other[:, m]
                for at, (k, w) in enumerate(zip(self.scaled, self.w.T), len(self.entries)):
                    if outcome[k] == own:
                        slopes[pair, at] += w * x[:, k] * (other @ factor[k])
        return values, slopes.transpose(2, 0, 1)

    def curvature(self, params: np.ndarray, pull: np.ndarray) -> np.ndarray:
        """The Hessian of `sum(pull * covariance)`. An imaginary step gives it exactly."""
        steps = params + 1j * IMAGINARY_STEP * np.eye(len(params))
        slopes = (np.einsum("np,npk->k", pull, self.covariance(one)[1].imag) for one in steps)
        return np.array(list(slopes)) / IMAGINARY_STEP
