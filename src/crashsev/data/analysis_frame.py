"""A source's rows as a data frame of levels and numbers, for a formula to read."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from crashsev.data.loaded import LoadedData
from crashsev.io import text
from crashsev.io.columns import UNKNOWN, Categories, Values, categories, weekdays
from crashsev.io.dates import parse_hours
from crashsev.io.headers import find_header, headers_of
from crashsev.io.numbers import parse_rows
from crashsev.schema import lexicon, national, values
from crashsev.schema.meanings import Meaning
from crashsev.schema.spelling import row_numbers
from crashsev.support.errors import InputError, quoted

# Elsewhere these stand for no value, but they may be an answer: no seat belt, or U for urban.
_MAY_BE_ANSWERS = {"none", "nil", "u"}


def frame_of(source: LoadedData, names: Iterable[str]) -> pd.DataFrame:
    """These columns, under the names that they are asked by. A category's baseline is first.

    A file that has none of its own gets `year`, `month`, `weekday` and `hour` from its dates.
    """
    d, table, derived = source.data.declaration, source.every_column(), _when(source)
    columns: dict[str, Values] = {}
    for name in names:
        if not (header := header_of(source, name, table)):
            if name in derived or name in source.data.inputs:
                columns[name] = derived[name] if name in derived else source.data.inputs[name]
                continue
            if made := [one for one in d.inputs if d.column(one).column == name]:
                raise InputError(f"{name!r} is in a linked table. Use {quoted(made, 20)}.")
            headers_of([*table, *derived], [name])
        if d.meaning(header := str(header)) == Meaning.PERSONAL and header not in d.keep:
            raise InputError(f"{name!r} is about an individual. To use it, give --input COLUMN.")
        column = source.records.table.get(header, table[header])
        kind = d.inputs.get(header) or values.Values(column).usable_kind(d.meaning(header))
        if kind in ("date", "time", "datetime"):
            raise InputError(f"{name!r} holds dates or times. Use year, month, weekday or hour.")
        if kind != "number":
            columns[name] = categories(column)
        else:  # The declared ones have been respelt already.
            columns[name] = parse_rows(column) if header in d.inputs else row_numbers(column)
    return pd.DataFrame(
        {name: _series(own) for name, own in columns.items()}, range(len(source.data))
    )


def whole_frame(source: LoadedData) -> pd.DataFrame:
    """The inputs, with each row's `severity`, any `year`, and its `crash` or else its `group`."""
    data = source.data
    frame = frame_of(source, [*data.inputs, *["year"] * (data.year is not None)])
    severity = pd.Categorical.from_codes(data.y, data.classes, ordered=True)
    together = {"crash": data.crash} if data.counted_by else {"group": data.groups}
    return frame.assign(severity=severity, **together)


def unknown_levels(levels: Sequence[str]) -> list[str]:
    """Those that stand for no value, such as "N/A". Beside one mark such as X, a blank means no."""
    if len(levels) == 2 and UNKNOWN in levels:
        return []
    is_missing = lexicon.missing(text.text(np.arange(len(levels)), levels))
    return [x for x in compress(levels, is_missing) if text.label_key(x) not in _MAY_BE_ANSWERS]


def header_of(source: LoadedData, name: str, headers: Iterable[str]) -> str | None:
    field = national.named(source.data.declaration.format).field(name)
    return find_header(list(headers), name) or find_header(list(headers), field)


def _when(source: LoadedData) -> dict[str, Values]:
    data, d = source.data, source.data.declaration
    found = {"year": data.year, "month": data.month}
    clocks = [name for name, kind in d.inputs.items() if kind in ("time", "datetime")]
    found["hour"] = parse_hours(source.records.table[clocks[0]]) if clocks else None
    known: dict[str, Values] = {name: own for name, own in found.items() if own is not None}
    return known | ({} if data.date is None else {"weekday": weekdays(data.date)})


def _baseline(column: Categories) -> str:
    """The 0 or the no of a flag, so that its coefficient has the usual sign. Else the commonest."""
    known = set(column.labels) - set(unknown_levels(column.labels))
    no, yes = (
        [x for x in known if text.label_key(x) == digit or lexicon.is_label(word, x)]
        for digit, word in (("0", "no"), ("1", "yes"))
    )
    is_flag = len(known) == 2 and len(no) == len(yes) == 1
    return no[0] if is_flag else column.labels[column.counts().argmax()]


def _series(column: Values) -> pd.Categorical | np.ndarray:
    if not isinstance(column, Categories):
        return column.astype(float)
    first = _baseline(column)
    levels = pd.Categorical.from_codes(column.codes, list(column.labels))
    return levels.reorder_categories([first, *(x for x in column.labels if x != first)])
