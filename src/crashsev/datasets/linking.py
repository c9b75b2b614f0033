"""Bringing other tables' columns to the rows of the target's table.

A linked column's name says how it is made. `Crash: Speed` is joined. `Units: (rows)`,
`Units: Age (max)` and `Units: Type = Bus` summarise several rows, whatever their order.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from crashsev.datasets.declaration import Link
from crashsev.datasets.headers import select
from crashsev.datasets.keys import distinct_keys, find, first_by, key_of
from crashsev.reading import text
from crashsev.reading.numbers import parse_numbers
from crashsev.reading.text import Table
from crashsev.support.errors import InputError, counted, quoted

ROWS = "(rows)"


class Origin(NamedTuple):
    """`table` is None for the target's own. `how` is "(rows)", "(min)", "(max)" or "= level"."""

    table: str | None
    column: str
    how: str = ""


def origin(name: str, links: Sequence[Link]) -> Origin:
    for link in links:
        if (rest := name.removeprefix(f"{link.table}: ")) != name:
            made = re.fullmatch(r"(.*?) ?(\(rows\)|\(min\)|\(max\)|= .*)", rest, re.S)
            return (
                Origin(link.table, *made.groups())
                if made and link.many
                else Origin(link.table, rest)
            )
    return Origin(None, name)


@dataclass
class Lookup:
    """A linked table as one row per key, ready to be joined to any batch of the target's rows.

    `sizes` has the table's own rows for each key, and `keyless` those without one.
    """

    link: Link
    keys: pa.Array
    columns: Table
    sizes: np.ndarray
    keyless: int = 0
    counts: tuple[str, ...] = ()  # The columns that are 0, and not unknown, where nothing matches.
    rows: int = 0
    unmatched: int = 0
    used: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.used = np.zeros(len(self.keys) + 1, bool)

    @classmethod
    def of(cls, link: Link, table: Table, origins: dict[str, Origin]) -> Self:
        """With these columns of the table, or summaries of them."""
        key = key_of(list(select(table, link.on.values()).values()))
        keys = distinct_keys(key)
        place, n = find(key, keys), len(keys)
        keyless, *sizes = np.bincount(place + 1, minlength=n + 1)
        own = select(table, (one.column for one in origins.values() if one.how != ROWS))
        if link.many:
            columns = {name: _summary(own, one, place, n) for name, one in origins.items()}
        else:
            rows = first_by(place, n, np.zeros(len(place)))
            _check_is_a_key(link, own, key, np.append(rows, -1)[place])
            columns = text.take({name: own[one.column] for name, one in origins.items()}, rows)
        counts = tuple(name for name, one in origins.items() if one.how[:2] in ("= ", ROWS[:2]))
        return cls(link, keys, columns, np.array(sizes), keyless, counts)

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


def _summary(table: Table, made: Origin, place: np.ndarray, n: int) -> text.Text:
    if made.how in ("(min)", "(max)"):
        column = table[made.column]
        values = parse_numbers(column)[text.codes(column)] * (1 if made.how == "(min)" else -1)
        return text.pick(column, first_by(place, n, np.nan_to_num(values, nan=np.inf)))
    chosen = None if made.how == ROWS else text.is_among(table[made.column], [made.how[2:]])
    return text.from_numbers(np.bincount(place + 1, chosen, n + 1)[1:].astype(int))
