"""Typed columns: categories and numbers."""

import calendar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from crashsev.io import text
from crashsev.io.text import Text, label_key

UNKNOWN, RARE = "Unknown", "Rarer levels together"
_WEEKDAYS = (*calendar.day_name, UNKNOWN)


@dataclass(frozen=True)
class Categories:
    """A categorical input. A blank cell has the label `UNKNOWN`."""

    codes: np.ndarray
    labels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Categories":
        return Categories(self.codes[rows], self.labels)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.labels))

    def share_of(self, label: str) -> float:
        return float(np.mean(self.codes == self.labels.index(label))) if label in self.labels else 0


# Numbers are float32, with NaN where one is missing.
Values: TypeAlias = Categories | np.ndarray
Inputs: TypeAlias = dict[str, Values]
# One row of a table that is reported.
Row = dict[str, Any]
# An encoded matrix, and the class of each of its rows.
Rows = tuple[np.ndarray, np.ndarray]


def take(inputs: Inputs, rows: np.ndarray | slice) -> Inputs:
    return {name: values[rows] for name, values in inputs.items()}


def n_rows(inputs: Inputs) -> int:
    return len(next(iter(inputs.values())))


def spaced(n: int, most: int) -> np.ndarray:
    """At most this many of n rows, in order: one from each stretch, the same at every call.

    A plain stride would not do, as every second row of a file may be a passenger's.
    """
    step = n // most + 1
    starts = np.arange(0, n - step + 1, step)
    return starts + np.random.default_rng(0).integers(step, size=len(starts))


def months(dates: np.ndarray) -> np.ndarray:
    month = dates.astype("datetime64[M]").astype(int) % 12 + 1
    return np.where(np.isnat(dates), np.nan, month).astype(np.float32)


def weekdays(dates: np.ndarray) -> Categories:
    days = dates.astype("datetime64[D]").astype(int)  # Day 0 was a Thursday.
    return Categories(np.where(np.isnat(dates), 7, (days + 3) % 7).astype(np.int16), _WEEKDAYS)


def categories(column: Text) -> Categories:
    """Merge the spellings of each label under the commonest, in an order that ignores them."""
    spellings, counts = [level or UNKNOWN for level in text.levels(column)], text.counts(column)
    keys = [label_key(spelling) for spelling in spellings]
    commonest = {keys[i]: spellings[i] for i in counts.argsort(kind="stable").tolist() if counts[i]}
    place = {key: index for index, key in enumerate(sorted(commonest))}
    codes = np.array([place.get(key, 0) for key in keys], np.uint16 if len(place) < 2**16 else int)
    return Categories(codes[text.codes(column)], tuple(commonest[key] for key in place))
