"""Writing `fit`'s folder without harming a previous model or anyone else's files."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from crashsev.support.errors import InputError, quoted
from crashsev.support.files import write_text

# Lists the files that `fit` wrote, which are the only ones that it will replace.
_MANIFEST = ".crashsev-files"
_ALWAYS_WRITTEN = ("model.zip", "metrics.json", "dataset.yaml", "report.html", "report.md")


def check_folder(out: Path, names: Iterable[str] = _ALWAYS_WRITTEN) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder")
    own = _own_files(out)
    if foreign := [name for name in names if os.path.lexists(out / name) and name not in own]:
        raise InputError(
            f"{out} holds {quoted(foreign)}, which crashsev did not write. "
            "Move that, or choose another --out."
        )


@contextmanager
def publishing(out: Path) -> Iterator[Path]:
    """Yield a scratch folder. Its files are moved into `out` only once all are written."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".part", ".crashsev-", out) as scratch:
        folder = Path(scratch)
        yield folder
        names = sorted(
            path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
        )
        check_folder(out, names)
        previous = _own_files(out)
        write_text(out / _MANIFEST, "\n".join(sorted({*names, *previous})))
        for name in sorted(names, key=lambda name: name == "model.zip"):
            (out / name).parent.mkdir(exist_ok=True)
            (folder / name).replace(out / name)
        for figure in (out / "figures").glob("*.png"):
            if (name := f"figures/{figure.name}") in previous and name not in names:
                figure.unlink()
        write_text(out / _MANIFEST, "\n".join(names))


def _own_files(out: Path) -> set[str]:
    manifest = out / _MANIFEST
    return set(manifest.read_text().splitlines()) if manifest.is_file() else set()
