"""Settling how a file spells each column of numbers, dates or times, and rewriting it plainly.

An option wins. Then comes the column's own evidence, of which one odd cell is never enough, and
then how the training file spelt it. Where none of these tells, the user is asked.
"""

import calendar
import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import pyarrow.compute as pc

from crashsev.io import dates, numbers, text
from crashsev.io.text import Table, Text
from crashsev.schema import lexicon
from crashsev.schema.declaration import Kind, Notation
from crashsev.support.errors import Question

T = TypeVar("T")

# A file's form is settled on its first rows, however it is cut into batches.
EVIDENCE_ROWS = 100_000
_PROBE_ROWS = 1000  # Enough to see a decimal mark that most of a column has.
_ENOUGH_ROWS = 10  # Fewer may be slips of the keyboard.
_ENOUGH_PART = 10  # In a small file, one row in this many is enough.
_OUTVOTES = 9  # One way of spelling wins if it has this many rows to each of the other's.
_DWARFS = 10  # Beside whole numbers this many times larger, 1.234 may be in thousands.
_ONE_UNIT, _WITH_UNITS = 0.9, 1 / 20  # Of the values with a unit, and of all. The rest are slips.
# A day, a month's name and a year, with any "de" between, as in 3 de enero de 2020.
_IN_WORDS = r"^(?P<day>\d\d?)[-/., ]+(?:de )?(?P<month>{})[-/., ]+(?:de )?(?P<year>\d)"
_CLOCK = r"\d\d:\d\d(:\d\d)?"
_SETTLED = {
    "number": re.compile(r"|-?\d+(\.(\d{1,2}|\d{4,}))?", re.ASCII),
    "time": re.compile(f"|{_CLOCK}", re.ASCII),
    **dict.fromkeys(["date", "datetime"], re.compile(rf"|\d{{4}}-\d\d-\d\d( {_CLOCK})?", re.ASCII)),
}


def look(
    table: Table, kinds: Mapping[str, Kind], options: Notation, usual: Mapping[str, Notation]
) -> dict[str, Notation]:
    """The form of each of these columns. `usual` has the training file's."""
    forms, questions = dict[str, Notation](), []
    probes = {
        name: _evidence(table[name], _PROBE_ROWS) for name in kinds if kinds[name] == "number"
    }
    has_commas = any(_has_decimals(probe, ",") for probe in probes.values())
    for name, kind in kinds.items():
        known, probe = usual.get(name, Notation()), probes.get(name)
        if probe and known.decimal != "," and _has_decimals(probe, ".") and numbers.is_plain(probe):
            forms[name] = Notation(decimal=options.decimal)  # As for coordinates, which are many.
            continue
        column = _evidence(table[name], EVIDENCE_ROWS)
        try:
            if kind == "number":
                forms[name] = _number_form(name, column, options, known, has_commas)
            elif kind == "time":
                forms[name] = Notation(time=_time_form(translated(column), known))
            else:
                forms[name] = _date_form(name, translated(column), options, known)
        except Question as question:
            questions.append(question)
    if questions:
        raise Question.together(questions)
    return forms


def is_settled(column: Text, kind: Kind) -> bool:
    """Whether it has few levels, all spelt as `rewrite` would leave them, whatever its form."""
    return len(column.dictionary) <= _ENOUGH_ROWS and all(
        map(_SETTLED[kind].fullmatch, text.levels(column))
    )


def rewrite(table: Table, kinds: Mapping[str, Kind], forms: Mapping[str, Notation]) -> Table:
    """These columns as `deriving` reads them. A value that does not fit stays as it was typed."""
    plain = {}
    for name, kind in kinds.items():
        column, form = table[name], forms[name]
        if kind == "number":
            plain[name] = numbers.plainly(_without_top_words(column), form.decimal, form.unit)
        elif kind in ("date", "datetime"):
            column = dates.year_first(translated(column), form.day_first is not False)
            plain[name] = dates.in_zone(column, form.timezone) if form.timezone else column
        elif kind == "time":
            column = translated(column)
            plain[name] = dates.as_clock(column, form.time) if form.time else column
    return table | plain


def as_numbers(column: Text) -> np.ndarray:
    """Each level's number, as far as it can be told without settling the column's form."""
    column = _without_top_words(column)
    unit = _unit(column, numbers.without_units(column)[1])
    return numbers.parse_numbers(numbers.plainly(column, None, unit))


def row_numbers(column: Text) -> np.ndarray:
    return as_numbers(column)[text.codes(column)]


def translated(column: Text) -> Text:
    """Dates and times with English names for months, and with "am" or "pm" last."""
    rewrites = []
    named = pc.struct_field(
        pc.extract_regex(column.dictionary, _IN_WORDS.format(f"{text.LETTER}+")), "month"
    )
    for name in named.drop_null().unique().to_pylist():
        if (place := lexicon.place_in("months", name)) is not None:
            rewrites.append(
                (_IN_WORDS.format(re.escape(name)), rf"\1-{calendar.month_abbr[place + 1]}-\3")
            )
    for half in ("am", "pm"):
        names = "|".join(lexicon.spelt("calendar", half))
        if text.matching(column, names).any():
            rewrites += [(rf"(\d?) ?(?:{names}) ?(\d.*)$", rf"\1 \2 {half}"), ("^ ", "")]
    after_time = rf"(:\d\d) ?({'|'.join(lexicon.spelt('calendar', 'clock'))})\.?$"
    rewrites += [(after_time, r"\1")] if text.matching(column, after_time).any() else []
    return dates.regular(column, rewrites)


def _without_top_words(column: Text) -> Text:
    """`70 or more` as `70`."""
    if numbers.is_plain(column):
        return column
    words = "|".join(lexicon.spelt("words", "or_more"))
    if not pc.any(pc.match_substring_regex(column.dictionary, rf"(?i)({words})$")).as_py():
        return column
    bare = pc.replace_substring_regex(column.dictionary, rf"(?i)^(\d+ ?\pL*?) ?(?:{words})$", r"\1")
    return text.text(column.indices, pc.utf8_trim_whitespace(bare))


def _evidence(column: Text, rows: int) -> Text:
    """Its first rows, with only the levels that they use."""
    codes = text.codes(column[:rows])
    used = np.bincount(codes) > 0
    return text.text((np.cumsum(used) - 1)[codes], column.dictionary[: len(used)].filter(used))


def _has_decimals(column: Text, mark: str) -> bool:
    """Whether many of its levels have this mark, where it can only be a decimal one."""
    clear = text.matching(column, numbers.DECIMAL[mark]) & ~text.matching(
        column, numbers.AMBIGUOUS[mark]
    )
    return bool(clear.sum() >= _ENOUGH_ROWS)


def _verdict(votes: Mapping[T, int], unclear: int, usual: T | None) -> T | None:
    """The way that the clear rows go, if they are enough to speak for the unclear ones."""
    (first, most), (_, others) = Counter(votes).most_common()
    enough = max(2, min(_ENOUGH_ROWS, (most + unclear) / _ENOUGH_PART))
    if most > _OUTVOTES * others and (most >= enough or not unclear):
        return first
    agreeing = sum(rows for way, rows in votes.items() if way == usual)
    contrary = most + others - agreeing
    return usual if contrary <= agreeing and (contrary < enough or not unclear) else None


def _number_form(
    name: str, column: Text, options: Notation, usual: Notation, has_commas: bool
) -> Notation:
    """`has_commas`: another column of the file has decimal commas."""
    bare, units = numbers.without_units(column := _without_top_words(column))
    unit, counts = _unit(column, units), text.counts(column)
    unclear = {mark: text.matching(bare, numbers.AMBIGUOUS[mark]) for mark in ".,"}
    either, values = unclear["."] | unclear[","], numbers.parse_numbers(bare)
    votes = {m: int(counts[text.matching(bare, numbers.DECIMAL[m]) & ~either].sum()) for m in ".,"}
    verdict: str | None = _verdict(votes, int(counts[either].sum()), usual.decimal)
    mark = options.decimal or verdict
    whole = values[~either & (values % 1 == 0)]
    if not options.decimal and usual.thousands and either.any() and not any(votes.values()):
        mark = "," if unclear["."].any() else "."
    if mark is None and either.any():
        # 1.234 is taken as it reads, unless the rest suggests otherwise. 1,234 never is.
        dwarfed = len(whole) > 2 and np.median(whole) > _DWARFS * np.median(values[either])
        if (
            unclear[","].any()
            or votes[","] > votes["."]
            or (not votes["."] and (has_commas or dwarfed))
        ):
            value = column.dictionary[int(either.argmax())].as_py()
            raise Question(
                f"Column {name!r} holds {value!r}, whose mark may stand for decimals or thousands. "
                "Say with --decimal whether the decimal mark is the comma or the point.",
                "--decimal",
            )
    read = numbers.parse_numbers(numbers.plainly(column, "," if mark == "," else ".", unit))
    read = read[~np.isnan(read)]
    thousands = bool((read >= 1000).any() and not (read % 1).any())
    return Notation.model_validate({"decimal": mark, "unit": unit, "thousands": thousands or None})


def _unit(column: Text, units: np.ndarray) -> str | None:
    """The unit that all but a few of the values with a unit have, if they are a fair share."""
    counts, rows = text.counts(column), Counter[str]()
    for unit, count in zip(units[units != ""], counts[units != ""]):
        rows[unit] += count
    unit = max(rows, key=rows.__getitem__, default="")
    most = sum(rows[one] for one in rows if numbers.singular(one) == numbers.singular(unit))
    return unit if most > _ONE_UNIT * rows.total() and most >= _WITH_UNITS * counts.sum() else None


def _date_form(name: str, column: Text, options: Notation, usual: Notation) -> Notation:
    """A plain date is often stored as midnight in UTC, which no time zone may move."""
    day_first = _day_first(name, column, usual) if options.day_first is None else options.day_first
    timezone = options.timezone or usual.timezone
    if timezone and len(column) >= _ENOUGH_ROWS:
        hours = dates.parse_hours(dates.year_first(column, day_first=True))
        timezone = timezone if np.nansum(hours) else None
    return Notation(day_first=day_first, timezone=timezone)


def _day_first(name: str, column: Text, usual: Notation) -> bool | None:
    votes, unclear, example = {True: 0, False: 0}, 0, ""
    firsts, short_years = set(), set()
    for level, rows in zip(text.levels(column), text.counts(column).tolist()):
        if not (found := re.match(dates.NUMERIC, level)):
            continue
        first, second = int(found[1]), int(found[2])
        if min(first, second) <= 12 < max(first, second) <= 31:
            votes[first > 12] += rows
        elif first != second and max(first, second) <= 12:
            unclear, example = unclear + rows, found[0]
        if len(found[3]) == 2:
            firsts.add(first)
            short_years.add(int(found[3]))
    if len(short_years) > max(2, len(firsts)) and max(short_years) <= 31:
        raise Question(
            f"Column {name!r} has dates of two-digit parts whose year seems to come first. Save "
            "them with four-digit years, or if the year does come last, give --day-first or "
            "--month-first."
        )
    order = _verdict(votes, unclear, usual.day_first)
    if order is None and (unclear or all(votes.values())):
        problem = f"holds dates such as {example!r} that may be day first or month first"
        if all(votes.values()):
            problem = "mixes day-first dates with month-first ones"
        raise Question(
            f"Column {name!r} {problem}. Say which with --day-first or --month-first.",
            "--day-first",
        )
    return order


def _time_form(column: Text, usual: Notation) -> dates.TimeForm | None:
    counts = text.counts(column)
    rows = {
        form: counts[text.matching(column, dates.AS_TIME[form])].sum() for form in dates.AS_TIME
    }
    bare = counts[text.matching(column, r"^[\d.,]+$")].sum()
    if bare <= counts[text.matching(column, dates.TIME)].sum():
        return None
    if bare < _ENOUGH_ROWS and usual.time and rows[usual.time] == bare:
        return usual.time
    return next((form for form in ("hour", "fraction") if rows[form] > bare / 2), "hhmm")
