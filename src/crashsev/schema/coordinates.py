"""Finding, checking and reading a table's coordinates."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.numbers import parse_numbers
from crashsev.io.text import Table, Text
from crashsev.schema import names
from crashsev.support.errors import InputError, counted

_NUMBER = r"([-+]?\d+\.?\d*)"
# Well-known text has the longitude first, and a bare pair the latitude.
_WKT = rf"(?i)^point ?\( ?{_NUMBER} {_NUMBER} ?\)$"
_PAIR = r"^\(? ?([-+]?\d+\.\d+), ?([-+]?\d+\.\d+) ?\)?$"
POINT = f"{_WKT}|{_PAIR}"
_FARTHEST_METRES = 2.1e7
MAX_LATITUDE = 90  # A larger value is a northing, in metres.


def locate(
    table: Table, names: tuple[str, str], crs: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes, or without their `crs`, northings and eastings.

    A column of points is named twice.
    """
    columns = _halves(table[names[0]]) if names[0] == names[1] else [table[name] for name in names]
    north, east = (parse_numbers(column)[text.codes(column)] for column in columns)
    # Which of the two it is rests on each row alone: no projection puts a crash this near (0, 0).
    degrees = (np.abs(north) <= MAX_LATITUDE) & (np.abs(east) <= 180)
    metres = (np.minimum(np.abs(north), np.abs(east)) > 1000) & (
        np.hypot(north, east) < _FARTHEST_METRES
    )
    placed = (degrees | metres) & ((north != 0) | (east != 0))
    if crs and (metres & placed).any():
        east, north = np.where(metres, _to_degrees(crs).transform(east, north), [east, north])
        placed &= np.isfinite(north)
    return np.where(placed, north, np.nan), np.where(placed, east, np.nan)


def _to_degrees(crs: str) -> Any:
    from pyproj import Transformer
    from pyproj.exceptions import CRSError

    try:
        transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except CRSError:
        raise InputError(f"{crs!r} is not a coordinate system, such as EPSG:27700") from None
    if not (transformer.source_crs and transformer.source_crs.is_projected):
        raise InputError(f"{crs} is in degrees, but the coordinates are projected")
    return transformer


def _halves(column: Text) -> list[Text]:
    def half(of_wkt: str, of_pair: str) -> Text:
        spelt = pc.replace_substring_regex(column.dictionary, _WKT, of_wkt)
        return text.text(column.indices, pc.replace_substring_regex(spelt, _PAIR, of_pair))

    return [half(r"\2", r"\1"), half(r"\1", r"\2")]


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
