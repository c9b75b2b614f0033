"""Running many fits side by side, and keeping each as it finishes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

from crashsev.support.errors import InputError
from crashsev.support.files import replacing, sha256
from crashsev.support.schema import Schema

Job = partial[Any]
Name = TypeVar("Name")

_PACKAGE = Path(__file__).parents[1]
# The code that a fit's result depends on. The data is part of each job's own key.
_CODE = (
    "config.py",
    "experiment.py",
    "datasets/dataset.py",
    "datasets/simulated.py",
    "evaluation/bands.py",
    "evaluation/effects.py",
    "evaluation/importance.py",
    "evaluation/metrics.py",
    "evaluation/predictions.py",
    "evaluation/reliability.py",
    "models",
    "nn",
    "preparation",
    "studies/fits",
)


class Runner:
    """Finished fits go in `folder`, which DVC does not know, keyed by data, settings and code."""

    def __init__(self, folder: Path = Path(".fits"), cluster: str | None = None) -> None:
        self.folder, self.cluster = folder, cluster

    def run(self, title: str, jobs: Mapping[Name, Job]) -> dict[Name, Any]:
        """Each job's result. Equal jobs run once, and finished ones not at all."""
        paths = {name: self.folder / f"{_key(job)}.pkl" for name, job in jobs.items()}
        pending = {paths[name].name: job for name, job in jobs.items() if not paths[name].exists()}
        total = len(set(paths.values()))
        console = Console(stderr=True)
        console.print(f"{title}: {total - len(pending)} of {total} fits are already done")
        if pending:
            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            with (
                Progress(*columns, console=console, speed_estimate_period=600) as progress,
                self._workers(),
            ):
                # Arguments ride inside the callable. Dask would otherwise place them on one
                # worker, and lose them with it.
                calls = (joblib.delayed(partial(_call, *item))() for item in pending.items())
                finished = joblib.Parallel(-1, batch_size=1, return_as="generator_unordered")(calls)
                for filename, result in progress.track(finished, len(pending), description=title):
                    with replacing(self.folder / filename) as scratch:
                        joblib.dump(result, scratch)
        return {name: _load(path) for name, path in paths.items()}

    @contextmanager
    def _workers(self) -> Iterator[None]:
        if self.cluster is None:
            # loky replaces a worker whose memory has grown, and warns of that routine event.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                yield
            return
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("a cluster needs Dask: install crashsev's `cluster` extra") from error
        with Client(self.cluster) as client, joblib.parallel_config("dask"):
            if set(client.run(_code).values()) - {_code()}:
                raise InputError("the cluster's workers have another version of crashsev's code")
            yield


def _call(filename: str, job: Callable[[], Any]) -> tuple[str, Any]:
    with threadpool_limits(1):  # The same everywhere, so that results are too.
        return filename, job()


def _load(path: Path) -> Any:
    try:
        return joblib.load(path)
    except Exception as error:
        path.unlink()
        raise InputError(f"{path} was damaged and has been removed. Run again.") from error


def _key(job: Job) -> str:
    def content(value: object) -> object:
        if isinstance(value, Sequence) and not isinstance(value, str):
            return [content(item) for item in value]
        return value.model_dump_json() if isinstance(value, Schema) else value

    return joblib.hash([_code(), job.func.__name__, content(job.args), job.keywords])


@cache
def _code() -> str:
    paths = [_PACKAGE / name for name in _CODE]
    files = [file for path in paths for file in (sorted(path.glob("*.py")) or [path])]
    return joblib.hash([sha256(file) for file in files])
