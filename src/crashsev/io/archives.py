"""Files that may lie inside a zip, named as `archive.zip/member.csv`."""

import hashlib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from crashsev.support.errors import InputError


def archive_of(path: Path) -> Path | None:
    zips = (parent for parent in path.parents if parent.suffix.lower() == ".zip")
    return next((parent for parent in zips if parent.is_file()), None)


def exists(path: Path) -> bool:
    if (archive := archive_of(path)) is None:
        return path.is_file()
    with zipfile.ZipFile(archive) as opened:
        return path.relative_to(archive).as_posix() in opened.namelist()


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    if (archive := archive_of(path)) is None:
        with path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(archive) as opened:
        member = opened.getinfo(path.relative_to(archive).as_posix())
        if member.flag_bits & 1:
            raise InputError(f"{archive} is protected by a password")
        with opened.open(member) as file:
            yield file


def sha256(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
