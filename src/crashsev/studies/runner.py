"""Running many fits side by side, and keeping each as it finishes."""

import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from crashsev.fingerprint import digest, fingerprint, imported, modules_of, users_files
from crashsev.io.files import replacing
from crashsev.settings.methods import Method
from crashsev.studies.fits.variant import Variant
from crashsev.support.errors import InputError
from crashsev.support.parallel import local_workers, with_warnings
from crashsev.support.progress import doing

Job = partial[Any]
Name = TypeVar("Name")


class Runner:
    """Finished fits go in `folder`, which DVC does not know, keyed by data, settings and code.

    `warnings` counts the fits that gave each warning, whenever they were made.
    """

    def __init__(self, folder: Path = Path(".fits"), cluster: str | None = None) -> None:
        self.folder, self.cluster = folder, cluster
        self.warnings: Counter[str] = Counter()

    def run(self, title: str, jobs: Mapping[Name, Job]) -> dict[Name, Any]:
        """Each job's result. Equal jobs run once, and finished ones not at all."""
        if not jobs:
            return {}
        paths = {name: self.folder / f"{_key(job)}.pkl" for name, job in jobs.items()}
        pending = {paths[name].name: job for name, job in jobs.items() if not paths[name].exists()}
        total = len(set(paths.values()))
        doing("")  # The last step is over, and the fits have a bar of their own.
        console = Console(stderr=True)
        console.print(f"{title}: {total - len(pending)} of {total} fits are already done")
        if pending:
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            with (
                Progress(*columns, console=console, speed_estimate_period=600) as progress,
                self._workers(list(pending.values())),
            ):
                # Arguments ride inside the callable. Dask would otherwise place them on one
                # worker, and lose them with it.
                calls = (joblib.delayed(partial(_call, *item))() for item in pending.items())
                finished = joblib.Parallel(-1, batch_size=1, return_as="generator_unordered")(calls)
                for filename, result in progress.track(finished, len(pending), description=title):
                    with replacing(self.folder / filename) as scratch:
                        joblib.dump(result, scratch)
        loaded = {path: _load(path) for path in paths.values()}
        warned = Counter(message for _, messages in loaded.values() for message in messages)
        for message, fits in warned.items():
            warnings.warn(f"in {fits} of the fits: {message}", stacklevel=2)
        self.warnings += warned
        return {name: loaded[path][0] for name, path in paths.items()}

    @contextmanager
    def _workers(self, jobs: list[Job]) -> Iterator[None]:
        if self.cluster is None:
            with local_workers():
                yield
            return
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("a cluster needs Dask: install crashsev's `cluster` extra") from error
        methods = [method for job in jobs for method in _methods(job)]
        used = [*(job.func.__module__ for job in jobs), *modules_of(methods)]
        ours = sorted(name for name in imported(used)[0] if name.partition(".")[0] == "crashsev")
        with Client(self.cluster) as client, joblib.parallel_config("dask"):
            if any(found != fingerprint(ours) for found in client.run(fingerprint, ours).values()):
                raise InputError("the cluster's workers have other code or library versions")
            _upload(client, users_files(methods))
            yield


def _upload(client: Any, files: Mapping[Path, Path]) -> None:
    """Put the user's own modules on every worker, in place of any that an earlier run sent."""
    if not files:
        return
    client.run(_forget, {name.parts[0].removesuffix(".py") for name in files})
    with tempfile.TemporaryDirectory() as folder:
        content = digest({str(name): path.read_bytes() for name, path in files.items()})
        archive = Path(folder, f"custom-{content}.zip")
        with zipfile.ZipFile(archive, "w") as packed:
            for name, path in files.items():
                packed.write(path, name)
        client.upload_file(str(archive))


def _forget(packages: set[str]) -> None:
    sys.path[:] = [entry for entry in sys.path if not Path(entry).match("custom-*.zip")]
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]


def _call(filename: str, job: Callable[[], Any]) -> tuple[str, tuple[Any, list[str]]]:
    return filename, with_warnings(job)


def _load(path: Path) -> Any:
    try:
        return joblib.load(path)
    except Exception as error:
        path.unlink()
        raise InputError(f"{path} was damaged and has been removed. Run again.") from error


def _key(job: Job) -> str:
    def content(value: object) -> object:
        if isinstance(value, list | tuple):
            return [content(item) for item in value]
        if isinstance(value, Variant):
            return digest([value.identity(), fingerprint([], value.used())])
        return value

    code = digest(fingerprint([job.func.__module__]))
    return joblib.hash([code, job.func.__name__, content(job.args), job.keywords])


def _methods(job: Job) -> list[Method]:
    def variants(values: Iterable[object]) -> Iterator[Variant]:
        for value in values:
            if isinstance(value, Variant):
                yield value
            elif isinstance(value, list | tuple):
                yield from variants(value)

    return [method for variant in variants(job.args) for method in variant.used()]
