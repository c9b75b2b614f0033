"""Finding the rows that share a crash. The target plays no part in it."""

from collections.abc import Mapping

import numpy as np

from crashsev.datasets import stats19
from crashsev.datasets.deriving import WEEKDAY_HEADER
from crashsev.datasets.grouping import crash_groups, first_equal_row, mangled
from crashsev.discovery import names
from crashsev.discovery.kinds import distinct, is_coordinate
from crashsev.reading import text
from crashsev.reading.text import Table, header_key

_HELD_CONSTANT = 0.4
_SAMPLE_PAIRS = 20_000


def find_id(table: Table, kinds: Mapping[str, str]) -> str | None:
    """A column named as the crash's id, or one whose repeats hold 40% of the others constant."""
    if stats19.ID in table and mangled(table[stats19.ID]).mean() <= 0.5:
        return stats19.ID
    n, scores = text.n_rows(table), {}
    for name, column in table.items():
        if kinds[name] not in ("identifier", "category", "number") or is_coordinate(name):
            continue
        if distinct(column) < max(20, n / 50) or mangled(column).mean() > 0.5:
            continue
        if kinds[name] == "number" and text.matching(column, r"[.,]\d*[1-9]").any():
            continue
        held = _share_held_constant(table, name)
        if names.crash_id(name) or held >= _HELD_CONSTANT:
            scores[name] = held >= _HELD_CONSTANT, names.crash_id(name), names.any_id(name), held
    return max(scores, key=scores.__getitem__, default=None)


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


def _share_held_constant(table: Table, name: str) -> float:
    first = first_equal_row([table[name]])
    repeats = np.flatnonzero(first != np.arange(len(first)))
    if len(repeats) < max(5, len(first) / 200):
        return 0.0
    repeats = repeats[:: len(repeats) // _SAMPLE_PAIRS + 1]
    others = [
        text.codes(column)
        for other, column in table.items()
        if other != name and distinct(column) > 1
    ]
    return float(np.mean([agreement(codes, repeats, first[repeats]) > 0.9 for codes in others]))


def _agreed_by_neighbours(table: Table) -> list[str]:
    """A crash's rows usually follow one another, and repeat the crash's own columns."""
    rows = np.arange(1, text.n_rows(table))
    return [
        name
        for name, column in table.items()
        if agreement(text.codes(column), rows, rows - 1) > 0.25
    ]
