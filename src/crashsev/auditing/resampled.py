"""Telling that a file has been oversampled already, so that no score on it can be trusted."""

from dataclasses import replace

import numpy as np
import scipy

from crashsev.data.copies import Column, near_copies
from crashsev.data.dataset import Dataset
from crashsev.support.errors import quoted

_LEVEL = 1e-4
# The share of a class that are copies, how many times that in another, and how many keep the class.
_COPIED, _RATIO, _AGREEING = 0.3, 4, 0.95
# How often a severe row has a nearer neighbour than a slight one. Real files give 0.17 to 0.58.
_CROWDED, _PACKED, _SCATTERED = 0.6, 0.75, 0.3
_LEAST_ROWS, _ASKED, _SEARCHED = 100, 1000, 5000


def signs(data: Dataset) -> str | None:
    """In words, if a class is full of copies of rows, or of blends such as SMOTE makes."""
    return _copies(data) or _fractions(data) or _blends(data)


def _copies(data: Dataset) -> str | None:
    rows = np.bincount(data.y)
    joined = np.count_nonzero(np.bincount(_crashes(data))) - np.count_nonzero(
        np.bincount(data.groups)
    )
    judged = np.flatnonzero(rows >= _LEAST_ROWS / 2)
    if len(judged) < 2 or joined < _COPIED / 2 * rows[judged].min():
        return None
    a, b = near_copies(replace(data, groups=_crashes(data)))
    copied = np.bincount(data.y[np.union1d(a, b)], minlength=len(rows))
    shares = copied / rows.clip(1)
    most, least = judged[shares[judged].argmax()], judged[shares[judged].argmin()]
    chance = _RATIO * rows[most] / (_RATIO * rows[most] + rows[least])
    p = scipy.stats.binom.sf(copied[most] - 1, copied[most] + copied[least], chance)
    if shares[most] < _COPIED or p >= _LEVEL:
        return None
    # Crashes that merely look alike often end differently.
    if np.mean((data.y[a] == data.y[b])[(data.y[a] == most) | (data.y[b] == most)]) < _AGREEING:
        return None
    return (
        f"{shares[most]:.0%} of the {data.classes[most]!r} rows are copies or near copies of other "
        f"rows, against {shares[least]:.0%} of the {data.classes[least]!r} ones"
    )


def _fractions(data: Dataset) -> str | None:
    """Blending whole numbers makes fractions, in each such column of the classes that grew."""
    rows, blended = np.bincount(data.y), []
    for name, values in data.inputs.items():
        if isinstance(values, np.ndarray) and (values[data.y == 0] % 1 == 0).all():
            blended += [name] * bool((values % 1 > 0).sum() >= _LEAST_ROWS / 2)
    if len(blended) < 2 or rows[0] < _LEAST_ROWS:
        return None
    return f"{quoted(blended, 3)} hold fractions, but never in the {data.classes[0]!r} rows"


def _blends(data: Dataset) -> str | None:
    """Real severe crashes are rarer than slight ones, and no more alike."""
    rows = np.bincount(data.y, minlength=data.n_classes)
    for label in np.flatnonzero(rows >= max(_LEAST_ROWS, 0.4 * rows[0])):
        if label < data.declaration.first_ksi or rows[0] < _LEAST_ROWS:
            continue
        size = min(rows[0], rows[label], _SEARCHED)
        columns = list(map(Column.of, data.inputs.values()))
        slight, severe = (_nearest(data, columns, one, size) for one in (0, int(label)))
        nearer = scipy.stats.mannwhitneyu(slight, severe).statistic / len(slight) ** 2
        reach = scipy.stats.norm.isf(_LEVEL) / np.sqrt(6 * len(slight))
        is_balanced = abs(rows[label] - rows[0]) <= rows[0] / 20
        is_crowded = nearer - reach > (_CROWDED if is_balanced else _PACKED)
        if is_crowded or (rows[label] == rows[0] and nearer + reach < _SCATTERED):
            return (
                f"the {rows[label]:,} {data.classes[label]!r} rows lie far "
                f"{'closer together' if is_crowded else 'wider apart'} than the {rows[0]:,} "
                f"{data.classes[0]!r} ones, as made-up rows do"
            )
    return None


def _crashes(data: Dataset) -> np.ndarray:
    """The groups as the keys alone make them: a crash's own rows are alike, and are no copies."""
    return data.groups if data.keyed is None else data.keyed


def _nearest(data: Dataset, columns: list[Column], label: int, size: int) -> np.ndarray:
    """For some of a class's rows, how many columns part each from the nearest of `size` others."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(data.y == label))[:size]
    asked = rows[:_ASKED, None]
    distances = sum(column.distance(asked, rows) for column in columns)
    groups = _crashes(data)
    return np.where(groups[asked] == groups[rows], np.inf, distances).min(1)
