"""Reading CSV, TSV, zip, xlsx and Parquet files into columns of text."""

import csv
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from crashsev.reading import limits, text
from crashsev.reading.delimited import delimited
from crashsev.reading.headers import (
    HEAD_ROWS,
    Piece,
    Wanted,
    choose,
    everything,
    header_row,
    piece_of,
)
from crashsev.reading.text import Table, Text
from crashsev.support.errors import InputError

_BATCH_ROWS = 100_000
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_UNREADABLE = (pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, csv.Error)


def read_table(path: Path, wanted: Wanted = everything) -> Table:
    """Read the columns that are `wanted`, leaving out blank rows."""
    table = text.stack(list(_read(path, wanted, streaming=False)))
    limits.refuse_past(path, text.n_rows(table), limits.MAX_ROWS, "rows")
    return table


def read_batches(path: Path, wanted: Wanted = everything) -> Iterator[Table]:
    """Like `read_table`, a piece at a time, so that the file may be of any length."""
    return _read(path, wanted, streaming=True)


def write_table(path: Path, table: Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # With a repeated level, Arrow writes bytes that differ from run to run.
    merged = {name: text.without_repeats(column) for name, column in table.items()}
    pq.write_table(pa.table(merged), path, row_group_size=limits.MAX_ROWS)


def _read(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Table]:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    suffix = path.suffix.lower()
    reader = _parquet if suffix in (".parquet", ".pq") else delimited
    reader = _spreadsheet if suffix in _SPREADSHEETS else reader
    # Only a reader of every column counts their levels, to work out their kinds.
    as_text = text.from_arrow if wanted is everything else text.from_arrow_lazily
    empty = True
    try:
        for chosen, all_columns in reader(path, wanted, streaming):
            with ThreadPoolExecutor(pa.cpu_count()) as threads:
                table = dict(zip(chosen, threads.map(as_text, chosen.values())))
            filled = _filled_rows(iter(table.values()))
            if not filled.all():
                table = text.take(table, _filled_rows(map(text.from_arrow, all_columns())))
            if text.n_rows(table):
                empty = False
                yield table
    except _UNREADABLE as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from error
    if empty:
        raise InputError(f"{path} has a header but no rows")


def _filled_rows(columns: Iterator[Text]) -> np.ndarray:
    filled = ~text.blank(next(columns))
    while not filled.all() and (column := next(columns, None)) is not None:
        filled |= ~text.blank(column)
    return filled


def _parquet(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Piece]:
    types = pa.types
    schema = pq.read_schema(path)
    names = [f.name for f in schema if not (types.is_nested(f.type) or types.is_binary(f.type))]
    chosen = choose(path, names, wanted)
    with pq.ParquetFile(path, read_dictionary=None if streaming else names) as file:
        if not streaming:
            limits.refuse_past(path, file.metadata.num_rows, limits.MAX_ROWS, "rows")
        pieces = file.iter_batches(_BATCH_ROWS, columns=names) if streaming else [file.read(names)]
        yield from (piece_of(piece.columns, chosen) for piece in pieces)


def _spreadsheet(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Piece]:
    """The sheet with the most cells. A sheet holds a million rows at most, so it is read whole."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.refuse_large_archive(path, archive)
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
        rows = max(sheets, key=lambda sheet: sheet.height * sheet.width).to_python()
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from error
    if not rows:
        raise InputError(f"{path} is empty")
    head = [[text.spell(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    start = header_row(head, wanted)
    chosen = choose(path, head[start], wanted)
    if body := rows[start + 1 :]:
        yield piece_of([text.from_cells(cells) for cells in zip(*body)], chosen)
