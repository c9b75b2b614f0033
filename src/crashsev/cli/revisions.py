"""A revision's predictions: from DVC's cache, or by running that revision again."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crashsev.io.files import parse_yaml
from crashsev.models.predictions import Predictions
from crashsev.pipeline.stage import StageFiles, md5
from crashsev.support.errors import InputError
from crashsev.support.validation import dotted

WORKSPACE = "workspace"
_CODE = ("src", "constraints.txt", "dvc.yaml")
_MARGINS = "metrics/studies/seed_margins.json"


class Revision:
    """A git revision, a DVC experiment, or the workspace."""

    def __init__(self, name: str) -> None:
        try:
            from dvc.exceptions import DvcException
            from dvc.repo import Repo
            from dvc.scm import resolve_rev
        except ImportError as error:
            raise InputError("compare needs DVC: install crashsev's `pipeline` extra") from error
        try:
            with Repo() as repo:
                self.root, self.cache = Path(repo.root_dir), Path(repo.cache.local.path)
                self.commit = None if name == WORKSPACE else resolve_rev(repo.scm, name)
        except DvcException as error:
            raise InputError(str(error)) from error
        self.name = name
        if (params := self._read("params.yaml")) is None:
            raise InputError(f"{name} has no params.yaml")
        content = parse_yaml(params, f"params.yaml in {name}")
        self.params = dotted({key: value for key, value in content.items() if key != "studies"})
        self.datasets: list[str] = content.get("run", [])
        self.scored_on: str = content.get("split", {}).get("score", "test")

    def metrics(self, dataset: str) -> dict[str, Any]:
        """As its metrics file has them, which is what `dvc metrics diff` reads."""
        content = json.loads(self._read(StageFiles(dataset).metrics.as_posix()) or "{}")
        return content.get("validation", content)

    def code_changed_since(self, other: "Revision") -> list[str]:
        """The files that can change a result, and that differ between the two revisions."""
        if self.commit == other.commit:
            return []
        commits = [one.commit for one in (other, self) if one.commit]
        listings = [["diff", "--name-only", "--no-renames", "--relative", *commits]]
        if WORKSPACE in (self.name, other.name):
            listings.append(["ls-files", "--others", "--exclude-standard"])
        outputs = (
            self._run(self.root, "git", *listing, "-z", "--", *_CODE) for listing in listings
        )
        return sorted({name for output in outputs for name in output.split("\0") if name})

    def margins(self) -> dict[str, Any]:
        return json.loads(self._read(_MARGINS) or "{}")

    def predictions(self, datasets: list[str]) -> dict[str, Predictions]:
        paths = {name: list(StageFiles(name).predictions.values()) for name in datasets}
        targets = [
            f"train_{kind}@{name}" for name in datasets for kind in StageFiles(name).predictions
        ]

        def load(locate: Callable[[Path], Path]) -> dict[str, Predictions]:
            return {name: Predictions.load(*map(locate, files)) for name, files in paths.items()}

        if self.commit is None:
            # Up to the metrics, so that `dvc metrics diff` then speaks of the same predictions.
            self._dvc(self.root, "repro", *(f"evaluate@{name}" for name in datasets))
            return load(self.root.joinpath)
        cached = self._cached()
        if all(path in cached for files in paths.values() for path in files):
            return load(cached.__getitem__)
        print(f"Rebuilding the predictions of {self.name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch)
            self._run(
                self.root, "git", "clone", "--quiet", "--shared", "--no-checkout", ".", scratch
            )
            self._run(copy, "git", "checkout", "--quiet", self.commit)
            self._dvc(copy, "cache", "dir", "--local", str(self.cache.parents[1]))
            self._dvc(copy, "repro", *targets)
            return load(copy.joinpath)

    def _cached(self) -> dict[Path, Path]:
        """Where the cache holds an undamaged copy of each of the revision's prediction files."""
        stages = parse_yaml(self._read("dvc.lock") or "stages: {}", "dvc.lock")["stages"]
        found = {}
        for out in (out for stage in stages.values() for out in stage.get("outs", [])):
            copy = self.cache / out["md5"][:2] / out["md5"][2:]
            is_wanted = "predictions" in out["path"] and copy.is_file()
            if is_wanted and md5(copy) == out["md5"]:
                found[Path(out["path"])] = copy
        return found

    def _read(self, path: str) -> str | None:
        if self.commit is None:
            file = self.root / path
            return file.read_text(encoding="utf-8") if file.is_file() else None
        command = ["git", "show", f"{self.commit}:./{path}"]
        shown = subprocess.run(command, cwd=self.root, capture_output=True, encoding="utf-8")
        return None if shown.returncode else shown.stdout

    def _dvc(self, folder: Path, *arguments: str) -> None:
        self._run(folder, sys.executable, "-m", "dvc", *arguments)

    def _run(self, folder: Path, *command: str) -> str:
        """Stages need this Python on their path, and a relative mirror starts at the real root."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        environment = os.environ | {"PATH": path, "DVC_ROOT": str(self.root)}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise InputError(
                f"could not build the predictions of {self.name}: {done.stderr.strip()}"
            )
        return done.stdout
