"""Reading new files or frames as a model's declaration describes them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from crashsev.data import cleaning
from crashsev.data.assembling import Assembler
from crashsev.data.cleaning import Records
from crashsev.io import text
from crashsev.io.folders import in_parts, tables_in
from crashsev.io.frames import from_frame
from crashsev.io.headers import everything, find_header
from crashsev.io.reader import Reader
from crashsev.io.text import Table, label_key
from crashsev.schema import scales
from crashsev.schema.declaration import Declaration, Notation
from crashsev.support.errors import InputError, quoted

if TYPE_CHECKING:
    import pandas as pd

_Path: TypeAlias = str | os.PathLike[str]
NewSource: TypeAlias = "pd.DataFrame | Mapping[str, pd.DataFrame] | _Path | Sequence[_Path]"
# A file is one of the model's tables if it has half of that table's columns, and surely if more.
_SOME_COLUMNS, _MOST_COLUMNS = 0.5, 0.75


@dataclass(frozen=True, eq=False)
class NewFile:
    """A file or frame of the target's table, and how it and the tables linked to it are spelt."""

    name: str  # Empty for a frame that was given by itself.
    forms: Mapping[str, Notation]

    def about(self, message: str) -> str:
        return f"{self.name}: {message}" if self.name else message

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name it in any error that does not."""
        try:
            yield
        except InputError as error:
            if not str(error).startswith(self.name):
                error.args = (self.about(str(error)),)
            raise


@dataclass
class Labelled:
    """The rows that have a class. Their declaration is the model's, as far as they meet it."""

    records: Records
    files: list[NewFile]
    sizes: list[int]  # The rows that were read from each file.

    def by_file(self, records: Records) -> Iterator[tuple[NewFile, np.ndarray]]:
        """Each file that has any of these records, and their places among them."""
        origin = np.searchsorted(np.cumsum(self.sizes), records.source_rows, "right")
        for index in np.unique(origin):
            yield self.files[index], np.flatnonzero(origin == index)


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
        # Under their names, as if they were files. One that was given by itself has no name.
        self._frames: dict[Path, Any] = {}
        self._unnamed: set[Path] = set()

    @property
    def is_a_frame(self) -> bool:
        """Which comes as one batch."""
        return hasattr(self.rows, "columns")

    def batches(self, optional: Iterable[str] = ()) -> Iterator[tuple[NewFile, Table, Table]]:
        """The target's rows as they are in their file, and assembled."""
        d = self.declaration
        assembler = Assembler(d, self._read(d.inputs), [*d.only, *optional], self.options)
        self.assembler = assembler
        sources = self._by_table()
        for part in self._parts(sources) or [sources]:
            assembler.forms = {}
            assembler.link({n: self._whole(n, own) for n, own in part.items() if n != d.table})
            linked = assembler.forms
            for source in part[d.table]:
                assembler.forms, file = dict(linked), None
                with self._file(source, {}).blamed():
                    for raw, table in assembler.in_batches(self._pieces(source)):
                        file = file or self._file(source, assembler.forms)
                        yield file, raw, self._with_unknown(table)

    def labelled(self) -> Labelled:
        """What identifies a crash is read if the files have it."""
        unneeded: dict[str, Any] = {
            "borrow": None,
            "since": None,
            "until": None,
            "date": None,
            "coordinates": None,
            "group": [],
            "moment": [],
        }
        d = self.declaration
        keys = {
            "group": d.group,
            "moment": d.moment,
            "date": [d.date] if d.date else [],
            "coordinates": list(d.coordinates or ()),
        }
        needed = self._read(cleaning.columns(d.model_copy(update=unneeded)))
        self.assembler = Assembler(
            d, needed, chain(cleaning.context(d), *keys.values()), self.options
        )
        sources = self._by_table()
        parted = self._parts(sources)
        if parted:
            sources = {name: [part[name][0] for part in parted] for name in sources}
        tables = {name: self._whole(name, own) for name, own in sources.items()}
        table = self._with_unknown(self.assembler.whole(tables, by_file=bool(parted)))
        files = [
            self._file(source, self._forms_of(own, alone=len(tables[d.table]) == 1))
            for source, own in zip(sources[d.table], tables[d.table])
        ]
        for key, names in keys.items():
            if all(find_header(table, self.assembler.format.field(name)) for name in names):
                del unneeded[key]
        d = d.model_copy(update=unneeded | {"link_by_file": bool(parted)})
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
        return Labelled(records, files, list(map(text.n_rows, tables[d.table])))

    def notes(self) -> list[str]:
        """What is worth saying, once all the rows have been read."""
        return [*dict.fromkeys(self.reader.notes), *self.assembler.notes()]

    def _read(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.unknown]

    def _with_unknown(self, table: Table) -> Table:
        blank = text.blanks(text.n_rows(table))
        return table | {self.assembler.format.field(name): blank for name in self.unknown}

    def _file(self, source: Path, forms: Mapping[str, Notation]) -> NewFile:
        return NewFile("" if source in self._unnamed else str(source), forms)

    def _forms_of(self, file: Table, alone: bool) -> dict[str, Notation]:
        """The assembler that stacks several files keeps only the first one's."""
        shared = self.assembler
        if alone:
            return shared.forms
        own = Assembler(self.declaration, shared.names, shared.optional, self.options)
        own.stacked(self.declaration.table, [file])
        return shared.forms | own.forms

    def _pieces(self, source: Path) -> Iterator[Table]:
        wanted = self.assembler.wanted(self.declaration.table)
        if source in self._frames:
            return iter([from_frame(self._frames[source], wanted)])
        return self.reader.batches(source, wanted)

    def _whole(self, name: str, sources: list[Path]) -> list[Table]:
        wanted, frames = self.assembler.wanted(name), self._frames
        return [
            from_frame(frames[one], wanted) if one in frames else self.reader.table(one, wanted)
            for one in sources
        ]

    def _by_table(self) -> dict[str, list[Path]]:
        """Each table's files or frames."""
        needed, main = self.assembler.tables, self.declaration.table
        if strange := [name for name in self.parties if name not in needed[1:]]:
            raise InputError(f"the model does not link a table {quoted(strange)}")
        found = {name: self._sources(rows, name) for name, rows in self.parties.items()}
        alone = len(found) + 1 >= len(needed) and not self.assembler.format.is_national
        sources = self._sources(self.rows)
        alone |= len(needed) == len(sources) == 1
        for source in sources:
            name = main if alone or source in self._unnamed else self._table_of(source)
            if name in needed:
                found.setdefault(name, []).append(source)
        if absent := [name for name in needed if name not in found]:
            raise InputError(
                f"the model also needs the tables of {quoted(absent)}. Give those files too."
            )
        return found

    def _sources(self, rows: Any, party: str = "") -> list[Path]:
        if isinstance(rows, str | os.PathLike):
            rows = [rows]
        if isinstance(rows, Mapping):
            if not rows:
                raise InputError("the dict holds no data frame")
            self._frames |= (named := {Path(party, str(name)): one for name, one in rows.items()})
            return list(named)
        if not isinstance(rows, Sequence):
            self._frames[stand_in := Path(party, "<frame>")] = rows
            self._unnamed.add(stand_in)
            return [stand_in]
        self.paths += (paths := tables_in(map(Path, rows)))
        return list(paths)

    def _table_of(self, path: Path) -> str | None:
        """By its headers. None for a national format's table that is of no use."""
        assembler, format = self.assembler, self.assembler.format
        if path in self._frames:
            head = from_frame(self._frames[path][:1], everything)
        else:
            head = next(self.reader.batches(path))
        headers = list(map(format.field, head))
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

    def _parts(self, sources: dict[str, list[Path]]) -> list[dict[str, list[Path]]]:
        """Each year's tables, if they come a file for each, as ids may start again every year."""
        parted, d = in_parts(sources), self.declaration
        if d.link_by_file and not parted and len(set(map(len, sources.values()))) > 1:
            raise InputError("ids start again in each file, so give every table as many files")
        return (
            [dict(zip(parted, ([one] for one in part))) for part in zip(*parted.values())]
            if parted
            else []
        )
