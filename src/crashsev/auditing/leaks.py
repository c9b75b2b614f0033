"""The screen for inputs that give the target away.

Each column is cut into sets of rows: its levels, the tails of its numbers, and where it is filled
in. A set's likelihood ratio is how many times as often severe rows fall in it as the others do.
docs/trust.md has the rules and their measured errors.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column
from crashsev.io.columns import UNKNOWN, Categories, Values
from crashsev.io.text import label_key
from crashsev.preprocessing.splitting import at_most, folds
from crashsev.schema import national, scales
from crashsev.schema.meanings import Known, Meaning

# A column whose ratios all lie within 1/5 to 5 is left out once in 100 screens at the most.
LEVEL, HONEST_RATIO = 0.01, 5
# A leak also has to be large enough to matter. Honest fields, such as the kind of road user, stay
# well under this likelihood ratio.
_LEAK_RATIO = 15
# At this ratio, one side of the scale all but never falls in the set.
_EXCLUSIVE_RATIO = 200
# The set is nearly all severe (its precision), or holds this share of one side (its recall).
_MIN_PRECISION, _MIN_RECALL = 0.9, 1 / 3
NAMED = "it is known only after the crash"
_OF_ROAD_USERS = (Meaning.ROAD_USER, Meaning.INVOLVES, Meaning.PROTECTION, Meaning.MANOEUVRE)
_SAMPLE_ROWS = 200_000
_FEW_LEVELS = 20
_TAILS = np.array([0.002, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5])
# Other counts rebuild a leaking one if they leave this share of its variance. One is subtracted
# if its weight is nearer to -1 than to 0.
_UNEXPLAINED, _SUBTRACTED = 0.25, -0.5


class _Set(NamedTuple):
    """Its rows per class. If a field `exists` only after an injury, that too is a leak."""

    where: str
    counts: np.ndarray
    exists: bool = False
    speaks_of_injury: bool = False


def screen(rows: Dataset) -> dict[str, str]:
    """Each column that should not be an input, and why."""
    return known_afterwards(rows) | giveaways(rows)


def known_afterwards(rows: Dataset) -> dict[str, str]:
    """Those that their meanings rule out."""
    d = rows.declaration
    return {name: NAMED for name in d.inputs if d.meaning(name).known == Known.AFTERWARDS}


def giveaways(rows: Dataset) -> dict[str, str]:
    """Those that the rows show, whatever their names."""
    rows = at_most(rows, _SAMPLE_ROWS, seed=0)
    # A crash's rows are not independent, so one of them speaks for it.
    shuffled = np.random.default_rng(0).permutation(len(rows))
    single = rows[shuffled[np.unique(rows.groups[shuffled], return_index=True)[1]]]
    format, counts = national.named(rows.declaration.format), _counts(rows)
    found = {}
    for field, values in single.inputs.items():
        if format.main_fields_only and field in format.kinds:  # Known not to follow from severity.
            continue
        # A pedestrian's crash always injures somebody, and that is no leak.
        is_own = not (
            rows.declaration.meaning(field) in _OF_ROAD_USERS
            or rows.declaration.column(field).level
        )
        sets = list(_sets(values, single, is_own, is_own and field in counts))
        if how := _tested(sets, single):
            found[field] = how
    found |= _complements(counts, found, rows)
    columns = {source_column(field, rows.declaration): how for field, how in found.items()}
    return {column: f"it gives the target away ({how})" for column, how in columns.items()}


def _sets(values: Values, rows: Dataset, is_own: bool, is_count: bool) -> Iterator[_Set]:
    def tally(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(rows.y[chosen], minlength=rows.n_classes)

    def tails(numbers: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        if len(known := numbers[~np.isnan(numbers)]):
            for edge in np.unique(np.quantile(known, [0, *_TAILS, *(1 - _TAILS)], method="lower")):
                yield f"above {edge:g}", tally(numbers > edge)
                yield f"{edge:g} or less", tally(numbers <= edge)

    if isinstance(values, Categories):
        blank = np.array([label_key(x) == label_key(UNKNOWN) for x in values.labels])[values.codes]
        yield _Set("it is filled in", tally(~blank), exists=is_own)
        k, n = rows.n_classes, len(values.labels)
        table = np.bincount(values.codes.astype(int) * k + rows.y, minlength=n * k).reshape(n, k)
        for code in np.flatnonzero(table.sum(1) >= 3):
            label = values.labels[code]
            speaks = n <= _FEW_LEVELS and _speaks_of_injury(label)
            yield _Set(f"it is {label!r}", table[code], speaks_of_injury=speaks)
        if n > _FEW_LEVELS:  # Its levels may be too small to judge one by one.
            pooled = tails(_severity_elsewhere(values, rows))
            yield from (_Set("it has certain levels", counts) for _, counts in pooled)
        numbers = _as_numbers(values) if is_count else None
    else:
        blank, numbers = np.isnan(values), values
        yield _Set("it is filled in", tally(~blank), exists=is_own)
        yield _Set("it is blank", tally(blank))
        yield from (_Set(f"it is {where}", counts) for where, counts in tails(values))
    if is_count and numbers is not None and (numbers == 0).any():
        yield _Set("it is above 0", tally(numbers > 0), exists=True)


def _speaks_of_injury(label: str) -> bool:
    """A road may be "minor" and damage "serious", but neither is "injured" or "fatal"."""
    return len(label) > 2 and bool(scales.mentions(label) & {"injured", "fatal"})


def _severity_elsewhere(values: Categories, rows: Dataset) -> np.ndarray:
    """The mean class of each row's level, in the other folds."""
    means, n = np.empty(len(rows)), len(values.labels)
    for kept, held in folds(rows.y, rows.groups, 5, seed=0):
        sums, sizes = (np.bincount(values.codes[kept], w, n) for w in (rows.y[kept], None))
        means[held] = ((sums + rows.y.mean()) / (sizes + 1))[values.codes[held]]
    return means


@np.errstate(invalid="ignore", divide="ignore")
def _tested(sets: list[_Set], rows: Dataset) -> str | None:
    """In words, the clearest set that is a leak at any cut of the scale, if one is."""
    # (sets, cuts): the set's rows above each cut, and below it.
    counts, totals = (
        np.array([one.counts for one in sets]),
        np.bincount(rows.y, None, rows.n_classes),
    )
    below, all_below = counts.cumsum(1)[:, :-1], totals.cumsum()[:-1]
    size = counts.sum(1, keepdims=True)
    above, all_above = size - below, totals.sum() - all_below
    ratio = (above / all_above) / (below / all_below)
    exists, speaks = (
        np.array([[getattr(one, flag)] for one in sets]) for flag in ("exists", "speaks_of_injury")
    )
    honest = np.where(speaks, 1, HONEST_RATIO)

    # Given its size, a set's severe rows are at most binomial, with these chances at the limits.
    high, low = (r * all_above / (r * all_above + all_below) for r in (honest, 1 / honest))
    is_ksi = np.arange(1, rows.n_classes) >= rows.declaration.first_ksi
    raises = (
        is_ksi
        & (ratio >= _LEAK_RATIO)
        & ((above >= _MIN_PRECISION * size) | (above >= _MIN_RECALL * all_above))
    )
    raises |= speaks | (exists & (ratio >= _EXCLUSIVE_RATIO))
    lowers = (ratio <= 1 / (2 * _LEAK_RATIO)) & (below >= _MIN_RECALL * all_below)
    lowers |= speaks | ((ratio <= 1 / _EXCLUSIVE_RATIO) & (below >= all_below / 10))
    p = np.minimum(
        np.where(raises, bdtrc(above - 1, size, high), 1),
        np.where(lowers, bdtr(above, size, low), 1),
    )
    # Bonferroni's correction, over the tests that have enough rows to fail (Tarone, 1990).
    tests = (high**size < LEVEL).sum() + ((1 - low) ** size < LEVEL).sum()
    at, cut = np.unravel_index(np.nan_to_num(p, nan=1).argmin(), p.shape)
    if not p[at, cut] * max(1, tests) < LEVEL:
        return None
    worse = " or worse" if cut + 2 < rows.n_classes else ""
    share, rest = (
        above[at, cut] / size[at, 0],
        (all_above[cut] - above[at, cut]) / (len(rows) - size[at, 0]),
    )
    return (
        f"where {sets[at].where}, {share:.0%} are {rows.classes[cut + 1]!r}{worse}, against "
        f"{rest:.0%} elsewhere"
    )


def _as_numbers(values: Values) -> np.ndarray | None:
    """A count with few values will have been taken for codes."""
    if not isinstance(values, Categories):
        return values
    if not all(label.isdecimal() or label == UNKNOWN for label in values.labels):
        return None
    return np.array([np.nan if x == UNKNOWN else float(x) for x in values.labels])[values.codes]


def _counts(rows: Dataset) -> dict[str, np.ndarray]:
    """The inputs that may be counts."""
    counts = {}
    for name, values in rows.inputs.items():
        if (numbers := _as_numbers(values)) is not None:
            known = numbers[~np.isnan(numbers)]
            if len(known) and known.min() >= 0 and not (known % 1).any():
                counts[name] = numbers
    return counts


def _complements(
    counts: dict[str, np.ndarray], leaks: dict[str, str], rows: Dataset
) -> dict[str, str]:
    """Counts that rebuild a leaking one by subtraction, as "people" less "unhurt" does "hurt"."""
    leaking, others = ([n for n in counts if (n in leaks) == side] for side in (True, False))
    if not (leaking and others):
        return {}
    Y, X = (
        np.nan_to_num(np.column_stack([counts[name][:: len(rows) // 5000 + 1] for name in group]))
        for group in (leaking, others)
    )
    Y, X = Y - Y.mean(0), X - X.mean(0)
    weights = np.linalg.lstsq(X, Y)[0]
    rebuilt = (Y - X @ weights).var(0) < _UNEXPLAINED * Y.var(0)
    subtracted = np.where(weights < _SUBTRACTED, X.var(0)[:, None], 0)
    return {
        others[subtracted[:, i].argmax()]: f"with other counts it adds up to {leaking[i]!r}"
        for i in np.flatnonzero(rebuilt & subtracted.any(0))
    }
