"""Splits and folds that keep each crash on one side."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from crashsev.data.dataset import Dataset, Sample
from crashsev.settings.sections import Split
from crashsev.support.errors import InputError

# The rows that are kept for training, and those that are held out.
Fold = tuple[np.ndarray, np.ndarray]
S = TypeVar("S", bound=Sample)


def split(data: Dataset, settings: Split) -> Fold:
    """The rows to train on and to score. What `settings` leaves open, the data set declares.

    With `score: validation`, both lie within the training rows.
    """
    train, test = _cut(data, settings, settings.test_size or data.declaration.test_size, "test")
    if settings.score == "test":
        return train, test
    kept, held = _cut(data[train], settings, settings.validation_size, "validation")
    return train[kept], train[held]


def train_test(data: Dataset, settings: Split) -> tuple[Dataset, Dataset]:
    train, test = split(data, settings)
    return data[train], data[test]


def visible(data: Dataset, settings: Split) -> np.ndarray:
    """The rows that a run may look at: all, or with `score: validation` the training rows."""
    if settings.score == "test":
        return np.arange(len(data))
    return split(data, settings.changed({"score": "test"}))[0]


def _cut(data: Dataset, settings: Split, share: float, name: str) -> Fold:
    if not settings.by_date(data.declaration):
        kept, held = stratified(data.y, data.groups, share, settings.seed)
    elif data.date is None:
        raise InputError(f"{data.declaration.title} has no dates to split by")
    else:
        kept, held = by_date(data.date, data.groups, share)
    for side, rows in (("training", kept), (name, held)):
        if len(np.unique(data.is_ksi[rows])) < 2:
            raise InputError(
                f"the {side} rows need both KSI and other crashes, but the data has only "
                f"{data.is_ksi.sum():,} KSI rows in {len(np.unique(data.groups[data.is_ksi])):,} "
                f"groups, and {(~data.is_ksi).sum():,} others"
            )
    return kept, held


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


def stratified(y: np.ndarray, groups: np.ndarray, share: float, seed: int) -> Fold:
    """The rows that stay, and about `share` of them that are held out."""
    held = positions(y, groups, seed) < share
    return np.flatnonzero(~held), np.flatnonzero(held)


def at_most(data: S, rows: int, seed: int) -> S:
    """A stratified sample of whole groups, if there are more than this many rows."""
    if len(data) <= rows:
        return data
    return data[stratified(data.y, data.groups, rows / len(data), seed)[1]]


def folds(y: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> Iterator[Fold]:
    fold = (positions(y, groups, seed) * n_folds).astype(int)
    for held in np.unique(fold):
        yield np.flatnonzero(fold != held), np.flatnonzero(fold == held)


def by_date(dates: np.ndarray, groups: np.ndarray, share: float) -> Fold:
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


# A hold-out with fewer KSI crashes leaves the ROC-AUC uncertain by more than about ±0.04.
ENOUGH_FOR_A_HOLD_OUT = 200
FOLDS = 5


@dataclass
class TrainTestPlan:
    """The rows of the model that is saved, and for each trial those to train and to test on."""

    final: np.ndarray
    trials: list[Fold]

    @classmethod
    def of(cls, data: Dataset, settings: Split) -> Self:
        train, test = split(data, settings)
        tested = len(np.unique(data.groups[test][data.is_ksi[test]]))
        is_asked_for = settings.test_size or settings.by_date(data.declaration)
        if tested >= ENOUGH_FOR_A_HOLD_OUT or is_asked_for:
            return cls(train, [(train, test)])
        rows = visible(data, settings)
        cut = folds(data.y[rows], data.groups[rows], FOLDS, settings.seed)
        return cls(rows, [(rows[kept], rows[held]) for kept, held in cut])

    @property
    def tested(self) -> np.ndarray:
        """The rows that get a score, trial after trial."""
        return np.concatenate([held for _, held in self.trials])
