"""What the loader gives: typed rows, beside the records that they came from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from crashsev.data import counting
from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column
from crashsev.data.places import DEFAULT_POINT
from crashsev.io import text
from crashsev.io.text import Table
from crashsev.schema import national
from crashsev.schema.coordinates import around
from crashsev.schema.meanings import Meaning
from crashsev.support.errors import InputError, counted, quoted

_STRAY_LABELS = 3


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

    def counted(self) -> list[str]:
        """What became of the rows, and how many crashes and people they hold."""
        repeated = counting.note_on_repeats(self.decoded(), self.data)
        # Only for the terminal. Many such labels would be text that has slipped into the column.
        strange = self.records.strange
        if 0 < len(strange) <= _STRAY_LABELS:
            repeated.append(f"The labels that are no class: {quoted(strange)}.")
        return [*self.records.counts.lines(), counting.in_words(self.data), *repeated]

    def decisions(self) -> Iterator[str]:
        """What was decided about the data."""
        data, d = self.data, self.data.declaration
        yield from self.counted()
        if d.moment:
            yield f"Rows that share {quoted(d.moment, 5)} stay on one side of a split"
        counts = (f"{name!r} ({(data.y == label).sum():,})" for label, name in enumerate(d.classes))
        yield f"Target {d.target!r}: {' < '.join(counts)}"
        weighted = f", weighted by {d.weight!r}" if d.weight else ""
        yield f"KSI: {quoted(d.classes[d.first_ksi :])} ({data.ksi_share:.1%} of rows{weighted})"
        for link in d.links:
            yield f"{'Summarised' if link.many else 'Joined'} {link.table!r}, by {quoted(link.on)}"
        parts = d.columns(d.meanings, Meaning.YEAR, Meaning.MONTH, Meaning.DAY)
        if dated_by := [d.date] if d.date else parts if data.year is not None else []:
            yield f"The crashes are dated by {quoted(dated_by)}"
        if data.latitude is not None and data.longitude is not None:
            placed_by = quoted(dict.fromkeys(d.coordinates or ()))
            yield f"The crashes lie around {around(data.latitude, data.longitude)}, by {placed_by}"
            yield from self.unplaced()
        for codes in dict.fromkeys(map(tuple, d.unknown.values())):
            names = (name for name in d.unknown if tuple(d.unknown[name]) == codes)
            yield f"Read as unknown: {quoted(codes)} in {quoted(names)}"
        for kind in dict.fromkeys(d.inputs.values()):
            columns = [name for name in d.inputs if d.inputs[name] == kind]
            yield f"Inputs ({kind}): {quoted(columns, 60)}"
        yield from (f"Left out {quoted(names)}: {reason}" for reason, names in d.reasons().items())

    def unplaced(self) -> Iterator[str]:
        """How many rows have no place, and why."""
        if (default := self.data.at_default_point) is None or self.data.latitude is None:
            return
        if blank := int((np.isnan(self.data.latitude) & ~default).sum()):
            yield f"Not on the map: {counted(blank)} with no usable coordinates"
        if default.any():
            yield f"Not on the map: {counted(default.sum())} at {DEFAULT_POINT}"

    def reference_columns(self) -> list[str]:
        """Those of a row's key that are reference numbers. A plate may identify a row too."""
        d, format = self.data.declaration, national.named(self.data.declaration.format)
        official = {name for table in format.tables.values() for name in table.key}
        present = self.records.table.keys() | self.records.raw.keys()
        key = (name for name in dict.fromkeys([*d.group, *d.key]) if name in present)
        return [
            n for n in key if n in official or d.meaning(n) in (Meaning.CRASH_ID, Meaning.ROW_ID)
        ]

    def screened(self, leaks: dict[str, str]) -> Self:
        """Without the leaks, but for those that the user keeps."""
        return self.without(
            {n: why for n, why in leaks.items() if n not in self.data.declaration.keep}
        )

    def without(self, reasons: dict[str, str]) -> Self:
        """Leave these columns out of the inputs, with every other summary of the same column."""
        d = self.data.declaration
        reasons = d.with_siblings(reasons)
        kept = {name: kind for name, kind in d.inputs.items() if name not in reasons}
        if not kept:
            raise InputError(f"no input is left once {quoted(reasons)} are left out")
        declaration = d.model_copy(update={"inputs": kept, "left_out": d.left_out | reasons})

        def narrowed(data: Dataset, declared: Any) -> Dataset:
            inputs = {name: v for name, v in data.inputs.items() if source_column(name, d) in kept}
            borrowed = data.borrowed and narrowed(data.borrowed, declared.borrowed)
            return replace(data, declaration=declared, inputs=inputs, borrowed=borrowed)

        return replace(self, data=narrowed(self.data, declaration))
