"""Telling integer codes from quantities, and finding the codes that stand for "unknown"."""

import re

import numpy as np

from crashsev.io import text
from crashsev.io.text import Text
from crashsev.schema.spelling import as_numbers

# Up to here, taking a quantity for codes costs a model little. The reverse costs much.
_FEW = 20
_SLOWEST, _FASTEST = 10, 140  # Multiples of 5 in this range are speed limits.
_COMMON_ROWS = 5  # A rarer value's frequency is mostly chance.
_TAIL = 4  # This many frequencies seldom fall in turn by chance.
# Codes' frequencies differ twofold (in logs), and one says little of the next (as a correlation).
_UNEVEN, _SMOOTH = 0.7, 0.3
# A code lies beyond the real values by a gap that grows with them, and is a few units at least.
_GAP_FACTOR, _GAP_UNITS = 1.1, 4
_ALL_NINES = re.compile(r"9+[6-9]|88+|777+")
_NEGATIVE = re.compile(r"-(1|2|3|7|8|9+|9+8)")


def are_codes(column: Text) -> bool:
    """Whether a column of numbers names things. Its histogram decides."""
    values, rows = _histogram(column)
    if (values % 1).any():
        return False
    if text.matching(column, r"^0\d+$").any():
        return True
    real = ~np.isin(values, list(map(float, unknown_codes(column))))
    values, rows = values[real], rows[real]
    are_round = len(values) > 2 and not (values % 5).any()
    if are_round and _SLOWEST <= values[0] < values[-1] <= _FASTEST:
        return False
    if len(values) <= _FEW:
        # Counts start at 0 or 1, leave no gap, and thin out after their peak.
        common = rows[rows >= _COMMON_ROWS]
        is_count = (
            len(values) > _TAIL and values[0] in (0, 1) and values[len(common) - 1] <= len(common)
        )
        tail = common[common.argmax() :] if len(common) else common
        return not (is_count and len(tail) >= _TAIL and (tail[1:] < tail[:-1]).all())
    # A quantity's neighbouring values are about as common as each other, but for round ones.
    rows = rows[values % 5 != 0] if (values % 5 != 0).sum() > _FEW else rows
    logs = np.log(rows)
    is_uneven = rows.mean() >= _COMMON_ROWS and logs.std() > _UNEVEN
    return bool(is_uneven and np.corrcoef(logs[1:], logs[:-1])[0, 1] < _SMOOTH)


def unknown_codes(column: Text) -> list[str]:
    """The likes of -1 where no other value is negative, and of 999 where no other comes near."""
    values, _ = _histogram(column)
    spelt = [f"{value:.0f}" if value % 1 == 0 else "" for value in values]
    low = [code for code in spelt if _NEGATIVE.fullmatch(code)]
    high = [code for code in spelt if _ALL_NINES.fullmatch(code)]
    real = np.array([value for value, code in zip(values, spelt) if code not in (*low, *high)])
    if len(real) < 2:
        return [code for code in low if len(real)]
    is_signed = real.min() < 0 or (len(low) > 2 and np.ptp(list(map(int, low[-3:]))) == 2)
    # 96 to 99 may be real ages, unless there is a gap below them.
    beyond = [code for code in high if int(code) > _well_above(real.max())]
    return [*([] if is_signed else low), *beyond]


def stray_codes(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Which of these numbers stand for "unknown", given the range of the real ones."""
    if not (is_beyond := (values > _well_above(high)) | ((values < 0) & (low >= 0))).any():
        return is_beyond
    spelt = (f"{value:.0f}" for value in np.unique(values[is_beyond]).tolist() if value % 1 == 0)
    codes = [code for code in spelt if _NEGATIVE.fullmatch(code) or _ALL_NINES.fullmatch(code)]
    return np.isin(values, list(map(float, codes)))


def _well_above(value: float) -> float:
    return _GAP_FACTOR * value + _GAP_UNITS


def _histogram(column: Text) -> tuple[np.ndarray, np.ndarray]:
    numbers, counts = as_numbers(column), text.counts(column)
    known = ~np.isnan(numbers) & (counts > 0)
    values, which = np.unique(numbers[known], return_inverse=True)
    return values, np.bincount(which, counts[known])
