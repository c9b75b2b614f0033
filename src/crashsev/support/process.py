"""Setting up the process of a command or a stage."""

import atexit
import gc
import os
import signal
import sys


def start() -> None:
    """Call before the numerical libraries load."""
    spin_only_briefly()
    # Imports make a million objects that are never garbage. Searching them, and again on the way
    # out, would take a fifth of a short command's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Scratch files go.


def spin_only_briefly() -> None:
    """Idle threads that spin for long make LightGBM crawl on a busy machine."""
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
