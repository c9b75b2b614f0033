"""The one loader: a built-in data set's name, a declaration, files or data frames become rows."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from crashsev.data import cleaning
from crashsev.data.assembling import Assembler
from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import encode, source_column
from crashsev.data.sources import checksums, download_folder, fetch, mirror_folder
from crashsev.io import text
from crashsev.io.archives import exists
from crashsev.io.files import read_yaml
from crashsev.io.folders import in_parts, tables_in
from crashsev.io.frames import from_frame
from crashsev.io.headers import everything, headers_of
from crashsev.io.reader import Reader
from crashsev.io.text import Table, Tables, header_key, spell
from crashsev.schema import drafting, names, national, scales
from crashsev.schema.declaration import Declaration, File, Paths, builtin, builtin_names
from crashsev.schema.drafting import EXCLUDED
from crashsev.schema.links import group_files
from crashsev.schema.options import DataOptions
from crashsev.schema.targets import entry_with
from crashsev.support.errors import InputError, Question, quoted
from crashsev.support.progress import doing

if TYPE_CHECKING:
    import pandas as pd

_One: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"
DataSource: TypeAlias = "_One | Sequence[str | os.PathLike[str]] | Mapping[str, pd.DataFrame]"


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


def load(source: DataSource, options: DataOptions, asking: bool = True) -> LoadedData:
    """Without `asking`, a likely order of classes will do, which is enough for an audit."""
    doing("Reading the records")
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        frames = source if isinstance(source, Mapping) else {"crashes": source}
        for frame in frames.values():
            options = _with_order_of(frame, options)
        named = {Path(name): from_frame(frame, everything) for name, frame in frames.items()}
        return _drafted("The data frame", named, options, asking, notes=[], on_disk=False)
    paths = list(map(Path, source))
    if len(paths) == 1 and (declaration := _declared(paths[0])):
        return load_declared(declaration, options=options)
    reader = Reader(options.encoding)
    files = {path: reader.table(path) for path in tables_in(paths)}
    title = ", ".join(path.resolve().name for path in paths[:3]) + " and more" * (len(paths) > 3)
    notes = list(reader.notes)
    try:
        return _drafted(title, files, options, asking, reader.notes, on_disk=True)
    except InputError as error:  # How the files were read may be the cause.
        error.args = (" ".join([str(error), *(f"({note}.)" for note in notes[:2])]),)
        raise


def load_declared(
    declaration: Declaration, mirror: Path | None = None, options: DataOptions | None = None
) -> LoadedData:
    """Fetch, clean and encode. The DVC stages of those names take the same steps one by one."""
    mirror = mirror or mirror_folder()
    paths = fetch(declaration, mirror, download_folder())
    declaration, records = read_records(declaration, paths, mirror, options)
    return LoadedData(encode(records, declaration), records)


def read_records(
    declaration: Declaration,
    paths: Paths,
    borrowed: Path | Paths,
    options: DataOptions | None = None,
) -> tuple[Declaration, Records]:
    """The declaration with any `options` applied, and its clean records.

    `borrowed` has the files that it borrows, or is the mirror to fetch them from.
    """
    reader = Reader((options and options.encoding) or declaration.encoding)
    if declaration.table not in paths:
        raise InputError(f"the declaration has no file of the table {declaration.table!r}")
    files = [reader.table(path) for path in paths[declaration.table]]
    raw = _stacked(declaration, files)
    declaration = _with_options(declaration, raw, options) if options else declaration
    others = {name: own for name, own in paths.items() if name != declaration.table}
    tables = cleaning.read_tables(cleaning.assembler_for(declaration), others, reader)
    lent = _read_borrowed(declaration, borrowed)
    records = cleaning.clean(declaration, {declaration.table: files, **tables}, lent)
    records.counts.notes += reader.notes
    records.raw, records.sha256 = raw, checksums(paths)
    return declaration, records


def _stacked(declaration: Declaration, files: list[Table]) -> Table:
    return text.stack(list(map(national.named(declaration.format).rename, files)))


def _read_borrowed(declaration: Declaration, borrowed: Path | Paths) -> Tables | None:
    if not (declaration.borrow and declaration.borrowed):
        return None
    if isinstance(borrowed, Path):
        borrowed = fetch(declaration.borrow, borrowed, download_folder())
    return cleaning.read_tables(cleaning.assembler_for(declaration.borrowed), borrowed, Reader())


def _declared(path: Path) -> Declaration | None:
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        return read_declaration(path)
    # A folder of that name may well be the output of an earlier `fit`.
    if (
        str(path) in builtin_names()
        and not path.is_file()
        and (not path.is_dir() or (path / "model.zip").exists())
    ):
        return builtin(str(path))
    if not path.exists():
        raise InputError(f"{path} is neither a file nor one of {quoted(builtin_names())}")
    return None


def _drafted(
    title: str,
    files: dict[Path, Table],
    options: DataOptions,
    asking: bool,
    notes: list[str],
    on_disk: bool,
) -> LoadedData:
    doing("Finding the target, the keys and the kinds of the columns")
    format = national.recognise(files.values())
    paths = group_files(files, format)
    parted = in_parts(paths)
    paths = parted or paths
    if unused := [path.name for path in files if not any(path in own for own in paths.values())]:
        notes.append(
            f"These are not the format's main tables, and were not used: {quoted(unused, 40)}"
        )
    sums = checksums(paths) if on_disk else {}
    places = ((str(path.resolve()), name) for name, own in paths.items() for path in own)
    listed = [
        File(path=path, table=name, sha256=checksum)
        for (path, name), checksum in zip(places, sums.values())
    ]
    if len({file.sha256 for file in listed}) < len(listed):
        raise InputError("two of the files have the same content. Give each only once.")
    tables = {name: [files[path] for path in own] for name, own in paths.items()}
    outline = drafting.outline(tables, format, bool(parted), options)
    assembler = Assembler(outline.declaration, outline.declaration.inputs, outline.joined)
    questions = [one for one in outline.target.questions if asking or one.options[0] == "--target"]
    try:
        table = assembler.whole(tables)
    except Question as question:
        questions.append(question)
    if questions:
        raise Question.together(questions)
    declaration, cautions = drafting.complete(outline, table, assembler.forms)
    declaration = declaration.model_copy(update={"title": title, "files": listed})
    declaration = _borrowing(declaration, options.borrow)
    notes = [*notes, *assembler.notes(), *cautions]
    lent = _read_borrowed(declaration, mirror_folder())
    records = cleaning.clean_assembled(declaration, table, notes, lent)
    records.raw, records.sha256 = _stacked(declaration, tables[declaration.table]), sums
    return LoadedData(encode(records, declaration), records, drafted=True)


def _borrowing(declaration: Declaration, name: str | None) -> Declaration:
    if name is None:
        return declaration
    if (other := builtin(name).format) != declaration.format:
        raise InputError(f"--borrow {name} needs data in its format, {other}")
    return Declaration.parse(declaration.model_dump() | {"borrow": name}, "--borrow")


def _with_order_of(frame: Any, options: DataOptions) -> DataOptions:
    """A target that is an ordered categorical gives its own order."""
    column = frame.get(options.target) if options.target else None
    if options.order or not getattr(getattr(column, "dtype", None), "ordered", False):
        return options
    present = column.cat.remove_unused_categories().cat.categories  # type: ignore[union-attr]
    return replace(options, order=[spell(label) for label in present])


def read_declaration(path: Path) -> Declaration:
    """A relative path names a file beside the declaration, if there is one."""
    declaration = Declaration.parse(read_yaml(path), str(path))
    files = [
        file.model_copy(update={"path": str(beside)}) if exists(beside) else file
        for file in declaration.files
        for beside in [(path.parent / file.path).resolve()]
    ]
    return declaration.model_copy(update={"files": files})


def _with_options(declaration: Declaration, raw: Table, options: DataOptions) -> Declaration:
    d = declaration
    if options.target and header_key(options.target) != header_key(d.target):
        raise InputError(
            f"this data set's target is {d.target!r}. For another, edit its declaration."
        )
    if options.count:
        raise InputError("this data set has its target. For one from counts, edit its declaration.")
    format = national.named(d.format)
    known = list(dict.fromkeys([*raw, *d.inputs, *d.left_out]))

    def headers(asked: Iterable[str], among: list[str] = known) -> list[str]:
        return headers_of(among, map(format.field, asked))

    changes: dict[str, Any] = options.spelling.model_dump(exclude_none=True)
    changes |= {"encoding": options.encoding or d.encoding, "crs": options.crs or d.crs}
    order = changes["order"] = list(options.order) or d.order
    if options.ksi:
        changes["ksi"] = entry_with(options.ksi, order, d.target, format)
    elif d.ksi not in order[1:]:
        if not (ksi := scales.recognised_ksi(order)):
            raise Question("With this --order, give --ksi too.", ["--ksi", order[-1]])
        changes["ksi"] = ksi
    if options.group:
        changes["group"] = headers(options.group)
    only = zip(headers(options.only), options.only.values())
    changes["only"] = d.only | {
        n: [format.label(n, label) for label in labels] for n, labels in only
    }
    left_out = dict.fromkeys(headers(options.exclude, [*d.inputs, *d.left_out]), EXCLUDED)
    if options.weight:
        (changes["weight"],) = headers([options.weight])
        left_out[changes["weight"]] = "it is the sampling weight"
    changes["inputs"] = {name: kind for name, kind in d.inputs.items() if name not in left_out}
    changes["left_out"] = d.left_out | left_out
    return _borrowing(
        Declaration.parse(d.model_dump() | changes, "with these options"), options.borrow
    )
