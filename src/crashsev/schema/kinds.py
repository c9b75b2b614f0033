"""Each column's kind, from its text alone."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from crashsev.io import dates, text
from crashsev.io.keys import mangled
from crashsev.io.text import Text
from crashsev.schema import codes, names
from crashsev.schema.coordinates import is_coordinate, is_point
from crashsev.schema.declaration import Kind
from crashsev.schema.spelling import as_numbers

Unusable = Literal["identifier", "free text", "point", "empty", "constant", "unreadable"]

_SAMPLE_ROWS = 20_000
_MOSTLY = 0.9


def distinct(column: Text) -> int:
    return int(np.count_nonzero(text.counts(column)))


def kind_of(name: str, column: Text) -> Kind | Unusable:
    filled = int(np.count_nonzero(~text.blank(column)))
    n_levels = distinct(column)
    if not filled:
        return "empty"
    if n_levels < 100 and len(set(map(text.label_key, text.used_levels(column)))) == 1:
        return "constant"
    sample = _sample(column)
    weights = text.counts(sample) * ~text.matching(sample, text.MISSING)

    def mostly(matches: np.ndarray) -> bool:
        return weights.any() and weights[matches].sum() >= _MOSTLY * weights.sum()

    if temporal := _temporal(name, sample, mostly):
        return temporal
    numbers = as_numbers(sample)
    is_number = mostly(~np.isnan(numbers))
    if is_coordinate(name) and is_number:
        return "number"
    if mostly(is_point(sample)):
        return "point"
    named_id = names.any_id(name) and not names.code(name) and n_levels > max(20, filled / 50)
    if named_id or names.crash_id(name) or mangled(sample).mean() > 0.2:
        return "identifier"
    if is_number:
        serial = mostly(numbers % 1 == 0) and n_levels > max(50, 0.98 * filled)
        if serial and not names.quantity(name) and _is_serial(as_numbers(column), column):
            return "identifier"
        return "category" if n_levels <= MAX_LEVELS and codes.are_codes(name, sample) else "number"
    if n_levels > 50 and (names.date(name) or names.time(name)):
        return "unreadable"
    # Streets have a long tail, but unlike ids and narratives, many of them recur.
    counts = text.counts(column) * ~text.matching(column, text.MISSING)
    recurs = counts[counts >= 5].sum() >= filled / 10
    if n_levels > MAX_LEVELS or (n_levels > max(30, filled / 2) and not recurs):
        return "free text" if np.mean(text.matching(sample, r"\pL\s+\pL")) > 0.5 else "identifier"
    return "category"


def _is_serial(numbers: np.ndarray, column: Text) -> bool:
    """Whether whole numbers that never repeat are dense, in order, or long and of one length.

    A count of traffic is none of these.
    """
    values = numbers[text.codes(column)]
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.05, 0.95])
    in_order = abs(np.mean(np.diff(values) > 0) - 0.5) > 0.3
    return bool(high - low < 2 * len(values) or in_order or 10**5 <= high < 12 * low)


def _temporal(name: str, sample: Text, mostly: Callable[[np.ndarray], bool]) -> Kind | None:
    sample = dates.translated(sample) if text.matching(sample, r"^\d").any() else sample

    def spelt(*patterns: str) -> bool:
        return mostly(text.matching(sample, "|".join(patterns)))

    if spelt(dates.DATE, dates.DATE_AND_TIME) or (names.date(name) and spelt(dates.NUMBER_AS_DATE)):
        hours = dates.parse_hours(dates.year_first(sample, day_first=True))
        return "datetime" if len(np.unique(hours[~np.isnan(hours)])) > 2 else "date"
    beyond_hours = text.matching(sample, r"^(1\d{3}|1\d\.\d\d|0[.,]\d{4})").any()
    bare = dates.AS_TIME["hhmm"], dates.AS_TIME["fraction"]
    if spelt(dates.TIME) or (names.time(name) and beyond_hours and spelt(dates.TIME, *bare)):
        return "time"
    return None


def _sample(column: Text) -> Text:
    """Evenly spaced rows that are not blank, with only the levels that they use."""
    rows = np.flatnonzero(~text.blank(column))
    return text.from_arrow(column.take(rows[:: len(rows) // _SAMPLE_ROWS + 1]).dictionary_decode())


MAX_LEVELS = 50_000
