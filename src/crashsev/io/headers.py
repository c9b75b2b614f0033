"""Finding the header among a file's first rows, and columns by name in any letter case."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from crashsev.io import limits
from crashsev.io.text import Table, header_key
from crashsev.support.errors import InputError, nearest, quoted

HEAD_ROWS = 200  # The header is looked for among these, below any titles and notes.
_WELL_FILLED = 0.6  # Of the fullest row's cells. A header may leave some of its own blank.

Wanted = Callable[[str], bool]
# Some rows' wanted columns by name, and a way to get all their columns if that proves necessary.
Piece = tuple[dict[str, Any], Callable[[], Sequence[Any]]]


def everything(_: str) -> bool:
    return True


def piece_of(columns: Sequence[Any], chosen: dict[str, int]) -> Piece:
    return {name: columns[index] for name, index in chosen.items()}, lambda: columns


def header_row(rows: Sequence[Sequence[str]], wanted: Wanted) -> int:
    """The first row that is well filled and holds the columns we need: titles are neither."""
    matching = {cell for cell in set().union(*rows) if cell.strip() and wanted(cell.strip())}
    held = [sum(map(matching.__contains__, row)) for row in rows]
    if wanted is not everything and not any(held):
        return header_row(rows, everything)
    return next(index for index, count in enumerate(held) if count >= _WELL_FILLED * max(held))


def choose(path: Path, header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """The wanted columns' positions by name. All are kept if none is wanted, to show the user."""
    limits.refuse_past(path, len(header), limits.MAX_COLUMNS, "columns")
    names = [cell.strip() or f"column {index + 1}" for index, cell in enumerate(header)]
    chosen = [name for name in names if wanted(name)] or names
    if repeated := [name for name, count in Counter(chosen).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]!r}")
    return {name: names.index(name) for name in chosen}


def select(table: Table, names: Iterable[str]) -> Table:
    """These columns, under these names."""
    names = list(names)
    return {name: table[header] for name, header in zip(names, headers_of(table, names))}


def headers_of(headers: Collection[str], names: Iterable[str]) -> list[str]:
    names = list(names)
    found = {name: find_header(headers, name) for name in names}
    if missing := [name for name, header in found.items() if header is None]:
        spare = [header for header in headers if header not in found.values()]
        # Beside columns that were found, the spare ones are only those that happened to be read.
        hint = nearest(missing[0], spare, or_list=bool(spare) and len(missing) == len(names))
        raise InputError(f"there is no column {quoted(missing)}. {hint}".strip())
    return [str(found[name]) for name in names]


def find_header(headers: Collection[str], name: str) -> str | None:
    if name in headers:
        return name
    matches = [header for header in headers if header_key(header) == header_key(name)]
    if len(matches) > 1:
        raise InputError(f"{name!r} could mean any of the columns {quoted(matches)}")
    return matches[0] if matches else None
