"""Dates and times of day as people type them."""

import datetime
import re
from functools import lru_cache

import numpy as np
import pyarrow.compute as pc
from dateutil import parser

from crashsev.reading import text
from crashsev.reading.text import Text
from crashsev.support.errors import InputError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NUMERIC = r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d{2})"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_IN_WORDS = (
    rf"([a-z]+,? )?(\d{{1,2}}(st|nd|rd|th)?[-/ .]*{_MONTH}|{_MONTH} \d{{1,2}}(st|nd|rd|th)?)"
    r"[-/ ,]+(\d{4}|\d{2})"
)
_DATE = rf"{_YEAR_FIRST}|{_NUMERIC}|{_IN_WORDS}"
_CLOCK = r"(\d{1,2})[:h](\d{2})(?::\d{2}(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(?:z|utc|gmt|[-+]\d{2}:?(?:\d{2})?)?"
DATE = rf"^({_DATE})$"
TIME = rf"^{_CLOCK}{_ZONE}$"
DATE_AND_TIME = rf"^({_DATE}),?[ t]+{_CLOCK}{_ZONE}$"
# Numbers that pass for dates or times only under a header that says so.
NUMBER_AS_DATE = r"^((19|20)\d\d[01]\d[0-3]\d|[2-6]\d{4}(\.\d+)?)$"
NUMBER_AS_TIME = r"^(([01]?\d|2[0-4])?[0-5]?\d(\.0)?|([01]?\d|2[0-3])\.[0-5]\d)$"

_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)


def parse_dates(column: Text, name: str, day_first: bool | None = None) -> np.ndarray:
    """Each row's date, or NaT. `day_first` settles only what the column leaves open."""
    days = date_part(column)
    shown = shows_day_first(days, name)
    order = day_first if shown is None else shown
    spellings = text.levels(days)
    if order is None:
        for spelling, count in zip(spellings, text.counts(days)):
            if count and _date(spelling, True) != _date(spelling, False):
                raise InputError(
                    f"column {name!r} holds dates such as {spelling!r} that may be day first or "
                    "month first. Say which with --day-first or --month-first."
                )
    dates = np.array([_date(spelling, bool(order)) for spelling in spellings], "datetime64[D]")
    return dates[text.codes(days)]


def parse_hours(column: Text) -> np.ndarray:
    """Each row's hour of the day, or NaN. Minutes only serve to identify a crash."""
    times = _rewrite(column, rf"(?i)^({_DATE}),?[ t]+", "")
    spellings = text.levels(times)
    return np.array([_hour(spelling) for spelling in spellings], float)[text.codes(times)]


def date_part(column: Text) -> Text:
    return _rewrite(column, rf"(?i),?[ t]+{_CLOCK}{_ZONE}$", "")


def shows_day_first(days: Text, name: str) -> bool | None:
    """Whether dates such as 13/01/2020 show the day to come first; None if none does."""
    matches = [re.fullmatch(_NUMERIC, spelling) for spelling in text.levels(days)]
    numeric = [match for match, count in zip(matches, text.counts(days)) if match and count]
    day_first = [match[0] for match in numeric if int(match[2]) <= 12 < int(match[1]) <= 31]
    month_first = [match[0] for match in numeric if int(match[1]) <= 12 < int(match[2]) <= 31]
    if day_first and month_first:
        raise InputError(
            f"column {name!r} mixes day-first dates ({day_first[0]}) with month-first ones "
            f"({month_first[0]}). Spell them all one way."
        )
    return bool(day_first) if day_first or month_first else None


def _rewrite(column: Text, pattern: str, replacement: str) -> Text:
    """Rewrite each level, and merge those that become equal."""
    if len(column.dictionary) < 100:  # Arrow compiles its pattern anew on every call.
        return text.relabel(column, lambda level: re.sub(pattern, replacement, level))
    parts = pc.replace_substring_regex(column.dictionary, pattern, replacement)
    return text.without_repeats(text.text(column.indices, parts))


@lru_cache(maxsize=2**16)
def _date(spelling: str, day_first: bool) -> datetime.date | None:
    try:
        if re.fullmatch(_NUMERIC, spelling):
            first, second, year = map(int, re.findall(r"\d+", spelling))
            year += 0 if year > 99 else 2000 if year < 70 else 1900
            return datetime.date(year, *((second, first) if day_first else (first, second)))
        if re.fullmatch(_YEAR_FIRST, spelling):
            return datetime.date(*map(int, re.findall(r"\d+", spelling)))
        if re.fullmatch(_IN_WORDS, spelling, re.IGNORECASE):
            return parser.parse(spelling, dayfirst=True).date()
        if re.fullmatch(NUMBER_AS_DATE, spelling):
            if float(spelling) > 1e6:
                return datetime.date.fromisoformat(spelling)
            return _SPREADSHEET_EPOCH + datetime.timedelta(days=int(float(spelling)))
    except ValueError:
        pass
    return None


def _hour(spelling: str) -> int | None:
    if clock := re.fullmatch(TIME, spelling, re.IGNORECASE):
        hour, half = int(clock[1]), (clock[3] or "").lower()
        if hour > 24 or int(clock[2]) > 59:
            return None
        return hour % 12 + 12 * (half == "p") if half else hour % 24
    if re.fullmatch(NUMBER_AS_TIME, spelling):  # 0935 and 935, or 9.35
        whole, _, minutes = spelling.partition(".")
        return (int(whole) if len(minutes) == 2 else int(whole) // 100) % 24
    return None
