"""Coordinates as numbers. One that cannot be a place is missing."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from crashsev.reading import text
from crashsev.reading.numbers import parse_numbers
from crashsev.reading.text import Table, Text
from crashsev.support.errors import InputError

_NUMBER = r"([-+]?\d+\.?\d*)"
# Well-known text has the longitude first, and a bare pair the latitude.
_WKT = rf"(?i)^point ?\( ?{_NUMBER} {_NUMBER} ?\)$"
_PAIR = r"^\(? ?([-+]?\d+\.\d+), ?([-+]?\d+\.\d+) ?\)?$"
POINT = f"{_WKT}|{_PAIR}"
_FARTHEST_METRES = 2.1e7


def locate(
    table: Table, names: tuple[str, str], crs: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes, or without their `crs`, northings and eastings.

    A column of points is named twice.
    """
    columns = _halves(table[names[0]]) if names[0] == names[1] else [table[name] for name in names]
    north, east = (parse_numbers(column)[text.codes(column)] for column in columns)
    # Which of the two it is rests on each row alone: no projection puts a crash this near (0, 0).
    degrees = (np.abs(north) <= 90) & (np.abs(east) <= 180)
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
