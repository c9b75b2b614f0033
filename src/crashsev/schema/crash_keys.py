"""Finding the rows that share a crash. The target plays no part in it."""

from collections.abc import Mapping

import numpy as np

from crashsev.io import text
from crashsev.io.dates import parse_dates
from crashsev.io.keys import crash_groups, first_equal_row, mangled
from crashsev.io.text import Table, Text, header_key
from crashsev.schema import names
from crashsev.schema.column_names import Link
from crashsev.schema.coordinates import is_coordinate
from crashsev.schema.kinds import distinct
from crashsev.schema.names import WEEKDAY_HEADER
from crashsev.schema.national import Format
from crashsev.schema.targets import Target

_HELD_CONSTANT = 0.4
_SAMPLE_PAIRS = 20_000


def linking_key(
    tables: Mapping[str, Table], main: str, links: list[Link], format: Format
) -> list[str]:
    """The format's own crash id, or else the coarsest key by which the tables link."""
    table = tables[main]
    if format.crash_id in table and mangled(table[str(format.crash_id)]).mean() <= 0.5:
        return [str(format.crash_id)]
    keys = [next(iter(link.on)) for link in links]
    # A key that comes from a joined table leads up from it, so it is coarser still.
    return [min(keys, key=lambda key: distinct(table[key]) if key in table else 0)] if keys else []


def find_id(table: Table, kinds: Mapping[str, str]) -> list[str]:
    """A column named as the crash's id, or one whose repeats behave as a crash's rows do."""
    n, scores = text.n_rows(table), {}
    for name, column in table.items():
        if kinds[name] not in ("identifier", "category", "number") or is_coordinate(name):
            continue
        if distinct(column) < max(20, n / 50) or mangled(column).mean() > 0.5:
            continue
        if kinds[name] == "number" and text.matching(column, r"[.,]\d*[1-9]").any():
            continue
        held, adjacent = _repeats(table, name)
        is_token = distinct(column) >= n / 20 and text.matching(column, " ").mean() < 0.1
        # With few of the crash's own columns: its rows follow one another, or share their moment.
        moments = [other for other in table if kinds[other] in ("date", "time", "datetime")]
        by_rows = adjacent > 0.9 or (set(moments) <= held and len(held) >= (1 if moments else 2))
        behaves = len(held) >= _HELD_CONSTANT * (len(table) - 1) or (is_token and by_rows)
        if names.crash_id(name) or (behaves and (held or adjacent)):
            scores[name] = behaves, names.crash_id(name), names.any_id(name), len(held)
    return [max(scores, key=scores.__getitem__)] if scores else []


def starts_again(table: Table, crash_id: list[str], date: str) -> bool:
    """Whether rows with one id often differ in their dates, as when each year counts from 1."""
    first, days = first_equal_row([table[name] for name in crash_id]), text.identities(table[date])
    repeats = (first != np.arange(len(first))).sum()
    return bool((days != days[first]).sum() > max(10, repeats / 4))


def find_key(
    table: Table, kinds: Mapping[str, str], group: list[str], main: str, format: Format
) -> list[str]:
    """The columns that identify a row, as far as any do."""
    if group and main in format.tables:
        return [name for name in format.tables[main].key if name in table]

    def is_key(columns: list[str]) -> bool:
        first = first_equal_row([table[name] for name in columns])
        return bool((first == np.arange(len(first))).all())

    ids = [name for name in table if names.any_id(name) and name not in group and ": " not in name]
    ids = [name for name in ids if mangled(table[name]).mean() < 0.5]
    others = [name for name in table if kinds[name] == "identifier" and ": " not in name]
    options = [group, *([*group, name] for name in ids), [*group, *ids], *([n] for n in others)]
    return next((key for key in options if key and is_key(key)), group)


def find_date(table: Table, kinds: Mapping[str, str]) -> tuple[str | None, list[str]]:
    """The crash's own date, and the others. A report, a death or an update comes after it."""
    dated = [name for name in table if kinds[name] in ("date", "datetime")]
    days = {name: parse_dates(table[name]) for name in dated} if len(dated) > 1 else {}

    def merit(name: str) -> tuple[bool, bool, int, int]:
        gaps = [(other - days[name]) / np.timedelta64(1, "D") for other in days.values()]
        leads = sum(int(((gap > 0) & (gap < 1000)).sum()) for gap in gaps)
        is_other = names.outcome(name) or names.not_the_crash_s(name)
        blanks = int(text.blank(table[name]).sum())
        return blanks < len(table[name]) / 2, not is_other, leads, -blanks

    own = max(dated, key=merit, default=None)
    if own is None or names.outcome(own):
        return None, dated
    # The same day again, with its time, is the crash's too.
    same = [
        n
        for n in dated
        if n == own or ((days[n] == days[own]).mean() > 0.99 and kinds[n] != kinds[own])
    ]
    return own, [name for name in dated if name not in same]


def what_a_row_is(
    table: Table,
    target: Target,
    severity: Text | None,
    group: list[str],
    moment: list[str],
) -> str:
    """Rows that share a crash and its severity are vehicles, as far as the headers tell."""
    key = group or moment
    if severity is None:
        return "crash"
    first = first_equal_row([table[name] for name in key]) if key else np.arange(len(severity))
    repeats = np.flatnonzero(first != np.arange(len(first)))
    if group and len(repeats) < len(first) / 200:
        return "crash"
    if names.of_person(target.column) or target.table in ("people", "casualties"):
        return "person"
    if not key:
        return "record"
    if len(repeats) < len(first) / 20:
        return "crash"
    kappa = agreement(text.identities(severity), repeats, first[repeats])
    if kappa < 0.2 and not group:
        return "crash"
    if kappa < 0.98 and group:
        return "person"
    return "vehicle" if any("driver" in names.words(name) for name in table) else "record"


def find_moment(table: Table, kinds: Mapping[str, str], crash_id: list[str]) -> list[str]:
    """Columns that all of a crash's rows agree on, to keep them together even without an id."""

    def first(*wanted: str) -> list[str]:
        fullest = sorted(table, key=lambda name: text.blank(table[name]).mean() > 0.1)
        return [name for name in fullest if kinds[name] in wanted][:1]

    weekday = [name for name in table if WEEKDAY_HEADER.search(header_key(name))][:1]
    day, time = first("date", "datetime"), first("time")
    options = [day + time if day and time else first("datetime")]
    if not crash_id:
        options.append(weekday + time if time and not day else day)
        options.append([name for name in table if is_coordinate(name)])
        options.append(_agreed_by_neighbours(table))
        options.append([name for name in table if kinds[name] != "identifier"])
    for key in filter(None, options):
        sizes = np.bincount(crash_groups(table, crash_id, key))
        if len(sizes) >= min(50, sizes.sum() / 4) and sizes.max() <= max(10, sizes.sum() / 20):
            return key
    return []


def agreement(values: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> float:
    """Cohen's kappa of pairs of rows: 0 if they agree as often as any two rows, 1 if always."""
    shares = np.bincount(values - values.min()) / len(values)
    chance = shares @ shares
    return float((np.mean(values[rows] == values[partners]) - chance) / max(1 - chance, 1e-12))


def _repeats(table: Table, name: str) -> tuple[set[str], float]:
    """The columns that rows with the same value agree on, and how often such rows are adjacent."""
    first = first_equal_row([table[name]])
    repeats = np.flatnonzero(first != np.arange(len(first)))
    if len(repeats) < max(5, len(first) / 200):
        return set(), 0.0
    adjacent = float(np.mean(first[repeats] == first[repeats - 1]))
    repeats = repeats[:: len(repeats) // _SAMPLE_PAIRS + 1]
    others = (other for other, column in table.items() if other != name and distinct(column) > 1)
    held = {o for o in others if agreement(text.codes(table[o]), repeats, first[repeats]) > 0.9}
    return held, adjacent


def _agreed_by_neighbours(table: Table) -> list[str]:
    """A crash's rows usually follow one another, and repeat the crash's own columns."""
    rows = np.arange(1, text.n_rows(table))
    return [
        name
        for name, column in table.items()
        if agreement(text.codes(column), rows, rows - 1) > 0.25
    ]
