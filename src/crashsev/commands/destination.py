"""Checking a command's --out file before any work is done."""

from collections.abc import Iterable
from pathlib import Path

from crashsev.support import ownership
from crashsev.support.archives import archive_of
from crashsev.support.errors import InputError


def check_out(out: Path, read: Iterable[Path], force: bool) -> None:
    """Not even `force` replaces a file that is being `read`, or the zip that holds it."""
    if not out.is_file():
        return
    files = (archive_of(path) or path for path in read)
    if any(path.is_file() and out.samefile(path) for path in files):
        raise InputError(f"--out {out} would overwrite a file that is being read")
    if not force:
        ownership.check_replaceable(out.parent, [out.name])
