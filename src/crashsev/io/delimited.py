"""Reading a text file of a settled layout, with every line accounted for."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from crashsev.io.headers import Piece, piece_of
from crashsev.io.layout import Layout, Opener
from crashsev.io.limits import long_cell
from crashsev.io.text import HARDLY_REPEATING
from crashsev.support.errors import InputError

_BLOCK_BYTES = 2**22
_REPEATING = pa.dictionary(pa.int32(), pa.string())


def delimited(
    path: Path, reopen: Opener, layout: Layout, chosen: dict[str, int], streaming: bool
) -> Iterator[Piece]:
    if layout.padded:  # Arrow would keep such quotes as text, so the rows are written anew.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="") as copy:
            csv.writer(copy, delimiter=layout.separator).writerows(_records(path, reopen, layout))
            copy.flush()
            plain = replace(layout, encoding="utf-8", header_line=0, padded=False)
            yield from delimited(path, partial(pa.memory_map, copy.name), plain, chosen, streaming)
        return
    rows = 0
    try:
        for piece in _pieces(reopen, layout, chosen, streaming):
            rows += len(next(iter(piece[0].values())))
            yield piece
    except (pa.ArrowInvalid, UnicodeError) as error:
        all(_records(path, reopen, layout))
        raise InputError(f"{path} cannot be read as a table: it has a row over 1 MB") from error
    if layout.quoted and rows != layout.lines - layout.header_line:  # A quote may hide rows.
        all(_records(path, reopen, layout))


def _pieces(
    reopen: Opener, layout: Layout, chosen: dict[str, int], streaming: bool
) -> Iterator[Piece]:
    # A column that repeats itself is quickest to code while it is parsed.
    types = {
        str(index): _REPEATING if len(set(cells)) < HARDLY_REPEATING * len(cells) else pa.string()
        for index, cells in enumerate(zip(*layout.sample))
    }

    def on_ragged(row: Any) -> str:
        return "error" if row.text.strip(f'{layout.separator} \t\r\x1a"') else "skip"

    options = (
        pa.csv.ReadOptions(
            column_names=list(types),
            skip_rows=layout.header_line,
            encoding=layout.encoding.replace("_", "-"),
            block_size=_BLOCK_BYTES if streaming else _BLOCK_BYTES // 4,
        ),
        pa.csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=layout.quoted,
            invalid_row_handler=on_ragged,
        ),
    )

    def read_whole(indices: Iterable[int]) -> Sequence[Any]:
        only = pa.csv.ConvertOptions(column_types=types, include_columns=list(map(str, indices)))
        with reopen() as file:
            return pa.csv.read_csv(file, *options, only).columns

    if not streaming:
        everything = partial(read_whole, range(layout.width))
        yield dict(zip(chosen, read_whole(chosen.values()))), everything
        return
    with reopen() as file:
        batches = pa.csv.open_csv(file, *options, pa.csv.ConvertOptions(column_types=types))
        yield from (piece_of(batch.columns, chosen) for batch in batches)


def _records(path: Path, reopen: Opener, layout: Layout) -> Iterator[list[str]]:
    """The rows after the header, one by one: slow, but it can name the line of a fault."""
    line, spanned = layout.header_line + 1, list[str]()

    def noted(text: str) -> str:
        spanned.append(text)
        return text

    def check_quotes() -> None:
        """A real cell of several lines does not leave each of them looking like a row."""
        full = [text.count(layout.separator) >= layout.width - 1 for text in spanned]
        if full[0] and sum(full) > max(1, len(full) / 2):
            raise InputError(
                f'{path}, line {line:,}: a stray quote (") swallows the rows after it. Close it, '
                "or remove it."
            )

    with reopen() as file:
        lines = islice(
            io.TextIOWrapper(file, layout.encoding, newline=""), layout.header_line, None
        )
        try:
            for row in csv.reader(
                map(noted, lines), delimiter=layout.separator, skipinitialspace=layout.padded
            ):
                check_quotes()
                if "".join(row).strip(' \t\x1a"'):
                    if len(row) != layout.width:
                        raise InputError(
                            f"{path}, line {line:,}: there are {len(row)} cells, where other rows "
                            f'have {layout.width}. Look for a stray {layout.separator!r} or ".'
                        )
                    yield row
                line += len(spanned)
                spanned.clear()
        except csv.Error as error:
            check_quotes()
            raise long_cell(f"{path}, line {line:,}") from error
        except UnicodeError as error:
            raise InputError(
                f"{path} is not all {layout.encoding} text. Save it as UTF-8, or give --encoding."
            ) from error
