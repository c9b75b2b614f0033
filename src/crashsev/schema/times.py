"""When each crash happened: which columns say so, and reading them."""

import datetime
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crashsev.io import dates, text
from crashsev.io.text import Table, Text
from crashsev.schema import lexicon
from crashsev.schema.columns import BY_USER, Column, Columns, having
from crashsev.schema.declaration import Declaration
from crashsev.schema.meanings import WHEN, Meaning
from crashsev.schema.spelling import row_numbers, translated
from crashsev.support.errors import InputError, Question

_LONGEST_DELAY_DAYS = 1000  # Of a report or a death. A longer gap is to a birth or a licence.
_SAME_DAY = 0.99  # Of the rows. Two columns that agree so often give one date.
_FIRST_YEAR, _YEARS_AHEAD = 1900, 10  # Other calendars are centuries away from ours.
# Everywhere, there are fewer crashes from 2 to 5 at night than there are from 9 to 12 or later.
_NIGHT, _DAYTIME = (2, 5), (9, 12, 15, 18)
_CLEAR_Z = 4  # Standard errors, which chance all but never gives.
_AFTER_NOON = 13  # From this hour in UTC, a local midnight is on the next day.


class When(NamedTuple):
    """Each row's date, year and month, or None for what the file does not have."""

    date: np.ndarray | None
    year: np.ndarray | None
    month: np.ndarray | None


def settle(columns: Columns, timezone: str | None) -> list[Question]:
    """Leave one column with each meaning. Gives what has to be asked about them."""
    _choose_date(columns)
    for meaning in WHEN[1:]:
        for name in (named := having(columns, meaning))[1:]:
            if columns[name].evidence != BY_USER:
                columns[name].meaning = Meaning.OTHER
                columns[name].evidence = f"the crash's {meaning} is {named[0]!r}"
    return list(_questions(columns, timezone))


def notes(columns: Columns, timezone: str | None) -> list[str]:
    epochs = (n for n in having(columns, Meaning.DATE) if columns[n].values.are_epochs)
    said = (
        "holds epoch numbers, which were read as local times. If they are in UTC, give --timezone"
    )
    return [f"{name!r} {said}" for name in epochs if not timezone]


def read(table: Table, declaration: Declaration) -> When:
    """From the date, or else from the columns of its parts."""
    if declaration.date:
        date = dates.parse_dates(table[declaration.date])
        months = np.where(np.isnat(date), np.nan, date.astype("datetime64[M]").astype(int))
        return When(date, months // 12 + 1970, months % 12 + 1)
    year, month, day = (
        _part(table[found[0]], meaning) if (found := declaration.columns(table, meaning)) else None
        for meaning in (Meaning.YEAR, Meaning.MONTH, Meaning.DAY)
    )
    if year is None or month is None or day is None:
        return When(None, year, None if year is None else month)
    starts = starts_of(year, month)
    date = starts.astype("datetime64[D]") + np.nan_to_num(day - 1).astype(int)
    is_real = (date.astype("datetime64[M]") == starts) & (day >= 1)
    return When(np.where(is_real, date, np.datetime64("NaT")), year, month)


def outside(table: Table, declaration: Declaration) -> np.ndarray:
    """The rows that are not known to lie from `since` to `until`, both included."""
    d, (date, year, month) = declaration, read(table, declaration)
    if year is None:
        raise InputError(
            "--since and --until need the crash's date or year. Name its column with "
            "--meaning COLUMN=date or --meaning COLUMN=year."
        )
    starts = date if date is not None else starts_of(year, month)
    first, last = np.datetime64(d.since or "0001"), np.datetime64(d.until or "9999")
    for bound in (first, last + 1):
        if bound.astype(starts.dtype) != bound:
            unit = "year" if month is None else "month"
            raise InputError(
                f"the file gives only the {unit}, so --since and --until cannot cut one"
            )
    return ~((starts >= first) & (starts < last + 1))


def starts_of(year: np.ndarray, month: np.ndarray | None) -> np.ndarray:
    counted = year - 1970 if month is None else 12 * (year - 1970) + month - 1
    starts = (
        np.nan_to_num(counted).astype(int).astype(f"datetime64[{'Y' if month is None else 'M'}]")
    )
    return np.where(np.isnan(counted), np.datetime64("NaT"), starts)


def _part(column: Text, meaning: Meaning) -> np.ndarray:
    values = row_numbers(column)
    if meaning == Meaning.MONTH:
        places = (lexicon.place_in("months", level) for level in text.levels(column))
        named = np.array([np.nan if place is None else place + 1 for place in places])
        values = np.where(np.isnan(values), named[text.codes(column)], values)
    low, high = {Meaning.YEAR: (_FIRST_YEAR, 9998), Meaning.MONTH: (1, 12)}.get(meaning, (1, 31))
    return np.where((values >= low) & (values <= high), values, np.nan)


def _days(column: Text) -> np.ndarray:
    """As well as they can be read before their order of day and month is settled."""
    column = translated(column)
    ways = (dates.parse_dates(dates.year_first(column, first)) for first in (True, False))
    return min(ways, key=lambda days: np.isnat(days).sum())


def _choose_date(columns: Columns) -> None:
    """A report, a death or an update comes after the crash."""
    if len(dated := having(columns, Meaning.DATE)) < 2:
        return
    days = {name: _days(columns[name].values.column) for name in dated}

    def merit(name: str) -> tuple[bool, bool, bool, int, int]:
        column = columns[name]
        gaps = [(other - days[name]) / np.timedelta64(1, "D") for other in days.values()]
        leads = sum(int(((gap > 0) & (gap < _LONGEST_DELAY_DAYS)).sum()) for gap in gaps)
        is_filled = column.values.filled > len(days[name]) / 2
        is_named = Meaning.DATE in column.suggested
        return column.is_given, is_filled, is_named, leads, column.values.filled

    own = max(dated, key=merit)
    for name in (name for name in dated if name != own):
        adds_time = (columns[name].kind, columns[own].kind) == ("datetime", "date")
        if adds_time and (days[name] == days[own]).mean() > _SAME_DAY:
            columns[name].meaning, columns[name].kind = Meaning.TIME, "time"
        else:
            columns[name].mean(Meaning.AFTER_CRASH, f"the crash's date is {own!r}")


def _questions(columns: Columns, timezone: str | None) -> Iterator[Question]:
    for name in having(columns, Meaning.DATE, Meaning.YEAR):
        column, sample = columns[name], columns[name].values.sample
        if column.meaning == Meaning.DATE:
            days = _days(sample)
            years = days[~np.isnat(days)].astype("datetime64[Y]").astype(int) + 1970
        else:
            years = row_numbers(sample)
        ours = (years >= _FIRST_YEAR) & (years <= datetime.date.today().year + _YEARS_AHEAD)
        if len(years) and ours.mean() < 0.5:
            yield Question(
                f"{name!r} holds the likes of {sample[0].as_py()!r}, in about the year "
                f"{np.nanmedian(years):.0f}. Is that another calendar? Save it with Gregorian "
                "years, or go on without that column by --meaning COLUMN=after_crash."
            )
        elif column.meaning == Meaning.DATE and not timezone and _needs_timezone(column):
            yield Question(
                f"{name!r} is in UTC, as in {sample[0].as_py()!r}, and hours of the day need the "
                "local time. Name its time zone with --timezone AREA/CITY, or give --timezone UTC "
                "if the clock in the file is the local one.",
                "--timezone",
            )


def _needs_timezone(column: Column) -> bool:
    """Epoch numbers often hold local times, so they are doubted only if their nights are busy."""
    is_epoch = column.values.are_epochs
    if not (is_epoch or column.values.rows[~_in_utc(column)].sum() == 0):
        return False
    hours = dates.parse_hours(dates.year_first(column.values.sample, day_first=True))
    if column.kind != "datetime":
        return bool((hours >= _AFTER_NOON).any())
    night = np.sum((hours >= _NIGHT[0]) & (hours < _NIGHT[1]))
    quietest = np.histogram(hours[~np.isnan(hours)], _DAYTIME)[0].min()
    return not is_epoch or bool(night - quietest > _CLEAR_Z * np.sqrt(night + quietest))


def _in_utc(column: Column) -> np.ndarray:
    return text.matching(column.values.sample, dates.IN_UTC)
