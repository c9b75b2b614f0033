"""Reading CSV, TSV, zip, xlsx and Parquet files into columns of text."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from crashsev.reading import text
from crashsev.reading.text import Table
from crashsev.support.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000
MAX_UNZIPPED_BYTES = 8 * 2**30

_HEAD_ROWS = 200
_BLOCK_BYTES = 2**22
_BATCH_ROWS = 100_000
_NON_ASCII = bytes(range(128, 256))
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_UNREADABLE = (pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, csv.Error)

Wanted = Callable[[str], bool]


def _everything(_: str) -> bool:
    return True


def read_table(path: Path, wanted: Wanted = _everything) -> Table:
    """Read the columns that are `wanted`, leaving out blank rows."""
    table = text.stack(list(_read(path, wanted, streaming=False)))
    _refuse_past(path, text.n_rows(table), MAX_ROWS, "rows")
    return table


def read_batches(path: Path, wanted: Wanted = _everything) -> Iterator[Table]:
    """Like `read_table`, a piece at a time, so that the file may be of any length."""
    return _read(path, wanted, streaming=True)


def write_table(path: Path, table: Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, row_group_size=MAX_ROWS)


def _read(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Table]:
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    suffix = path.suffix.lower()
    reader = _parquet if suffix in (".parquet", ".pq") else _delimited
    reader = _spreadsheet if suffix in _SPREADSHEETS else reader
    empty = True
    try:
        for table in reader(path, wanted, streaming):
            table = text.take(table, _filled_rows(table))
            if text.n_rows(table):
                empty = False
                yield table
    except _UNREADABLE as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from error
    if empty:
        raise InputError(f"{path} has a header but no rows")


def _refuse_past(path: Path, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {unit}")


def _filled_rows(table: Table) -> np.ndarray:
    filled = np.zeros(text.n_rows(table), bool)
    for column in table.values():
        filled |= ~text.blank(column)
        if filled.all():
            break
    return filled


def _header_row(rows: Sequence[Sequence[str]], wanted: Wanted) -> int:
    """The first row that is well filled and holds the columns we need: titles are neither."""
    held = [sum(wanted(cell.strip()) for cell in set(row) if cell.strip()) for row in rows]
    if wanted is not _everything and not any(held):
        return _header_row(rows, _everything)
    return next(index for index, count in enumerate(held) if count >= 0.7 * max(held))


def _choose(path: Path, header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """The wanted columns' positions by name. All are kept if none is wanted, to show the user."""
    _refuse_past(path, len(header), MAX_COLUMNS, "columns")
    names = [cell.strip() or f"column {index + 1}" for index, cell in enumerate(header)]
    chosen = [name for name in names if wanted(name)] or names
    if repeated := [name for name, count in Counter(chosen).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]!r}")
    return {name: names.index(name) for name in chosen}


def _parquet(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Table]:
    names = pq.read_schema(path).names
    chosen = {name: names[index] for name, index in _choose(path, names, wanted).items()}
    with pq.ParquetFile(path, read_dictionary=list(chosen.values())) as file:
        pieces: Any = file.iter_batches(_BATCH_ROWS, columns=list(chosen.values()))
        if not streaming:
            _refuse_past(path, file.metadata.num_rows, MAX_ROWS, "rows")
            pieces = [file.read(list(chosen.values()))]
        for piece in pieces:
            yield {name: text.from_arrow(piece[stored]) for name, stored in chosen.items()}


def _spreadsheet(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Table]:
    """The sheet with the most cells. A sheet holds a million rows at most, so it is read whole."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _refuse_large_archive(path, archive)
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        rows = max(sheets, key=lambda sheet: sheet.height * sheet.width).to_python()
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from error
    if not rows:
        raise InputError(f"{path} is empty")
    head = [[text.spell(cell) for cell in row] for row in rows[:_HEAD_ROWS]]
    start = _header_row(head, wanted)
    body = rows[start + 1 :]
    chosen = _choose(path, head[start], wanted)
    yield {name: text.from_cells(row[index] for row in body) for name, index in chosen.items()}


def _refuse_large_archive(path: Path, archive: zipfile.ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    _refuse_past(path, size, MAX_UNZIPPED_BYTES, "bytes when unzipped")


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    """The file, or the one table that it is an archive of."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
        return
    with zipfile.ZipFile(path) as archive:
        _refuse_large_archive(path, archive)
        names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
        tables = [name for name in names if name.lower().endswith((".csv", ".tsv"))]
        tables = tables or [name for name in names if name.lower().endswith(".txt")]
        if len(tables) != 1:
            raise InputError(f"{path} should hold one CSV or TSV file, but holds {len(tables)}")
        if archive.getinfo(tables[0]).flag_bits & 1:
            raise InputError(f"{path} is protected by a password")
        with archive.open(tables[0]) as member:
            yield member


def _encoding(path: Path, streaming: bool) -> str:
    """The encoding, judged on the first block that is not plain ASCII. Checks the limits too."""
    sample, lines, size = b"", 0, 0
    with _open(path) as file:
        while not (streaming and sample) and (block := file.read(_BLOCK_BYTES)):
            if not (sample or block.isascii()):
                sample = block.rstrip(_NON_ASCII) if len(block) == _BLOCK_BYTES else block
            if not streaming:
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                size += len(block)
                _refuse_past(path, lines - _HEAD_ROWS, MAX_ROWS, "rows")
                _refuse_past(path, size, MAX_UNZIPPED_BYTES, "bytes")
    known = ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(sample, cp_isolation=known, threshold=1).best()
    if match is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252")
    return match.encoding.replace("_", "-")


@dataclass
class _Head:
    """The first rows of a file, as one separator cuts them."""

    separator: str
    rows: list[list[str]]
    line_numbers: list[int]

    @classmethod
    def cut(cls, lines: Sequence[str], separator: str) -> "_Head":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        head = cls(separator, [], [])
        for row in reader:
            head.rows.append(row)
            head.line_numbers.append(reader.line_num)
        return head

    @property
    def fit(self) -> tuple[int, int]:
        """How many rows share the commonest width above one, and that width."""
        widths = Counter(len(row) for row in self.rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _delimited(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Table]:
    encoding = _encoding(path, streaming)
    with _open(path) as file:
        start = file.read(_BLOCK_BYTES // 4).decode(encoding, "ignore").removeprefix("\ufeff")
    if not start.strip():
        raise InputError(f"{path} is empty")
    lines = list(islice(io.StringIO(start, newline=""), _HEAD_ROWS))
    head = max((_Head.cut(lines, separator) for separator in ",;\t|"), key=lambda head: head.fit)
    header = _header_row(head.rows, wanted)
    width = head.fit[1]
    _refuse_past(path, len(head.rows[header]), MAX_COLUMNS, "columns")
    chosen = _choose(path, (head.rows[header] + [""] * width)[:width], wanted)
    names = [str(index) for index in range(width)]

    def on_ragged(row: Any) -> str:
        return "error" if row.text.strip(f'{head.separator} \t\r\x1a"') else "skip"

    options = (
        pa.csv.ReadOptions(
            column_names=names,
            skip_rows=head.line_numbers[header],
            encoding=encoding,
            block_size=_BLOCK_BYTES,
        ),
        pa.csv.ParseOptions(
            delimiter=head.separator, newlines_in_values=True, invalid_row_handler=on_ragged
        ),
        pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
            include_columns=[str(index) for index in chosen.values()],
        ),
    )
    if not any(head.rows[header + 1 :]):
        return
    with _open(path) as file:
        pieces = pa.csv.open_csv(file, *options) if streaming else [pa.csv.read_csv(file, *options)]
        for piece in pieces:
            yield {name: text.from_arrow(piece[str(index)]) for name, index in chosen.items()}
