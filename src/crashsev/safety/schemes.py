"""A user's list of schemes: each one's name, place and opening date."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from crashsev.io import dates, text
from crashsev.io.numbers import parse_rows
from crashsev.io.text import Table
from crashsev.safety.crashes import in_metres
from crashsev.schema import lexicon, spelling
from crashsev.schema.columns import scheme_columns
from crashsev.schema.declaration import Notation
from crashsev.schema.keys import first_equal_row
from crashsev.schema.points import MAX_LATITUDE
from crashsev.support.errors import InputError, joined, quoted

ALL = "All"
MOST_SCHEMES = 2_000
_YEAR = r"(?:19|20)\d\d"


@dataclass(frozen=True)
class Schemes:
    """The period before each ends with the day ahead of `began`, and the next starts on `opened`.

    The two differ if only the month or the year of the opening is known.
    """

    names: list[str]
    points: np.ndarray
    began: np.ndarray
    opened: np.ndarray

    @classmethod
    def of(cls, table: Table, title: str, options: Notation) -> Self:
        """`title` names the table in a message."""
        headers = scheme_columns(table)
        if missing := [name for name, header in headers.items() if not header]:
            raise InputError(
                f"{title} needs the columns {joined(headers)}. It lacks {quoted(missing)}, and has "
                f"{quoted(table)}."
            )
        if not 0 < (n := text.n_rows(table)) <= MOST_SCHEMES:
            raise InputError(f"{title} should list 1 to {MOST_SCHEMES:,} schemes, and has {n:,}")
        own = {name: table[str(header)] for name, header in headers.items()}
        names = own["name"].to_pylist()

        def refuse(is_wrong: np.ndarray, column: str, why: str = "") -> None:
            for row in np.flatnonzero(is_wrong)[:1].tolist():
                cell, whose = own[column][row].as_py(), f" ({names[row]!r})" * (column != "name")
                fault = f"{cell!r}, {why}" if cell else "blank"
                raise InputError(
                    f"{title}, row {row + 1} of the schemes{whose}: {column} is {fault}"
                )

        refuse(text.blank(own["name"]), "name")
        refuse(text.is_among(own["name"], [ALL]), "name", "which is kept for the row of totals")
        is_repeat = first_equal_row(list(own.values())) < np.arange(n)
        refuse(is_repeat, "name", "and an earlier row is the same scheme")
        degrees = []
        for axis, most in (("latitude", MAX_LATITUDE), ("longitude", 180)):
            column = text.relabel(own[axis], lambda cell: cell.replace(",", "."))
            degrees.append(values := parse_rows(column))
            refuse(~(np.abs(values) <= most), axis, f"and should be degrees from -{most} to {most}")
        typed = own["opened"].to_pylist()
        why = "which may be a month or a financial year. Give the day, or the month's name"
        refuse(np.array(list(map(_may_be_two_years, typed))), "opened", why)
        periods = {
            row: period for row, cell in enumerate(typed) if (period := _period(cell)) is not None
        }
        days = {
            "opened": text.where(np.isin(range(n), list(periods)), text.blanks(n), own["opened"])
        }
        forms = spelling.look(days, {"opened": "date"}, options, {})
        began = dates.parse_dates(spelling.rewrite(days, {"opened": "date"}, forms)["opened"])
        opened = began.copy()
        for row, period in periods.items():
            began[row], opened[row] = period, period + 1
        refuse(
            np.isnat(opened),
            "opened",
            "and should be a date such as 2021-03-31, March 2021 or 2021",
        )
        return cls(names, in_metres(degrees[0], degrees[1], in_degrees=True), began, opened)

    def __len__(self) -> int:
        return len(self.names)


def _period(cell: str) -> np.datetime64 | None:
    """The year or the month, if the cell gives no day."""
    if re.fullmatch(rf"{_YEAR}(-(0[1-9]|1[0-2]))?", cell):
        return np.datetime64(cell)
    worded = re.fullmatch(rf"(\D+?)[-/., ]+({_YEAR})", cell)
    month = lexicon.place_in("months", worded[1]) if worded else None
    return np.datetime64(worded[2], "M") + month if worded and month is not None else None


def _may_be_two_years(cell: str) -> bool:
    """As 2010-11 may."""
    found = re.fullmatch(rf"({_YEAR})-(\d\d)", cell)
    return bool(found and (int(found[1]) + 1) % 100 == int(found[2]))
