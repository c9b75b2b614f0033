"""GeoJSON, GeoPackage and shapefiles as tables: a layer's attributes, and where its points are."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from crashsev.io import formats, points
from crashsev.io.gis_files import Source, checked_copy
from crashsev.io.scratch import temporary_folder
from crashsev.io.text import header_key
from crashsev.support.errors import InputError, counted

_BATCH_ROWS = 2**16
_PROBE_ROWS = 1_000  # Enough to tell a layer of points from one of lines.
_ROW_NUMBERS = ("fid", "ogc_fid", "objectid")  # A primary key of another name is the user's own.
_QGIS_TABLES = ("layer_styles", "qgis_projects")


class NoPointsError(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} holds lines or polygons, so it is not a table of crashes. Give a layer with "
            "a point for each crash."
        )


@dataclass(frozen=True)
class _Layer:
    name: str
    cells: int
    headers: set[str]
    has_geometry: bool
    is_lines_or_polygons: bool


def batches(
    path: Path, encoding: str | None, code_page: str | None, notes: list[str]
) -> Iterator[pa.Table]:
    """`notes` gains what the user should know about how the file was read."""
    with temporary_folder() as folder:
        source = checked_copy(path, folder, encoding, code_page or formats.WINDOWS)
        if not (source.is_unicode or code_page):
            notes.append(formats.read_as_windows(path))
        try:
            is_package = path.suffix.lower() == ".gpkg"
            for layer in _main_layers(path, source, notes) if is_package else [0]:
                yield from _layer_batches(path, source, layer, notes)
        except (DataSourceError, DataLayerError, OSError) as error:
            raise formats.damaged(path) from error


def lines(path: Path) -> tuple[pa.Table, np.ndarray, str | None]:
    """The attributes, the geometries and the system of the layer with the most lines."""
    with temporary_folder() as folder:
        source = checked_copy(path, folder, None, formats.WINDOWS)
        try:
            layer: str | int = 0
            if path.suffix.lower() == ".gpkg":
                layers = _layers(source)
                layer = max(layers, key=lambda one: (one.is_lines_or_polygons, one.cells)).name
            found = list(_features(source, layer))
        except (DataSourceError, DataLayerError, OSError, ValueError) as error:
            raise formats.damaged(path) from error
    shapes = [own for _, own, _ in found if own is not None]
    if not shapes:
        raise InputError(f"{path} has no geometry")
    return pa.concat_tables(table for table, *_ in found), np.concatenate(shapes), found[0][2]


def holds_lines_or_polygons(path: Path) -> bool:
    """False for a file that cannot be read, so that reading it says why."""
    try:
        next(batches(path, None, None, []), None)
    except (InputError, UnicodeError, *formats.UNREADABLE) as error:
        return isinstance(error, NoPointsError)
    return False


def _main_layers(path: Path, source: Source, notes: list[str]) -> list[str]:
    """The layer of points with the most cells, and any with its header, such as other years."""
    layers = [layer for layer in _layers(source) if layer.cells]
    tables = [layer for layer in layers if not layer.is_lines_or_polygons]
    if not tables:
        raise NoPointsError(path) if layers else InputError(f"{path} is empty")
    main = max(tables, key=lambda layer: (layer.has_geometry, layer.cells))
    alike = [layer.name for layer in tables if layer.headers == main.headers]
    if unread := [layer.name for layer in layers if layer.name not in alike]:
        notes.append(formats.only_alike(path, "layers", main.name, unread))
    return alike


def _layers(source: Source) -> list[_Layer]:
    with _quietly():
        names = [name for name, _ in pyogrio.list_layers(source.name) if name not in _QGIS_TABLES]
        return [_probe(source, name) for name in names]


def _probe(source: Source, name: str) -> _Layer:
    about = pyogrio.read_info(source.name, layer=name, force_feature_count=True)
    _, _, shapes, _ = pyogrio.raw.read(source.name, name, columns=[], max_features=_PROBE_ROWS)
    return _Layer(
        name,
        cells=about["features"] * (len(about["fields"]) + 1),
        headers=set(map(header_key, about["fields"])),
        has_geometry=shapes is not None,
        is_lines_or_polygons=shapes is not None
        and points.are_lines_or_polygons(points.parsed(shapes)),
    )


def _layer_batches(
    path: Path, source: Source, layer: str | int, notes: list[str]
) -> Iterator[pa.Table]:
    locator, unplaced = None, 0
    with closing(_features(source, layer)) as features:
        for attributes, shapes, crs in features:
            if shapes is None:
                yield attributes
                continue
            x, y = points.coordinates(shapes)
            if locator is None:
                if points.are_lines_or_polygons(shapes):
                    raise NoPointsError(path)
                locator = points.Locator(path, crs, attributes.column_names, x, y)
            unplaced += int((np.isnan(x) & points.is_filled(shapes)).sum())
            yield pa.table(
                [*attributes.columns, *locator.columns(x, y)],
                [*attributes.column_names, *locator.names],
            )
    if unplaced:
        notes.append(
            f"In {counted(unplaced)} of {path.name}, the geometry is not one point, so is blank"
        )


def _features(
    source: Source, layer: str | int
) -> Generator[tuple[pa.Table, np.ndarray | None, str | None], None, None]:
    """Each batch's attributes, its geometries if the layer has any, and their system."""
    has_key = isinstance(layer, str)  # Only a GeoPackage, whose layers are named.
    options = {"batch_size": _BATCH_ROWS, "datetime_as_string": True, **source.options}
    with ExitStack() as stack:
        with _quietly():
            about, stream = stack.enter_context(
                pyogrio.open_arrow(
                    source.name, layer, return_fids=has_key, use_pyarrow=True, **options
                )
            )
        skipped = int(has_key and about["fid_column"].lower() in _ROW_NUMBERS)
        for batch in stream:
            if not batch.num_rows:
                continue
            batch.validate(full=True)  # GDAL passes on bytes that are not UTF-8.
            table, shapes = pa.table(batch).select(range(skipped, batch.num_columns)), None
            if about["geometry_type"]:
                shapes = points.parsed(table.columns[-1].to_numpy())
                table = table.remove_column(table.num_columns - 1)
            yield table, shapes, about["crs"]


def _quietly() -> warnings.catch_warnings:
    """GDAL's remarks are about the copy, and about measures and ids that are not read."""
    return warnings.catch_warnings(action="ignore")
