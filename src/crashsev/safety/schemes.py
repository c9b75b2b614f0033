"""A user's list of schemes: each one's name, place and opening date."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from crashsev.io import dates, text
from crashsev.io.headers import find_header
from crashsev.io.numbers import parse_numbers
from crashsev.io.text import Table
from crashsev.safety.crashes import in_metres
from crashsev.schema import spelling
from crashsev.schema.declaration import Notation
from crashsev.schema.points import MAX_LATITUDE
from crashsev.support.errors import InputError, joined, quoted

ALL = "All"
MOST_SCHEMES = 2_000
COLUMNS = ("name", "latitude", "longitude", "opened")
_PERIOD = r"(19|20)\d\d(-(0[1-9]|1[0-2]))?"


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
        headers = {name: find_header(table, name) for name in COLUMNS}
        if missing := [name for name in COLUMNS if not headers[name]]:
            raise InputError(
                f"{title} needs the columns {joined(COLUMNS)}. It lacks {quoted(missing)}, "
                f"and has {quoted(table)}."
            )
        if not 0 < (n := text.n_rows(table)) <= MOST_SCHEMES:
            raise InputError(
                f"{title} should list from 1 to {MOST_SCHEMES:,} schemes, and has {n:,}"
            )
        own = {name: table[str(header)] for name, header in headers.items()}
        names, typed = ([cell.strip() for cell in own[n].to_pylist()] for n in ("name", "opened"))

        def refuse(is_wrong: np.ndarray, column: str, why: str) -> None:
            for row in np.flatnonzero(is_wrong)[:1].tolist():
                cell = own[column][row].as_py()
                which = f"{title}, row {row + 1} below the header" + f" ({names[row]!r})" * (
                    column != "name"
                )
                raise InputError(
                    f"{which}: {column} is " + (f"{cell!r}, {why}" if cell else "blank")
                )

        refuse(text.blank(own["name"]), "name", "")
        refuse(text.is_among(own["name"], [ALL]), "name", "which is kept for the row of totals")
        degrees = []
        for axis, most in (("latitude", MAX_LATITUDE), ("longitude", 180)):
            column = text.relabel(own[axis], lambda cell: cell.replace(",", "."))
            degrees.append(values := parse_numbers(column)[text.codes(column)])
            refuse(~(np.abs(values) <= most), axis, f"and should be degrees from -{most} to {most}")
        is_period = np.array([bool(re.fullmatch(_PERIOD, cell)) for cell in typed])
        days = {"opened": text.where(is_period, text.blanks(n), own["opened"])}
        forms = spelling.look(days, {"opened": "date"}, options, {})
        began = dates.parse_dates(spelling.rewrite(days, {"opened": "date"}, forms)["opened"])
        opened = began.copy()
        for row in np.flatnonzero(is_period):
            began[row], opened[row] = np.datetime64(typed[row]), np.datetime64(typed[row]) + 1
        refuse(
            np.isnat(opened), "opened", "and should be a date such as 2021-03-31, 2021-03 or 2021"
        )
        return cls(names, in_metres(degrees[0], degrees[1], in_degrees=True), began, opened)

    def __len__(self) -> int:
        return len(self.names)
