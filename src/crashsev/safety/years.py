"""The years that records cover, and which rows can be compared from one year to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crashsev.data import periods
from crashsev.data.dataset import Dataset
from crashsev.io.text import Table

_WHOLE_YEAR = 0.97  # A year that lacks only some ten days still has every season.


@dataclass(frozen=True)
class Years:
    """`covered` is the part of each of the `years` that has records.

    `of_row` is each row's place among them, or -1 for a stray date, and in an area with `gaps`.
    """

    years: np.ndarray
    covered: np.ndarray
    of_row: np.ndarray
    gaps: list[periods.Gap]

    @classmethod
    def of(cls, data: Dataset, table: Table) -> Self:
        if data.starts is None or data.year is None:
            return cls(np.empty(0, int), np.empty(0), np.full(len(data), -1), [])
        spans, gaps = periods.covered(data.starts), periods.gaps(data, table)
        parts = periods.years_covered(spans)
        years, covered = np.array(list(parts), int), np.array(list(parts.values()))
        is_compared = periods.is_within(data.starts, spans) & periods.in_whole_areas(data, gaps)
        of_row = np.where(is_compared, np.searchsorted(years, data.year), -1)
        return cls(years, covered, of_row, gaps)

    @property
    def is_whole(self) -> np.ndarray:
        return self.covered >= _WHOLE_YEAR

    def label(self, at: int) -> dict[str, int]:
        """The year at this place, and how many of its months have records."""
        return {"year": int(self.years[at]), "months": max(1, round(12 * self.covered[at]))}

    def sums(self, rows: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """For each year, the sum of these rows' values, or else their number."""
        return np.bincount(self.of_row[rows] + 1, values, len(self.years) + 1)[1:]
