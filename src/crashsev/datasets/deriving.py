"""From records of text to typed inputs. Nothing here is learned, so `predict` does the same."""

import calendar
import re

import numpy as np

from crashsev.datasets.cleaning import Records, class_numbers
from crashsev.datasets.dataset import UNKNOWN, Categories, Dataset, Inputs
from crashsev.datasets.declaration import Declaration
from crashsev.datasets.grouping import crash_groups
from crashsev.reading import text
from crashsev.reading.dates import parse_dates, parse_hours
from crashsev.reading.numbers import parse_numbers
from crashsev.reading.text import Table, Text, header_key, label_key
from crashsev.support.errors import InputError

MAX_LEVELS = 50_000
WEEKDAY_HEADER = re.compile(r"^day$|day.*week|weekday|dia.*semana|wochentag")

_WEEKDAYS = (*calendar.day_name, UNKNOWN)


def encode(records: Records, declaration: Declaration) -> Dataset:
    table, borrowed = records.table, declaration.borrowed
    for name, kind in declaration.inputs.items():
        if kind == "category" and np.count_nonzero(text.counts(table[name])) > MAX_LEVELS:
            raise InputError(f"column {name!r} is past the limit of {MAX_LEVELS:,} levels")
    date = declaration.date
    place = [numbers(table[name], name, declaration) for name in declaration.coordinates or ()]
    return Dataset(
        derive(table, declaration),
        class_numbers(table[declaration.target], declaration),
        crash_groups(table, declaration.group, declaration.moment),
        declaration.classes,
        declaration,
        np.arange(text.n_rows(table), dtype=np.int32),
        parse_dates(table[date], date, declaration.day_first) if date else None,
        latitude=place[0] if place else None,
        longitude=place[1] if place else None,
        borrowed=encode(records.borrowed, borrowed) if records.borrowed and borrowed else None,
    )


def derive(table: Table, declaration: Declaration) -> Inputs:
    """A date gives its month and weekday, and a time its hour. The year would not carry forward."""
    inputs: Inputs = {}
    for name, kind in declaration.inputs.items():
        column = table[name]
        if kind == "category":
            inputs[name] = categories(column)
        if kind == "number":
            inputs[name] = numbers(column, name, declaration)
        if kind in ("date", "datetime"):
            dates = parse_dates(column, name, declaration.day_first)
            inputs[f"{name} (month)"] = months(dates)
            if not any(WEEKDAY_HEADER.search(header_key(other)) for other in declaration.inputs):
                inputs[f"{name} (weekday)"] = weekdays(dates)
        if kind in ("time", "datetime"):
            inputs[f"{name} (hour)"] = parse_hours(column).astype(np.float32)
    return inputs


def months(dates: np.ndarray) -> np.ndarray:
    month = dates.astype("datetime64[M]").astype(int) % 12 + 1
    return np.where(np.isnat(dates), np.nan, month).astype(np.float32)


def weekdays(dates: np.ndarray) -> Categories:
    days = dates.astype("datetime64[D]").astype(int)
    return Categories(np.where(np.isnat(dates), 7, (days + 3) % 7).astype(np.int16), _WEEKDAYS)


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


def numbers(column: Text, name: str, declaration: Declaration) -> np.ndarray:
    return parse_numbers(column, name, declaration.decimal).astype(np.float32)[text.codes(column)]


def categories(column: Text) -> Categories:
    """Merge the spellings of each label under the commonest, in an order that ignores them."""
    spellings, counts = [level or UNKNOWN for level in text.levels(column)], text.counts(column)
    keys = [label_key(spelling) for spelling in spellings]
    commonest = {keys[i]: spellings[i] for i in counts.argsort(kind="stable").tolist() if counts[i]}
    place = {key: index for index, key in enumerate(sorted(commonest))}
    codes = np.array([place.get(key, 0) for key in keys], np.uint16 if len(place) < 2**16 else int)
    return Categories(codes[text.codes(column)], tuple(commonest[key] for key in place))
