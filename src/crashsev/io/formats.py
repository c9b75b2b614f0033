"""The formats that can be read, and naming one that cannot."""

import codecs
import gzip
import re
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa

from crashsev.io import archives
from crashsev.support.errors import InputError, quoted

NAME_THE_ENCODING = (
    "Name it with --encoding NAME, such as cp1251 for Russian, shift_jis for Japanese or cp949 for "
    "Korean"
)
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
GIS = (".geojson", ".json", ".gpkg", ".shp")
LABELLED = (".dta", ".sav", ".zsav")
SUPPORTED = (
    "CSV or other delimited text (also as .gz), spreadsheets (.xlsx, .xlsm, .xls, .ods), Parquet, "
    "GeoJSON, GeoPackage, shapefiles, Stata (.dta), SPSS (.sav, .zsav), and zips of these"
)
HEAD_BYTES = 2**16  # A file's format shows within these.
WINDOWS = "cp1252"  # Of text that is not Unicode, unless another code page is known.
# What reading a damaged file raises.
UNREADABLE = (pa.ArrowException, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError)

_UNSUPPORTED = {
    "JSON with a record on each line": ".jsonl .ndjson .geojsonl .geojsons",
    "a PDF document": ".pdf",
    "a word processor's document": ".doc .docx .odt .rtf",
    "a presentation": ".ppt .pptx .odp",
    "a binary Excel workbook": ".xlsb",
    "a Numbers spreadsheet": ".numbers",
    "an Access database": ".mdb .accdb",
    "a database": ".sqlite .sqlite3 .db .duckdb",
    "a dBase table": ".dbf",
    "a SAS file": ".sas7bdat .sas7bcat .xpt",
    "an SPSS portable file": ".por",
    "an R data file": ".rds .rda .rdata",
    "a MATLAB file": ".mat",
    "a Python pickle": ".pkl .pickle",
    "an Arrow file": ".feather .arrow",
    "an HDF5 or NetCDF file": ".h5 .hdf5 .nc",
    "a KML file": ".kml .kmz",
    "an XML file": ".xml .gml .gpx .osm",
    "a web page": ".html .htm",
    "an Esri geodatabase": ".gdb .gdbtable",
    "a GIS file": ".topojson .fgb .mif .pbf .dxf .qgz",
    "an image": ".png .jpg .jpeg .tif .tiff",
    "an archive other than a zip": ".7z .rar .tar .tgz .bz2 .xz .zst",
}
_BY_SUFFIX = {
    suffix: name for name, suffixes in _UNSUPPORTED.items() for suffix in suffixes.split()
}
# How files start, for one that is named as text.
_BY_CONTENT = {
    rb"%PDF-": "a PDF document",
    rb"SQLite format 3\0": "a database",
    rb"PK\x03\x04": "a zip or an Office document under another suffix",
    rb"\xd0\xcf\x11\xe0": "an Office document under another suffix",
    rb"\x1f\x8b": "a gzip file under another suffix",
    rb"(?i)\s*<(!doctype html|html)": "a web page",
    rb"\s*<\?xml": "an XML file",
    rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:|\s*\[\s*\[': "JSON (GeoJSON needs the suffix .geojson)",
}
_FEATURE = re.compile(rb'"type"\s*:\s*"Feature(Collection)?"')
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]|\0{4}")
_BINARY_SHARE = 0.02  # Of control characters. Compressed bytes have four times as many.


def is_geojson(path: Path) -> bool:
    with archives.open_file(path) as file:
        return bool(_FEATURE.search(file.read(HEAD_BYTES)))


def _unsupported_name(path: Path) -> str | None:
    """What its suffix says that it is, if that cannot be read."""
    return _BY_SUFFIX.get(path.suffix.lower())


def unsupported(path: Path, name: str) -> InputError:
    return InputError(
        f"{path} is {name}, which is not a supported format. Save it as one of these: {SUPPORTED}."
    )


def check_folder(folder: Path) -> None:
    if folder.suffix.lower() == ".gdb":
        raise unsupported(folder, _BY_SUFFIX[".gdb"])


def check_suffix(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in archives.SHAPEFILE_PARTS and archives.beside(path, ".shp"):
        raise InputError(f"{path} is part of a shapefile. Give the .shp file, or its folder.")
    if name := _unsupported_name(path):
        raise unsupported(path, name)
    if suffix == ".json" and not is_geojson(path):
        raise unsupported(path, "JSON that is not GeoJSON")
    if suffix == ".gz":
        packed = path.with_suffix("")
        if name := _unsupported_name(packed):
            raise unsupported(path, name)
        if packed.suffix.lower() in (*SPREADSHEETS, *PARQUET, *GIS, *LABELLED):
            raise InputError(f"{path} is compressed, and only text is read from a .gz. Unpack it.")


def check_is_text(path: Path, head: bytes, has_encoding: bool) -> None:
    """UTF-16 looks binary, so a file passes if it is marked as that, or its encoding is given."""
    head = head.removeprefix(codecs.BOM_UTF8)
    for start, name in _BY_CONTENT.items():
        if re.match(start, head):
            raise unsupported(path, name)
    if has_encoding or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    if len(_CONTROL.findall(head.rstrip(b"\0"))) > _BINARY_SHARE * len(head):
        raise unsupported(path, "a binary file (if it is text, give its --encoding)")


def damaged(path: Path) -> InputError:
    return InputError(f"{path} cannot be read: it is damaged, or is not what its suffix says")


def undecodable(path: Path) -> InputError:
    return InputError(f"{path} is damaged, or its text is in another encoding. {NAME_THE_ENCODING}")


def read_as_windows(path: Path) -> str:
    return (
        f"{path.name} is not Unicode, so it was read as Windows-1252. If its letters look wrong, "
        f"it is in another encoding. {NAME_THE_ENCODING}"
    )


def only_alike(path: Path, parts: str, main: str, unread: list[str]) -> str:
    """The note on a file of several `parts`, such as sheets, some of which were not read."""
    return (
        f"Of {path.name}, only the {parts} like {main!r} were read, and not {quoted(unread)}. To "
        "link those, save each as a file of its own"
    )


def iconv_name(encoding: str) -> str:
    """An encoding as GDAL and ReadStat know it."""
    return codecs.lookup(encoding).name.removesuffix("-sig").replace("_", "-").upper()
