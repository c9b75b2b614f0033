"""From plainly spelt records to typed inputs, for training and `predict` alike."""

from dataclasses import replace

import numpy as np

from crashsev.data import copies
from crashsev.data.cleaning import Records, class_numbers
from crashsev.data.dataset import Dataset
from crashsev.io import text
from crashsev.io.columns import Inputs, categories, months, weekdays
from crashsev.io.dates import parse_dates, parse_hours
from crashsev.io.keys import crash_groups
from crashsev.io.numbers import parse_numbers
from crashsev.io.text import Table, Text, header_key
from crashsev.schema.coordinates import locate
from crashsev.schema.declaration import Declaration
from crashsev.schema.kinds import MAX_LEVELS
from crashsev.schema.names import WEEKDAY_HEADER
from crashsev.support.errors import InputError


def encode(records: Records, declaration: Declaration) -> Dataset:
    """Rows share a group if they share a crash, or if one is a copy of the other."""
    data = typed(records, declaration)
    crash = crash_groups(records.table, declaration.group) if declaration.group else data.groups
    # A key of every column ties only copies together, and says nothing of crashes.
    if not declaration.group and declaration.inputs.keys() <= set(declaration.moment):
        crash = data.row
    pairs = copies.near_copies(replace(data, groups=crash))
    is_copy = np.isin(data.row, pairs)
    return replace(data, groups=copies.joined(data.groups, *pairs), crash=crash, is_copy=is_copy)


def typed(records: Records, declaration: Declaration) -> Dataset:
    table, borrowed = records.table, declaration.borrowed
    for name, kind in declaration.inputs.items():
        if kind == "category" and np.count_nonzero(text.counts(table[name])) > MAX_LEVELS:
            raise InputError(f"column {name!r} is past the limit of {MAX_LEVELS:,} levels")
    date, weight = declaration.date, declaration.weight
    placed_by = declaration.coordinates
    north, east = locate(table, placed_by, declaration.crs) if placed_by else (None, None)
    return Dataset(
        derive(table, declaration),
        class_numbers(table[declaration.target], declaration),
        crash_groups(table, declaration.group, declaration.moment),
        declaration.classes,
        declaration,
        np.arange(text.n_rows(table), dtype=np.int32),
        parse_dates(table[date]) if date else None,
        latitude=north,
        longitude=east,
        borrowed=typed(records.borrowed, borrowed) if records.borrowed and borrowed else None,
        weight=parse_numbers(table[weight])[text.codes(table[weight])] if weight else None,
    )


def derive(table: Table, declaration: Declaration) -> Inputs:
    """A date gives its month and weekday, and a time its hour. The year would not carry forward."""
    inputs: Inputs = {}
    for name, kind in declaration.inputs.items():
        column = table[name]
        if kind == "category":
            inputs[name] = categories(column)
        if kind == "number":
            inputs[name] = numbers(column)
        if kind in ("date", "datetime"):
            dates = parse_dates(column)
            inputs[f"{name} (month)"] = months(dates)
            if not any(WEEKDAY_HEADER.search(header_key(other)) for other in declaration.inputs):
                inputs[f"{name} (weekday)"] = weekdays(dates)
        if kind in ("time", "datetime"):
            inputs[f"{name} (hour)"] = parse_hours(column).astype(np.float32)
    return inputs


def source_column(field: str, declaration: Declaration) -> str:
    """The column that an input was derived from."""
    return field if field in declaration.inputs else field.rpartition(" (")[0]


def unreadable(table: Table, inputs: Inputs, declaration: Declaration) -> dict[str, dict[str, int]]:
    """For each input, rows per value that is neither readable nor a word for "missing"."""
    found = {}
    for name, values in inputs.items():
        if isinstance(values, np.ndarray) and (missing := np.isnan(values)).any():
            column = table[source_column(name, declaration)].filter(missing)
            counts = text.counts(column) * ~text.matching(column, text.MISSING)
            if len(codes := np.flatnonzero(counts)):
                found[name] = dict(
                    zip(column.dictionary.take(codes).to_pylist(), counts[codes].tolist())
                )
    return found


def numbers(column: Text) -> np.ndarray:
    return parse_numbers(column).astype(np.float32)[text.codes(column)]
