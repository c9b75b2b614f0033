"""Numbers as people type them, with decimal commas and thousands marks."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crashsev.reading import text
from crashsev.reading.text import Text
from crashsev.support.errors import InputError

DecimalMark = Literal[".", ","]

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_WITH_UNIT = r"^(?P<number>[-+]?[\d.,]*\d) ?(?P<unit>[\pL%][\pL/]{0,5})$"
_REWRITES = (
    (r"(\d)[ '](\d{3})", r"\1\2"),
    (r" ?[$£€] ?", ""),
    (r"^(?:−(.+)|\(([\d.,]+)\)|([\d.,]+)-)$", r"-\1\2\3"),
)
_LARGEST = 1e15  # Anything larger is a placeholder, and its square would overflow a float32.


def parse_numbers(column: Text, name: str, decimal: DecimalMark | None = None) -> np.ndarray:
    """The number in each level, or NaN. `decimal` settles only what the column leaves open."""
    if decimal != ",":
        try:
            return _finite(column.dictionary.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    spelt = _bare(column.dictionary)
    column = text.text(column.indices, spelt)
    if not (mark := shown_decimal_mark(column) or decimal):
        _refuse_ambiguous(column, name)
    thousands = "." if mark == "," else ","
    grouped = pc.match_substring_regex(spelt, _grouped_by(thousands))
    spelt = pc.if_else(grouped, pc.replace_substring(spelt, thousands, ""), spelt)
    spelt = pc.replace_substring(spelt, ",", ".")
    plain = pc.if_else(pc.match_substring_regex(spelt, _PLAIN), spelt, None)
    return _finite(plain.cast(pa.float64()))


def _bare(spelt: pa.Array) -> pa.Array:
    """Without spaces between thousands, other ways to write a minus, or the column's one unit."""
    spelt = pc.utf8_normalize(spelt, "NFKC")
    for pattern, replacement in _REWRITES:
        spelt = pc.replace_substring_regex(spelt, pattern, replacement)
    units = pc.struct_field(pc.extract_regex(spelt, _WITH_UNIT), "unit").drop_null()
    if len(pc.utf8_lower(units).unique()) == 1:
        spelt = pc.replace_substring_regex(spelt, _WITH_UNIT, r"\1")
    return spelt


def shown_decimal_mark(column: Text) -> DecimalMark | None:
    """The column's decimal mark, if some value in it can be read only one way."""
    comma, point = (text.matching(column, _grouped_by(mark)) for mark in ",.")
    if (text.matching(column, r"^[-+]?[\d.]*,\d+$|\.\d{3}\.\d{3}$") & ~comma).any():
        return ","
    if (text.matching(column, r"^[-+]?[\d,]*\.\d+$|,\d{3},\d{3}$") & ~point).any():
        return "."
    return None


def _refuse_ambiguous(column: Text, name: str) -> None:
    """1.234 is taken as it reads, but 1,234 may be a thousand times out."""
    if (ambiguous := text.matching(column, _grouped_by(","))).any():
        value = column.dictionary[int(ambiguous.argmax())].as_py()
        raise InputError(
            f"column {name!r} holds {value!r}, where the comma may mark decimals or thousands. "
            "Say which mark is the decimal one with --decimal , or --decimal ."
        )


def _grouped_by(mark: str) -> str:
    """A pattern for a number whose `mark` could be marking thousands."""
    other = "." if mark == "," else ","
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?$"


def _finite(values: pa.Array) -> np.ndarray:
    numbers = values.to_numpy(zero_copy_only=False)
    return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)
