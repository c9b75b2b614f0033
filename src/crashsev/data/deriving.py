"""From plainly spelt records to typed inputs, for training and `predict` alike."""

from dataclasses import replace

import numpy as np

from crashsev.data import copies, counting, places
from crashsev.data.cleaning import Records, class_numbers
from crashsev.data.dataset import Dataset
from crashsev.io import text
from crashsev.io.columns import Inputs, categories, months, weekdays
from crashsev.io.dates import parse_dates, parse_hours
from crashsev.io.numbers import parse_rows
from crashsev.io.text import Table, Text
from crashsev.schema import lexicon, times
from crashsev.schema.declaration import Declaration
from crashsev.schema.keys import crash_groups
from crashsev.schema.meanings import Meaning
from crashsev.schema.spelling import row_numbers
from crashsev.schema.values import MAX_LEVELS
from crashsev.support.errors import InputError


def encode(records: Records) -> Dataset:
    """Rows share a group if they may share a crash, or if one is a copy of the other."""
    data, table, d = typed(records), records.table, records.declaration
    crash, counted_by = counting.crashes(table, data)
    keyed = crash_groups(table, d.group) if d.group else data.groups
    pairs = copies.near_copies(replace(data, groups=keyed))
    groups = copies.joined(data.groups, *pairs)
    first = np.unique(crash, return_index=True)[1][crash]
    parted = np.flatnonzero(groups != groups[first])
    return replace(
        data,
        groups=copies.joined(groups, parted, first[parted]),
        crash=crash,
        counted_by=counted_by,
        keyed=keyed,
        is_copy=np.isin(data.row, pairs),
    )


def typed(records: Records) -> Dataset:
    table, d = records.table, records.declaration
    for name, kind in d.inputs.items():
        if kind == "category" and text.distinct(table[name]) > MAX_LEVELS:
            raise InputError(f"column {name!r} is past the limit of {MAX_LEVELS:,} levels")
    north, east, at_default_point = places.locate_all(table, d)
    casualties = d.columns(table, Meaning.CASUALTY_COUNT)[:1]
    return Dataset(
        derive(table, d),
        class_numbers(table[d.target], d),
        crash_groups(table, d.group, d.moment),
        d.classes,
        d,
        np.arange(text.n_rows(table), dtype=np.int32),
        **times.read(table, d)._asdict(),
        latitude=north,
        longitude=east,
        at_default_point=at_default_point,
        casualties=row_numbers(table[casualties[0]]) if casualties else None,
        borrowed=typed(records.borrowed) if records.borrowed else None,
        weight=row_numbers(table[d.weight]) if d.weight else None,
        psu=_numbered(table, d.columns(table, Meaning.PSU)),
        stratum=_numbered(table, d.columns(table, Meaning.STRATUM)),
    )


def _numbered(table: Table, names: list[str]) -> np.ndarray | None:
    return text.identities(table[names[0]]) + 1 if names else None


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
            if not declaration.columns(declaration.inputs, Meaning.WEEKDAY):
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
            counts = text.counts(column) * ~lexicon.missing(column)
            if len(codes := np.flatnonzero(counts)):
                found[name] = dict(
                    zip(column.dictionary.take(codes).to_pylist(), counts[codes].tolist())
                )
    return found


def numbers(column: Text) -> np.ndarray:
    return parse_rows(column).astype(np.float32)
