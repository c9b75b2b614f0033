"""Settling which of a table's columns place its crashes, and which way round they are."""

from collections.abc import Iterator

import numpy as np

from crashsev.io.text import Table
from crashsev.schema import points
from crashsev.schema.columns import BY_USER, Columns, having
from crashsev.schema.meanings import COORDINATES, Meaning
from crashsev.schema.spelling import row_numbers
from crashsev.support.errors import InputError, Question

Pair = tuple[str, str]

_SAMPLE_ROWS = 2000  # Enough to see where most of the points lie.
_MOST = 0.5  # Of the points. The others may be stand-ins for an unknown place.
_NEARLY_AS_MANY = 0.9  # Degrees need no system, so they are preferred if they place this many.
_AXES = (Meaning.LATITUDE, Meaning.LONGITUDE), (Meaning.NORTHING, Meaning.EASTING)
_SWAPPED = "the two headers are swapped: the crashes would otherwise be at sea, or off the map"


def settle(columns: Columns, crs: str | None) -> list[str]:
    """Put swapped axes right, and drop the meaning of what places nothing. Gives notes on that."""
    notes = _spoilt(columns, crs)
    for axes in _AXES:
        _complete(columns, axes)
        for axis, other in (axes, axes[::-1]):
            for name in having(columns, axis)[len(having(columns, other)) :]:
                if not columns[name].is_given:
                    columns[name].mean(Meaning.OTHER, f"there is no {other} to go with it")
        for north, east in zip(*(having(columns, axis) for axis in axes)):
            is_given = columns[north].is_given or columns[east].is_given
            if not is_given and _are_swapped(columns, (north, east), crs):
                columns[north].mean(axes[1], _SWAPPED)
                columns[east].mean(axes[0], _SWAPPED)
                notes.append(f"The axes are swapped, so {east!r} was read as the {axes[0]}")
    return notes


def pairs(meanings: dict[str, Meaning]) -> Iterator[Pair]:
    """Each pair of columns that places crashes, degrees first. A column of points is both."""

    def named(meaning: Meaning) -> list[str]:
        return [name for name in meanings if meanings[name] == meaning]

    yield from zip(named(Meaning.LATITUDE), named(Meaning.LONGITUDE))
    yield from ((name, name) for name in named(Meaning.POINT))
    yield from zip(named(Meaning.NORTHING), named(Meaning.EASTING))


def best_pair(table: Table, meanings: dict[str, Meaning]) -> Pair | None:
    """The one that places the most rows."""
    placed = {pair: np.sum(~np.isnan(points.locate(table, pair)[0])) for pair in pairs(meanings)}
    most = max(placed.values(), default=0)
    return next((pair for pair in placed if placed[pair] >= _NEARLY_AS_MANY * most > 0), None)


def _complete(columns: Columns, axes: tuple[Meaning, Meaning]) -> None:
    """If the user has given one axis to the other's column, the two change places."""
    for axis, other in (axes, axes[::-1]):
        named = having(columns, axis)
        if len(named) == 2 and columns[named[0]].is_given and not having(columns, other):
            columns[named[1]].mean(other, BY_USER)


def _spoilt(columns: Columns, crs: str | None) -> list[str]:
    """Deal with the columns that are headed as coordinates, but whose values are not."""
    doubtful = [
        name
        for name, column in columns.items()
        if column.meaning not in COORDINATES
        and {Meaning.LATITUDE, Meaning.LONGITUDE} & set(column.suggested[:1])
        and not {Meaning.NORTHING, Meaning.EASTING} & set(column.suggested)
        and column.values.are_numbers
        and not column.values.is_constant
    ]
    if crs and len(doubtful) == 2 and not having(columns, Meaning.NORTHING):
        for name in doubtful:
            is_north = Meaning.LATITUDE in columns[name].suggested
            columns[name].mean(_AXES[1][not is_north], "it holds metres, and --crs was given")
        return []
    for name in doubtful:
        columns[name].kind, columns[name].evidence = "misplaced", "its values are not degrees"
    return [
        f"{name!r} holds the likes of {columns[name].values.sample[0].as_py()!r}, which are not "
        "degrees. A spreadsheet may have lost their decimal marks"
        for name in doubtful
    ]


def _are_swapped(columns: Columns, pair: Pair, crs: str | None) -> bool:
    first, second = (row_numbers(columns[name].values.column) for name in pair)
    rows = np.flatnonzero((np.abs(first) > 0) & (np.abs(second) > 0))
    first, second = (one[rows[:: len(rows) // _SAMPLE_ROWS + 1]] for one in (first, second))
    in_degrees = columns[pair[0]].meaning == Meaning.LATITUDE
    if not (len(rows) and (in_degrees or crs)):
        return False
    ways = points.as_points(first, second, crs), points.as_points(second, first, crs)
    if in_degrees:
        as_named, swapped = (points.on_land(*way).mean() > _MOST for way in ways)
        return bool(swapped and not as_named)
    assert crs
    inside = (points.in_area_of(crs, *way) & points.on_land(*way) for way in ways)
    as_named, swapped = (one.mean() > _MOST for one in inside)
    if not (as_named or swapped or having(columns, Meaning.LATITUDE, Meaning.POINT)):
        raise InputError(
            f"in {crs}, {pair[0]!r} and {pair[1]!r} put the crashes around {around(*ways[0])}, "
            "which is at sea or outside the area of that system. Check --crs."
        )
    is_lettered = Meaning.LATITUDE in columns[pair[0]].suggested
    x_is_north = points.has_north_first(crs)
    if as_named and swapped and is_lettered and x_is_north:
        columns[pair[0]].is_open = columns[pair[1]].is_open = True
        raise Question(
            f"In {crs} X is the northing, but many programs write it as the easting. With "
            f"{pair[1]!r} as the northing, the crashes lie around {around(*ways[1])}; with "
            f"{pair[0]!r}, around {around(*ways[0])}. Say which with --meaning COLUMN=northing."
        )
    return bool(swapped and not as_named)


def around(north: np.ndarray, east: np.ndarray) -> str:
    """The middle of these points, in words."""
    middle = np.nanmedian(north), np.nanmedian(east)
    sides = "south" if middle[0] < 0 else "north", "west" if middle[1] < 0 else "east"
    digits = 2 if abs(middle[0]) <= points.MAX_LATITUDE else 0
    return ", ".join(f"{abs(value):.{digits}f} {side}" for value, side in zip(middle, sides))
