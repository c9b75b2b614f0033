"""Finding the rows that share a crash. The target plays no part in it.

A row is a crash of its own, unless it shares a crash id with another, or its date, time and place.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from crashsev.io import text
from crashsev.io.text import Table, Text
from crashsev.schema import lexicon
from crashsev.schema.columns import Column, Columns, having
from crashsev.schema.keys import first_equal_row, repeated_rows
from crashsev.schema.meanings import ADDRESS, AGES, COORDINATES, IDS, WHEN, Known, Meaning
from crashsev.schema.national import Format
from crashsev.schema.values import KINDS_OF_ROAD, Values

# Finds a table's columns by their meanings.
Finder = Callable[..., list[str]]

# A table with any of these lists people or vehicles.
_OF_ONE_PARTY = (*AGES, Meaning.SEX, Meaning.ROAD_USER, Meaning.VEHICLE_TYPE, Meaning.INJURY)
_SAMPLE_PAIRS = 20_000  # Enough to measure agreement.
_HELD = 0.9  # The kappa of a column that a crash's rows all share.
_SOME_REPEATS = 1 / 200  # A smaller share of the rows may be records that were entered twice.
_MANY_REPEATS = 1 / 20  # Separate crashes share their date, time and place far less often.
_SLIPS = 2  # So many of a file's rows may differ from their crash by mistake.
_FEW_REPEATS = 5  # With fewer, agreement cannot be told from chance.
_TELLING_REPEATS = 400  # With more, no ordinary column differs in all of them by chance.
_MOST_ROWS = 20  # To a crash, on average.
_CHANCE = 0.01  # Two crashes may be this likely to agree on the parts of a date that a file has.
CRASH_SIZED = 8  # Rows to a group, on average.
_SAME_CRASH_KAPPA = 0.2  # Rows whose severities agree less than this are separate crashes.
_OFTEN = 1 / 4  # Of the repeats. Where ids start again, far more than this differ.


def settle(columns: Columns) -> None:
    """Leave the meaning "crash id" with one column at the most."""
    named = having(columns, Meaning.CRASH_ID)
    if any(columns[name].is_given for name in named):
        scores: dict[str, tuple[bool, ...]] = {
            name: (True,) for name in named if columns[name].is_given
        }
    else:
        scores = {name: _merit(columns, name) for name in columns if _may_be_an_id(columns, name)}
    best = max(
        (name for name in scores if any(scores[name][:2])),
        key=lambda name: scores[name],
        default=None,
    )
    for name in named:
        if name != best and not columns[name].is_given:
            columns[name].mean(Meaning.IDENTIFIER, "it is a reference, but not one to each crash")
    for name in scores:
        if name not in (best, *named) and _comes_in_runs(columns[name]):
            columns[name].mean(Meaning.IDENTIFIER, "each of its values is in one short run of rows")
    if best and best not in named:
        columns[best].mean(
            Meaning.CRASH_ID, "the rows that share it also share their date and time"
        )
    elif best and not columns[best].is_given and _numbers_the_rows(columns, best):
        columns[best].mean(Meaning.ROW_ID, "rows of one date, time and place each have their own")


def settle_parties(columns: Columns) -> None:
    """In a table of people or vehicles, a street that differs within a crash is where they live."""
    if not (having(columns, *_OF_ONE_PARTY) and (named := having(columns, Meaning.CRASH_ID))):
        return
    table = _table_of(columns)
    key = with_year(table, named, partial(having, columns))
    for name in having(columns, *WHEN, *ADDRESS, Meaning.AREA):
        if not columns[name].is_given and _differing(table, key, [name]):
            meaning = Meaning.PERSONAL if columns[name].meaning in ADDRESS else Meaning.OTHER
            columns[name].meaning, columns[name].evidence = meaning, "it differs within a crash"
            columns[name].kind = "personal" if meaning == Meaning.PERSONAL else columns[name].kind


def when_columns(table: Table, find: Finder) -> list[str]:
    """Those that together give the day and the time of day, or none."""
    day = find(Meaning.DATE)[:1] or [
        name for part in (Meaning.YEAR, Meaning.MONTH, Meaning.DAY) for name in find(part)[:1]
    ]
    if not (find(Meaning.DATE) or (find(Meaning.MONTH) and find(Meaning.DAY))):
        return []
    if time := [name for name in find(Meaning.TIME) if text.distinct(table[name]) > 2][:1]:
        return [*day, *time]
    if Values(table[day[0]]).temporal(Meaning.DATE) == "datetime":
        return day
    return [*day, *find(Meaning.HOUR, Meaning.MINUTE)] if find(Meaning.HOUR) else []


def address_columns(table: Table, find: Finder) -> list[str]:
    """Those that name a place, the road first, or none if they name too few to tell any apart."""
    roads = [name for name in find(Meaning.ROAD) if text.distinct(table[name]) > KINDS_OF_ROAD]
    return list(dict.fromkeys([*roads, *find(*ADDRESS, Meaning.AREA)])) if roads else []


def same_crash(table: Table, when: list[str], place: list[Text]) -> np.ndarray:
    """For each row, the first of its date, time and place, if it has them."""
    key = [*(table[name] for name in when), *place]
    blank = [lexicon.missing(one)[text.codes(one)] for one in key[: len(when) + 1]]
    return np.where(np.any(blank, axis=0), np.arange(len(key[0])), first_equal_row(key))


def with_year(table: Table, crash_id: list[str], find: Finder) -> list[str]:
    """The id, and whatever tells apart the crashes that share it: the year, the date or the time.

    Ids may start again in each year, or in each police force.
    """
    marks = [name for name in find(*WHEN, *COORDINATES) if text.distinct(table[name]) > 1]

    def is_shared(key: list[str]) -> bool:
        """One column alone may be a vehicle's own, such as its year or where it came to rest."""
        return 2 * len(_differing(table, key, marks)) > len(marks)

    key = list(crash_id)
    if not (_n_repeats(table, key) and is_shared(key)):
        return key
    key += _differing(table, key, find(Meaning.YEAR)[:1])
    if is_shared(key):
        for name in marks:
            if _n_repeats(table, [*key, name]) < _n_repeats(table, key):
                key.append(name)
    return key


def collisions(table: Table, key: list[str], find: Finder) -> int:
    """The rows that share this key with another crash, if those are too many to be slips."""
    finer = with_year(table, key, find)
    return _n_repeats(table, key) - _n_repeats(table, finer)


def find_key(
    table: Table, columns: Columns, group: list[str], main: str, format: Format
) -> list[str]:
    """The columns that identify a row, as far as any do. `columns` are the table's own."""
    if group and main in format.tables:
        return [name for name in format.tables[main].key if name in table]
    ids = [name for name in columns if columns[name].meaning in IDS and name not in group]
    ids = [name for name in ids if not columns[name].values.are_mangled]
    others = [name for name in columns if columns[name].kind == "identifier"]
    others = [name for name in others if columns[name].values.are_references]
    # A party's number may have any header. No other column tells all of a crash's rows apart.
    unnamed = [n for n in columns if group and columns[n].meaning.known == Known.CANNOT_TELL]
    counters = [name for name in unnamed if columns[name].values.agree_with(Meaning.PERSON_COUNT)]
    options = [group, *([*group, name] for name in ids), [*group, *ids]]
    if group and _n_repeats(table, group) > _TELLING_REPEATS:
        options += [[*group, name] for name in counters]
    options += [[name] for name in others]
    return next((key for key in options if key and not _n_repeats(table, key)), group)


def what_a_row_is(
    columns: Columns, severity: Text, is_injury: bool, first: np.ndarray | None, is_sure: bool
) -> str:
    """`first` has the first row of each row's crash, if anything tells, and `is_sure` whether that
    is a count's key. `is_injury`: the target is a person's own.
    """
    repeats = np.empty(0, int) if first is None else repeated_rows(first)
    share = len(repeats) / len(severity)
    if is_injury and (not is_sure or share >= _SOME_REPEATS):
        return "person"
    if first is None or share < _MANY_REPEATS:
        return "crash"
    kappa = agreement(text.identities(severity), repeats, first[repeats])
    if kappa < _SAME_CRASH_KAPPA and not is_sure:
        return "crash"
    if kappa < _HELD and is_sure:
        return "person"
    if having(columns, Meaning.DRIVER_AGE):
        return "vehicle"
    return "person" if having(columns, Meaning.INJURY, Meaning.AGE) else "record"


def agreement(values: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> float:
    """Cohen's kappa of pairs of rows: 0 if they agree as often as any two rows, 1 if always."""
    chance = _chance_of_agreeing(values)
    return float((np.mean(values[rows] == values[partners]) - chance) / max(1 - chance, 1e-12))


def _chance_of_agreeing(values: np.ndarray) -> float:
    shares = np.bincount(values - values.min()) / len(values)
    return float(shares @ shares)


def _table_of(columns: Columns) -> Table:
    return {name: column.values.column for name, column in columns.items()}


def _n_repeats(table: Table, key: list[str]) -> int:
    return len(_repeats(table, key)[0])


def _repeats(table: Table, key: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat an earlier one's key, and those earlier rows."""
    first = first_equal_row([table[name] for name in key])
    repeats = repeated_rows(first)
    return repeats, first[repeats]


def _differing(table: Table, key: list[str], names: list[str]) -> list[str]:
    """Those columns in which rows with one key often differ, as when each year counts from 1."""
    repeats, first = _repeats(table, key)
    often = max(_SLIPS, _OFTEN * len(repeats))
    columns = ((name, text.identities(table[name])) for name in names)
    return [name for name, values in columns if (values[repeats] != values[first]).sum() > often]


def _may_be_an_id(columns: Columns, name: str) -> bool:
    column = columns[name]
    if column.values.are_mangled or column.is_given:
        return False
    is_free = column.meaning.known == Known.CANNOT_TELL or column.meaning in IDS
    is_varied = column.values.distinct >= len(column.values.column) / _MOST_ROWS
    is_token = (
        is_varied and column.values.agree_with(Meaning.CRASH_ID) and column.kind != "free text"
    )
    return column.meaning == Meaning.CRASH_ID or (
        is_free and is_token and column.meaning != Meaning.PARTY_ID
    )


def _merit(columns: Columns, name: str) -> tuple[bool, ...]:
    """Whether its repeats are a crash's rows, its header says so, and it is seldom blank."""
    column = columns[name]
    is_filled = column.values.filled >= (1 - _MANY_REPEATS) * len(column.values.column)
    is_named = column.meaning == Meaning.CRASH_ID
    return is_filled and _repeats_crashes(columns, name), is_named, is_filled, column.meaning in IDS


def _repeats_crashes(columns: Columns, name: str) -> bool:
    """Whether the rows that share it also share their time and place, beyond chance."""
    table = _table_of(columns)
    repeats, first = _repeats(table, [name])
    if len(repeats) < max(_FEW_REPEATS, _SOME_REPEATS * len(table[name])):
        return False
    step = len(repeats) // _SAMPLE_PAIRS + 1
    varied = [
        one for one in having(columns, *WHEN, *COORDINATES) if columns[one].values.distinct > 1
    ]
    codes = {one: text.codes(table[one]) for one in varied}
    if any(agreement(own, repeats[::step], first[::step]) < _HELD for own in codes.values()):
        return False
    when = [one for one in varied if columns[one].meaning in WHEN]
    if not when or _chance_of_agreeing(first_equal_row([table[one] for one in when])) > _CHANCE:
        return False
    # A figure for the whole day, such as its traffic, is no finer than the date.
    is_timed = having(columns, Meaning.TIME, Meaning.HOUR) or columns[when[0]].kind == "datetime"
    return bool(is_timed or _n_repeats(table, when) > len(repeats))


def _comes_in_runs(column: Column) -> bool:
    """As an id does, if a file lists each crash's rows together."""
    runs = 1 + np.count_nonzero(np.diff(text.codes(column.values.column)))
    rows, distinct = len(column.values.column), column.values.distinct
    return bool(runs == distinct >= rows / CRASH_SIZED) and column.meaning not in IDS


def _numbers_the_rows(columns: Columns, name: str) -> bool:
    """Whether an id never repeats, though many rows share a date, a time and a place."""
    table = _table_of(columns)
    find = partial(having, columns)
    when, place = when_columns(table, find), find(*COORDINATES) or address_columns(table, find)
    n = len(table[name])
    if not (when and place) or _n_repeats(table, [name]) >= _SOME_REPEATS * n:
        return False
    first = same_crash(table, when, [table[one] for one in place])
    return len(repeated_rows(first)) >= _MANY_REPEATS * n
