"""The rules that a format.toml can give for refusing, mending and deriving fields."""

from typing import Literal

import numpy as np
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.numbers import parse_rows
from crashsev.io.text import Table, Text, label_key
from crashsev.support.errors import InputError
from crashsev.support.validation import StrictModel

ON_FOOT, NOT_ON_FOOT = "On foot", "Not on foot"
_OLDEST = 110  # A greater age comes of a placeholder, such as the year 1900.
_ENOUGH_ROWS = 10  # Fewer may be slips of the keyboard.


class Refusal(StrictModel):
    """A layout that would be misread. `signs` has a pattern for each field that gives it away."""

    signs: dict[str, str]
    reason: str

    def check(self, table: Table) -> None:
        for field in (field for field in self.signs if field in table):
            column = table[field]
            rows = text.matching(column, self.signs[field])[text.codes(column)]
            if rows.any() and rows.sum() >= min(_ENOUGH_ROWS, len(rows) / 2):
                example = column[int(rows.argmax())].as_py()
                raise InputError(f"{field!r} holds {example!r}, {self.reason}")


class Recode(StrictModel):
    """Where each field in `when` has one of those codes ("*": is in the file), `field` gets the
    code that `to` gives for the field `by`, or else `otherwise`.
    """

    field: str
    when: dict[str, list[str] | Literal["*"]]
    by: str | None = None
    to: dict[str, str] = {}
    otherwise: str
    note: str = ""

    def apply(self, table: Table) -> int:
        """Change the table, and count the rows that were recoded."""
        blanks = text.blanks(text.n_rows(table))
        rows = np.full(len(blanks), self.field in table or self.by in table)
        for field, codes in self.when.items():
            if codes == "*":
                rows &= field in table
            elif rows.any():
                rows &= text.is_among(table.get(field, blanks), codes)
        if rows.any():
            by = table.get(self.by or "", blanks)
            new = text.relabel(by, lambda code: self.to.get(label_key(code), self.otherwise))
            table[self.field] = text.where(rows, new, table.get(self.field, blanks))
        return int(rows.sum())


class Age(StrictModel):
    """The age that a person reaches in the crash's year."""

    born: str
    year: str

    @property
    def sources(self) -> list[str]:
        return [self.born, self.year]

    def of(self, table: Table) -> Text:
        born, year = (parse_rows(table[field]) for field in self.sources)
        age = year - born
        return text.from_numbers(np.where((age >= 0) & (age <= _OLDEST), age, np.nan))


class VehicleField(StrictModel):
    """A field of the vehicle that a person is linked to, for pedestrians alone or for the rest."""

    field: str
    role: str
    pedestrians: list[str]
    striking: bool
    otherwise: str

    @property
    def sources(self) -> list[str]:
        return [self.field, self.role]

    def of(self, table: Table) -> Text:
        walks = text.is_among(table[self.role], self.pedestrians)
        instead = text.text(np.zeros(len(walks)), [self.otherwise])
        return text.where(walks == self.striking, table[self.field], instead)


class OnFoot(StrictModel):
    """For a format that links a pedestrian to the vehicle that hit them.

    `pedestrians` are labels of the field `role`. `own` and `striking` name the new columns, each
    with the vehicle's field that it is made from. A pedestrian's own columns read "On foot",
    unless `instead` has a label.
    """

    role: str
    pedestrians: list[str]
    own: dict[str, str]
    striking: dict[str, str]
    instead: dict[str, str] = {}

    def columns(self) -> dict[str, VehicleField]:
        otherwise = dict.fromkeys(self.striking, NOT_ON_FOOT) | self.instead
        return {
            name: VehicleField(
                field=field,
                role=self.role,
                pedestrians=self.pedestrians,
                striking=name in self.striking,
                otherwise=otherwise.get(name, ON_FOOT),
            )
            for name, field in (self.own | self.striking).items()
        }


def negative(column: Text) -> Text:
    """With a minus sign before each number that has none."""
    signed = pc.replace_substring_regex(column.dictionary, r"^\+?(\d)", r"-\1")
    return text.text(column.indices, signed)
