"""Speed limits that no road has, such as 500 typed for 50."""

import numpy as np

from crashsev.io import text
from crashsev.io.numbers import parse_numbers
from crashsev.io.text import Text
from crashsev.schema import national
from crashsev.schema.declaration import Declaration
from crashsev.schema.meanings import Meaning

_HIGHEST = 160  # In km/h, the highest that is posted anywhere. It bounds those in mph too.


def columns(declaration: Declaration) -> list[str]:
    """Those that hold one, by the declaration or else by its national format."""
    meanings = national.named(declaration.format).meaning_of | declaration.meanings
    return [name for name, meaning in meanings.items() if meaning == Meaning.SPEED_LIMIT]


def without_impossible(column: Text) -> tuple[Text, int]:
    """With blanks for them, and how many rows had one. 0 stays, as it may mean "no limit"."""
    limits = parse_numbers(column)
    is_impossible = (limits < 0) | (limits > _HIGHEST)
    if not is_impossible.any():
        return column, 0
    rows = is_impossible[text.codes(column)]
    return text.where(rows, text.blanks(len(column)), column), int(np.count_nonzero(rows))
