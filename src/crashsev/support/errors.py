"""Errors that a user can put right, and how commands show them."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A fault in a file, a parameter or an argument. Its message says what to do."""


def quoted(names: Iterable[object], most: int = 12) -> str:
    """List names for a message, cutting a long list short."""
    shown = [repr(str(name)[:80]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def nearest(name: str, known: Iterable[str]) -> str:
    """Suggest the known name that was probably meant, or else list them."""
    by_case = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5)
    if close:
        return f"Did you mean {by_case[close[0]]!r}?"
    return f"Choose from {quoted(by_case.values(), 40)}."


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the process with one line, not a traceback, on faults outside the code."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
