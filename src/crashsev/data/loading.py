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
from crashsev.data.undeclared import Files
from crashsev.io import text
from crashsev.io.files import read_yaml
from crashsev.io.folders import tables_in
from crashsev.io.frames import from_frame
from crashsev.io.headers import everything
from crashsev.io.reader import Reader
from crashsev.io.text import Table, Tables
from crashsev.schema import drafting
from crashsev.schema.bases import builtin_names
from crashsev.schema.declaration import (
    Declaration,
    Paths,
    beside,
    builtin,
    read_declaration,
)
from crashsev.schema.draft import Draft, is_a_draft
from crashsev.schema.inference import Inference
from crashsev.schema.options import DataOptions
from crashsev.schema.outline import outline
from crashsev.schema.overrides import (
    settled,
    with_borrowing,
    with_every_class,
    with_options,
    with_order_of,
)
from crashsev.support.errors import InputError, Question, quoted
from crashsev.support.progress import doing

if TYPE_CHECKING:
    import pandas as pd

_One: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"
DataSource: TypeAlias = "_One | Sequence[str | os.PathLike[str]] | Mapping[str, pd.DataFrame]"


def load(source: DataSource, options: DataOptions, every_class: bool = False) -> LoadedData:
    """With `every_class`, a declaration's merged classes stay apart, and nothing is borrowed."""
    opened = open_source(source, options)
    if isinstance(opened, Declaration):
        return load_declared(with_every_class(opened) if every_class else opened, options=options)
    with opened.naming_how_read():
        return drafted(opened, opened.infer())


def open_source(source: DataSource, options: DataOptions) -> Files | Declaration:
    """A whole declaration, or else the files from which to draft one."""
    doing("Reading the records")
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        frames = source if isinstance(source, Mapping) else {"crashes": source}
        for frame in frames.values():
            options = with_order_of(frame, options)
        named = {Path(name): from_frame(frame, everything) for name, frame in frames.items()}
        return Files("The data frame", named, options, on_disk=False)
    paths = list(map(Path, source))
    title = ", ".join(path.resolve().name for path in paths[:3]) + " and more" * (len(paths) > 3)
    declared, credit = _declared(paths[0]) if len(paths) == 1 else None, ""
    if isinstance(declared, Declaration):
        return declared
    if declared:
        fetched = fetch(declared, mirror_folder(), download_folder())
        paths = [path for own in fetched.values() for path in own]
        title, credit, options = (
            declared.title or title,
            declared.credit,
            options.over(declared.options),
        )
    reader = Reader(options.encoding)
    read = {path: reader.table(path) for path in (paths if declared else tables_in(paths))}
    return Files(title, read, options, reader.notes, credit=credit)


def load_declared(
    declaration: Declaration, mirror: Path | None = None, options: DataOptions | None = None
) -> LoadedData:
    """Fetch, clean and encode. The DVC stages of those names take the same steps one by one."""
    mirror = mirror or mirror_folder()
    paths = fetch(declaration, mirror, download_folder())
    records = read_records(declaration, paths, mirror, options)
    return LoadedData(encode(records), records)


def read_records(
    declaration: Declaration,
    paths: Paths,
    borrowed: Path | Paths,
    options: DataOptions | None = None,
) -> Records:
    """The clean records, with any `options` applied to their declaration.

    `borrowed` has the files that it borrows, or is the mirror to fetch them from.
    """
    reader = Reader((options and options.encoding) or declaration.encoding)
    if declaration.table not in paths:
        raise InputError(f"the declaration has no file of the table {declaration.table!r}")
    files = [reader.table(path) for path in paths[declaration.table]]
    raw = _stacked(declaration, files)
    declaration = settled(with_options(declaration, raw, options) if options else declaration)
    others = {name: own for name, own in paths.items() if name != declaration.table}
    tables = cleaning.read_tables(cleaning.assembler_for(declaration), others, reader)
    lent = _read_borrowed(declaration, borrowed)
    records = cleaning.clean(declaration, {declaration.table: files, **tables}, lent)
    records.counts.notes += reader.notes
    records.raw, records.sha256 = raw, checksums(paths)
    return records


def _stacked(declaration: Declaration, files: list[Table]) -> Table:
    assembler = Assembler(declaration, [])
    return text.stack([assembler.named(declaration.table, file) for file in files])


def _read_borrowed(declaration: Declaration, borrowed: Path | Paths) -> Tables | None:
    if not (declaration.borrow and declaration.borrowed):
        return None
    if isinstance(borrowed, Path):
        borrowed = fetch(declaration.borrow, borrowed, download_folder())
    return cleaning.read_tables(cleaning.assembler_for(declaration.borrowed), borrowed, Reader())


def _declared(path: Path) -> Declaration | Draft | None:
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        if not is_a_draft(content := read_yaml(path)):
            return read_declaration(path)
        draft = Draft.parse({key: v for key, v in content.items() if v is not None}, str(path))
        return draft.model_copy(update={"files": beside(path, draft.files)})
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


def drafted(files: Files, inference: Inference) -> LoadedData:
    """All that has to be asked is asked at once."""
    options, questions = files.options, list(inference.questions)
    if not inference.target.column:
        raise Question.together(questions)
    start = outline(inference, files.tables if files.by_file else None, files.format, options)
    assembler = Assembler(start.declaration, start.declaration.inputs, start.to_assemble)
    try:
        table = assembler.whole(files.tables)
    except Question as question:
        questions.append(question)
    if questions:
        raise Question.together(questions)
    declaration, cautions = drafting.complete(start, table, assembler.forms)
    about: dict[str, object] = {
        "title": files.title,
        "files": files.listed,
        "renamed": files.renamed,
    }
    about |= {"credit": files.credit or declaration.credit, "area": options.area}
    declaration = with_borrowing(declaration.model_copy(update=about), options.borrow)
    notes = [*files.notes, *assembler.notes(), *cautions]
    lent = _read_borrowed(declaration, mirror_folder())
    records = cleaning.clean_assembled(declaration, table, notes, lent)
    records.raw, records.sha256 = (
        _stacked(declaration, files.tables[declaration.table]),
        files.sha256,
    )
    records.casualties = assembler.casualties(declaration)
    return LoadedData(encode(records), records, drafted=True)
