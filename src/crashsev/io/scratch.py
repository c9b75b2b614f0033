"""Room for unfinished files. What a killed run leaves is cleared by the next to write there."""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_NAME = re.compile(r"\.crashsev-[a-z0-9_]{8}\.part")
_LOCK = "lock"
_STARTING_SECONDS = 60  # For this long, an empty folder may be one whose owner has yet to lock it.


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """Yield an unused path for a file or a folder, inside a hidden folder that is then removed."""
    _clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(".part", ".crashsev-", parent))
    try:
        with FileLock(folder / _LOCK):
            yield folder / "draft"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with scratch_in(Path(tempfile.gettempdir())) as folder:
        folder.mkdir()
        yield folder


def _clear_abandoned(parent: Path) -> None:
    """The system releases a lock when its process ends, however it ends."""
    for folder in parent.glob(".crashsev-*.part"):
        with suppress(OSError):  # It is locked, another user's, or already gone.
            if _NAME.fullmatch(folder.name) and not folder.is_symlink() and _has_started(folder):
                lock = FileLock(folder / _LOCK, timeout=0)
                lock.acquire()
                lock.release()
                shutil.rmtree(folder)


def _has_started(folder: Path) -> bool:
    has_work = any(path.name != _LOCK for path in folder.iterdir())
    return has_work or time.time() - folder.stat().st_mtime > _STARTING_SECONDS
