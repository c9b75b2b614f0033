"""The one loader: a built-in data set's name, a declaration, files or data frames become rows."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from crashsev.data import cleaning
from crashsev.data.assembling import Assembler
from crashsev.data.cleaning import Records
from crashsev.data.deriving import encode
from crashsev.data.loaded import LoadedData
from crashsev.data.sources import checksums, download_folder, fetch, mirror_folder
from crashsev.io import text
from crashsev.io.folders import in_parts, tables_in
from crashsev.io.frames import from_frame
from crashsev.io.headers import everything
from crashsev.io.reader import Reader
from crashsev.io.text import Table, Tables
from crashsev.schema import drafting, national
from crashsev.schema.declaration import (
    Declaration,
    File,
    Paths,
    builtin,
    builtin_names,
    read_declaration,
)
from crashsev.schema.links import group_files
from crashsev.schema.options import DataOptions
from crashsev.schema.overrides import with_borrowing, with_options, with_order_of
from crashsev.support.errors import InputError, Question, quoted
from crashsev.support.progress import doing

if TYPE_CHECKING:
    import pandas as pd

_One: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"
DataSource: TypeAlias = "_One | Sequence[str | os.PathLike[str]] | Mapping[str, pd.DataFrame]"


def load(source: DataSource, options: DataOptions, asking: bool = True) -> LoadedData:
    """Without `asking`, a likely order of classes will do, which is enough for an audit."""
    doing("Reading the records")
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        frames = source if isinstance(source, Mapping) else {"crashes": source}
        for frame in frames.values():
            options = with_order_of(frame, options)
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
    declaration = with_options(declaration, raw, options) if options else declaration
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
    declaration = with_borrowing(declaration, options.borrow)
    notes = [*notes, *assembler.notes(), *cautions]
    lent = _read_borrowed(declaration, mirror_folder())
    records = cleaning.clean_assembled(declaration, table, notes, lent)
    records.raw, records.sha256 = _stacked(declaration, tables[declaration.table]), sums
    return LoadedData(encode(records, declaration), records, drafted=True)
