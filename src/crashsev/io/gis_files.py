"""Handing a user's GIS file to GDAL so that it reads that file and nothing else.

GDAL chooses a driver by a file's content, and some drivers fetch what a file names. pyogrio cannot
limit the drivers for one call, so GDAL gets a checked copy, under a name that settles the driver.
"""

import codecs
import json
import re
import sqlite3
import struct
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from crashsev.io import archives, formats, limits
from crashsev.io.files import BYTE_ORDER_MARK
from crashsev.support.errors import InputError

_SHAPEFILE_START = b"\0\0\x27\x0a"
_SHP_HEADER = struct.Struct(">4s20xI")  # That start, and the file's length in 16-bit words.
_DBF_HEADER = struct.Struct("<4xIHH17xB")  # Rows, where they start, their size and their code page.
_INDEX_HEADER_BYTES, _INDEX_ENTRY_BYTES = 100, 8
_BLOCK_BYTES = 2**20
_VIRTUAL_TABLES = "SELECT sql FROM sqlite_master WHERE type = 'table' AND NOT ifnull(rootpage, 0)"
_INDEX = r"""(?i)CREATE VIRTUAL TABLE ("[^"]+"|'[^']+'|\w+) USING (rtree|fts\d) ?\("""
# In a coordinate system, a correction grid that is named by a path, and so is not PROJ's own.
_GRID_PATH = (
    r'(?i)(PARAMETERFILE\W+"[^"]*"|PROJ4_GRIDS"|(grids|file|init|model)\s*=)[\s,"]*[^"]*[/\\]'
)


@dataclass(frozen=True)
class Source:
    """What pyogrio opens. `is_unicode` is false if its text is in a code page that it omits."""

    name: str
    options: dict[str, str] = field(default_factory=dict)
    is_unicode: bool = True


def checked_copy(path: Path, folder: Path, encoding: str | None, code_page: str) -> Source:
    """Without an `encoding`, text that is not Unicode, and has none stated, is in `code_page`."""
    if path.suffix.lower() == ".gpkg":
        return _geopackage(path, folder)
    prepare = _shapefile if path.suffix.lower() == ".shp" else _geojson
    return prepare(path, folder, encoding, code_page)


def _refers_elsewhere(path: Path) -> InputError:
    return InputError(
        f"{path} refers to another file or an address, which is not followed. Save it again from "
        "your GIS, with its own rows and an EPSG coordinate system."
    )


def _geojson(path: Path, folder: Path, encoding: str | None, code_page: str) -> Source:
    copy = archives.copy(path, folder / "layer.geojson")
    limits.refuse_past(path, copy.stat().st_size, limits.MAX_UNZIPPED_BYTES, "bytes")
    is_unicode = bool(encoding) or _is_utf_8(copy)
    content = copy.read_text(encoding or ("utf-8" if is_unicode else code_page))
    content = content.removeprefix(BYTE_ORDER_MARK)
    try:
        json.loads(content, object_pairs_hook=partial(_refuse_link, path), strict=False)
    except (json.JSONDecodeError, RecursionError) as error:
        raise formats.damaged(path) from error
    copy.write_text(content, "utf-8")
    return Source(f"GeoJSON:{copy}", {"DATE_AS_STRING": "YES"}, is_unicode)


def _refuse_link(path: Path, members: list[tuple[str, Any]]) -> type[dict]:
    """GDAL downloads a "crs" of the type "link" or "url". To save memory, no object is kept."""
    inner = (key for key, value in members if value is dict)
    if any(key.lower().startswith("properties") for key in inner):
        kinds = (str(value) for key, value in members if key.lower().startswith("type"))
        if any(kind.lower().startswith(("link", "url")) for kind in kinds):
            raise _refers_elsewhere(path)
    return dict


def _geopackage(path: Path, folder: Path) -> Source:
    """A virtual table, other than an index, may stand for any file."""
    copy = archives.copy(path, folder / "layers.gpkg")
    try:
        with closing(sqlite3.connect(copy)) as database:
            systems = database.execute("SELECT * FROM gpkg_spatial_ref_sys").fetchall()
            virtual = database.execute(_VIRTUAL_TABLES).fetchall()
    except sqlite3.Error as error:
        raise formats.damaged(path) from error
    if not all(re.match(_INDEX, str(sql)) for (sql,) in virtual):
        raise _refers_elsewhere(path)
    if any(re.search(_GRID_PATH, str(cell)) for system in systems for cell in system):
        raise _refers_elsewhere(path)
    return Source(f"GPKG:{copy}")


def _shapefile(path: Path, folder: Path, encoding: str | None, code_page: str) -> Source:
    shp = archives.copy(path, folder / "layer.shp")
    for suffix in archives.SHAPEFILE_PARTS:
        if part := archives.beside(path, suffix):
            archives.copy(part, shp.with_suffix(suffix))
        elif suffix in (".dbf", ".shx"):
            raise InputError(
                f"{path} lacks its {suffix} file. Keep a shapefile's files together. For the DVC "
                "pipeline, put each shapefile in a zip of its own."
            )
    dbf, prj = shp.with_suffix(".dbf"), shp.with_suffix(".prj")
    if prj.exists():
        system = prj.read_text("utf-8-sig", "replace")  # pyogrio fails on a name in a code page.
        if re.search(_GRID_PATH, system):
            raise _refers_elsewhere(path)
        prj.write_text(system, "utf-8")
    _check_is_whole(path, shp)
    if encoding:
        return Source(str(shp), {"encoding": formats.iconv_name(encoding)})
    _, first_row, _, language = _DBF_HEADER.unpack(_start(dbf, _DBF_HEADER.size))
    if language or shp.with_suffix(".cpg").exists() or _is_utf_8(dbf, first_row):
        return Source(str(shp))
    return Source(str(shp), {"encoding": formats.iconv_name(code_page)}, is_unicode=False)


def _check_is_whole(path: Path, shp: Path) -> None:
    """GDAL reads a shapefile that was cut short as one with fewer rows, or with no places."""
    dbf = shp.with_suffix(".dbf")
    try:
        rows, first_row, row_bytes, _ = _DBF_HEADER.unpack(_start(dbf, _DBF_HEADER.size))
        start, words = _SHP_HEADER.unpack(_start(shp, _SHP_HEADER.size))
    except struct.error as error:
        raise formats.damaged(path) from error
    least_bytes = {
        shp: 2 * words,
        dbf: first_row + rows * row_bytes,
        shp.with_suffix(".shx"): _INDEX_HEADER_BYTES + rows * _INDEX_ENTRY_BYTES,
    }
    if start != _SHAPEFILE_START or any(f.stat().st_size < n for f, n in least_bytes.items()):
        raise formats.damaged(path)


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _is_utf_8(path: Path, offset: int = 0) -> bool:
    with path.open("rb") as file:
        file.seek(offset)
        try:
            return all(codecs.iterdecode(iter(partial(file.read, _BLOCK_BYTES), b""), "utf-8"))
        except UnicodeError:
            return False
