"""Opening a command's SOURCE: a built-in data set's name, a declaration, files or frames."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from crashsev.datasets import cleaning, national, scales
from crashsev.datasets.assembling import Tables
from crashsev.datasets.cleaning import Records
from crashsev.datasets.dataset import Dataset
from crashsev.datasets.declaration import Declaration, File, Paths, builtin, builtin_names
from crashsev.datasets.deriving import encode, source_column
from crashsev.datasets.headers import headers_of
from crashsev.datasets.linking import ROWS, origin
from crashsev.datasets.loading import read_borrowed
from crashsev.datasets.sources import checksums, download_folder, fetch, mirror_folder
from crashsev.discovery.choices import Choices
from crashsev.discovery.drafting import EXCLUDED, draft
from crashsev.discovery.links import group_files
from crashsev.discovery.targets import entry_with
from crashsev.reading import text
from crashsev.reading.folders import in_parts, tables_in
from crashsev.reading.frames import from_frame
from crashsev.reading.headers import everything
from crashsev.reading.tables import Reader
from crashsev.reading.text import Table, header_key, spell
from crashsev.support.archives import exists
from crashsev.support.errors import InputError, Question, quoted
from crashsev.support.files import read_yaml
from crashsev.support.progress import doing

if TYPE_CHECKING:
    import pandas as pd

_One: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"
Origin: TypeAlias = "_One | Sequence[str | os.PathLike[str]] | Mapping[str, pd.DataFrame]"


@dataclass(frozen=True)
class SourceData:
    """`raw` is the target's table with all its columns. `drafted`: nobody declared it."""

    data: Dataset
    records: Records
    raw: Table
    sha256: dict[str, str]
    drafted: bool = False

    def __getitem__(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.data):
            return self
        return replace(self, data=self.data[rows], records=self.records[rows])

    def decoded(self) -> Table:
        """The data's rows, with all the columns of the target's table."""
        raw = national.named(self.data.declaration.format).decode(self.raw, {})
        return text.take(raw, self.records.source_rows)

    def every_column(self) -> Table:
        """Those, and the declared ones of other tables."""
        return self.records.table | self.decoded()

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
    leaking = {origin(name, d.links)[:2]: name for name in reasons if origin(name, d.links).how}
    siblings = {}
    for name in d.inputs:
        table, column, how = origin(name, d.links)
        if how and (leak := leaking.get((table, "")) or leaking.get((table, column))):
            if leak.endswith(ROWS):
                siblings[name] = f"whether a row has any {table} at all gives the target away"
            else:
                siblings[name] = reasons[leak]
    return reasons | siblings


def open_source(source: Origin, choices: Choices, asking: bool = True) -> SourceData:
    doing("Reading the records")
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Sequence):
        frames = source if isinstance(source, Mapping) else {"crashes": source}
        for frame in frames.values():
            choices = _with_order_of(frame, choices)
        named = {Path(name): from_frame(frame, everything) for name, frame in frames.items()}
        return _drafted("The data frame", named, choices, asking, notes=[], on_disk=False)
    paths = list(map(Path, source))
    if len(paths) == 1 and (declaration := _declared(paths[0])):
        return open_declared(declaration, choices=choices)
    reader = Reader(choices.encoding)
    files = {path: reader.table(path) for path in tables_in(paths)}
    title = ", ".join(path.resolve().name for path in paths[:3]) + " and more" * (len(paths) > 3)
    notes = list(reader.notes)
    try:
        return _drafted(title, files, choices, asking, reader.notes, on_disk=True)
    except InputError as error:  # How the files were read may be the cause.
        error.args = (" ".join([str(error), *(f"({note}.)" for note in notes[:2])]),)
        raise


def open_declared(
    declaration: Declaration, own: Paths | None = None, choices: Choices | None = None
) -> SourceData:
    """With `own` files that have been fetched already, nothing is borrowed."""
    borrowing = own is None
    own = own or fetch(declaration, mirror_folder(), download_folder())
    reader = Reader((choices and choices.encoding) or declaration.encoding)
    if declaration.table not in own:
        raise InputError(f"the declaration has no file of the table {declaration.table!r}")
    files = [reader.table(path) for path in own[declaration.table]]
    format = national.named(declaration.format)
    raw = text.stack(list(map(format.rename, files)))
    declaration = _with_choices(declaration, raw, choices) if choices else declaration
    others = {name: paths for name, paths in own.items() if name != declaration.table}
    tables = cleaning.read_tables(cleaning.assembler_for(declaration), others, reader)
    lent = _borrowed(declaration) if borrowing else None
    records = cleaning.clean(declaration, {declaration.table: files, **tables}, lent)
    records.ledger.notes += reader.notes
    return SourceData(encode(records, declaration), records, raw, checksums(own))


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


def _borrowed(declaration: Declaration) -> Tables | None:
    if declaration.borrow is None:
        return None
    return read_borrowed(declaration, fetch(declaration.borrow, mirror_folder(), download_folder()))


def _drafted(
    title: str,
    files: dict[Path, Table],
    choices: Choices,
    asking: bool,
    notes: list[str],
    on_disk: bool,
) -> SourceData:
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
    declaration, table, more = draft(tables, format, bool(parted), choices, asking)
    declaration = declaration.model_copy(update={"title": title, "files": listed})
    declaration = _borrowing(declaration, choices.borrow)
    records = cleaning.clean_assembled(declaration, table, [*notes, *more], _borrowed(declaration))
    raw = text.stack(list(map(format.rename, tables[declaration.table])))
    return SourceData(encode(records, declaration), records, raw, sums, drafted=True)


def _borrowing(declaration: Declaration, name: str | None) -> Declaration:
    if name is None:
        return declaration
    if (other := builtin(name).format) != declaration.format:
        raise InputError(f"--borrow {name} needs data in its format, {other}")
    return Declaration.parse(declaration.model_dump() | {"borrow": name}, "--borrow")


def _with_order_of(frame: Any, choices: Choices) -> Choices:
    """A target that is an ordered categorical gives its own order."""
    column = frame.get(choices.target) if choices.target else None
    if choices.order or not getattr(getattr(column, "dtype", None), "ordered", False):
        return choices
    present = column.cat.remove_unused_categories().cat.categories  # type: ignore[union-attr]
    return replace(choices, order=[spell(label) for label in present])


def read_declaration(path: Path) -> Declaration:
    """A relative path names a file beside the declaration, if there is one."""
    declaration = Declaration.parse(read_yaml(path), str(path))
    files = [
        file.model_copy(update={"path": str(beside)}) if exists(beside) else file
        for file in declaration.files
        for beside in [(path.parent / file.path).resolve()]
    ]
    return declaration.model_copy(update={"files": files})


def _with_choices(declaration: Declaration, raw: Table, choices: Choices) -> Declaration:
    d = declaration
    if choices.target and header_key(choices.target) != header_key(d.target):
        raise InputError(
            f"this data set's target is {d.target!r}. For another, edit its declaration."
        )
    if choices.count:
        raise InputError("this data set has its target. For one from counts, edit its declaration.")
    format = national.named(d.format)
    known = list(dict.fromkeys([*raw, *d.inputs, *d.left_out]))

    def headers(asked: Iterable[str], among: list[str] = known) -> list[str]:
        return headers_of(among, map(format.field, asked))

    changes: dict[str, Any] = choices.spelling.model_dump(exclude_none=True)
    changes |= {"encoding": choices.encoding or d.encoding, "crs": choices.crs or d.crs}
    order = changes["order"] = list(choices.order) or d.order
    if choices.ksi:
        changes["ksi"] = entry_with(choices.ksi, order, d.target, format)
    elif d.ksi not in order[1:]:
        if not (ksi := scales.recognised_ksi(order)):
            raise Question("With this --order, give --ksi too.", ["--ksi", order[-1]])
        changes["ksi"] = ksi
    if choices.group:
        changes["group"] = headers(choices.group)
    only = zip(headers(choices.only), choices.only.values())
    changes["only"] = d.only | {
        n: [format.label(n, label) for label in labels] for n, labels in only
    }
    left_out = dict.fromkeys(headers(choices.exclude, [*d.inputs, *d.left_out]), EXCLUDED)
    if choices.weight:
        (changes["weight"],) = headers([choices.weight])
        left_out[changes["weight"]] = "it is the sampling weight"
    changes["inputs"] = {name: kind for name, kind in d.inputs.items() if name not in left_out}
    changes["left_out"] = d.left_out | left_out
    return _borrowing(
        Declaration.parse(d.model_dump() | changes, "with these options"), choices.borrow
    )
