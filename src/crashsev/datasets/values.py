"""Columns of text, and of dates, as typed inputs."""

import calendar

import numpy as np

from crashsev.datasets.dataset import UNKNOWN, Categories
from crashsev.reading import text
from crashsev.reading.text import Text, label_key

_WEEKDAYS = (*calendar.day_name, UNKNOWN)


def months(dates: np.ndarray) -> np.ndarray:
    month = dates.astype("datetime64[M]").astype(int) % 12 + 1
    return np.where(np.isnat(dates), np.nan, month).astype(np.float32)


def weekdays(dates: np.ndarray) -> Categories:
    days = dates.astype("datetime64[D]").astype(int)
    return Categories(np.where(np.isnat(dates), 7, (days + 3) % 7).astype(np.int16), _WEEKDAYS)


def categories(column: Text) -> Categories:
    """Merge the spellings of each label under the commonest, in an order that ignores them."""
    spellings, counts = [level or UNKNOWN for level in text.levels(column)], text.counts(column)
    keys = [label_key(spelling) for spelling in spellings]
    commonest = {keys[i]: spellings[i] for i in counts.argsort(kind="stable").tolist() if counts[i]}
    place = {key: index for index, key in enumerate(sorted(commonest))}
    codes = np.array([place.get(key, 0) for key in keys], np.uint16 if len(place) < 2**16 else int)
    return Categories(codes[text.codes(column)], tuple(commonest[key] for key in place))
