"""Reading text files with separators, plain or in an archive."""

import csv
import gzip
import io
import math
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from crashsev.reading import limits
from crashsev.reading.headers import HEAD_ROWS, Piece, Wanted, choose, header_row, piece_of
from crashsev.support.errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_BLOCK_BYTES = 2**22
_NON_ASCII = bytes(range(128, 256))
_REPEATING = pa.dictionary(pa.int32(), pa.string())


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    """The file, or the one table that it is an archive of."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
        return
    with zipfile.ZipFile(path) as archive:
        limits.refuse_large_archive(path, archive)
        names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
        tables = [name for name in names if name.lower().endswith((".csv", ".tsv"))]
        tables = tables or [name for name in names if name.lower().endswith(".txt")]
        if len(tables) != 1:
            raise InputError(f"{path} should hold one CSV or TSV file, but holds {len(tables)}")
        if archive.getinfo(tables[0]).flag_bits & 1:
            raise InputError(f"{path} is protected by a password")
        with archive.open(tables[0]) as member:
            yield member


def _scan(path: Path, reopen: Opener, streaming: bool) -> tuple[str, bool]:
    """The encoding, by the first block that is not ASCII, and whether quotes may occur.

    A file that is to be read whole is also checked against the limits.
    """
    sample, has_quotes, lines, size = b"", streaming, 0, 0
    with reopen() as file:
        while not (streaming and sample) and (block := file.read(_BLOCK_BYTES)):
            if not (sample or block.isascii()):
                sample = block.rstrip(_NON_ASCII) if len(block) == _BLOCK_BYTES else block
            if not streaming:
                has_quotes |= b'"' in block
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                size += len(block)
                limits.refuse_past(path, lines - HEAD_ROWS, limits.MAX_ROWS, "rows")
                limits.refuse_past(path, size, limits.MAX_UNZIPPED_BYTES, "bytes")
    known = ["utf_8", "utf_16", "cp1252"]  # Almost any bytes pass for the last, so order decides.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=known, threshold=math.inf)
    if not matches:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252")
    return min((match.encoding for match in matches), key=known.index).replace("_", "-"), has_quotes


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
    def fit(self) -> tuple[float, int]:
        """The share of rows that have the commonest width above one, and that width."""
        widths = Counter(len(row) for row in self.rows if len(row) > 1)
        shares = ((count / len(self.rows), width) for width, count in widths.items())
        return max(shares, default=(0, 1))


def _opener(path: Path, streaming: bool) -> Opener:
    """A file that is read whole is unzipped only once, or mapped and not copied."""
    if streaming or path.suffix.lower() == ".gz":
        return partial(_open, path)
    if path.suffix.lower() != ".zip":
        return partial(pa.memory_map, str(path))
    with _open(path) as file:
        return partial(pa.BufferReader, file.read())


def _read_head(path: Path, reopen: Opener, encoding: str) -> _Head:
    with reopen() as file:
        start = file.read(_BLOCK_BYTES // 4).decode(encoding, "ignore").removeprefix("\ufeff")
    if not start.strip():
        raise InputError(f"{path} is empty")
    lines = list(islice(io.StringIO(start, newline=""), HEAD_ROWS))
    return max((_Head.cut(lines, separator) for separator in ",;\t|"), key=lambda head: head.fit)


def delimited(path: Path, wanted: Wanted, streaming: bool) -> Iterator[Piece]:
    reopen = _opener(path, streaming)
    encoding, has_quotes = _scan(path, reopen, streaming)
    head = _read_head(path, reopen, encoding)
    width = head.fit[1]
    full = [row for row in head.rows if len(row) == width]
    # A trailing separator on every row but the header is common. A shorter row is a title.
    needed = width - all(not row[-1].strip() for row in full)
    header = header_row([row if len(row) >= needed else [] for row in head.rows], wanted)
    limits.refuse_past(path, len(head.rows[header]), limits.MAX_COLUMNS, "columns")
    chosen = choose(path, head.rows[header][:width], wanted)
    if not any(head.rows[header + 1 :]):
        return
    # A column that repeats itself is quickest to code while it is parsed.
    types = {
        str(index): _REPEATING if len(set(cells)) < 0.9 * len(full) else pa.string()
        for index, cells in enumerate(zip(*full))
    }

    def on_ragged(row: Any) -> str:
        return "error" if row.text.strip(f'{head.separator} \t\r\x1a"') else "skip"

    options = (
        pa.csv.ReadOptions(
            column_names=list(types),
            skip_rows=head.line_numbers[header],
            encoding=encoding,
            block_size=_BLOCK_BYTES if streaming else _BLOCK_BYTES // 4,
        ),
        pa.csv.ParseOptions(
            delimiter=head.separator, newlines_in_values=has_quotes, invalid_row_handler=on_ragged
        ),
    )

    def read_whole(indices: Iterable[int]) -> Sequence[Any]:
        only = pa.csv.ConvertOptions(column_types=types, include_columns=list(map(str, indices)))
        with reopen() as file:
            return pa.csv.read_csv(file, *options, only).columns

    if not streaming:
        yield dict(zip(chosen, read_whole(chosen.values()))), partial(read_whole, range(width))
        return
    with reopen() as file:
        batches = pa.csv.open_csv(file, *options, pa.csv.ConvertOptions(column_types=types))
        yield from (piece_of(batch.columns, chosen) for batch in batches)
