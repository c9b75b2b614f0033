"""What the loader gives: typed rows, beside the records that they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column
from crashsev.io import text
from crashsev.io.text import Table
from crashsev.schema import names, national
from crashsev.schema.declaration import Declaration
from crashsev.support.errors import InputError, quoted


@dataclass(frozen=True)
class LoadedData:
    """The typed rows, and the same rows as text. `drafted`: nobody declared them."""

    data: Dataset
    records: Records
    drafted: bool = False

    def __getitem__(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.data):
            return self
        return replace(self, data=self.data[rows], records=self.records[rows])

    def decoded(self) -> Table:
        """The data's rows, with all the columns of the target's table."""
        raw = national.named(self.data.declaration.format).decode(self.records.raw, {})
        return text.take(raw, self.records.source_rows)

    def every_column(self) -> Table:
        """Those, and the declared ones of other tables."""
        return self.records.table | self.decoded()

    def decisions(self) -> Iterator[str]:
        """What was decided about the data."""
        data, d = self.data, self.data.declaration
        yield from self.records.counts.lines()
        keys = " or ".join(quoted(key, 5) for key in (d.group, d.moment) if key)
        together = f"Rows that share {keys} stay together" if keys else "Nothing ties rows together"
        yield f"A row is one {d.row}. {together}: {data.groups.max() + 1:,} groups."
        counts = (f"{name!r} ({(data.y == label).sum():,})" for label, name in enumerate(d.classes))
        yield f"Target {d.target!r}: {' < '.join(counts)}"
        weighted = f", weighted by {d.weight!r}" if d.weight else ""
        yield f"KSI: {quoted(d.classes[d.first_ksi :])} ({data.ksi_share:.1%} of rows{weighted})"
        for link in d.links:
            yield f"{'Summarised' if link.many else 'Joined'} {link.table!r}, by {quoted(link.on)}"
        if d.date:
            yield f"The crash's date is {d.date!r}"
        if data.latitude is not None and data.longitude is not None:
            north, east = np.nanmedian(data.latitude), np.nanmedian(data.longitude)
            placed_by = quoted(dict.fromkeys(d.coordinates or ()))
            sides = "south" if north < 0 else "north", "west" if east < 0 else "east"
            middle = (f"{abs(value):.7g} {side}" for value, side in zip((north, east), sides))
            yield f"The crashes lie around {', '.join(middle)}, by {placed_by}"
        yield from (f"Unknown in {name!r}: {quoted(codes)}" for name, codes in d.unknown.items())
        for kind in dict.fromkeys(d.inputs.values()):
            columns = [name for name in d.inputs if d.inputs[name] == kind]
            yield f"Inputs ({kind}): {quoted(columns, 60)}"
        yield from (f"Left out {quoted(names)}: {reason}" for reason, names in d.reasons().items())

    def reference_columns(self) -> list[str]:
        """Those of a row's key that are reference numbers. A plate may identify a row too."""
        d, format = self.data.declaration, national.named(self.data.declaration.format)
        official = {name for table in format.tables.values() for name in table.key}
        present = self.records.table.keys() | self.records.raw.keys()
        key = (name for name in dict.fromkeys([*d.group, *d.key]) if name in present)
        return [n for n in key if n in official or names.crash_id(n) or names.row_number(n)]

    def without(self, reasons: dict[str, str]) -> Self:
        """Leave these columns out of the inputs, with every other summary of the same column."""
        d = self.data.declaration
        reasons = _with_siblings(reasons, d)
        kept = {name: kind for name, kind in d.inputs.items() if name not in reasons}
        if not kept:
            raise InputError(f"no input is left once {quoted(reasons)} are left out")
        declaration = d.model_copy(update={"inputs": kept, "left_out": d.left_out | reasons})

        def narrowed(data: Dataset, declared: Any) -> Dataset:
            inputs = {name: v for name, v in data.inputs.items() if source_column(name, d) in kept}
            borrowed = data.borrowed and narrowed(data.borrowed, declared.borrowed)
            return replace(data, declaration=declared, inputs=inputs, borrowed=borrowed)

        return replace(self, data=narrowed(self.data, declaration))


def _with_siblings(reasons: dict[str, str], d: Declaration) -> dict[str, str]:
    """If a table's very rows give the target away, as those of the injured do, all of it goes."""
    leaking = {(c.table, c.column): name for name in reasons if (c := d.column(name)).summary}
    siblings = {}
    for name in d.inputs:
        if not (made := d.column(name)).summary:
            continue
        if (made.table, "") in leaking:
            siblings[name] = f"whether a row has any {made.table} at all gives the target away"
        elif leak := leaking.get((made.table, made.column)):
            siblings[name] = reasons[leak]
    return reasons | siblings
