"""Finding rows that are copies, or near copies, of one another. The target plays no part in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import Categories, Values

# Numbers this many standard deviations apart count as equal. One column in ten may differ outright.
_CLOSE, _MAY_DIFFER = 0.25, 0.1
# A pair counts only if fewer than this many of all the rows should be as like it by chance.
_BY_CHANCE, _PER_DIFFERENCE = 0.01, 0.001
_ROUNDS = 6
_QUANTILES = 10_000
_ONE_ROUND_FROM = 2_000_000  # Rows. Each round sorts them all.
_CHANCE_CORRELATION = 0.05  # Five standard errors, with `_QUANTILES` pairs.


@dataclass
class Column:
    """`values` are codes, or numbers in standard deviations with a missing one far from them."""

    values: np.ndarray
    is_number: bool
    ranked: np.ndarray  # An even sample of the values, in order.

    @classmethod
    def of(cls, values: Values) -> Self:
        is_number = not isinstance(values, Categories)
        if isinstance(values, Categories):
            values = values.codes
        elif len(known := values[~np.isnan(values)].astype(float)):
            values = ((values - known.mean()) / (known.std() or 1)).astype(np.float32)
        values = np.nan_to_num(values, nan=-1e4)
        return cls(values, is_number, np.sort(values[:: len(values) // _QUANTILES + 1]))

    def differs(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        first, second = self.values[a], self.values[b]
        return np.abs(first - second) > _CLOSE if self.is_number else first != second

    def distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """From 0 to 1."""
        first, second = self.values[a], self.values[b]
        gap = np.abs(first - second).clip(max=1) if self.is_number else first != second
        return gap.astype(np.float32, copy=False)

    def chance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The share of rows whose value is as near to the first's as the second's is."""
        value = self.values[a]
        gap = np.abs(value - self.values[b]) if self.is_number else 0
        near = self.ranked.searchsorted(value + gap, "right") - self.ranked.searchsorted(
            value - gap
        )
        return np.where(self.differs(a, b), 1, near.clip(1) / len(self.ranked))


def near_copies(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows, of different groups, that are too alike to be chance."""
    values: list[Any] = list(data.inputs.values())
    if data.latitude is not None and not set(data.place or ()) & data.inputs.keys():
        values += [data.latitude, data.longitude]
    columns, allowed = list(map(Column.of, values)), int(_MAY_DIFFER * len(values) + 0.5)
    day = np.zeros(len(data), int)
    if data.date is not None:  # A copy keeps its date, which stands for its month and the like.
        _, first, day = np.unique(data.date.astype(int), return_index=True, return_inverse=True)
        is_shared = len(first) < 0.9 * len(data)
        columns = [
            c for c in columns if not (is_shared and (c.values == c.values[first][day]).all())
        ]
    columns.append(Column.of(Categories(day, ())))
    a, b = np.concatenate(list(_candidates(columns, allowed)), axis=1)
    apart = (data.groups[a] != data.groups[b]) & (day[a] == day[b])
    a, b, differences = a[apart], b[apart], np.zeros(apart.sum(), int)
    for column in columns:
        differences += column.differs(a, b)
        a, b, differences = (part[differences <= allowed] for part in (a, b, differences))
    chance = np.prod([c.chance(a, b) ** own for c, own in zip(columns, _novelty(columns))], axis=0)
    expected = chance * len(data) / _PER_DIFFERENCE**differences
    is_rife = (expected < _BY_CHANCE).sum() > len(
        data
    ) / 10  # Then commonplace rows have copies too.
    unlikely = expected < (20 * _BY_CHANCE if is_rife else _BY_CHANCE)
    return a[unlikely], b[unlikely]


def joined(groups: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The groups, with those of each pair made one."""
    if not len(a):
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(a), bool), (groups[a], groups[b])), (groups.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][groups]


def _novelty(columns: list[Column]) -> np.ndarray:
    """The share of each column that the others do not tell, so that no fact counts twice."""
    a, b = np.random.default_rng(0).integers(len(columns[0].values), size=(2, _QUANTILES))
    gaps = np.array([column.distance(a, b) for column in columns], float)
    gaps = (gaps - gaps.mean(1, keepdims=True)) / (gaps.std(1, keepdims=True) + 1e-9)
    overlap = np.abs(gaps @ gaps.T / _QUANTILES)
    return 1 / np.where(overlap > _CHANCE_CORRELATION, overlap, 0).sum(1).clip(1)


def _candidates(columns: list[Column], allowed: int) -> Iterator[np.ndarray]:
    """Neighbours in a sorted list, among rows that share a coarse copy of most columns.

    The first round uses every column, and so finds every exact copy.
    """
    rng = np.random.default_rng(0)
    rounds = 1 + (len(columns[0].values) < _ONE_ROUND_FROM) * (_ROUNDS - 1)
    for number in range(rounds):
        key, line = np.zeros(len(columns[0].values), np.uint64), np.zeros(len(columns[0].values))
        for place, column in enumerate(columns):
            if allowed and number and place % (_ROUNDS - 1) == number - 1:
                continue
            cell = column.values
            if column.is_number:
                line += rng.normal() * cell
                cell = np.floor(cell / 2 + rng.random()).astype(np.int64)
            key += cell.astype(np.uint64) * rng.integers(2**63, dtype=np.uint64)
        order = np.lexsort((line, key))
        pairs = np.array([order[:-1], order[1:]])
        yield pairs[:, key[pairs[0]] == key[pairs[1]]]
