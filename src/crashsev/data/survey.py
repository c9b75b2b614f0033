"""Which rows are independent of one another: crashes, or a survey's sampling units in strata."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy


@dataclass(frozen=True)
class Clusters:
    """`of_row` numbers each row's cluster from 0, and `stratum` has each cluster's."""

    of_row: np.ndarray
    stratum: np.ndarray

    @classmethod
    def of(
        cls, groups: np.ndarray, psu: np.ndarray | None = None, stratum: np.ndarray | None = None
    ) -> Self:
        """Sampling units may be numbered afresh in each stratum.

        A stratum with one unit has no variance of its own, so all such strata are taken as one.
        """
        units = groups if psu is None else psu
        strata = np.zeros(len(units), int) if stratum is None else stratum.astype(int)
        span = int(units.max(initial=0)) + 1
        keys, of_row = np.unique(strata * span + units, return_inverse=True)
        _, own, sizes = np.unique(keys // span, return_inverse=True, return_counts=True)
        own = np.where(
            sizes[own] > 1, own, sizes.argmin() if (sizes == 1).sum() > 1 else sizes.argmax()
        )
        return cls(of_row, np.unique(own, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.stratum)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The clusters in each stratum."""
        return np.bincount(self.stratum)

    @property
    def freedom(self) -> int:
        return max(1, len(self) - len(self.sizes))

    @property
    def reach(self) -> float:
        """The standard errors on each side of a 95% interval."""
        return float(scipy.special.stdtrit(self.freedom, 0.975))

    def deviations(self, totals: np.ndarray) -> np.ndarray:
        """From (clusters, values), a matrix whose Gram matrix is the covariance of their sum."""
        each = np.ones(len(self), totals.dtype)
        members = scipy.sparse.csr_array((each, (self.stratum, np.arange(len(self)))))
        n = self.sizes[:, None]
        means, factor = (
            own.astype(totals.dtype) for own in (members @ totals / n, np.sqrt(n / (n - 1).clip(1)))
        )
        at = self.stratum if len(n) > 1 else 0
        centred = totals - means[at]
        centred *= factor[at]
        return centred

    def error_of_sum(self, values: np.ndarray) -> float:
        return float(np.linalg.norm(self.deviations(np.bincount(self.of_row, values)[:, None])))
