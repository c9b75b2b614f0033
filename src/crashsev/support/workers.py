"""Running jobs in other processes, which have nowhere to show a warning."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

T = TypeVar("T")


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
