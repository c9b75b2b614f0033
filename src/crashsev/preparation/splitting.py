"""Splits that keep each group's rows together."""

from collections.abc import Iterator

import numpy as np

from crashsev.config import Split
from crashsev.datasets.dataset import Dataset
from crashsev.support.errors import InputError

Sides = tuple[np.ndarray, np.ndarray]


def split(data: Dataset, settings: Split) -> Sides:
    """The training and test rows. What `settings` leaves open, the data set declares."""
    declared = data.declaration
    share = settings.test_size or declared.test_size
    if (settings.by or declared.split_by) == "crash":
        train, test = stratified(data.y, data.groups, share, settings.seed)
    elif data.date is None:
        raise InputError(f"{declared.title} has no dates to split by")
    else:
        train, test = by_date(data.date, data.groups, share)
    for side, rows in (("training", train), ("test", test)):
        if len(np.unique(data.is_ksi[rows])) < 2:
            raise InputError(
                f"the {side} rows need both KSI and other crashes, but the data has only "
                f"{data.is_ksi.sum():,} KSI rows in {len(np.unique(data.groups[data.is_ksi])):,} "
                f"groups, and {(~data.is_ksi).sum():,} others"
            )
    return train, test


def positions(y: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Give each group a random place in (0, 1), so that any interval holds its share of each class.

    A group counts as its most severe class.
    """
    sizes = np.bincount(groups)
    worst = np.full(len(sizes), -1)
    for label in range(int(y.max()) + 1):
        worst[groups[y == label]] = label
    place = np.zeros(len(sizes))
    rng = np.random.default_rng(seed)
    for label in np.unique(worst[sizes > 0]):
        shuffled = rng.permutation(np.flatnonzero(worst == label))
        ends = np.cumsum(sizes[shuffled])
        place[shuffled] = (ends - sizes[shuffled] / 2) / ends[-1]
    return place[groups]


def stratified(y: np.ndarray, groups: np.ndarray, share: float, seed: int) -> Sides:
    """The rows that stay, and about `share` of them that are held out."""
    held = positions(y, groups, seed) < share
    return np.flatnonzero(~held), np.flatnonzero(held)


def at_most(data: Dataset, rows: int, seed: int) -> Dataset:
    """A stratified sample of whole groups, if there are more than this many rows."""
    if len(data) <= rows:
        return data
    return data[stratified(data.y, data.groups, rows / len(data), seed)[1]]


def folds(y: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> Iterator[Sides]:
    fold = (positions(y, groups, seed) * n_folds).astype(int)
    for held in np.unique(fold):
        yield np.flatnonzero(fold != held), np.flatnonzero(fold == held)


def by_date(dates: np.ndarray, groups: np.ndarray, share: float) -> Sides:
    """Train on earlier years and test on later ones, or on later days if there is only one year.

    The cut is the one that comes nearest to `share`. A group with no date, or with rows on both
    sides of the cut, is on neither side.
    """
    known = dates[~np.isnat(dates)]
    for unit in ("Y", "D"):
        starts, counts = np.unique(known.astype(f"datetime64[{unit}]"), return_counts=True)
        if len(starts) > 1:
            later = 1 - np.cumsum(counts)[:-1] / len(known)
            cut = starts[1 + np.abs(later - share).argmin()]
            before, after = (
                np.bincount(groups, side)[groups] > 0 for side in (dates < cut, dates >= cut)
            )
            return np.flatnonzero(before & ~after), np.flatnonzero(after & ~before)
    raise InputError("a split by date needs rows from at least two dates")
