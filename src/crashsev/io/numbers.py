"""Numbers as people type them. Given its column's form, each is read without regard to the rest."""

import re
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.text import Text

DecimalMark = Literal[".", ","]

# One mark before three digits may stand for decimals or for thousands.
AMBIGUOUS = {mark: rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in ".,"}
DECIMAL = {
    ",": r"^[-+]?((\d{1,3}(\.\d{3})+|\d*),\d+|\d{1,3}(\.\d{3}){2,})$",
    ".": r"^[-+]?((\d{1,3}(,\d{3})+|\d*)\.\d+|\d{1,3}(,\d{3}){2,})$",
}
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_MAY_BE_A_NUMBER = r"^[^a-z:]*([0-9]|[^ -~])[^:]*$"
_WITH_UNIT = (
    rf"^(?P<number>[-+]?[\d.,]*\d) ?(?P<unit>(?:{text.LETTER}|%)(?:{text.LETTER}|/){{0,9}})$"
)
_PLURAL = r"^([a-z]{2,})s$"  # "1 lane" and "2 lanes" have one unit.
_REWRITES = (
    (r"(\d)[ '](\d{3})", r"\1\2"),
    (r" ?[$£€] ?", ""),
    (r"^(?:>=?|≥) ?(\d+)|^(\d+) ?\+", r"\1\2"),  # A top code, such as 70+.
    (r"^(?:−(.+)|\(([\d.,]+)\)|([\d.,]+)-)$", r"-\1\2\3"),
)
_LARGEST = 1e15  # Anything larger is a placeholder, and its square would overflow a float32.


def parse_numbers(column: Text) -> np.ndarray:
    """The number in each level, or NaN if it is not spelt plainly, with a decimal point."""
    if (numbers := _cast(spelt := column.dictionary)) is None:
        numbers = pc.if_else(pc.match_substring_regex(spelt, _PLAIN), spelt, None).cast("float64")
    values = numbers.to_numpy(zero_copy_only=False)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def parse_rows(column: Text) -> np.ndarray:
    """Like `parse_numbers`, for each row."""
    return parse_numbers(column)[text.codes(column)]


def is_plain(column: Text) -> bool:
    """Whether each level is a plain number, a blank or a bare word, so that none needs mending."""
    return _cast(column.dictionary) is not None


def _cast(spelt: pa.Array) -> pa.Array | None:
    with suppress(pa.ArrowInvalid):
        return spelt.cast(pa.float64())
    no_number = pc.or_(pc.equal(spelt, ""), pc.ascii_is_alpha(spelt))
    with suppress(pa.ArrowInvalid):
        return pc.if_else(no_number, None, spelt).cast(pa.float64())
    return None


def without_units(column: Text) -> tuple[Text, np.ndarray]:
    """Also without spaces between thousands and other ways to write a minus; each level's unit."""
    if is_plain(column) or not text.matching(column, _MAY_BE_A_NUMBER).any():
        return column, np.full(len(column.dictionary), "", object)
    spelt = pc.utf8_normalize(column.dictionary, "NFKC")
    for pattern, replacement in _REWRITES:
        spelt = pc.replace_substring_regex(spelt, pattern, replacement)
    units = pc.utf8_lower(pc.struct_field(pc.extract_regex(spelt, _WITH_UNIT), "unit"))
    bare = pc.replace_substring_regex(spelt, _WITH_UNIT, r"\1")
    return text.text(column.indices, bare), units.fill_null("").to_numpy(zero_copy_only=False)


def singular(unit: str | None) -> str:
    return re.sub(_PLURAL, r"\1", unit or "")


def plainly(column: Text, decimal: DecimalMark | None, unit: str | None) -> Text:
    """With points for decimals, and without `unit`. Any other level stays as it was typed."""
    if decimal != "," and is_plain(column):
        return column
    bare, units = without_units(column)
    spelt, mark = bare.dictionary, decimal or "."
    unclear = text.matching(bare, "|".join(AMBIGUOUS.values()))
    comma = np.where(unclear, mark == ",", text.matching(bare, DECIMAL[","]))
    point = np.where(unclear, mark == ".", text.matching(bare, DECIMAL["."]))
    as_comma = pc.replace_substring(pc.replace_substring(spelt, ".", ""), ",", ".")
    spelt = pc.if_else(
        comma, as_comma, pc.if_else(point, pc.replace_substring(spelt, ",", ""), spelt)
    )
    readable = pc.and_(
        pc.match_substring_regex(spelt, _PLAIN),
        np.isin(units, ["", singular(unit), f"{singular(unit)}s"]),
    )
    return text.text(column.indices, pc.if_else(readable, spelt, column.dictionary))
