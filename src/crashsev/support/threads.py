"""How the numerical libraries' threads wait."""

import os


def spin_only_briefly() -> None:
    """Call before they load. Idle threads that spin make LightGBM crawl on a busy machine."""
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
