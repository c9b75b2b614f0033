"""Resampling training rows, with a record of what it did."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from crashsev.io.columns import Rows
from crashsev.preprocessing.encoding import Encoding
from crashsev.settings.methods import Method
from crashsev.support.errors import InputError, blaming, noting_warnings
from crashsev.support.validation import State

# A model learns next to nothing from a class that has been cut to fewer rows than this.
FEWEST_ROWS = 30


@dataclass
class ClassCounts:
    """Rows per class before and after, and anything that did not go as asked."""

    class Saved(State):
        before: list[int]
        after: list[int]
        notes: list[str]

    before: list[int]
    after: list[int]
    notes: list[str] = field(default_factory=list)

    @property
    def grew(self) -> bool:
        return any(after > before for before, after in zip(self.before, self.after))


def resample(
    method: Method, rows: Rows, encoding: Encoding, classes: Sequence[str], seed: int
) -> tuple[Rows, ClassCounts, np.ndarray]:
    """The new rows, their counts, and each one's place among the old, or -1 if it is synthetic."""
    X, y = rows
    before = np.bincount(y, minlength=len(classes)).tolist()
    if method.builder is None or np.count_nonzero(before) < 2:
        return rows, ClassCounts(before, before), np.arange(len(y))
    with blaming(method.name), noting_warnings(f"{method.name}: ") as notes:
        sampler = method.build(
            encoding=encoding, classes=classes, one_hot=encoding.one_hot, random_state=seed
        )
        X, y = sampler.fit_resample(X, y.copy())
        X, y = np.asarray(X, np.float32), np.asarray(y, rows[1].dtype)
    after = np.bincount(y, minlength=len(classes)).tolist()
    for name, had, left in zip(classes, before, after):
        if left < min(FEWEST_ROWS, had / 2):
            raise InputError(
                f"{method.name} leaves {left} of the {had:,} training rows of {name!r}, too few to "
                "learn from. Choose another resampler, such as class_weight, or merge the "
                "rarest class with the next."
            )
    notes += [f"{method.label}: {note}" for note in getattr(sampler, "notes_", [])]
    origins = getattr(sampler, "sample_indices_", ())
    origins = np.asarray(origins) if len(origins) == len(y) else _origins(rows, (X, y))
    return (X, y), ClassCounts(before, after, notes), origins


def _origins(old: Rows, new: Rows) -> np.ndarray:
    """By their values, for a sampler that does not say. Equal rows are matched in their order."""
    places: dict[tuple[bytes, int], deque[int]] = defaultdict(deque)
    for place, (row, label) in enumerate(zip(old[0], old[1].tolist())):
        places[row.tobytes(), label].append(place)
    origins = np.full(len(new[1]), -1)
    for place, (row, label) in enumerate(zip(new[0], new[1].tolist())):
        if equal := places.get((row.tobytes(), label)):
            origins[place] = equal[0]
            equal.rotate(-1)
    return origins
