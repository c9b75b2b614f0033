"""Reading new files or frames as a model's declaration describes them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from crashsev.data import cleaning
from crashsev.data.assembling import Assembler
from crashsev.data.cleaning import Records
from crashsev.io import text
from crashsev.io.folders import in_parts, tables_in
from crashsev.io.frames import from_frame
from crashsev.io.headers import find_header
from crashsev.io.reader import Reader
from crashsev.io.text import Table, label_key
from crashsev.schema import scales
from crashsev.schema.declaration import Declaration, Notation
from crashsev.support.errors import InputError, quoted

if TYPE_CHECKING:
    import pandas as pd

NewSource: TypeAlias = "pd.DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]"
# A file is one of the model's tables if it has half of that table's columns, and surely if more.
_SOME_COLUMNS, _MOST_COLUMNS = 0.5, 0.75


@dataclass
class NewRows:
    """`parties` names any linked table that is given apart. `unknown` columns are not read."""

    declaration: Declaration
    rows: NewSource
    parties: Mapping[str, NewSource] = field(default_factory=dict)
    unknown: Sequence[str] = ()
    options: Notation = field(default_factory=Notation)
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.reader = Reader(self.encoding, code_page=self.declaration.encoding)
        self.paths: list[Path] = []

    def batches(self, optional: Iterable[str] = ()) -> Iterator[tuple[Table, Table]]:
        """The target's rows as they are in the file, and assembled."""
        d = self.declaration
        self.assembler = Assembler(d, self._read(d.inputs), [*d.only, *optional], self.options)
        sources = self._by_table()
        parted = self._parts(sources)
        for part in parted or [sources]:
            self.assembler.link({n: self._whole(n, own) for n, own in part.items() if n != d.table})
            for source in part[d.table]:
                wanted = self.assembler.wanted(d.table)
                is_file = isinstance(source, Path)
                pieces = (
                    self.reader.batches(source, wanted)
                    if is_file
                    else iter([from_frame(source, wanted)])
                )
                for raw, table in self.assembler.in_batches(pieces):
                    yield raw, self._with_unknown(table)

    def labelled(self) -> tuple[Declaration, Records]:
        """All the rows that have a class, and the declaration as far as they meet it."""
        unneeded: dict[str, Any] = {
            "borrow": None,
            "date": None,
            "coordinates": None,
            "group": [],
            "moment": [],
        }
        d, keys = self.declaration, [*self.declaration.group, *self.declaration.moment]
        needed = self._read(cleaning.columns(d.model_copy(update=unneeded)))
        self.assembler = Assembler(d, needed, keys, self.options)
        sources = self._by_table()
        parted = self._parts(sources)
        if parted:
            sources = {name: [part[name][0] for part in parted] for name in sources}
        tables = {name: self._whole(name, own) for name, own in sources.items()}
        table = self._with_unknown(self.assembler.whole(tables, by_file=bool(parted)))
        for key in ("group", "moment"):
            if all(find_header(table, self.assembler.format.field(n)) for n in getattr(d, key)):
                del unneeded[key]
        d = d.model_copy(update=unneeded)
        records = cleaning.labelled(d, table, self.notes())
        expected = set(map(label_key, d.set_aside))
        strange = [
            x for x in records.strange if label_key(x) not in expected and not scales.is_unknown(x)
        ]
        if strange:
            raise InputError(
                f"{d.target!r} holds {quoted(strange)}, which the model does not know. Its classes "
                f"are {quoted(d.classes)}: rename each label to one of them, or blank it."
            )
        return d, records

    def notes(self) -> list[str]:
        """What is worth saying, once all the rows have been read."""
        return [*dict.fromkeys(self.reader.notes), *self.assembler.notes()]

    def _read(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.unknown]

    def _with_unknown(self, table: Table) -> Table:
        blank = text.blanks(text.n_rows(table))
        return table | {self.assembler.format.field(name): blank for name in self.unknown}

    def _whole(self, name: str, sources: list[Any]) -> list[Table]:
        wanted = self.assembler.wanted(name)
        return [
            self.reader.table(one, wanted) if isinstance(one, Path) else from_frame(one, wanted)
            for one in sources
        ]

    def _by_table(self) -> dict[str, list[Any]]:
        """Each table's files or frame."""
        needed, main = self.assembler.tables, self.declaration.table
        if strange := [name for name in self.parties if name not in needed[1:]]:
            raise InputError(f"the model does not link a table {quoted(strange)}")
        found = {name: self._sources(rows) for name, rows in self.parties.items()}
        alone = len(found) + 1 >= len(needed) and not self.assembler.format.is_national
        for source in self._sources(self.rows):
            name = self._table_of(source) if isinstance(source, Path) and not alone else main
            if name in needed:
                found.setdefault(name, []).append(source)
        if absent := [name for name in needed if name not in found]:
            raise InputError(
                f"the model also needs the tables of {quoted(absent)}. Give those files too."
            )
        return found

    def _sources(self, rows: Any) -> list[Any]:
        if isinstance(rows, str | os.PathLike):
            rows = [rows]
        if not isinstance(rows, Sequence):
            return [rows]
        self.paths += (paths := tables_in(map(Path, rows)))
        return list(paths)

    def _table_of(self, path: Path) -> str | None:
        """By its headers. None for a national format's table that is of no use."""
        assembler, format = self.assembler, self.assembler.format
        if len(assembler.tables) == len(self.paths) == 1:
            return assembler.tables[0]
        headers = list(map(format.field, next(self.reader.batches(path))))
        for name, spec in format.tables.items():
            if set(spec.has) <= set(headers):
                return name

        def share(name: str) -> float:
            needs = set(assembler.needs(name))
            return sum(bool(find_header(headers, column)) for column in needs) / len(needs)

        def merit(name: str) -> tuple[bool, float, float]:
            """Every file has all that is needed of a table which gives only its key."""
            return (
                share(name) > _MOST_COLUMNS,
                share(name) * len(set(assembler.needs(name))),
                share(name),
            )

        name = max(assembler.tables, key=merit)
        if format.main_fields_only and share(name) < 1:
            return None
        if share(name) < _SOME_COLUMNS:
            raise InputError(f"{path} is none of the model's tables: {quoted(assembler.tables)}")
        return name

    def _parts(self, sources: dict[str, list[Any]]) -> list[dict[str, list[Any]]]:
        """Each year's tables, if they come a file for each, as ids may start again every year."""
        are_files = all(isinstance(one, Path) for own in sources.values() for one in own)
        parted, d = in_parts(sources) if are_files else None, self.declaration
        if d.link_by_file and not parted and len(set(map(len, sources.values()))) > 1:
            raise InputError("ids start again in each file, so give every table as many files")
        return (
            [dict(zip(parted, ([one] for one in part))) for part in zip(*parted.values())]
            if parted
            else []
        )
