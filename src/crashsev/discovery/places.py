"""Finding and checking a table's coordinates."""

from collections.abc import Iterator, Mapping

import numpy as np

from crashsev.datasets.locating import POINT, locate
from crashsev.discovery import names
from crashsev.reading import text
from crashsev.reading.text import Table
from crashsev.support.errors import counted

Pair = tuple[str, str]


def is_coordinate(name: str) -> bool:
    hints = (names.latitude, names.longitude, names.northing, names.easting)
    return any(hint(name) for hint in hints)


def find_coordinates(table: Table, kinds: Mapping[str, str]) -> tuple[Pair | None, list[str]]:
    """The pair that places the most rows, degrees first, and notes on what is amiss with it."""
    pairs = list(_pairs(table, kinds))
    if not pairs:
        return None, []
    shares = {pair: _placed(table, pair) for pair in pairs}
    best = next(pair for pair in pairs if shares[pair] >= 0.9 * max(shares.values()))
    named = " and ".join(map(repr, dict.fromkeys(best)))
    if shares[best] < 0.1:
        example = table[best[0]].filter(~text.blank(table[best[0]]))[0].as_py()
        cause = "A spreadsheet may have lost their decimal marks"
        return None, [f"There is no map: {named} hold the likes of {example!r}. {cause}"]
    notes = []
    if names.longitude(best[0]):
        notes.append(f"The headers {named} are swapped, so each was read as the other")
    if lost := round((1 - shares[best]) * text.n_rows(table)):
        notes.append(f"Not on the map: {counted(lost)} with no usable place in {named}")
    return best, notes


def _pairs(table: Table, kinds: Mapping[str, str]) -> Iterator[Pair]:
    numbers = [name for name in table if kinds.get(name) == "number"]
    points = [name for name in table if kinds.get(name) == "point"]
    for north, east in zip(filter(names.latitude, numbers), filter(names.longitude, numbers)):
        yield (east, north) if _are_swapped(table, (north, east), points) else (north, east)
    yield from ((name, name) for name in points)
    yield from zip(filter(names.northing, numbers), filter(names.easting, numbers))


def _placed(table: Table, pair: Pair) -> float:
    return float(np.mean(~np.isnan(locate(table, pair)[0])))


def _are_swapped(table: Table, pair: Pair, points: list[str]) -> bool:
    """If the latitudes are impossible, or are a point column's longitudes, or are in polar seas."""
    north, east = locate(table, pair)
    if _placed(table, pair[::-1]) > 2 * np.mean(~np.isnan(north)):
        return True
    for name in (name for name in points if text.matching(table[name], "^point").any()):
        if np.mean(np.abs(locate(table, (name, name))[0] - east) < 0.01) > 0.5:
            return True
    return bool(np.mean((north < -57) & (north >= -90)) > 0.5)


def is_point(sample: text.Text) -> np.ndarray:
    return text.matching(sample, POINT)
