"""Writing a command's folder without harming a previous model or anyone else's files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from crashsev.io import ownership
from crashsev.io.scratch import scratch_in
from crashsev.support.errors import InputError

DECLARATION = "dataset.yaml"
_ALWAYS_WRITTEN = (
    "model.zip",
    "metrics.json",
    DECLARATION,
    "report.html",
    "report.md",
    "brief.html",
)
_FOLDERS = ("figures/", "plots/", "tables/", "explanations/")


def check_folder(out: Path, force: bool, spared: Collection[str] = ()) -> None:
    """Before the work, that its files could be written. `spared` ones will be left as they are."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder")
    if not force:
        ownership.check_replaceable(out, (name for name in _ALWAYS_WRITTEN if name not in spared))


@contextmanager
def publishing(out: Path, force: bool, own: tuple[str, ...] = _FOLDERS) -> Iterator[Path]:
    """Yield a scratch folder. Its files are moved into `out` only once all are written.

    Our earlier files whose names start with one of `own` go, unless they are written again.
    """
    check_folder(out, force=True)
    out.mkdir(parents=True, exist_ok=True)
    with scratch_in(out) as folder:
        folder.mkdir()
        yield folder
        files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
        if not force:
            ownership.check_replaceable(out, files)
        earlier = (name for name in ownership.written(out) if name.startswith(own))
        stale = [name for name in earlier if name not in files and ownership.is_ours(out, name)]
        ownership.claim(out, files)
        for name in sorted(files, key=lambda name: name == "model.zip"):
            (out / name).parent.mkdir(exist_ok=True)
            files[name].replace(out / name)
        for name in stale:
            (out / name).unlink(missing_ok=True)
