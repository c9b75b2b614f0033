"""A data set's rows as crashes on the ground: one each, in metres, over a known span of time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io import text
from crashsev.io.text import Table
from crashsev.schema import names
from crashsev.schema.coordinates import MAX_LATITUDE
from crashsev.schema.kinds import distinct
from crashsev.schema.spelling import as_numbers

EARTH_METRES = 6_371_000
_SHARED_BY = 5
# Rows at a true point agree on their road, and on their post to half a kilometre, this often.
_AGREEING, _SAME_POST_KM = 0.6, 0.5
# A column holds years if this share of its values lie in this range.
_MOSTLY, _FIRST_YEAR, _LAST_YEAR = 0.9, 1900, 2100


@dataclass(frozen=True)
class Crashes:
    """`row` is each one's first, and `of_row` each row's crash, or -1 if it has no place.

    `points` in degrees lie in space, around the Earth's centre, so any distance holds in any land.
    `month` counts from 1970. Without dates it is that of July, or NaN if even the year is unknown.
    """

    points: np.ndarray
    is_ksi: np.ndarray
    month: np.ndarray
    row: np.ndarray
    of_row: np.ndarray
    is_dated: bool
    at_default_points: int  # Rows that have no place for that reason.

    @classmethod
    def of(cls, data: Dataset, table: Table) -> Self | None:
        """`table` has the same rows, with all their columns."""
        if data.latitude is None or data.longitude is None or np.isnan(data.latitude).all():
            return None
        north, east = data.latitude, data.longitude
        in_degrees = np.mean(np.abs(north) <= MAX_LATITUDE) > np.mean(np.abs(north) > MAX_LATITUDE)
        has_place = np.abs(north) <= MAX_LATITUDE if in_degrees else np.abs(north) > MAX_LATITUDE
        is_default = _at_default_points(north + 1j * east, table) & has_place
        if not len(placed := np.flatnonzero(has_place & ~is_default)):
            return None
        # Without ids, a group may join crashes that share only a minute. Their places then differ.
        group = (data.groups if data.crash is None else data.crash)[placed]
        order = np.lexsort((east[placed], north[placed], group))
        keys = np.column_stack([group, north[placed], east[placed]])[order]
        is_new = np.append(True, np.diff(keys, axis=0).any(1))
        row, of_row = placed[order][is_new], np.full(len(data), -1)
        of_row[placed[order]] = np.cumsum(is_new) - 1
        points = np.column_stack([east[row], north[row]])
        if in_degrees:
            x, y = np.radians(points.T)
            points = EARTH_METRES * np.column_stack(
                [np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)]
            )
        is_ksi = np.bincount(of_row[placed], data.is_ksi[placed]) > 0
        month, is_dated = months(data, table)[row], data.date is not None
        return cls(points, is_ksi, month, row, of_row, is_dated, int(is_default.sum()))

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        own = {name: getattr(self, name)[chosen] for name in ("points", "is_ksi", "month", "row")}
        return replace(self, **own)

    @property
    def in_degrees(self) -> bool:
        return self.points.shape[1] == 3

    @property
    def years(self) -> float:
        """How long the records run, without any years that they skip. NaN if that is unknown."""
        return sum(months_by_year(self.month, self.is_dated).values()) / 12 or np.nan


def _at_default_points(points: np.ndarray, table: Table) -> np.ndarray:
    """Rows given one point, such as a town's centre, though their roads or posts differ."""
    posts = [as_numbers(c)[text.codes(c)] for n, c in table.items() if names.post(n)]
    roads = [
        text.identities(c)
        for n, c in table.items()
        if names.road(n) and distinct(c) > names.KINDS_OF_ROAD
    ]
    found = np.zeros(len(points), bool)
    if not (posts or roads):
        return found
    order = np.argsort(points, kind="stable")
    _, starts, sizes = np.unique(
        points[order], return_index=True, return_counts=True, equal_nan=False
    )
    for start, size in zip(starts[sizes >= _SHARED_BY], sizes[sizes >= _SHARED_BY]):
        rows = order[start : start + size]
        known = [post[rows][~np.isnan(post[rows])] for post in posts]
        agreeing = [
            np.mean(np.abs(own - np.median(own)) <= _SAME_POST_KM) for own in known if len(own)
        ]
        # At a junction, either of its two roads may be named.
        for own in (road[rows][road[rows] >= 0] for road in roads[:1] if not posts):
            agreeing += [np.sort(np.bincount(own))[-2:].sum() / len(own)] if len(own) else []
        found[rows] = min(agreeing, default=1) < _AGREEING
    return found


def months(data: Dataset, table: Table) -> np.ndarray:
    """Each row's, from its date, or else from a column of years."""
    if data.date is not None:
        return np.where(np.isnat(data.date), np.nan, data.date.astype("datetime64[M]").astype(int))
    for name, column in table.items():
        years = as_numbers(column)[text.codes(column)] if names.year(name) else np.zeros(1)
        if np.mean((years >= _FIRST_YEAR) & (years <= _LAST_YEAR)) > _MOSTLY:
            return np.where(years >= _FIRST_YEAR, 12 * (years - 1970) + 6, np.nan)
    return np.full(len(data), np.nan)


def months_by_year(month: np.ndarray, is_dated: bool) -> dict[int, int]:
    """How many months of each year the records cover. A year with a stray date or two has none."""
    known = month[~np.isnan(month)].astype(int)
    years, counts = np.unique(known // 12, return_counts=True)
    years = years[counts > counts.max(initial=0) / 100]
    covered = {}
    for year in years.tolist():
        own = known[known // 12 == year] % 12
        first, last = 0 if year - 1 in years else own.min(), 11 if year + 1 in years else own.max()
        covered[1970 + year] = int(last - first + 1) if is_dated else 12
    return covered
