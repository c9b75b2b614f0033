"""Bringing other tables' columns, and summaries of them, to the rows of the target's table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa

from crashsev.io import text
from crashsev.io.headers import select
from crashsev.io.numbers import parse_rows
from crashsev.io.text import Table
from crashsev.schema.column_names import ColumnName, Link
from crashsev.schema.keys import distinct_keys, find, first_by, key_of
from crashsev.support.errors import InputError, counted, quoted


@dataclass
class Lookup:
    """A linked table as one row per key, ready to be joined to any batch of the target's rows.

    `sizes` has the table's own rows for each key, and `keyless` those without one. With
    `first_row`, rows that share a key may differ, and the first is joined.
    """

    link: Link
    keys: pa.Array
    columns: Table
    sizes: np.ndarray
    keyless: int = 0
    counts: tuple[str, ...] = ()  # The columns that are 0, and not unknown, where nothing matches.
    first_row: bool = False
    rows: int = 0
    unmatched: int = 0
    used: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.used = np.zeros(len(self.keys) + 1, bool)

    @classmethod
    def of(
        cls,
        link: Link,
        table: Table,
        origins: dict[str, ColumnName],
        first_row: bool = False,
        sought: Mapping[str, list[str]] | None = None,
    ) -> Self:
        """With these columns of the table, or summaries of them.

        Of several rows, a plain column takes a label that is `sought` in it, or else the first.
        """
        key = key_of(list(select(table, link.on.values()).values()))
        keys = distinct_keys(key)
        place, n = find(key, keys), len(keys)
        keyless, *sizes = np.bincount(place + 1, minlength=n + 1)
        own = select(table, (one.column for one in origins.values() if one.summary != "rows"))
        if link.many:
            columns = {
                name: _summary(own, one, place, n, (sought or {}).get(name, []))
                for name, one in origins.items()
            }
        else:
            rows = first_by(place, n, np.zeros(len(place)))
            if not first_row:
                _check_is_a_key(link, own, key, np.append(rows, -1)[place])
            columns = text.take({name: own[one.column] for name, one in origins.items()}, rows)
        counts = tuple(name for name, one in origins.items() if one.summary in ("count", "rows"))
        return cls(
            link, keys, columns, np.array(sizes), keyless, counts, first_row and not link.many
        )

    def __call__(self, table: Table) -> Table:
        place = find(key_of(list(select(table, self.link.on).values())), self.keys)
        self.used[place] = True
        self.rows, self.unmatched = self.rows + len(place), self.unmatched + (place < 0).sum()
        joined = {name: text.pick(column, place) for name, column in self.columns.items()}
        return joined | {
            name: text.relabel(joined[name], lambda n: n or "0") for name in self.counts
        }

    def notes(self) -> Iterable[str]:
        """The orphans on each side, once every batch has been joined."""
        name, key = self.link.table, quoted(self.link.on)
        if self.unmatched == self.rows:
            raise InputError(f"no row's {key} is found in the table {name!r}")
        if self.unmatched:
            yield f"{counted(self.unmatched)} with no match in {name}"
        if orphans := self.keyless + self.sizes[~self.used[:-1]].sum():
            yield f"{counted(orphans)} of {name} not used, with no match by {key}"
        if self.first_row and (later := (self.sizes[self.used[:-1]] - 1).sum()):
            yield f"{counted(later)} of {name} not used: each {key} takes only its first"


def _check_is_a_key(link: Link, table: Table, key: text.Text, first: np.ndarray) -> None:
    """Rows that share a key may only repeat one another."""
    repeats = np.flatnonzero((first >= 0) & (first != np.arange(len(first))))
    for column in table.values() if len(repeats) else ():
        values = text.identities(column)
        if (differs := values[repeats] != values[first[repeats]]).any():
            example = key[int(repeats[differs.argmax()])].as_py().replace("\x1f", ", ")
            raise InputError(
                f"{quoted(link.on.values())} is not a key of the table {link.table!r}: rows that "
                f"differ share the value {example!r}. Remove or correct the repeats."
            )


def _summary(
    table: Table, made: ColumnName, place: np.ndarray, n: int, sought: list[str]
) -> text.Text:
    if made.summary is None:
        column = table[made.column]
        return text.pick(
            column, first_by(place, n, text.blank(column) - 1 * text.is_among(column, sought))
        )
    if made.summary in ("min", "max"):
        column = table[made.column]
        values = parse_rows(column) * (1 if made.summary == "min" else -1)
        return text.pick(column, first_by(place, n, np.nan_to_num(values, nan=np.inf)))
    chosen = None if made.summary == "rows" else text.is_among(table[made.column], [made.level])
    return text.from_numbers(np.bincount(place + 1, chosen, n + 1)[1:].astype(int))
