"""Dates and times as people type them. Given its column's form, each is read on its own."""

import datetime
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.compute as pc
from dateutil import parser

from crashsev.io import text
from crashsev.io.text import Text

# What a bare number means as a time: 935, 9 or 0.399.
TimeForm = Literal["hhmm", "hour", "fraction"]

NUMERIC = r"(\d{1,2})[-/. ](\d{1,2})[-/. ](\d{4}|\d{2})\b"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_IN_WORDS = (
    rf"([a-z]+,? )?(\d{{1,2}}(st|nd|rd|th)?[-/ .]*{_MONTH}[-/ ,]*"
    rf"|{_MONTH} \d{{1,2}}(st|nd|rd|th)?[-/ ,]+)(\d{{4}}|\d{{2}})"
)
_DATE = rf"{_YEAR_FIRST}|{NUMERIC}|{_IN_WORDS}"
_CLOCK = r"(\d{1,2})[:h](\d{2})(?::\d{2}(?:[.,]\d+)?)?[ :]?(?:([ap])\.? ?m\.?)?"
_ZONE = r" ?(?:z|utc|gmt|[-+]\d{2}:?(?:\d{2})?)?"
_BETWEEN = r",?[ t:]+"
DATE = rf"^({_DATE})$"
TIME = rf"^{_CLOCK}{_ZONE}$"
DATE_AND_TIME = rf"^({_DATE}){_BETWEEN}{_CLOCK}{_ZONE}$"
# Numbers that pass for dates or times only under a header that says so.
SERIAL = r"^[2-6]\d{4}([.,]\d+)?$"
EPOCH = r"^(\d{9,10})(\d{3})?(\.0+)?$"  # Seconds or milliseconds since 1970, in UTC.
NUMBER_AS_DATE = rf"^(19|20)\d\d[01]\d[0-3]\d$|{SERIAL}|{EPOCH}"
AS_TIME: dict[TimeForm, str] = {
    "hhmm": r"^(([01]?\d|2[0-4])?[0-5]?\d(\.0)?|([01]?\d|2[0-3])\.[0-5]\d)$",
    "hour": r"^([01]?\d|2[0-4])(\.0)?$",
    "fraction": r"^0([.,]\d+)?$",
}

_UTC = r"(z|utc|gmt|[-+]00:?(00)?)$"
IN_UTC = rf":\d\d([.,]\d+)? ?{_UTC}"
_DAY = r"((?:19|20)\d\d)([01]\d)([0-3]\d)"
_REGULAR = (
    (r"^([12])[\pZ,.'](\d{3})$", r"\1\2"),  # The time 1,645.
    (rf"^{_DAY}[ t]?([0-2]\d)([0-5]\d)(?:[0-5]\d)?$", r"\1-\2-\3 \4:\5"),
    (rf"^{_DAY} ?([0-2]\d)$", r"\1-\2-\3 \4:00"),
    (rf"^{_DAY}([ t]\d\d?:)", r"\1-\2-\3\4"),
    (r"^(\d{4})[-/ ]([a-z]{3,9})[-/ ](\d\d?)\b", r"\3-\2-\1"),
    # Each part has a sign after it, as in 2022年1月31日 22時18分.
    (r"^(\d{4})[^ -~] ?(\d+)[^ -~] ?(\d+)[^ -~] ?", r"\1-\2-\3 "),
    (r"(^| )(\d\d?)[^ -~] ?(\d\d)[^ -~]?( ?\d+[^ -~])?( [ap]m)?$", r"\1\2:\3\5"),
    (r"( \d\d?)[^ -~]( [ap]m)?$", r"\1:00\2"),
    (r" $", ""),
)
_SPREADSHEET_EPOCH = datetime.datetime(1899, 12, 30)
DAY_SECONDS = 86_400
_FEW_LEVELS = 100  # Below this, Python is quicker: Arrow compiles its pattern anew on every call.


def year_first(column: Text, day_first: bool) -> Text:
    """01/02/2024 as 2024-02-01 or 2024-01-02, and a day or epoch number as its moment."""
    order = r"-\2-\1" if day_first else r"-\1-\2"
    spelt = column.dictionary
    for year, century in ((r"\d{4}", ""), (r"[0-6]\d", "20"), (r"[7-9]\d", "19")):
        pattern = rf"^(\d{{1,2}})[-/. ](\d{{1,2}})[-/. ]({year})($|\D)"
        spelt = pc.replace_substring_regex(spelt, pattern, rf"{century}\3{order}\4")
    column = text.text(column.indices, spelt)
    is_numbered = text.matching(column, f"{SERIAL}|{EPOCH}").any()
    return text.relabel(column, _from_serial) if is_numbered else column


def regular(column: Text, rewrites: Sequence[tuple[str, str]] = ()) -> Text:
    """Unusual spellings as usual ones, after these `rewrites` of a language's words."""
    spelt = column.dictionary
    if rewrites or text.matching(column, r"[^ -~]|^\d{4}\D[a-z]|^[12]\D\d{3}$|^\d{8}.").any():
        for pattern, replacement in (*rewrites, *_REGULAR):
            spelt = pc.replace_substring_regex(spelt, f"(?i){pattern}", replacement)
    return text.text(column.indices, spelt)


def in_zone(column: Text, timezone: str) -> Text:
    """Each moment that states its offset from UTC, as the clocks of this zone showed it."""
    zone = ZoneInfo(timezone)

    def local(level: str) -> str:
        try:
            moment = parser.parse(level) if re.fullmatch(DATE_AND_TIME, level, re.I) else None
        except ValueError:
            return level
        return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}" if moment and moment.tzinfo else level

    return text.relabel(column, local)


def as_clock(column: Text, form: TimeForm) -> Text:
    """Each bare number of this form as 09:35."""

    def rewrite(level: str) -> str:
        if not re.fullmatch(AS_TIME[form], level):
            return level
        number = float(level.replace(",", "."))
        if form == "fraction":
            return "{:02}:{:02}".format(*divmod(round(number * DAY_SECONDS) // 60, 60))
        digits = round(number * 100) if form == "hour" or level[-3:-2] == "." else int(number)
        return "{:02}:{:02}".format(*divmod(digits, 100))

    return text.relabel(column, rewrite)


def parse_dates(column: Text) -> np.ndarray:
    """Each row's date, or NaT. Only spellings that can be read one way are dates here."""
    days = _rewrite(column, rf"(?i)^({_DATE}){_BETWEEN}{_CLOCK}{_ZONE}$", r"\1")
    return np.array(list(map(_date, text.levels(days))), "datetime64[D]")[text.codes(days)]


def parse_hours(column: Text) -> np.ndarray:
    """Each row's hour of the day, or NaN. Minutes only serve to identify a crash."""
    times = _rewrite(column, rf"(?i)^({_DATE}){_BETWEEN}", "")
    return np.array(list(map(_hour, text.levels(times))), float)[text.codes(times)]


def _rewrite(column: Text, pattern: str, replacement: str) -> Text:
    """Rewrite each level, and merge those that become equal."""
    if len(column.dictionary) < _FEW_LEVELS:
        return text.relabel(column, lambda level: re.sub(pattern, replacement, level))
    parts = pc.replace_substring_regex(column.dictionary, pattern, replacement)
    return text.without_repeats(text.text(column.indices, parts))


def _from_serial(level: str) -> str:
    if epoch := re.fullmatch(EPOCH, level):
        return str(datetime.datetime.fromtimestamp(int(epoch[1]), datetime.UTC))
    if not re.fullmatch(SERIAL, level):
        return level
    seconds = round(float(level.replace(",", ".")) * DAY_SECONDS)
    return str(_SPREADSHEET_EPOCH + datetime.timedelta(seconds=seconds))


@lru_cache(maxsize=2**16)
def _date(spelling: str) -> np.datetime64:
    try:
        if re.fullmatch(rf"{_YEAR_FIRST}|(19|20)\d{{6}}", spelling):
            digits = re.sub(r"\D(\d+)", lambda part: part[1].zfill(2), spelling)
            return np.datetime64(parser.isoparse(digits).date())
        if re.fullmatch(_IN_WORDS, spelling, re.IGNORECASE):
            return np.datetime64(parser.parse(spelling, dayfirst=True).date())
    except ValueError:
        pass
    return np.datetime64("NaT", "D")


@lru_cache(maxsize=2**12)
def _hour(spelling: str) -> int | None:
    clock = re.fullmatch(TIME, spelling, re.IGNORECASE)
    if not clock or int(clock[1]) > 24 or int(clock[2]) > 59:
        return None
    hour, half = int(clock[1]), (clock[3] or "").lower()
    return hour % 12 + 12 * (half == "p") if half else hour % 24
