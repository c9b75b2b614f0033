"""How many threads the numerical libraries use."""

from contextlib import AbstractContextManager

# From this many rows one fit gains from every core. Smaller ones run side by side, a core each.
LARGE = 20_000


def blas_threads_for(rows: int) -> AbstractContextManager:
    """One for small matrices, where more gain nothing, and cost tenfold on a busy machine."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1 if rows < LARGE else None, "blas")
