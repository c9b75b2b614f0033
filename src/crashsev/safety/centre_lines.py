"""A user's file of centre lines, as named points along each road."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import shapely

from crashsev.io import text
from crashsev.io.folders import members
from crashsev.io.headers import headers_of
from crashsev.io.text import Text
from crashsev.safety.crashes import Crashes, in_metres
from crashsev.safety.network import SAMPLE_METRES, NamedPoints
from crashsev.schema import lexicon
from crashsev.schema.columns import road_names
from crashsev.schema.points import MAX_LATITUDE
from crashsev.support.errors import InputError, Question, listed, quoted

MOST_KM = 50_000  # Each 20 m is a point, so more would be millions of them.
_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp")
_LINES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)
_LEAST_SHARE = 0.05  # With fewer of the crashes on them, the lines are of another place.
_MOST_DRAWN = 60_000  # Vertices on a map. More would make its page slow.
_DETAIL = 10_000  # A bend of under one part in so many of the map's width is not drawn.


@dataclass(frozen=True)
class CentreLines:
    """`lines` are in the system `crs`. Each has its `row` of the file, which has `names`."""

    path: Path
    lines: np.ndarray
    row: np.ndarray
    names: Text
    crs: str | None

    @classmethod
    def read(cls, file: str | os.PathLike[str] | None, column: str | None) -> Self | None:
        """`column` has the roads' names, if the user has said which does."""
        if file is None and column:
            raise InputError("--road-name is a column of the file of --roads, so give that too")
        if file is None:
            return None
        if not (path := Path(file)).is_file():
            raise InputError(f"--roads: {path} is not a file")
        from crashsev.io import gis  # Late, as it is slow to load.

        inside = members(path) if path.suffix.lower() == ".zip" else [path]
        if len(files := [one for one in inside if one.suffix.lower() in _SUFFIXES]) != 1:
            raise InputError(f"--roads takes one {listed(_SUFFIXES)} file, or a zip of one")
        attributes, shapes, crs = gis.lines(files[0])
        is_filled = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
        for row in np.flatnonzero(is_filled & ~np.isin(shapely.get_type_id(shapes), _LINES))[:1]:
            raise InputError(
                f"{path}: row {row + 1:,} is a {shapes[row].geom_type}, and not a line"
            )
        if not is_filled.any():
            raise InputError(f"{path} has no lines")
        lines, row = shapely.get_parts(shapes, return_index=True)
        is_filled = ~shapely.is_empty(lines)
        return cls(path, lines[is_filled], row[is_filled], _names(attributes, column, path), crs)

    def beside(self, crashes: Crashes) -> NamedPoints:
        """In these crashes' own space."""
        north, east, line = self._coordinates(self.lines, crashes.in_degrees)
        points, line = _sampled(in_metres(north, east, crashes.in_degrees), line, self.path)
        named = NamedPoints.of(points, self.names.take(self.row[line]), are_drawn=True)
        if named.are_beside(crashes.points).mean() < _LEAST_SHARE:
            raise InputError(
                f"hardly any crash is on a line of {self.path}. Check that the file covers the "
                "same area, and states its coordinate system rightly."
            )
        return named

    def to_draw(self, in_degrees: bool) -> list[np.ndarray]:
        """Points that are north and then east. Of a large network, the lines are simplified."""
        lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(self.lines)))
        width = np.ptp(shapely.total_bounds(self.lines)[::2])
        lines = shapely.simplify(lines, width / _DETAIL)
        lines = lines[np.argsort(-shapely.length(lines), kind="stable")]
        lines = lines[shapely.get_num_coordinates(lines).cumsum() <= _MOST_DRAWN]
        north, east, line = self._coordinates(lines, in_degrees)
        return np.split(np.column_stack([north, east]), np.flatnonzero(np.diff(line)) + 1)

    def _coordinates(self, lines: np.ndarray, in_degrees: bool) -> tuple[np.ndarray, ...]:
        """Each vertex's north, east and line."""
        from pyproj import Transformer
        from pyproj.exceptions import ProjError

        xy, line = shapely.get_coordinates(lines, return_index=True)
        x, y = xy.T
        if not in_degrees and np.median(np.abs(y)) <= MAX_LATITUDE:
            raise InputError(
                f"{self.path} is in degrees, but the crashes' coordinates are projected. Name "
                "their system with --crs EPSG:CODE."
            )
        if in_degrees and self.crs:
            try:
                x, y = Transformer.from_crs(self.crs, "EPSG:4326", always_xy=True).transform(x, y)
            except ProjError:
                raise InputError(f"the coordinate system of {self.path} is not known") from None
        most = [180, MAX_LATITUDE] if in_degrees else np.finfo(float).max
        for at in np.flatnonzero(~(np.abs(np.column_stack([x, y])) <= most).all(1))[:1]:
            raise InputError(
                f"{self.path}: row {self.row[line[at]] + 1:,} has the point ({xy[at, 0]:g}, "
                f"{xy[at, 1]:g}), which is no place on Earth. Check that the file states its "
                "coordinate system rightly, as a shapefile does in its .prj."
            )
        return y, x, line


def _names(attributes: pa.Table, column: str | None, path: Path) -> Text:
    """Of several names with semicolons between them, as OpenStreetMap has, the first."""
    table = {
        name: text.from_arrow(own)
        for name, own in zip(attributes.column_names, attributes.columns)
        if not pa.types.is_nested(own.type)
    }
    if not (named := headers_of(table, [column]) if column else road_names(table)):
        filled = (name for name, own in table.items() if not text.blank(own).all())
        raise Question(
            f"Which column of {path.name} has the roads' names? Give it with --road-name COLUMN. "
            f"Those that are not blank are {quoted(filled, 30) or 'none'}."
        )
    names = text.relabel(table[named[0]], lambda name: " ".join(name.split(";")[0].split()))
    return text.where(lexicon.missing(names)[text.codes(names)], text.blanks(len(names)), names)


def _sampled(vertices: np.ndarray, part: np.ndarray, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced points of each line, with both its ends, and each point's line."""
    is_new = np.diff(part, prepend=-1) > 0
    steps = np.where(is_new, 1, np.linalg.norm(np.diff(vertices, axis=0, prepend=0), axis=1))
    along = steps.cumsum()
    starts, ends = along[is_new], along[np.append(is_new[1:], True)]
    if (ends - starts).sum() > 1000 * MOST_KM:
        raise InputError(
            f"{path} is past the limit of {MOST_KM:,} km of lines. Cut it to your area."
        )
    counts = 2 + ((ends - starts) // SAMPLE_METRES).astype(int)
    line = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(line)) - (counts.cumsum() - counts)[line]) / (counts - 1)[line]
    at = starts[line] + share * (ends - starts)[line]
    return np.column_stack([np.interp(at, along, axis) for axis in vertices.T]), part[is_new][line]
