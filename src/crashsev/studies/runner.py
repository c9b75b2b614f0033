"""Running many fits side by side, and keeping each as it finishes, so that a killed run resumes."""

import shutil
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

import joblib

from crashsev.io.files import replacing
from crashsev.pipeline.stage import CUSTOM
from crashsev.studies.fits.variant import Variant
from crashsev.support import process, progress
from crashsev.support.errors import InputError
from crashsev.support.parallel import in_processes

Job = partial[Any]
Name = TypeVar("Name")

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("imbalanced-learn", "lightgbm", "numpy", "scikit-learn", "scipy", "torch")


class Runner:
    """Finished fits go in `folder`, which DVC does not know, keyed by data, settings and code.

    `warnings` counts the fits that gave each warning, whenever they were made.
    """

    def __init__(self, folder: Path = Path(".fits"), cluster: str | None = None) -> None:
        self.folder, self.cluster = folder, cluster
        self.warnings: Counter[str] = Counter()
        self._code = (
            _our_code(),
            _checksum(CUSTOM, [CUSTOM]),
            _checksum(Path(), [Path("constraints.txt")]),
        )

    def run(self, title: str, jobs: Mapping[Name, Job]) -> dict[Name, Any]:
        """Each job's result. Equal jobs run once, and finished ones not at all."""
        paths = {name: self.folder / f"{self.key(job)}.pkl" for name, job in jobs.items()}
        pending = {paths[name]: job for name, job in jobs.items() if not paths[name].exists()}
        if pending:
            self._fit(title, pending, len(set(paths.values())))
        loaded = {path: _load(path) for path in paths.values()}
        warned = Counter(message for _, messages in loaded.values() for message in messages)
        for message, fits in warned.items():
            warnings.warn(f"in {fits} of the fits: {message}", stacklevel=2)
        self.warnings += warned
        return {name: loaded[path][0] for name, path in paths.items()}

    def key(self, job: Job) -> str:
        def content(value: object) -> object:
            if isinstance(value, list | tuple):
                return [content(item) for item in value]
            return repr([value.identity(), value.used()]) if isinstance(value, Variant) else value

        function = f"{job.func.__module__}.{job.func.__name__}"
        return joblib.hash([self._code, function, content(job.args), job.keywords])

    def _fit(self, title: str, pending: dict[Path, Job], total: int) -> None:
        paths, done = list(pending), total - len(pending)
        progress.say(f"{title}: {done} of {total} fits are already done")
        progress.doing(f"{title}: {done} of {total} fits")
        with self._on_the_cluster():
            for place, *outcome in in_processes(list(pending.values()), bool(self.cluster)):
                with replacing(paths[place]) as scratch:
                    joblib.dump(outcome, scratch)
                progress.doing(f"{title}: {(done := done + 1)} of {total} fits")

    @contextmanager
    def _on_the_cluster(self) -> Iterator[None]:
        if self.cluster is None:
            yield
            return
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("a cluster needs Dask: install crashsev's `cluster` extra") from error
        with Client(self.cluster) as client:
            client.run(process.pin_instruction_set)
            if set(client.run(_our_code).values()) - {_our_code()}:
                raise InputError("the cluster's workers have other code or library versions")
            _upload(client)
            yield


def largest_first(jobs: Mapping[Name, Job]) -> dict[Name, Job]:
    """By the rows of their first argument, so that no long fit is left to run alone."""
    return dict(sorted(jobs.items(), key=lambda item: -len(item[1].args[0])))


@cache
def _our_code() -> str:
    """A checksum of all that a fit can run. Tables, pages and commands are no part of that."""
    skipped = ("cli", "reporting", "studies", "__pycache__")
    packages = (path for path in _PACKAGE.iterdir() if path.is_dir() and path.name not in skipped)
    # torch's "+cpu" is the same release.
    versions = [metadata.version(name).partition("+")[0] for name in _LIBRARIES]
    return joblib.hash([_checksum(_PACKAGE, [*packages, _PACKAGE / "studies/fits"]), versions])


def _checksum(root: Path, places: Iterable[Path]) -> str:
    files = (file for place in places for file in (place, *place.rglob("*")) if file.is_file())
    own = sorted(file for file in files if "__pycache__" not in file.parts)
    return joblib.hash([(file.relative_to(root).as_posix(), file.read_bytes()) for file in own])


def _upload(client: Any) -> None:
    """Put the user's own modules on every worker, in place of any that an earlier run sent."""
    if not CUSTOM.is_dir():
        return
    client.run(_forget, {path.stem for path in CUSTOM.iterdir()})
    with tempfile.TemporaryDirectory() as folder:
        name = Path(folder, f"custom-{_checksum(CUSTOM, [CUSTOM])}")
        client.upload_file(shutil.make_archive(str(name), "zip", CUSTOM))


def _forget(modules: set[str]) -> None:
    sys.path[:] = [entry for entry in sys.path if not Path(entry).match("custom-*.zip")]
    for name in [name for name in sys.modules if name.partition(".")[0] in modules]:
        del sys.modules[name]


def _load(path: Path) -> Any:
    try:
        return joblib.load(path)
    except Exception as error:
        path.unlink()
        raise InputError(f"{path} was damaged and has been removed. Run again.") from error
