"""Checking a stage's inputs against dvc.lock. DVC restores a damaged cached file without a word."""

import hashlib
import json
import os
import shlex
from pathlib import Path

from crashsev.io.files import read_yaml
from crashsev.support.errors import InputError

_SHARED = ("predictions", "results")


def md5(path: Path) -> str:
    """A file's or folder's checksum, as DVC works it out."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "md5").hexdigest()
    files = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    listing = json.dumps([{"md5": md5(path / name), "relpath": name} for name in files])
    return f"{hashlib.md5(listing.encode()).hexdigest()}.dir"


def check_inputs(stage: str, name: str) -> None:
    """Refuse an input that is not what an earlier stage wrote."""
    declared = (
        read_yaml(Path("dvc.yaml"))["stages"].get(stage) if "DVC_ROOT" in os.environ else None
    )
    needs = declared["do"]["deps"] if declared else []
    paths = [Path(need.replace("${item}", name)) for need in needs if "${item}" in need]
    # Each file in these folders is an output of its own.
    for path in (one for p in paths for one in (p.iterdir() if p.name in _SHARED else [p])):
        if md5(path) not in Path("dvc.lock").read_text():
            cached = Path(os.environ["DVC_ROOT"], ".dvc/cache/files/md5").glob("*/*")
            bad = [str(file) for file in cached if md5(file) != file.parent.name + file.stem]
            removal = f"{shlex.join(['rm', '-f', *bad])} && " if bad else ""
            raise InputError(f"{path} is damaged. Run `{removal}dvc repro --force`.")
