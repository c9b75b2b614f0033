"""Reading coordinates, and telling where on Earth they are."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.text import Table, Text
from crashsev.schema.spelling import row_numbers
from crashsev.support.errors import InputError

_NUMBER = r"([-+]?\d+\.?\d*)"
# Well-known text has the longitude first, and a bare pair the latitude.
_WKT = rf"(?i)^point ?\( ?{_NUMBER} {_NUMBER} ?\)$"
_PAIR = r"^\(? ?([-+]?\d+\.\d+), ?([-+]?\d+\.\d+) ?\)?$"
POINT = f"{_WKT}|{_PAIR}"
# No projection puts a crash nearer to its origin, or farther from it.
NEAREST_METRES, _FARTHEST_METRES = 1000, 2.1e7
_BESIDE_DEGREES = 3  # A country often uses one UTM zone for its neighbouring zones too.
MAX_LATITUDE, MAX_LONGITUDE = 90, 180  # A larger value is in metres.


def locate(
    table: Table, names: tuple[str, str], crs: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes, or without their `crs`, northings and eastings.

    A column of points is named twice.
    """
    columns = _halves(table[names[0]]) if names[0] == names[1] else [table[name] for name in names]
    north, east = map(row_numbers, columns)
    return as_points(north, east, crs)


def as_points(
    north: np.ndarray, east: np.ndarray, crs: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Whether they are degrees or metres rests on each row alone. What is neither is NaN."""
    degrees = (np.abs(north) <= MAX_LATITUDE) & (np.abs(east) <= MAX_LONGITUDE)
    metres = (np.minimum(np.abs(north), np.abs(east)) > NEAREST_METRES) & (
        np.hypot(north, east) < _FARTHEST_METRES
    )
    placed = (degrees | metres) & ((north != 0) | (east != 0))
    if crs and (metres & placed).any():
        east, north = np.where(metres, projection(crs).transform(east, north), [east, north])
        placed &= np.isfinite(north)
    return np.where(placed, north, np.nan), np.where(placed, east, np.nan)


@cache
def projection(crs: str) -> Any:
    """A transformer from eastings and northings to degrees."""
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


def on_land(north: np.ndarray, east: np.ndarray) -> np.ndarray:
    """Whether each point is in a square degree that has any land, outside Antarctica."""
    known = (np.abs(north) < MAX_LATITUDE) & (np.abs(east) < MAX_LONGITUDE)
    rows, columns = (np.where(known, at, 0).astype(int) for at in (90 - north, 180 + east))
    return known & _land()[rows, columns]


def has_north_first(crs: str) -> bool:
    from pyproj import CRS

    return CRS(crs).axis_info[0].direction == "north"


def in_area_of(crs: str, north: np.ndarray, east: np.ndarray) -> np.ndarray:
    """Whether each point, in degrees, is in or beside the area that a system was made for."""
    if not (area := projection(crs).source_crs.area_of_use):
        return ~np.isnan(north)
    width = (area.east - area.west) % 360 or 360
    along = (east - area.west + _BESIDE_DEGREES) % 360 <= width + 2 * _BESIDE_DEGREES
    return along & (north > area.south - _BESIDE_DEGREES) & (north < area.north + _BESIDE_DEGREES)


@cache
def _land() -> np.ndarray:
    """A bit for each square degree, from 90 north and 180 west. It is a coarse copy of the land
    in NOAA's GLOBE elevation data, which is in the public domain.
    """
    return np.unpackbits(np.load(Path(__file__).with_name("land.npy")), axis=1).astype(bool)
