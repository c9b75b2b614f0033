"""Saying what a long run is doing. A short one says nothing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

EVERY_SECONDS = 5.0
_step = ""


def doing(step: str) -> None:
    global _step
    _step = step


def say(line: str) -> None:
    """Show a line at once, apart from the results on stdout."""
    sys.stderr.write(f"{line}\n")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Print the latest step to stderr every few seconds."""
    started, done = time.monotonic(), threading.Event()

    def show() -> None:
        while not done.wait(EVERY_SECONDS):
            if _step:
                say(f"[{time.monotonic() - started:.0f} s] {_step}")

    doing("")
    threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        done.set()
