"""Opening a command's SOURCE: a built-in data set's name, a declaration, a file or a frame."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from crashsev.datasets import cleaning, scales
from crashsev.datasets.cleaning import Records, Tables, headers_of
from crashsev.datasets.dataset import Dataset
from crashsev.datasets.declaration import Declaration, File, Paths, builtin, builtin_names
from crashsev.datasets.deriving import encode, source_column
from crashsev.datasets.sources import checksums, download_folder, fetch, mirror_folder
from crashsev.discovery.drafting import EXCLUDED, Choices, draft, entry_with
from crashsev.reading.frames import from_frame
from crashsev.reading.headers import everything
from crashsev.reading.tables import read_table
from crashsev.reading.text import Table, header_key, spell
from crashsev.support.errors import InputError, quoted
from crashsev.support.files import read_yaml, sha256

if TYPE_CHECKING:
    import pandas as pd

Origin: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"


@dataclass(frozen=True)
class SourceData:
    """`raw` is the table of crashes with all its columns. `drafted`: nobody declared it."""

    data: Dataset
    records: Records
    raw: Table
    sha256: dict[str, str]
    drafted: bool = False

    def __getitem__(self, rows: np.ndarray) -> Self:
        if len(rows) == len(self.data):
            return self
        return replace(self, data=self.data[rows], records=self.records[rows])

    def without(self, reasons: dict[str, str]) -> Self:
        """Leave these columns out of the inputs."""
        d = self.data.declaration
        kept = {name: kind for name, kind in d.inputs.items() if name not in reasons}
        if not kept:
            raise InputError(f"no input is left once {quoted(reasons)} are left out")
        declaration = d.model_copy(update={"inputs": kept, "left_out": d.left_out | reasons})
        inputs = {name: v for name, v in self.data.inputs.items() if source_column(name, d) in kept}
        return replace(self, data=replace(self.data, declaration=declaration, inputs=inputs))


def open_source(source: Origin, choices: Choices, any_order: bool = False) -> SourceData:
    if not isinstance(source, str | os.PathLike):
        raw = from_frame(source, everything)
        return _drafted("The data frame", raw, [], _with_order_of(source, choices), any_order)
    path = Path(source)
    if not path.is_file():
        if source not in builtin_names():
            raise InputError(f"{source} is neither a file nor one of {quoted(builtin_names())}")
        declaration = builtin(str(source))
    elif path.suffix.lower() in (".yaml", ".yml"):
        declaration = _read_declaration(path)
    else:
        raw = read_table(path)
        file = File(path=str(path.resolve()), sha256=sha256(path))
        return _drafted(path.name, raw, [file], choices, any_order)
    mirror, borrow = mirror_folder(), declaration.borrow
    lent = fetch(borrow, mirror, download_folder()) if borrow else None
    return open_declared(declaration, fetch(declaration, mirror, download_folder()), lent, choices)


def open_declared(
    declaration: Declaration, own: Paths, lent: Paths | None = None, choices: Choices | None = None
) -> SourceData:
    raw = cleaning.stack([read_table(path) for path in own["crashes"]], declaration.format)
    declaration = _with_choices(declaration, raw, choices) if choices else declaration
    parties: Paths = {name: files for name, files in own.items() if name != "crashes"}
    tables: Tables = {"crashes": raw, **cleaning.read_tables(declaration, parties)}
    records = cleaning.clean(declaration, tables, cleaning.read_tables(declaration, lent or {}))
    return SourceData(encode(records, declaration), records, raw, checksums(own))


def _drafted(
    title: str, raw: Table, files: list[File], choices: Choices, any_order: bool
) -> SourceData:
    declaration = draft(title, raw, choices, any_order).model_copy(update={"files": files})
    records = cleaning.clean(declaration, {"crashes": raw})
    checksum = {Path(file.path).name: file.sha256 or "" for file in files}
    return SourceData(encode(records, declaration), records, raw, checksum, drafted=True)


def _with_order_of(frame: Any, choices: Choices) -> Choices:
    """A target that is an ordered categorical gives its own order."""
    column = frame.get(choices.target) if choices.target else None
    if choices.order or not getattr(getattr(column, "dtype", None), "ordered", False):
        return choices
    present = column.cat.remove_unused_categories().cat.categories  # type: ignore[union-attr]
    return replace(choices, order=[spell(label) for label in present])


def _read_declaration(path: Path) -> Declaration:
    """A relative path names a file beside the declaration, if there is one."""
    declaration = Declaration.parse(read_yaml(path), str(path))
    files = [
        file.model_copy(update={"path": str(beside)}) if beside.is_file() else file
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
    spelling = {"day_first": choices.day_first, "decimal": choices.decimal}
    changes: dict[str, Any] = {key: value for key, value in spelling.items() if value is not None}
    order = list(choices.order) or d.order
    if choices.order:
        changes |= {
            "order": order,
            "ksi": d.ksi if d.ksi in order[1:] else scales.default_ksi(order),
        }
    if choices.ksi:
        changes["ksi"] = entry_with(choices.ksi, order, d.target, d.format)
    if choices.group:
        changes["group"] = headers_of(raw, choices.group, d.format)
    excluded = headers_of([*d.inputs, *d.left_out], choices.exclude, d.format)
    changes["inputs"] = {name: kind for name, kind in d.inputs.items() if name not in excluded}
    changes["left_out"] = d.left_out | dict.fromkeys(excluded, EXCLUDED)
    return Declaration.parse(d.model_dump() | changes, "with these options")
