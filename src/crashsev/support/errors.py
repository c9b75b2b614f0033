"""Errors that a user can put right, warnings, and how commands show them."""

import difflib
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A fault in a file, a parameter or an argument. Its message says what to do."""


class Question(InputError):
    """What only the user can settle. Its message shows an option's form, and never an answer."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option

    @classmethod
    def together(cls, questions: Sequence["Question"]) -> "Question":
        """One message for them all, which asks for each option once."""
        distinct = {one.option or str(one): one for one in reversed(questions)}
        return cls(" ".join(str(one) for one in questions if one in distinct.values()))


def require(name: str, value: object, holds: object, rule: str) -> None:
    """Refuse an argument, unless its rule `holds`."""
    if not holds:
        raise InputError(f"{name} must be {rule}, got {value!r}")


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Name the method that has failed, and the line, if that is in a file of the user's."""
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:
        said = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if not is_a_library(Path(frame.filename))]
        where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise InputError(f"{name}: {said}{where}") from error


def is_a_library(file: Path) -> bool:
    homes = (Path(__file__).parents[1], Path(sys.prefix), Path(sys.base_prefix))
    return (
        not file.is_file() or "site-packages" in file.parts or any(map(file.is_relative_to, homes))
    )


def quoted(names: Iterable[object], most: int = 12) -> str:
    """List names for a message, cutting a long list short."""
    shown = [repr(str(name)[:80]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(rows: int) -> str:
    return amount(rows, "row")


def amount(number: float, noun: str) -> str:
    """`1 crash`, `2,000 people`"""
    return f"{number:,.0f} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return {"crash": "crashes", "person": "people", "casualty": "casualties"}.get(noun, f"{noun}s")


def listed(names: Iterable[object]) -> str:
    """`'a', 'b' or 'c'`"""
    return joined((repr(str(name)) for name in names), "or")


def joined(words: Iterable[object], last_link: str = "and") -> str:
    """`a, b and c`"""
    *others, last = map(str, words)
    return f"{', '.join(others)} {last_link} {last}" if others else last


def nearest(name: str, known: Iterable[str], or_list: bool = True) -> str:
    """Suggest the known name that was probably meant, or else list them."""
    by_case = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(name.casefold(), by_case, n=1, cutoff=0.5)
    if close:
        return f"Did you mean {by_case[close[0]]!r}?"
    return f"Choose from {quoted(by_case.values(), 40)}." if or_list else ""


def warn_unconverged(message: str) -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=3)


@contextmanager
def noting_warnings(about: str = "") -> Iterator[list[str]]:
    """Yield a list that gains each distinct warning. They are then issued again, after `about`.

    Notices of a library's coming changes are for programmers, and say nothing about the work.
    """
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)  # Or a second fit's would be dropped.
        yield notes
    notices = (FutureWarning, DeprecationWarning, PendingDeprecationWarning)
    caught = [one for one in caught if not issubclass(one.category, notices)]
    distinct = {about + " ".join(str(one.message).split()): one.category for one in caught}
    notes += distinct
    for message, category in distinct.items():
        warnings.warn(message, category, stacklevel=3)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the process with one line, not a traceback, on faults outside the code.

    A warning takes one line too.
    """
    usual = warnings.formatwarning
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except MemoryError:
        sys.exit("error: there is not enough memory. Give fewer rows or columns.")
    finally:
        warnings.formatwarning = usual
