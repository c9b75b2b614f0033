"""Counting crashes and people. What stays on one side of a split is another matter."""

from functools import partial

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io import text
from crashsev.io.text import Table
from crashsev.schema import crash_keys
from crashsev.schema.keys import first_equal_row, key_of, repeated_rows
from crashsev.schema.meanings import Meaning
from crashsev.support.errors import amount, counted, quoted

_NO_KEY = "no crash id, nor a date, time and place"
_GROUP = "If some columns together identify a crash, name each with --group COLUMN."


def crashes(table: Table, data: Dataset) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's crash, and the columns that tell: its id, or else its date, time and place."""
    d, first = data.declaration, np.arange(len(data))
    key, unknown = list(d.group), np.ones(len(data), bool)
    if d.group:
        first = first_equal_row([table[name] for name in d.group])
        unknown = text.blank(key_of([table[d.group[0]]]))
    find = partial(d.columns, table)
    if unknown.any() and (when := crash_keys.when_columns(table, find)):
        places = {}
        if address := crash_keys.address_columns(table, find):
            places[tuple(address)] = [table[name] for name in address]
        if d.coordinates and data.latitude is not None and data.longitude is not None:
            places[d.coordinates] = list(map(text.from_numbers, (data.latitude, data.longitude)))
        for names, place in reversed(places.items()):
            rows = np.flatnonzero(unknown & ~text.blank(place[0]))
            if len(rows):
                own = text.take(table, rows), when, [column.take(rows) for column in place]
                first[rows], unknown[rows] = rows[crash_keys.same_crash(*own)], False
                key = key or [*when, *dict.fromkeys(names)]
    return np.unique(first, return_inverse=True)[1].astype(np.int32), tuple(key)


def in_words(data: Dataset) -> str:
    """How many crashes and people there are, and by what key."""
    assert data.crash is not None
    d, first = data.declaration, np.unique(data.crash, return_index=True)[1]
    if data.counted_by:
        found = f"{amount(len(first), 'crash')}, told apart by {quoted(data.counted_by)}"
    else:
        found = f"{amount(len(first), 'crash')}, one to a row, as there is {_NO_KEY}"
    if d.row != "crash" and not data.counted_by:
        each = f"Each also counts as a crash, as there is {_NO_KEY}."
        return f"{amount(len(data), d.row)}. {each} {_GROUP}"
    if d.row == "person":
        return f"{found}. {amount(len(data), 'person')}, one to a row."
    rows = f" They fill {counted(len(data))}." * (len(first) < len(data))
    if data.casualties is None:
        return f"{found}.{rows} People are not counted, as a row is not a person."
    name = d.columns(d.meanings, Meaning.CASUALTY_COUNT)[0]
    return f"{found}.{rows} {amount(np.nansum(data.casualties[first]), 'casualty')}, by {name!r}."


def note_on_repeats(table: Table, data: Dataset) -> list[str]:
    """A note on the rows that repeat another in every column, but for any row number."""
    numbering = data.declaration.columns(table, Meaning.ROW_ID) if data.counted_by else []
    first = first_equal_row([column for name, column in table.items() if name not in numbering])
    if not (repeats := len(repeated_rows(first))):
        return []
    said = f"{counted(repeats)} repeat{'s' * (repeats == 1)} an earlier row in every column"
    if not data.counted_by:
        return [f"{said}. That may be chance, so they are counted like any other."]
    return [f"{said}. Each is kept as a row, and its crash is counted once."]
