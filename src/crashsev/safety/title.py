"""The title of a brief: the area and the years that its records cover."""

import numpy as np
import pandas as pd

from crashsev.data import periods
from crashsev.data.dataset import Dataset
from crashsev.io.columns import UNKNOWN, categories
from crashsev.io.text import Table, Text
from crashsev.schema import national
from crashsev.schema.coordinates import around
from crashsev.schema.meanings import Meaning
from crashsev.schema.points import MAX_LATITUDE
from crashsev.schema.privacy import are_common
from crashsev.support.errors import joined

_MOST_LISTED = 3  # Areas, or spells of time.
_NEARLY_ALL = 0.95  # The share of the rows that the listed areas have to hold.


def title(data: Dataset, table: Table) -> str:
    area, when = _area(data, table), _when(data)
    return "Road safety" + f" in {area}" * bool(area) + f", {when}" * bool(when)


def _area(data: Dataset, table: Table) -> str:
    """As it is declared, or as the records name it, or else by its coordinates. It may be blank."""
    d, north, east = data.declaration, data.latitude, data.longitude
    if d.area:
        return d.area
    named = (_main_areas(table[name], data) for name in d.columns(table, Meaning.AREA))
    if lists := sorted(filter(None, named), key=len):
        return joined(lists[0])
    if north is not None and east is not None and (np.abs(north) <= MAX_LATITUDE).any():
        return f"the area around {around(north, east)}"
    return ""


def _main_areas(column: Text, data: Dataset) -> list[str]:
    """The few names that hold nearly all the rows, if there are such. A code is no name."""
    values, names = categories(column), national.named(data.declaration.format).area_names
    labels = pd.Index([names.get(one, one) for one in values.labels])
    is_name = labels.str.fullmatch(r"[^\W\d]\D+") & (labels != UNKNOWN)
    is_name &= are_common(values.codes, len(labels), data.groups)
    shares = pd.Series(values.counts() / len(data), labels)[is_name].nlargest(_MOST_LISTED)
    if shares.sum() < _NEARLY_ALL:
        return []
    needed = shares.index[shares.cumsum() - shares < _NEARLY_ALL]
    return [name.title() if name.isupper() else name for name in needed]


def _when(data: Dataset) -> str:
    spans = [] if data.starts is None else periods.covered(data.starts)
    if len(spans) > _MOST_LISTED:
        spans = [(spans[0][0], spans[-1][1])]
    return joined(_spelt(*span) for span in spans) if spans else ""


def _spelt(first: np.datetime64, end: np.datetime64) -> str:
    """Its years, with their months if the years are not whole."""
    ends = pd.Timestamp(first), pd.Timestamp(end - 1)
    is_whole = (ends[0].month, ends[1].month) == (1, 12)
    spelt = dict.fromkeys(f"{day:%Y}" if is_whole else f"{day:%B %Y}" for day in ends)
    return ("–" if is_whole else " to ").join(spelt)
