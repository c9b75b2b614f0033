"""Settling how a file spells each column of numbers, dates or times, and rewriting it plainly.

An option wins. Then comes the column's own evidence, of which one odd cell is never enough, and
then how the training file spelt it. Where none of these tells, the user is asked.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from crashsev.datasets.declaration import Form, Kind
from crashsev.reading import dates, numbers, text
from crashsev.reading.text import Table, Text
from crashsev.support.errors import Question

T = TypeVar("T")

# A file's form is settled on its first rows, however it is cut into batches.
EVIDENCE_ROWS = 100_000
_ENOUGH_ROWS = 10


def look(
    table: Table, kinds: Mapping[str, Kind], options: Form, usual: Mapping[str, Form]
) -> dict[str, Form]:
    """The form of each of these columns. `usual` has the training file's."""
    forms, questions = {}, []
    for name, kind in kinds.items():
        try:
            forms[name] = _look(
                name, _evidence(table[name]), kind, options, usual.get(name, Form())
            )
        except Question as question:
            questions.append(question)
    if questions:
        raise Question.together(questions)
    return forms


def rewrite(table: Table, kinds: Mapping[str, Kind], forms: Mapping[str, Form]) -> Table:
    """These columns as `deriving` reads them. A value that does not fit stays as it was typed."""
    plain = {}
    for name, kind in kinds.items():
        column, form = table[name], forms[name]
        if kind == "number":
            plain[name] = numbers.plainly(column, form.decimal, form.unit)
        elif kind in ("date", "datetime"):
            plain[name] = dates.year_first(column, form.day_first is not False)
        elif kind == "time" and form.time:
            plain[name] = dates.as_clock(column, form.time)
    return table | plain


def as_numbers(column: Text) -> np.ndarray:
    """Each level's number, as far as it can be told without settling the column's form."""
    unit = None if numbers.is_plain(column) else _unit(column, numbers.without_units(column)[1])
    return numbers.parse_numbers(numbers.plainly(column, None, unit))


def _evidence(column: Text) -> Text:
    head = column[:EVIDENCE_ROWS]
    used = text.counts(head) > 0
    return text.text((np.cumsum(used) - 1)[text.codes(head)], head.dictionary.filter(used))


def _look(name: str, column: Text, kind: Kind, options: Form, usual: Form) -> Form:
    if kind == "number":
        return _number_form(name, column, options, usual)
    if kind == "time":
        return Form(time=_time_form(dates.ungrouped(column), usual))
    if kind == "category" or options.day_first is not None:
        return Form(day_first=None if kind == "category" else options.day_first)
    return Form(day_first=_day_first(name, column, usual))


def _verdict(votes: Mapping[T, int], unclear: int, usual: T | None) -> T | None:
    """The way that the clear rows go, if they are enough to speak for the unclear ones."""
    (first, most), (_, others) = Counter(votes).most_common()
    enough = max(2, min(_ENOUGH_ROWS, (most + unclear) / 10))
    if most > 9 * others and (most >= enough or not unclear):
        return first
    agreeing = sum(rows for way, rows in votes.items() if way == usual)
    contrary = most + others - agreeing
    return usual if contrary <= agreeing and (contrary < enough or not unclear) else None


def _number_form(name: str, column: Text, options: Form, usual: Form) -> Form:
    if numbers.is_plain(column) and usual.decimal != ",":
        return Form(decimal=options.decimal)
    bare, units = numbers.without_units(column)
    unit, counts = _unit(column, units), text.counts(column)
    if options.decimal:
        return Form(decimal=options.decimal, unit=unit)
    unclear = {mark: text.matching(bare, numbers.AMBIGUOUS[mark]) for mark in ".,"}
    either = unclear["."] | unclear[","]
    votes = {m: int(counts[text.matching(bare, numbers.DECIMAL[m]) & ~either].sum()) for m in ".,"}
    mark = _verdict(votes, int(counts[either].sum()), usual.decimal)
    # 1.234 is taken as it reads, unless commas suggest otherwise. 1,234 may be 1,000 times out.
    if mark is None and either.any() and (unclear[","].any() or votes[","] > votes["."]):
        value = column.dictionary[int(either.argmax())].as_py()
        raise Question(
            f"Column {name!r} holds {value!r}, whose mark may stand for decimals or thousands. "
            "Say which mark is the decimal one with --decimal , or --decimal .",
            ["--decimal", "," if votes[","] > votes["."] else "."],
        )
    return Form.model_validate({"decimal": mark, "unit": unit})


def _unit(column: Text, units: np.ndarray) -> str | None:
    """The unit that all but a few of the values with a unit have, if they are a fair share."""
    counts, rows = text.counts(column), Counter[str]()
    for unit, count in zip(units[units != ""], counts[units != ""]):
        rows[unit] += count
    unit, most = (rows.most_common(1) or [("", 0)])[0]
    return unit if most > 0.9 * rows.total() and most >= counts.sum() / 20 else None


def _day_first(name: str, column: Text, usual: Form) -> bool | None:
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
            "--month-first.",
            [],
        )
    order = _verdict(votes, unclear, usual.day_first)
    if order is None and (unclear or all(votes.values())):
        problem = f"holds dates such as {example!r} that may be day first or month first"
        if all(votes.values()):
            problem = "mixes day-first dates with month-first ones"
        raise Question(
            f"Column {name!r} {problem}. Say which with --day-first or --month-first.",
            ["--month-first" if votes[False] > votes[True] else "--day-first"],
        )
    return order


def _time_form(column: Text, usual: Form) -> dates.TimeForm | None:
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
