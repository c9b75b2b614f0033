"""Numbers as people type them: decimal commas, thousands marks and words for "missing"."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crashsev.reading import text
from crashsev.reading.text import Text
from crashsev.support.errors import InputError

DecimalMark = Literal[".", ","]

MISSING = (
    r"^(|-+|\.|\?|#.*|\(?(n/?a|n\.a\.|nan|null|none|nil|missing|unk|unknown|not (known|recorded)"
    r"|data missing.*|-?inf(inity)?)\)?)$"
)
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LARGEST = 1e15  # Anything larger is a placeholder, and its square would overflow a float32.


def parse_numbers(column: Text, name: str, decimal: DecimalMark | None = None) -> np.ndarray:
    """The number in each level, or NaN. `decimal` settles only what the column leaves open."""
    if decimal != ",":
        try:
            return _finite(column.dictionary.cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    spelt = pc.replace_substring_regex(
        column.dictionary, r"(\d)[\s\x{a0}\x{202f}'](\d{3})", r"\1\2"
    )
    spelt = pc.replace_substring(spelt, "−", "-")
    mark = decimal_mark(text.text(column.indices, spelt), name, decimal) or "."
    thousands = "," if mark == "." else "."
    grouped = pc.match_substring_regex(spelt, _grouped_by(thousands))
    spelt = pc.if_else(grouped, pc.replace_substring(spelt, thousands, ""), spelt)
    spelt = pc.replace_substring(spelt, ",", ".")
    plain = pc.if_else(pc.match_substring_regex(spelt, _PLAIN), spelt, None)
    return _finite(plain.cast(pa.float64()))


def decimal_mark(column: Text, name: str, decimal: DecimalMark | None = None) -> DecimalMark | None:
    """The column's decimal mark, if anything shows it."""
    used = text.counts(column) > 0
    comma, point = (text.matching(column, _grouped_by(mark)) & used for mark in ",.")
    if (text.matching(column, r"^[-+]?[\d.]*,\d+$") & used & ~(comma & ~point)).any():
        return ","
    if text.matching(column, r"^[-+]?[\d,]*\.\d+$|,\d{3},\d{3}$")[used & ~point].any():
        return "."
    if decimal is None and comma.any():
        value = column.dictionary[int(comma.argmax())].as_py()
        raise InputError(
            f"column {name!r} holds {value!r}, where the comma may mark decimals or thousands. "
            "Say which mark is the decimal one with --decimal , or --decimal ."
        )
    return decimal


def _grouped_by(mark: str) -> str:
    """A pattern for a number whose `mark` could be marking thousands."""
    other = "." if mark == "," else ","
    return rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d+)?$"


def _finite(values: pa.Array) -> np.ndarray:
    numbers = values.to_numpy(zero_copy_only=False)
    return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)
