"""The time that records really cover: without stray dates, gaps, or an area's missing years."""

from dataclasses import dataclass

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import UNKNOWN, categories
from crashsev.io.text import Table
from crashsev.schema import national
from crashsev.schema.meanings import Meaning

# A month or year with under this part of the usual crashes, or days with one, holds only strays.
_THIN = 0.1
# A spell with no crash is chance if fewer were to be expected in it. That is so 1 time in 100.
_CHANCE_GAP = 4.6
_INNER_GAP = 10  # The same, allowing for the many places where a gap could be.
_STRAY_SHARE = 0.02  # Of the crashes, in a spell that stands apart from the rest.
_EXPECTED_ROWS = 20  # An area's year is missing only if this many rows were expected of it.
_MOST_AREAS = 1000

Span = tuple[np.datetime64, np.datetime64]


def covered(starts: np.ndarray) -> list[Span]:
    """Each unbroken spell's first day, and the day after its last.

    `starts` has each crash's day, month or year.
    """
    known = starts[~np.isnat(starts)]
    if not len(known):
        return []
    unit = np.datetime_data(known.dtype)[0]
    periods, which, counts = np.unique(
        known.astype("datetime64[Y]" if unit == "Y" else "datetime64[M]"), False, True, True
    )
    days = np.unique(np.unique(known).astype(periods.dtype), return_counts=True)[1]
    usual, usual_days = np.median(counts[which]), np.median(days[which])
    solid = periods[(counts >= _THIN * usual) & (days >= _THIN * usual_days)]
    rate = max(usual - 1, _THIN)  # The period of a crash that is picked at random has one extra.
    breaks = np.flatnonzero((np.diff(solid).astype(int) - 1) * rate > _INNER_GAP) + 1
    spans = []
    for spell in np.split(solid, breaks):
        own = known[(known >= spell[0]) & (known < spell[-1] + 1)]
        if len(own) > _STRAY_SHARE * len(known):
            spans.append(_widened(own))
    return spans or [_widened(known)]


def _widened(own: np.ndarray) -> Span:
    """From the first crash to the last, and on to the ends of a year or month that may be whole."""
    first, end = (one.astype("datetime64[D]") for one in (own.min(), own.max() + 1))
    reach = np.timedelta64(int(_CHANCE_GAP * (end - first).astype(int) / len(own)), "D")
    starts, ends = [first], [end]
    for unit in ("datetime64[M]", "datetime64[Y]"):
        starts.append(first.astype(unit).astype("datetime64[D]"))
        ends.append(((end - 1).astype(unit) + 1).astype("datetime64[D]"))
    return min(x for x in starts if x >= first - reach), max(x for x in ends if x <= end + reach)


def is_within(starts: np.ndarray, spans: list[Span]) -> np.ndarray:
    inside = [(starts >= first) & (starts < end) for first, end in spans]
    return np.any([np.zeros(len(starts), bool), *inside], axis=0)


def years_covered(spans: list[Span]) -> dict[int, float]:
    """The part of each year that the spans cover."""
    days = [np.arange(first, end) for first, end in spans] or [np.array([], "datetime64[D]")]
    years, counts = np.unique(np.concatenate(days).astype("datetime64[Y]"), return_counts=True)
    lengths = ((years + 1).astype("datetime64[D]") - years.astype("datetime64[D]")).astype(int)
    return dict(zip((years.astype(int) + 1970).tolist(), (counts / lengths).tolist()))


@dataclass
class Gap:
    """An area whose records are missing for some years, and which `rows` are that area's."""

    column: str
    area: str
    years: list[int]
    rows: np.ndarray

    def __str__(self) -> str:
        return (
            f"{self.area!r} in {self.column!r} has no records for {', '.join(map(str, self.years))}"
        )


def gaps(data: Dataset, table: Table) -> list[Gap]:
    """By the coarsest column of areas that shows any. A change of name is no gap."""
    if data.starts is None or data.year is None:
        return []
    parts = years_covered(covered(data.starts))
    names = national.named(data.declaration.format).area_names
    areas = {n: categories(table[n]) for n in data.declaration.columns(table, Meaning.AREA)}
    for column, values in sorted(areas.items(), key=lambda item: len(item[1].labels)):
        if len(parts) < 2 or not 1 < len(values.labels) <= _MOST_AREAS:
            continue
        counts = np.array([values[data.year == year].counts() for year in parts])
        missing = _missing(counts, np.array(list(parts.values())))
        found = [
            Gap(
                column,
                names.get(label, label),
                [y for y, gone in zip(parts, own) if gone],
                values.codes == code,
            )
            for code, (label, own) in enumerate(zip(values.labels, missing.T))
            if own.any() and label != UNKNOWN
        ]
        if found:
            return found
    return []


def _missing(counts: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """By year and area, whether its rows are missing, and have not turned up under other names."""
    rates = counts / parts[:, None]
    present = rates > _THIN * rates.max(0)
    usual = (counts * present).sum(0) / (parts[:, None] * present).sum(0).clip(1e-9)
    expected = parts[:, None] * usual
    missing = ~present & (expected >= _EXPECTED_ROWS)
    for year, area in zip(*np.nonzero(missing)):
        # Rows of this year in areas that are absent while this one is there.
        successors = ~present[present[:, area]].any(0)
        if counts[year, successors].sum() > expected[year, area] / 2:
            missing[year, area] = False
    # If most of a year is missing, the areas were recoded or left blank.
    return missing & ((counts * present.all(0)).sum(1) > 0)[:, None]


def in_whole_areas(data: Dataset, found: list[Gap]) -> np.ndarray:
    """The rows of the areas that have records for every year."""
    return ~np.any([np.zeros(len(data), bool), *(gap.rows for gap in found)], axis=0)
