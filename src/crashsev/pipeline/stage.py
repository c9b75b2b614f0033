"""Running a DVC stage with what dvc.yaml declares for it, and with nothing else."""

import hashlib
import json
import os
import pkgutil
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from crashsev.data.cleaning import Records
from crashsev.data.dataset import Dataset
from crashsev.data.loaded import LoadedData
from crashsev.io.files import read_yaml
from crashsev.schema.declaration import Paths
from crashsev.settings.params import read_params
from crashsev.support.errors import InputError, is_a_library, one_line_errors
from crashsev.support.progress import showing_progress

# The module that holds the function of each stage's name. Only that one is imported.
MODULES = {
    "check": "crashsev.pipeline.checking",
    **dict.fromkeys(["fetch", "clean", "encode", "split"], "crashsev.pipeline.preparing"),
    **dict.fromkeys(
        ["resample", "train_classical", "train_bilstm", "train_best"], "crashsev.pipeline.training"
    ),
    "evaluate": "crashsev.pipeline.scoring",
    **dict.fromkeys(["audit", "explain"], "crashsev.pipeline.explaining"),
    **dict.fromkeys(["report", "summary"], "crashsev.pipeline.publishing"),
    **dict.fromkeys(["study", "spot_check"], "crashsev.studies.stages"),
}
CUSTOM = Path("src", "custom")


class StageFiles:
    """Where a data set's files lie between stages. dvc.yaml names the same paths."""

    def __init__(self, name: str) -> None:
        self.name, data = name, Path("data", name)
        self.raw, self.clean, self.encoded = data / "raw", data / "clean", data / "encoded"
        self.split, self.resampled = data / "split", data / "resampled"
        self.predictions = {
            kind: data / "predictions" / f"{kind}.parquet"
            for kind in ("best", "bilstm", "classical")
        }
        self.evaluation, self.explanation = data / "evaluation", data / "explanation"
        self.audit = data / "audit"
        self.model = Path("models", name)
        self.metrics = Path("metrics", f"{name}.json")
        self.headline = Path("metrics", "headline", f"{name}.json")
        self.reports = Path("reports", name)

    def raw_files(self, whose: str = "own") -> Paths:
        """By table: the data set's "own" files, or the "borrowed" ones."""
        tables = sorted((self.raw / whose).glob("*"))
        return {table.name: sorted(table.glob("*/*")) for table in tables}

    def remove_metrics(self) -> None:
        """Or a run that stops short of `evaluate` would show the last models' as the new ones'."""
        self.metrics.unlink(missing_ok=True)
        self.headline.unlink(missing_ok=True)

    def prepared(self, resampler: str, tuning: bool) -> Path:
        return self.resampled / f"{resampler}-{'with-validation' if tuning else 'whole'}.zip"


def hand_on(rows: Path, folder: Path, *without: str) -> None:
    """Copy the split rows into a stage's output, so that the next stage needs that folder alone.

    DVC's cache holds each file once, and `dvc dag` stays narrow enough to read.
    """
    unneeded = shutil.ignore_patterns("borrowed", *without)
    shutil.copytree(rows, folder, ignore=unneeded, dirs_exist_ok=True)


def loaded(folder: Path) -> LoadedData:
    """All the rows, typed and as text."""
    return LoadedData(Dataset.load(folder), Records.load(folder / "records"))


def train_test(folder: Path) -> tuple[Dataset, Dataset]:
    data = Dataset.load(folder)
    with np.load(folder / "rows.npz") as rows:
        return data[rows["train"]], data[rows["test"]]


def main() -> None:
    sys.path.insert(0, str(CUSTOM.resolve()))
    with one_line_errors(), showing_progress():
        run(*sys.argv[1:])


def run(stage: str, *names: str) -> None:
    """A data set's stage is handed only the params that it declares, so DVC sees all it reads."""
    params = read_params()
    step = pkgutil.resolve_name(f"{MODULES[stage]}:{stage}")
    if definition := read_yaml(Path("dvc.yaml"))["stages"].get(stage, {}).get("do"):
        (name,) = names
        _check_inputs(_for_item(definition["deps"], name))
        step(StageFiles(name), params.restricted_to(_for_item(definition.get("params", []), name)))
    else:
        step(params, *names)
    check_imports()


def check_imports() -> None:
    """Refuse code of the user's that lies in the project, but where DVC does not watch it."""
    root, custom = Path(os.environ.get("DVC_ROOT", ".")).resolve(), CUSTOM.resolve()
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not (file and file.startswith(str(root))) or name.endswith("_main__"):
            continue
        if not (is_a_library(path := Path(file)) or path.is_relative_to(custom)):
            raise InputError(
                f"DVC would miss a change to {path.relative_to(root)}. Move that file to "
                f"{CUSTOM}/, and `git add` it."
            )


def _for_item(declared: list[Any], name: str) -> list[str]:
    return [entry.replace("${item}", name) for entry in declared]


def _check_inputs(deps: list[str]) -> None:
    """Refuse what no earlier stage wrote. DVC restores a damaged cached file without a word."""
    if "DVC_ROOT" not in os.environ:
        return
    lock = Path("dvc.lock")
    for path in _outputs_among(deps):
        if md5(path) not in lock.read_text():
            cached = Path(os.environ["DVC_ROOT"], ".dvc/cache/files/md5").glob("*/*")
            bad = [str(file) for file in cached if md5(file) != file.parent.name + file.stem]
            removal = f"{shlex.join(['rm', '-f', *bad])} && " if bad else ""
            raise InputError(f"{path} is damaged. Run `{removal}dvc repro --force`.")


def _outputs_among(deps: list[str]) -> Iterator[Path]:
    for path in map(Path, deps):
        if path.parts[0] in ("data", "models"):
            yield from path.iterdir() if path.name == "predictions" else [path]


def md5(path: Path) -> str:
    """A file's or folder's checksum, as DVC works it out."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "md5").hexdigest()
    files = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    listing = json.dumps([{"md5": md5(path / name), "relpath": name} for name in files])
    return f"{hashlib.md5(listing.encode()).hexdigest()}.dir"
