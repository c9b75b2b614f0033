"""The rows in which a column was not really recorded: blanks, defaults and coarser rounding.

A field that is known at the crash still leaks if more care goes into it after a severe one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import Categories, Values
from crashsev.schema import privacy, scales
from crashsev.schema.meanings import OF_PARTIES, Holds, Meaning

BLANK = "blank or unknown"
# In a column of this many values, such as ages or streets, none should stand far above the rest.
_SPREAD = 12
_SPIKE = 5  # A default has this many times the rows of the values around it.
_NEIGHBOURS = 5  # On each side.
_LEAST_SHARE = 0.02  # A rarer default cannot move a score.
_EVERY_ROW = 0.999
_NEVER_ZERO = (Meaning.SPEED_LIMIT, Meaning.ROAD_MEASURE, Meaning.DRIVER_AGE)
_DIP = 3  # No speed limit is truly this many times safer than both the one below and the one above.
_MORE = 1.25  # A step that holds few more rows than the next coarser one is that one.
_STEPS = np.outer(10.0 ** np.arange(-3, 5), [1, 5]).ravel()


class Gap(NamedTuple):
    """`name` completes "where it is …"."""

    name: str
    rows: np.ndarray


def gaps(values: Values, meaning: Meaning, rows: Dataset) -> Iterator[Gap]:
    """Every candidate. Whether one goes with severity is for the screen to say."""
    if isinstance(values, Categories):
        values = privacy.pooled(values, rows.groups)
        blank = np.array(list(map(scales.is_unknown, values.labels)))[values.codes]
        cells = values.codes
    else:
        blank, cells = np.isnan(values), values
    distinct, counts = np.unique(cells[~blank], return_counts=True)
    if len(distinct) < 2:  # A mark, such as Y, whose blanks mean "no".
        return
    yield Gap(BLANK, blank)
    # A form's first option may stand for every crash that nobody looked into.
    top, lesser = distinct[counts.argmax()], cells[~blank & ~rows.is_ksi]
    if meaning not in OF_PARTIES and len(lesser) and np.mean(lesser == top) >= _EVERY_ROW:
        yield Gap("its usual value", cells == top)
    if meaning in _NEVER_ZERO and not isinstance(values, Categories):
        yield Gap("0", cells == 0)
    if meaning == Meaning.SPEED_LIMIT and not isinstance(values, Categories):
        severe = np.bincount(np.searchsorted(distinct, cells[~blank]), rows.is_ksi[~blank])
        yield from (Gap("one default value", cells == distinct[at]) for at in _dips(severe, counts))
    # A few speed limits or counts are rightly far commoner than the others.
    if len(distinct) < _SPREAD or meaning == Meaning.SPEED_LIMIT or meaning.holds == Holds.COUNTS:
        return
    if isinstance(values, Categories):
        if meaning.holds in (Holds.ROAD_NAMES, Holds.PLACE_NAMES) and _stands_alone(counts):
            yield Gap("one default value", cells == top)
        return
    for value in distinct[_spikes(counts)]:
        yield Gap("one default or imputed value", cells == value)
    coarser = 0
    for step in _STEPS[np.ptp(distinct) > 2 * _STEPS][::-1]:
        is_round = (np.round(cells / np.float64(step)) * step).astype(cells.dtype) == cells
        if is_round.sum() > _MORE * coarser:
            yield Gap(f"rounded to {step:g}", is_round)
        coarser = is_round.sum()


def _stands_alone(counts: np.ndarray) -> bool:
    second, first = np.sort(counts)[-2:]
    return bool(first >= _SPIKE * second)


def _spikes(counts: np.ndarray) -> list[int]:
    return [
        at
        for at in np.flatnonzero(counts >= _LEAST_SHARE * counts.sum()).tolist()
        if counts[at] >= _SPIKE * np.median(counts[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1])
    ]


def _dips(severe: np.ndarray, counts: np.ndarray) -> list[int]:
    """The values at which far fewer rows are severe than at all the lower ones, and the higher."""
    lower = severe.cumsum()[:-2] / counts.cumsum()[:-2]
    higher = (severe.sum() - severe.cumsum()[1:-1]) / (counts.sum() - counts.cumsum()[1:-1])
    return (1 + np.flatnonzero(_DIP * (severe / counts)[1:-1] < np.minimum(lower, higher))).tolist()
