"""A layer's geometry as two columns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from crashsev.io.text import header_key
from crashsev.support.errors import InputError

_MOST_DEGREES = 360  # Some files count longitude from 0 to 360.


def parsed(wkb: np.ndarray) -> np.ndarray:
    """A geometry that cannot be read, such as a curve, stands as a line."""
    shapes = shapely.from_wkb(wkb, on_invalid="ignore")
    shapes[shapely.is_missing(shapes) & wkb.astype(bool)] = shapely.LineString([(0, 0), (1, 1)])
    return shapes


def is_filled(shapes: np.ndarray) -> np.ndarray:
    return shapely.get_num_coordinates(shapes) > 0


def are_lines_or_polygons(shapes: np.ndarray) -> bool:
    """Whether most are. A few among points are rows with no place."""
    dimensions = shapely.get_dimensions(shapes[is_filled(shapes)])
    return bool(np.count_nonzero(dimensions) > len(dimensions) / 2)


def coordinates(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """x and y, or NaN where the geometry is anything but one point."""
    is_point = shapely.get_num_coordinates(shapes) == 1
    found = np.full((len(shapes), 2), np.nan)
    found[is_point] = shapely.get_coordinates(shapes[is_point])
    return found[:, 0], found[:, 1]


class Locator:
    """Names and converts a layer's coordinates. `x` and `y` are those of its first rows."""

    def __init__(
        self, path: Path, crs: str | None, headers: Sequence[str], x: np.ndarray, y: np.ndarray
    ) -> None:
        self._transformer = _to_wgs84(path, crs, x, y) if crs else None
        names = ["latitude", "longitude"] if self._transformer else ["x", "y"]
        is_taken = not set(map(header_key, headers)).isdisjoint(names)
        self.names = [f"geometry {name}" for name in names] if is_taken else names

    def columns(self, x: np.ndarray, y: np.ndarray) -> list[pa.Array]:
        pair = np.array(self._transformer.transform(x, y)[::-1] if self._transformer else (x, y))
        return [pa.array(values, mask=~np.isfinite(pair).all(axis=0)) for values in pair]


def _to_wgs84(path: Path, crs: str, x: np.ndarray, y: np.ndarray) -> Transformer | None:
    """None if the system is a placeholder. GDAL says WGS84 of any GeoJSON that states none."""
    try:
        system = CRS(crs)
        is_far = np.maximum(abs(x), abs(y))[np.isfinite(x)] > _MOST_DEGREES
        is_mislabelled = system.is_geographic and is_far.sum() > len(is_far) / 2
        if is_mislabelled or system.is_engineering or system.name.startswith("Undefined"):
            return None
        return Transformer.from_crs(system, "EPSG:4326", always_xy=True)
    except ProjError as error:
        raise InputError(
            f"the coordinate system of {path} cannot be converted to latitude and longitude. Save "
            "it again from your GIS, in EPSG:4326."
        ) from error
