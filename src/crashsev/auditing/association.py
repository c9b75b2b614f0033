"""How strongly one column goes with severity, as its information value.

That is `sum((p - q) * log(p / q))` over the column's bins, where p and q are the shares of the
severe rows and of the others that fall in a bin. It does not depend on how rare severe rows are. A
score that is d standard deviations higher for them has a value of d², so 0.4 is a ROC-AUC of 0.67.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chndtr, ndtri

from crashsev.data.dataset import Dataset
from crashsev.io.columns import UNKNOWN, Categories, Values
from crashsev.preprocessing.splitting import folds
from crashsev.schema import privacy

# Siddiqi's scale for credit scores (2006): a medium predictor starts here.
MODERATE = 0.1
_LEVEL = 0.001  # Strict, as a file has many columns, and each has several cuts.
_FEW_LEVELS = 20
_EDGES = (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)


class Association(NamedTuple):
    """At one cut of the scale. The value is less what chance adds to it."""

    value: float
    is_clear: bool  # Whether it is surely more than moderate.
    cut: int  # The least severe class above the cut.


@dataclass
class Table:
    """Rows by bin and by class. Each bin's name completes "where it is …"."""

    bins: list[str]
    counts: np.ndarray

    @classmethod
    def of(cls, bins: Categories, rows: Dataset) -> Self:
        n, k = len(bins.labels), rows.n_classes
        counts = np.bincount(bins.codes.astype(int) * k + rows.y, minlength=n * k).reshape(n, k)
        used = np.flatnonzero(counts.sum(1))
        return cls([bins.labels[at] for at in used], counts[used])

    def sides(self, cut: int) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's rows from this class up, and below it."""
        return self.counts[:, cut:].sum(1), self.counts[:, :cut].sum(1)

    def association(self, cut: int) -> Association:
        above, below = self.sides(cut)
        if len(self.bins) < 2 or not (above.any() and below.any()):
            return Association(0, False, cut)
        # Without any association, `rows * value` is a chi-square with `free` degrees of freedom.
        rows, free = 1 / (1 / above.sum() + 1 / below.sum()), len(self.bins) - 1
        value = float(self._parts(cut).sum())
        is_clear = chndtr(rows * value, free, rows * MODERATE) > 1 - _LEVEL
        return Association(value - free / rows, bool(is_clear), cut)

    def in_words(self, cut: int, classes: list[str], at: int | None = None) -> str:
        """The severe share in one bin, or else the most telling one, against that of the rest."""
        at = int(self._parts(cut).argmax()) if at is None else at
        above, below = self.sides(cut)
        size = above + below
        rest = (above.sum() - above[at]) / (size.sum() - size[at])
        worse = " or worse" * (cut + 1 < len(classes))
        return (
            f"where it is {self.bins[at]}, {above[at] / size[at]:.0%} are {classes[cut]!r}{worse}, "
            f"against {rest:.0%} elsewhere"
        )

    def _parts(self, cut: int) -> np.ndarray:
        """Half a row is added to every count, so that no share is 0."""
        p, q = (side + 0.5 for side in self.sides(cut))
        p, q = p / p.sum(), q / q.sum()
        return (p - q) * np.log(p / q)


def of_auc(auc: float) -> float:
    """The information value of a normal score with this ROC-AUC."""
    return float(2 * ndtri(np.clip(auc, 0.5, 0.9999)) ** 2)


def binned(values: Values, rows: Dataset) -> Categories:
    """A few bins: levels, ranges of a number, or many levels in order of their severity."""
    if not isinstance(values, Categories):
        return _ranges(values)
    if np.count_nonzero(values.counts()) <= _FEW_LEVELS:
        common = privacy.pooled(values, rows.groups)
        names = ("blank" if label == UNKNOWN else repr(label) for label in common.labels)
        return Categories(common.codes, tuple(names))
    ranges = _ranges(_severity_elsewhere(values, rows))
    return Categories(ranges.codes, ("one of certain levels",) * len(ranges.labels))


def _ranges(numbers: np.ndarray) -> Categories:
    """A value that many rows share, such as 0, is a range by itself."""
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return Categories(np.zeros(len(numbers), int), ("blank",))
    distinct, at = np.unique(known), np.quantile(known, _EDGES, method="lower")
    after = np.searchsorted(distinct, at[1:][np.diff(at) == 0], "right")
    starts = np.unique([distinct[0], *at, *distinct[after[after < len(distinct)]]])
    ends = distinct[np.append(np.searchsorted(distinct, starts[1:]), 0) - 1]
    names = (f"{a:g}" if a == b else f"from {a:g} to {b:g}" for a, b in zip(starts, ends))
    codes = np.where(np.isnan(numbers), len(starts), np.searchsorted(starts, numbers, "right") - 1)
    return Categories(codes, (*names, "blank"))


def _severity_elsewhere(values: Categories, rows: Dataset) -> np.ndarray:
    """The mean class of each row's level, in the other folds."""
    means, n = np.empty(len(rows)), len(values.labels)
    for kept, held in folds(rows.y, rows.groups, 5, seed=0):
        sums, sizes = (np.bincount(values.codes[kept], w, n) for w in (rows.y[kept], None))
        means[held] = ((sums + rows.y.mean()) / (sizes + 1))[values.codes[held]]
    return means
