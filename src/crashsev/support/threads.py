"""How the numerical libraries' threads wait."""

import os

# From this many rows one fit gains from every core. Smaller ones run side by side, a core each.
LARGE = 20_000


def spin_only_briefly() -> None:
    """Call before they load. Idle threads that spin make LightGBM crawl on a busy machine."""
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
