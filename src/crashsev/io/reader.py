"""Reading a file of any supported format into columns of text."""

import datetime
import gzip
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crashsev.io import archives, folders, formats, limits, text
from crashsev.io.delimited import delimited
from crashsev.io.headers import HEAD_ROWS, Piece, Wanted, choose, everything, header_row, piece_of
from crashsev.io.layout import Opener, look
from crashsev.io.text import Table, Text
from crashsev.support.errors import InputError

_BATCH_ROWS = 100_000


@dataclass
class Reader:
    """`encoding` holds for every file. Without it, one that is not Unicode is in `code_page`.

    `notes` gathers what the user should know about how files were read.
    """

    encoding: str | None = None
    code_page: str | None = None
    notes: list[str] = field(default_factory=list)

    def table(self, path: Path, wanted: Wanted = everything) -> Table:
        """The columns that are `wanted`, without blank rows."""
        table = text.stack(list(self._read(path, wanted, streaming=False)))
        limits.refuse_past(path, text.n_rows(table), limits.MAX_ROWS, "rows")
        return table

    def batches(self, path: Path, wanted: Wanted = everything) -> Iterator[Table]:
        """Like `table`, a piece at a time, so that the file may be of any length."""
        return self._read(path, wanted, streaming=True)

    def _read(self, path: Path, wanted: Wanted, streaming: bool) -> Iterator[Table]:
        if not archives.exists(path):
            raise InputError(f"{path} is not a file")
        while path.suffix.lower() == ".zip":
            inside = folders.members(path)
            if len(inside) > 1:
                raise InputError(f"{path} should hold one table, but holds {len(inside)}")
            path = inside[0]
        # Only a reader of every column counts their levels, to work out their kinds.
        as_text = text.from_arrow if wanted is everything else text.from_arrow_lazily
        empty = True
        try:
            formats.check_suffix(path)
            for chosen, all_columns in self._pieces(path, wanted, streaming):
                with ThreadPoolExecutor(pa.cpu_count()) as threads:
                    table = dict(zip(chosen, threads.map(as_text, chosen.values())))
                if max(map(text.longest, table.values())) > limits.MAX_CELL_BYTES:
                    raise limits.long_cell(path)
                if not _filled_rows(iter(table.values())).all():
                    table = text.take(table, _filled_rows(map(text.from_arrow, all_columns())))
                if text.n_rows(table):
                    empty = False
                    yield table
        except formats.UNREADABLE as error:
            raise formats.damaged(path) from error
        except UnicodeError as error:
            raise formats.undecodable(path) from error
        if empty:
            raise InputError(f"{path} has a header but no rows")

    def _pieces(self, path: Path, wanted: Wanted, streaming: bool) -> Iterator[Piece]:
        """The libraries for GIS, Stata and SPSS files are slow to import, and seldom needed."""
        suffix = path.suffix.lower()
        if suffix in formats.GIS:
            from crashsev.io import gis

            tables = gis.batches(path, self.encoding, self.code_page, self.notes)
            return _typed(path, tables, wanted, streaming)
        if suffix in formats.LABELLED:
            from crashsev.io import labelled

            tables = labelled.batches(path, self.encoding, self.code_page)
            return _typed(path, tables, wanted, streaming)
        if suffix in formats.SPREADSHEETS:
            return self._spreadsheet(path, wanted)
        return (_parquet if suffix in formats.PARQUET else self._text)(path, wanted, streaming)

    def _text(self, path: Path, wanted: Wanted, streaming: bool) -> Iterator[Piece]:
        reopen, unicode = _opener(path, streaming), ["utf_8", "utf_16"]
        with reopen() as file:
            formats.check_is_text(path, file.read(formats.HEAD_BYTES), bool(self.encoding))
        encodings = (
            [self.encoding] if self.encoding else [*unicode, self.code_page or formats.WINDOWS]
        )
        layout = look(path, reopen, wanted, encodings, limited=not streaming)
        if layout.encoding not in unicode and not (self.encoding or self.code_page):
            self.notes.append(formats.read_as_windows(path))
        chosen = choose(path, layout.header, wanted)
        if layout.sample:
            yield from delimited(path, reopen, layout, chosen, streaming)

    def _spreadsheet(self, path: Path, wanted: Wanted) -> Iterator[Piece]:
        """The sheet with the most cells, and any others with its header, such as other years."""
        if not (sheets := _sheets(path)):
            raise InputError(f"{path} is empty")
        headers = {}
        for name, rows in sheets.items():
            head = [[text.spell(cell) for cell in row] for row in rows[:HEAD_ROWS]]
            start = header_row(head, wanted)
            headers[name], sheets[name] = head[start], rows[start + 1 :]
        main = max(sheets, key=lambda name: len(sheets[name]) * len(headers[name]))
        keys = {name: set(map(text.header_key, header)) for name, header in headers.items()}
        if unread := [name for name in sheets if keys[name] != keys[main]]:
            self.notes.append(formats.only_alike(path, "sheets", main, unread))
        for name in (name for name in sheets if name not in unread and sheets[name]):
            columns = [text.from_cells(_with_midnight(cells)) for cells in zip(*sheets[name])]
            yield piece_of(columns, choose(path, headers[name], wanted))


def read_table(path: Path, wanted: Wanted = everything) -> Table:
    return Reader().table(path, wanted)


def write_table(path: Path, table: Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # With a repeated level, Arrow writes bytes that differ from run to run.
    merged = {name: text.without_repeats(column) for name, column in table.items()}
    pq.write_table(pa.table(merged), path, row_group_size=limits.MAX_ROWS)


def _opener(path: Path, streaming: bool) -> Opener:
    """A file that is read whole is unzipped only once, or mapped and not copied."""

    @contextmanager
    def unpacked() -> Iterator[IO[bytes]]:
        with archives.open_file(path) as file:
            yield (
                cast(IO[bytes], gzip.GzipFile(fileobj=file))
                if path.suffix.lower() == ".gz"
                else file
            )

    if streaming or path.suffix.lower() == ".gz":
        return unpacked
    if path.is_file():
        return partial(pa.memory_map, str(path))
    with unpacked() as file:
        return partial(pa.BufferReader, file.read())


def _filled_rows(columns: Iterator[Text]) -> np.ndarray:
    filled = ~text.blank(next(columns))
    while not filled.all() and (column := next(columns, None)) is not None:
        filled |= ~text.blank(column)
    return filled


def _typed(
    path: Path, tables: Iterator[pa.Table], wanted: Wanted, streaming: bool
) -> Iterator[Piece]:
    """Pieces of typed tables, without any lists or pictures that they hold."""
    rows = 0
    for table in tables:
        rows += table.num_rows
        if not streaming:
            limits.refuse_past(path, rows, limits.MAX_ROWS, "rows")
        table = table.select([i for i, kind in enumerate(table.schema.types) if _is_plain(kind)])
        if table.num_columns:
            columns = list(map(_as_stored, table.columns))
            yield piece_of(columns, choose(path, table.column_names, wanted))


def _is_plain(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or pa.types.is_binary(kind))


def _as_stored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """GeoJSON's mix of numbers and text comes as an extension type."""
    is_extension = isinstance(column.type, pa.BaseExtensionType)
    return column.cast(column.type.storage_type) if is_extension else column


def _parquet(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Piece]:
    reopen = _opener(path, streaming=False)
    schema = pq.read_schema(reopen())
    names = [f.name for f in schema if _is_plain(f.type)]
    chosen = choose(path, names, wanted)
    with pq.ParquetFile(reopen(), read_dictionary=None if streaming else names) as file:
        if not streaming:
            about = file.metadata
            size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            limits.refuse_past(path, about.num_rows, limits.MAX_ROWS, "rows")
            limits.refuse_past(path, size, limits.MAX_UNZIPPED_BYTES, "bytes when unzipped")
        pieces = file.iter_batches(_BATCH_ROWS, columns=names) if streaming else [file.read(names)]
        yield from (piece_of(piece.columns, chosen) for piece in pieces)


def _sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The rows of each sheet that has any. A sheet holds a million at most, so it is read whole."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with archives.open_file(path) as file:
            if zipfile.is_zipfile(file):
                limits.refuse_large_archive(path, zipfile.ZipFile(file))
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        return {sheet.name: sheet.to_python() for sheet in sheets if sheet.width}
    except CalamineError as error:
        raise InputError(
            f"{path} cannot be read: it is damaged, or is not a spreadsheet"
        ) from error


def _with_midnight(cells: Sequence[Any]) -> Sequence[Any]:
    """A moment at midnight comes as a plain date."""
    if datetime.datetime not in set(map(type, cells)):
        return cells
    return [f"{cell} 00:00:00" if type(cell) is datetime.date else cell for cell in cells]
