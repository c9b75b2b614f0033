"""Sharing out work: among threads where NumPy or LightGBM does it, and otherwise processes."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from crashsev.support import process

T = TypeVar("T")
R = TypeVar("R")

# From this many rows one fit gains from every core. Smaller ones run side by side, a core each.
LARGE = 20_000


def blas_threads_for(rows: int) -> AbstractContextManager:
    """One for small matrices, where more gain nothing, and cost tenfold on a busy machine."""
    return threadpool_limits(1 if rows < LARGE else None, "blas")


def one_blas_thread() -> AbstractContextManager:
    return _blas().limit(limits=1)


def blas_threads() -> int:
    return min((library["num_threads"] for library in _blas().info()), default=1)


def in_threads(work: Callable[[T], R], pieces: Iterable[T], threads: int = 0) -> Iterator[R]:
    """The results in order. Each piece gets one of BLAS's threads, or of this many `threads`."""
    pieces = list(pieces)
    if len(pieces) < 2 or (threads := threads or blas_threads()) == 1:
        yield from map(work, pieces)
    else:
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, pieces)


@contextmanager
def meanwhile(job: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Run a job on another core while the block runs. Yields a call that waits for its result."""
    with one_blas_thread(), ThreadPoolExecutor(1) as thread:
        yield thread.submit(job).result


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, none of them None. A thread makes the next while the caller uses this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


def in_processes(
    jobs: Sequence[Callable[[], R]], on_dask: bool = False
) -> Iterator[tuple[int, R, list[str]]]:
    """As each job ends: its place in `jobs`, its result and its warnings. Put the longest first.

    With a core for each job, the first runs here, and need not wait for a worker to start.
    """
    import joblib

    # Arguments ride inside the callable. Dask would otherwise place them on one worker, and lose
    # them with it.
    calls = [partial(_with_warnings, place, job) for place, job in enumerate(jobs)]
    here = calls[:1] if len(calls) <= joblib.cpu_count() and not on_dask else []
    local = {"inner_max_num_threads": 1, "initializer": process.start}
    backend = joblib.parallel_config("dask") if on_dask else joblib.parallel_config("loky", **local)
    with backend, warnings.catch_warnings():
        # loky replaces a worker whose memory has grown, and warns of that routine event.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        parallel = joblib.Parallel(-1, batch_size=1, return_as="generator_unordered")
        sent = [joblib.delayed(call)() for call in calls[len(here) :]]
        coming = parallel(sent) if sent else ()
        yield from (call() for call in here)
        yield from coming


def _with_warnings(place: int, job: Callable[[], R]) -> tuple[int, R, list[str]]:
    """On one thread, so that its result is the same on any worker."""
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        result = job()
    return place, result, sorted({str(warning.message) for warning in caught})


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
