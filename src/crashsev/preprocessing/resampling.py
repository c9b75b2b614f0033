"""Resampling training rows, with a record of what it did."""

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
) -> tuple[Rows, ClassCounts]:
    X, y = rows
    before = np.bincount(y, minlength=len(classes)).tolist()
    if method.builder is None or np.count_nonzero(before) < 2:
        return rows, ClassCounts(before, before)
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
    return (X, y), ClassCounts(before, after, notes)
