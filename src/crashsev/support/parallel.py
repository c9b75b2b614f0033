"""How many threads the numerical libraries use, and work shared among as many."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController, threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

# From this many rows one fit gains from every core. Smaller ones run side by side, a core each.
LARGE = 20_000


def blas_threads_for(rows: int) -> AbstractContextManager:
    """One for small matrices, where more gain nothing, and cost tenfold on a busy machine."""
    return threadpool_limits(1 if rows < LARGE else None, "blas")


def blas_threads() -> int:
    return min((library["num_threads"] for library in _blas().info()), default=1)


def in_threads(work: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
    """Each piece gets one of BLAS's threads, so that NumPy's other work is shared out too."""
    pieces = list(pieces)
    if len(pieces) < 2 or (threads := blas_threads()) == 1:
        yield from map(work, pieces)
    else:
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, pieces)


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, none of them None. A thread makes the next while the caller uses this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def local_workers() -> Iterator[None]:
    with warnings.catch_warnings(), joblib.parallel_config("loky", inner_max_num_threads=1):
        # loky replaces a worker whose memory has grown, and warns of that routine event.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield


def with_warnings(job: Callable[[], T]) -> tuple[T, list[str]]:
    """On one thread, so that its result is the same on any worker."""
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        result = job()
    return result, sorted({str(warning.message) for warning in caught})
