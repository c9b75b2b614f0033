"""Finding the header among a file's first rows, and the wanted columns in it."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from crashsev.reading import limits
from crashsev.support.errors import InputError

HEAD_ROWS = 200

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
    return next(index for index, count in enumerate(held) if count >= 0.6 * max(held))


def choose(path: Path, header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """The wanted columns' positions by name. All are kept if none is wanted, to show the user."""
    limits.refuse_past(path, len(header), limits.MAX_COLUMNS, "columns")
    names = [cell.strip() or f"column {index + 1}" for index, cell in enumerate(header)]
    chosen = [name for name in names if wanted(name)] or names
    if repeated := [name for name, count in Counter(chosen).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]!r}")
    return {name: names.index(name) for name in chosen}
