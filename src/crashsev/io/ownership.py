"""Replacing only what crashsev wrote and nobody has edited. A hidden file in each folder says."""

import os
from collections.abc import Iterable
from pathlib import Path

from crashsev.io.archives import archive_of, sha256
from crashsev.io.files import write_text
from crashsev.support.errors import InputError, quoted

MANIFEST = ".crashsev-files"


def written(folder: Path) -> dict[str, str]:
    """The checksum of each file that crashsev wrote here. A list of names alone has blank ones."""
    manifest = folder / MANIFEST
    lines = manifest.read_text("utf-8").splitlines() if manifest.is_file() else []
    return {name: checksum for name, _, checksum in (line.partition("\t") for line in lines)}


def is_ours(folder: Path, name: str) -> bool:
    path, recorded = folder / name, written(folder).get(name)
    if recorded == "":  # Without a checksum, only a file that is meant to be edited is in doubt.
        return path.suffix != ".yaml"
    return recorded is not None and path.is_file() and sha256(path) in recorded.split()


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    present = (name for name in names if os.path.lexists(folder / name))
    if theirs := [name for name in present if not is_ours(folder, name)]:
        raise InputError(
            f"the folder {str(folder)!r} holds {quoted(theirs)}, which crashsev did not write, or "
            "which has been edited since. Choose another --out, or replace it with --force."
        )


def claim(folder: Path, files: dict[str, Path]) -> None:
    """Record files just before they take these names. The old ones stay ours, in case of a kill."""
    known = written(folder)
    for name, scratch in files.items():
        known[name] = " ".join([sha256(scratch), *known.get(name, "").split()[:1]])
    write_text(folder / MANIFEST, "".join(f"{name}\t{known[name]}\n" for name in sorted(known)))


def check_out(out: Path, read: Iterable[Path], force: bool) -> None:
    """Not even `force` replaces a file that is being `read`, or the zip that holds it."""
    if not out.is_file():
        return
    files = (archive_of(path) or path for path in read)
    if any(path.is_file() and out.samefile(path) for path in files):
        raise InputError(f"--out {out} would overwrite a file that is being read")
    if not force:
        check_replaceable(out.parent, [out.name])
