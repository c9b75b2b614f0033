"""Short one-way hashes by which a row is known again, however its file was saved.

They are part of the saved format: a model knows its rows only while they are made the same way.
"""

from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np
import pyarrow.compute as pc

from crashsev.data.dataset import Dataset
from crashsev.io import text
from crashsev.io.columns import Categories, Values
from crashsev.io.dates import parse_hours
from crashsev.io.text import Table, Text, label_key
from crashsev.schema.declaration import Declaration
from crashsev.schema.keys import key_of
from crashsev.schema.points import MAX_LATITUDE

BYTES = 5  # Against 300,000 marks, one new row in 4 million matches by accident.
_STEPS_PER_DEGREE = 10_000  # About 10 m, so that a place may lose its last decimals.
_CLOCKS = ("time", "datetime")


@dataclass
class Marks:
    """A mark for each row, or 0 where it lacks what that takes. None holds the row's severity."""

    id_date: np.ndarray
    id_year: np.ndarray  # Of the id alone, for a row with no date.
    id_inputs: np.ndarray  # Only for a row with no date.
    place: np.ndarray  # With the date and any time.
    moment: np.ndarray  # The date and time.
    inputs: np.ndarray  # With any date and time.

    @classmethod
    def of(cls, rows: Dataset, records: Table) -> Self:
        """`records` is the table that the rows were typed from."""
        d, table, n = rows.declaration, text.take(records, rows.row), len(rows)
        date = np.full(n, "NaT", "datetime64[D]") if rows.date is None else rows.date
        day, year = (date.astype(f"datetime64[{unit}]").astype(np.int64) for unit in "DY")
        ids, minute = _ids(table, d), _minutes(table, d)
        north, east = (_steps(one, n) for one in (rows.latitude, rows.longitude))
        inputs = _hash(day, minute, *(_cells(rows.inputs[name]) for name in sorted(rows.inputs)))
        has_id, dated = ids != 0, ~np.isnat(date)
        return cls(
            id_date=_hash(ids, day) * (has_id & dated),
            id_year=_hash(ids, year) * has_id,
            id_inputs=_hash(ids, inputs) * (has_id & ~dated),
            place=_hash(day, minute, north, east) * (dated & ((north != 0) | (east != 0))),
            moment=_hash(day, minute) * (dated & (minute >= 0)),
            inputs=inputs,
        )


def packed(marks: np.ndarray) -> np.ndarray:
    """The distinct marks in order, with a row for each byte, so that the high ones compress."""
    distinct = np.unique(marks[marks != 0]).astype("<u8")
    return np.ascontiguousarray(distinct.view(np.uint8).reshape(-1, 8)[:, :BYTES].T)


def among(marks: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Which marks are among those that were `packed`."""
    whole = np.zeros((stored.shape[1], 8), np.uint8)
    whole[:, :BYTES] = stored.T
    return np.isin(marks, whole.view("<u8").ravel())


def _hash(*columns: np.ndarray) -> np.ndarray:
    """SplitMix64 over the columns, cut short."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state += column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state >> np.uint64(64 - 8 * BYTES)


def _digests(labels: list[str]) -> np.ndarray:
    digests = b"".join(blake2b(label.encode(), digest_size=8).digest() for label in labels)
    return np.frombuffer(digests, "<u8")


def _cells(values: Values) -> np.ndarray:
    if isinstance(values, Categories):
        return _digests(list(map(label_key, values.labels)))[values.codes]
    return np.where(np.isnan(values), np.inf, values + 0).astype(np.float32).view(np.uint32)


def _steps(coordinate: np.ndarray | None, n: int) -> np.ndarray:
    """In small steps of a degree, or in whole metres. 0 where there is none."""
    values = np.zeros(n) if coordinate is None else np.nan_to_num(coordinate)
    in_degrees = np.abs(values) <= 2 * MAX_LATITUDE
    return np.where(in_degrees, values * _STEPS_PER_DEGREE, values).round().astype(np.int64)


def _ids(table: Table, d: Declaration) -> np.ndarray:
    """Of the crash's id, without its date or time, or 0."""
    names = [name for name in d.group if name != d.date and d.inputs.get(name) not in _CLOCKS]
    if not names:
        return np.zeros(text.n_rows(table), np.uint64)
    columns = [table[name] for name in names]
    key = key_of(list(map(_without_file_number, columns)) if d.link_by_file else columns)
    return _digests(text.levels(key))[text.codes(key)] * ~text.blank(key)


def _without_file_number(ids: Text) -> Text:
    """Tables that are linked file by file have their file's number before each id."""
    spelt = pc.replace_substring_regex(ids.dictionary, r"^\d+/(.*)", r"\1")
    return text.text(ids.indices, spelt)


def _minutes(table: Table, d: Declaration) -> np.ndarray:
    """The minute of the day, by the first column that gives it, or -1."""
    others = [
        name for name in (*d.moment, *d.inputs) if name not in (d.date, *(d.coordinates or ()))
    ]
    clocks = [name for name in dict.fromkeys(others) if d.inputs.get(name, "time") in _CLOCKS]
    found = np.full(text.n_rows(table), -1)
    for name in [*clocks, *filter(None, [d.date])]:
        column = table[name]
        past = pc.extract_regex(column.dictionary, r"\d[:hH](?P<minute>\d\d)").flatten()[0]
        past = past.fill_null("0").cast("int64").to_numpy()[text.codes(column)]
        minute = np.nan_to_num(parse_hours(column) * 60 + past, nan=-1).astype(int)
        if name == d.date:  # A spreadsheet gives a bare date the time 00:00.
            minute[minute == 0] = -1
        found = np.where(found < 0, minute, found)
    return found
