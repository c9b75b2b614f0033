"""Settling a text file's form once, before it is read: its encoding, separator and header."""

import csv
import io
import math
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import charset_normalizer
import numpy as np

from crashsev.io import limits
from crashsev.io.files import BYTE_ORDER_MARK
from crashsev.io.formats import NAME_THE_ENCODING
from crashsev.io.headers import HEAD_ROWS, Wanted, header_row
from crashsev.support.errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_BLOCK_BYTES, _HEAD_BYTES = 2**18, 2**20  # A block is scanned several times, so it fits a cache.
_NON_ASCII = bytes(range(128, 256))


@dataclass(frozen=True)
class Layout:
    """`sample` has the first full rows. A `padded` file has spaces before its opening quotes."""

    encoding: str
    separator: str
    header: list[str]
    header_line: int
    sample: list[list[str]]
    width: int
    lines: int
    quoted: bool
    padded: bool


def look(path: Path, reopen: Opener, wanted: Wanted, encodings: list[str], limited: bool) -> Layout:
    """`encodings` are those that it may be in, the likeliest first."""
    accented, quoted, last = b"", False, b"\n"
    lines = size = unbroken = 0
    with reopen() as file:
        while block := file.read(_BLOCK_BYTES):
            if not (accented or block.isascii()):
                accented = block.rstrip(_NON_ASCII) if len(block) == _BLOCK_BYTES else block
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            quoted, size, last = quoted or b'"' in block, size + len(block), block[-1:]
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            limits.refuse_past(path, unbroken, limits.MAX_LINE_BYTES, "bytes in one line")
            if limited:
                limits.refuse_past(path, lines - HEAD_ROWS, limits.MAX_ROWS, "rows")
                limits.refuse_past(path, size, limits.MAX_UNZIPPED_BYTES, "bytes")
    encoding = encodings[0] if len(encodings) == 1 else _encoding(path, accented, encodings)
    with reopen() as file:
        start = file.read(_HEAD_BYTES).decode(encoding, "ignore").removeprefix(BYTE_ORDER_MARK)
    if not start.strip():
        raise InputError(f"{path} is empty")
    head = list(islice(io.StringIO(start, newline=""), HEAD_ROWS))
    used = [one for one in ",;\t|" if one in "".join(head)] or [","]
    try:
        separator = max(used, key=lambda one: _evenness(_cut(head, one)[0]))
    except csv.Error as error:
        raise limits.long_cell(path) from error
    rows, line_numbers = _cut(head, separator)
    width = _evenness(rows)[1]
    full = [row for row in rows if len(row) == width]
    # A trailing separator on every row but the header is common. A shorter row is a title.
    needed = width - all(not row[-1].strip() for row in full)
    at = header_row([row if len(row) >= needed else [] for row in rows], wanted)
    limits.refuse_past(path, len(rows[at]), limits.MAX_COLUMNS, "columns")
    return Layout(
        encoding,
        separator,
        header=rows[at][:width],
        header_line=line_numbers[at],
        sample=full if any(rows[at + 1 :]) else [],
        width=width,
        lines=lines + (last != b"\n"),
        quoted=quoted,
        padded=rows != list(csv.reader(head, delimiter=separator)) and f'{separator} "' in start,
    )


def _encoding(path: Path, accented: bytes, known: list[str]) -> str:
    """Almost any bytes pass for a code page, so order decides."""
    matches = charset_normalizer.from_bytes(accented, cp_isolation=known, threshold=math.inf)
    if not matches:
        raise InputError(f"{path} is not Unicode, but in another encoding. {NAME_THE_ENCODING}.")
    return min((match.encoding for match in matches), key=[*known, matches[0].encoding].index)


def _cut(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in reader]
    return [row for row, _ in numbered], [line for _, line in numbered]


def _evenness(rows: list[list[str]]) -> tuple[float, int]:
    """The share of rows that have the commonest width above one, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count / len(rows), width) for width, count in widths.items()), default=(0, 1))
