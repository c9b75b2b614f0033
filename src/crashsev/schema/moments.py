"""Columns that keep what may be one crash on one side of a split. No count rests on them."""

import numpy as np

from crashsev.io import text
from crashsev.io.text import Table
from crashsev.schema.columns import Columns, having
from crashsev.schema.crash_keys import CRASH_SIZED, agreement, when_columns
from crashsev.schema.keys import crash_groups, first_equal_row, repeated_rows
from crashsev.schema.meanings import COORDINATES, WHEN, Meaning

_GROUPS = 50  # Enough to cut into folds.
_ROWS_PER_GROUP = 4  # A small file needs only one group for this many rows.
_BIG_CRASH, _LARGEST = 10, 1 / 20  # A group may have this many rows, or this share of them.
# Separate crashes at one point differ in these, and the rows of one crash agree with this kappa.
_PASSING, _MOSTLY = (Meaning.LIGHT, Meaning.WEATHER, Meaning.CRASH_TYPE, Meaning.VEHICLE_COUNT), 0.5
_NEIGHBOURS = 0.25  # The kappa of a crash's column, if a quarter of the rows follow one of its own.


def find_moment(table: Table, columns: Columns, crash_id: list[str]) -> list[str]:
    """The first key that makes enough groups: a time, or without an id, one that is crash-sized."""

    def find(*meanings: Meaning) -> list[str]:
        return [name for name in having(columns, *meanings) if not columns[name].values.is_constant]

    def sizes(key: list[str]) -> np.ndarray:
        return np.bincount(crash_groups(table, crash_id, key))

    times, others = [when_columns(table, find)], []
    if not crash_id:
        if find(Meaning.WEEKDAY) and find(Meaning.TIME) and not find(Meaning.DATE):
            times.append(find(Meaning.WEEKDAY, Meaning.TIME))
        placing, shared = find(*WHEN, *COORDINATES), _agreed_by_neighbours(table, columns)
        if find(Meaning.DATE) or (find(*COORDINATES) and _agree(table, placing, find(*_PASSING))):
            others.append(placing)
        if set(placing) <= set(shared):
            others.append(shared)
    keys = [*times, *(key for key in others if sizes(key).mean() <= CRASH_SIZED)]
    return next((key for key in keys if key and _can_be_split(sizes(key))), [])


def _agree(table: Table, key: list[str], names: list[str]) -> bool:
    """Whether rows that share the key mostly agree on any of these columns too."""
    first = first_equal_row([table[name] for name in key])
    repeats = repeated_rows(first)
    kappas = (agreement(text.codes(table[name]), repeats, first[repeats]) for name in names)
    return bool(len(repeats)) and any(kappa > _MOSTLY for kappa in kappas)


def _agreed_by_neighbours(table: Table, columns: Columns) -> list[str]:
    """A crash's rows usually follow one another, and repeat the crash's own columns."""
    rows = np.arange(1, text.n_rows(table))
    return [n for n in columns if agreement(text.codes(table[n]), rows, rows - 1) > _NEIGHBOURS]


def _can_be_split(sizes: np.ndarray) -> bool:
    """Whether there are enough groups, and none so large that it would unbalance the sides."""
    rows = sizes.sum()
    are_enough = len(sizes) >= min(_GROUPS, rows / _ROWS_PER_GROUP)
    return bool(are_enough and sizes.max() <= max(_BIG_CRASH, _LARGEST * rows))
