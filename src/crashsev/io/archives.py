"""Files that may lie inside a zip, named as `archive.zip/member.csv`."""

import hashlib
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from crashsev.support.errors import InputError

SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")  # The files that go with a .shp.


def archive_of(path: Path) -> Path | None:
    """The zip on disk that holds this path."""
    return next((parent for parent in _zips_above(path) if parent.is_file()), None)


def exists(path: Path) -> bool:
    if (archive := _holder(path)) is None:
        return path.is_file()
    with open_zip(archive) as opened:
        return path.relative_to(archive).as_posix() in opened.namelist()


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    if (archive := _holder(path)) is None:
        with path.open("rb") as file:
            yield file
        return
    with open_zip(archive) as opened:
        member = opened.getinfo(path.relative_to(archive).as_posix())
        if member.flag_bits & 1:
            raise InputError(f"{archive} is protected by a password")
        with opened.open(member) as file:
            yield file


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with open_file(path) as file, zipfile.ZipFile(file) as opened:
        yield opened


def copy(path: Path, target: Path) -> Path:
    with open_file(path) as file, target.open("wb") as out:
        shutil.copyfileobj(file, out)
    return target


def beside(path: Path, suffix: str) -> Path | None:
    """The file of the same name with this suffix, in either case."""
    return next(filter(exists, map(path.with_suffix, (suffix, suffix.upper()))), None)


def sha256(path: Path) -> str:
    """A shapefile's covers all its parts, since its attributes are not in the .shp."""
    if path.suffix.lower() != ".shp":
        return _digest(path)
    parts = [path, *filter(None, (beside(path, suffix) for suffix in SHAPEFILE_PARTS))]
    return hashlib.sha256("".join(map(_digest, parts)).encode()).hexdigest()


def _digest(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def _zips_above(path: Path) -> Iterator[Path]:
    return (parent for parent in path.parents if parent.suffix.lower() == ".zip")


def _holder(path: Path) -> Path | None:
    """The zip that lists this path, which may itself lie inside a zip."""
    return next(filter(exists, _zips_above(path)), None)
