"""A data set's rows as crashes on the ground: one each, in metres, over a known span of time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crashsev.data import periods
from crashsev.data.dataset import Dataset
from crashsev.io.text import Table
from crashsev.schema.points import MAX_LATITUDE

EARTH_METRES = 6_371_000
_METRES_A_DEGREE = 111_000
_STREET_MAP = "https://www.openstreetmap.org/?mlat={0:.5f}&mlon={1:.5f}#map=18/{0:.5f}/{1:.5f}"
# Points on a coarse grid are rounded ones if they are this many, and hold this share of the rows.
_ROUNDED_POINTS, _ROUNDED_SHARE = 5, 0.05
_MOSTLY_ROUNDED = 0.5  # With this share, they are so however few they are.
_ON_GRID = 1e-3  # Of its step. A rounded number is not stored exactly.


@dataclass(frozen=True)
class Crashes:
    """`row` is each one's first with a place, and `of_row` each row's crash, or -1 if it has none.

    `points` in degrees lie in space, around the Earth's centre, so any distance holds in any land.
    `start` is each one's day, month or year, or NaT if it is unknown or a stray. `recorded` is the
    part of the whole span for which its area has records.
    """

    points: np.ndarray
    is_ksi: np.ndarray
    start: np.ndarray
    recorded: np.ndarray
    row: np.ndarray
    of_row: np.ndarray
    at_default_points: int  # Rows that have no place for that reason.
    too_coarse: int  # Likewise.

    @classmethod
    def of(cls, data: Dataset, table: Table, radius: float) -> Self | None:
        """`table` has the same rows, with all their columns. `radius` is that of a place."""
        if data.latitude is None or data.longitude is None or np.isnan(data.latitude).all():
            return None
        assert data.crash is not None and data.at_default_point is not None
        north, east = data.latitude, data.longitude
        in_degrees = np.mean(np.abs(north) <= MAX_LATITUDE) > np.mean(np.abs(north) > MAX_LATITUDE)
        in_degrees = bool(in_degrees)
        has_place = np.abs(north) <= MAX_LATITUDE if in_degrees else np.abs(north) > MAX_LATITUDE
        is_coarse = has_place & _rounded(
            north, east, 2 * radius / (_METRES_A_DEGREE if in_degrees else 1)
        )
        placed = np.flatnonzero(has_place & ~is_coarse)
        ids, first = np.unique(data.crash[placed], return_index=True)
        row, number = placed[first], np.full(data.crash.max() + 1, -1)
        number[ids] = np.arange(len(ids))
        points = in_metres(north[row], east[row], in_degrees)
        is_ksi = (np.bincount(data.crash, data.is_ksi) > 0)[ids]
        start, recorded = _when(data, table)
        counts = int(data.at_default_point.sum()), int(is_coarse.sum())
        return cls(points, is_ksi, start[row], recorded[row], row, number[data.crash], *counts)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        names = ("points", "is_ksi", "start", "recorded", "row")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    @property
    def in_degrees(self) -> bool:
        return self.points.shape[1] == 3

    @property
    def ksi_share(self) -> float:
        """Never quite 0."""
        return float(self.is_ksi.sum() + 0.5) / (len(self) + 1)

    @property
    def month(self) -> np.ndarray:
        """Counted from 1970, or NaN."""
        return np.where(
            np.isnat(self.start), np.nan, self.start.astype("datetime64[M]").astype(int)
        )

    @property
    def year(self) -> np.ndarray:
        """Or NaN."""
        return self.month // 12 + 1970

    @property
    def years(self) -> float:
        """How long the records run, without any time that they skip. NaN if that is unknown."""
        return sum(periods.years_covered(periods.covered(self.start)).values()) or np.nan

    def parts(self, n: int) -> np.ndarray:
        """Each one's place among n periods with equally many crashes. Without dates, at random."""
        order = np.lexsort((np.random.default_rng(0).random(len(self)), self.month))
        parts = np.empty(len(self), int)
        # An area that lacks some years is cut by itself, so that each part has its share of it.
        for alike in (order[self.recorded[order] == one] for one in np.unique(self.recorded)):
            parts[alike] = np.arange(len(alike)) * n // len(alike)
        return parts


def in_metres(north: np.ndarray, east: np.ndarray, in_degrees: bool) -> np.ndarray:
    """As `Crashes.points` has them."""
    if not in_degrees:
        return np.column_stack([east, north])
    x, y = np.radians([east, north])
    return EARTH_METRES * np.column_stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)])


def as_coordinates(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes of such points, or their northings and eastings."""
    if points.shape[1] == 2:
        return points[:, 1], points[:, 0]
    x, y, z = points.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def street_map(north: float, east: float) -> str:
    """A link to this point."""
    return _STREET_MAP.format(north, east)


def _when(data: Dataset, table: Table) -> tuple[np.ndarray, np.ndarray]:
    recorded = np.ones(len(data))
    if (starts := data.starts) is None:
        return np.full(len(data), np.datetime64("NaT", "D")), recorded
    spans = periods.covered(starts)
    parts = periods.years_covered(spans)
    for gap in periods.gaps(data, table):
        recorded[gap.rows] = 1 - sum(parts[year] for year in gap.years) / sum(parts.values())
    return np.where(periods.is_within(starts, spans), starts, np.datetime64("NaT")), recorded


def _rounded(north: np.ndarray, east: np.ndarray, width: float) -> np.ndarray:
    """The rows whose coordinates have been rounded to a grid that is wider than a place."""
    step = 10 ** (np.floor(np.log10(width)) + 1)
    on_grid = np.all(
        [np.abs(one / step - np.round(one / step)) < _ON_GRID for one in (north, east)], axis=0
    )
    share = on_grid.sum() / (~np.isnan(north)).sum()
    n_points = len(np.unique((north + 1j * east)[on_grid]))
    are_many = share >= _ROUNDED_SHARE and n_points >= _ROUNDED_POINTS
    return on_grid & (share > _MOSTLY_ROUNDED or are_many)
