"""Choosing the terms of a model of effects: one field per concept, and a baseline of one level."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy

from crashsev.data.dataset import Dataset
from crashsev.data.survey import Clusters
from crashsev.effects import estimation
from crashsev.effects.adjustment import stage
from crashsev.effects.likelihood import Design
from crashsev.evaluation.levels import banded, is_cyclic, readable, unit_of
from crashsev.io.columns import RARE, UNKNOWN, Categories, spaced
from crashsev.schema.exposure import NO_OTHER
from crashsev.schema.meanings import COORDINATES
from crashsev.schema.scales import is_unknown

# A level needs this many KSI groups, and as many others, to have an estimate of its own.
MIN_GROUPS = 10
# A field with more levels names places or things, and not conditions.
MOST_LEVELS = 100
# Fields tell the same thing if a mix of one's levels has this squared correlation with the others'.
_SAME = 0.7
_BENDS = 0.01  # The level of the test that a number does not act in a straight line.
_GLANCE = 100  # So many rows nearly always show that there are enough groups.
_BAND_ROWS = 100  # For a number's end band to give a plain rate worth quoting.
_SAMPLE_ROWS = 50_000
_MOST_OTHERS = 30_000  # Beyond this many, a sample of the crashes with no KSI row stands for all.
_SIZEABLE_SHARE = 0.005  # A rarer level would make two fields look alike by chance.
# Of two fields that tell the same, a reader prefers one with few blanks and few levels.
_FEW_BLANKS, _FEW_TERMS = 0.1, 30
_LEAST_TOLERANCE = 0.02  # A variance inflation factor of 50.


@dataclass
class Term:
    """One column of the design. A number's `level` names its unit, and it has no reference.

    A term that is not `shown` only keeps its rows out of the baseline. `compared` has the label and
    the rows of each side of its plain comparison.
    """

    field: str
    level: str
    reference: str
    column: np.ndarray
    compared: tuple[tuple[str, np.ndarray], tuple[str, np.ndarray]]
    shown: bool = True

    @cached_property
    def _means(self) -> np.ndarray:
        """Of its column, on each side of the comparison."""
        if self.reference:
            return np.array([1.0, 0.0])
        return np.array([self.column[rows].mean() for _, rows in self.compared])

    @property
    def span(self) -> float:
        """How many of its units lie between the two sides."""
        return float(self._means[0] - self._means[1])

    @property
    def ends(self) -> np.ndarray:
        """The lower side and the upper one, in spans from the reference or the median."""
        return self._means[::-1] / self.span


class Terms(NamedTuple):
    """`overlap` gives two fields' squared canonical correlation."""

    terms: list[Term]
    left_out: dict[str, str]  # Why each other field has no term.
    overlap: Callable[[str, str], float] = lambda *_: 0


class CaseControl(NamedTuple):
    """The `rows` to fit on, with their weights. KSI crashes are scarce, so all of them are kept."""

    rows: np.ndarray
    weight: np.ndarray
    clusters: Clusters

    @classmethod
    def of(cls, data: Dataset) -> Self:
        crash = data.crash_or_group
        is_other = np.bincount(crash, data.is_ksi) == 0
        chance = np.where(is_other, min(1, _MOST_OTHERS / max(1, is_other[crash].sum())), 1)
        is_drawn = np.random.default_rng(0).random(len(chance)) < chance
        rows = np.flatnonzero(is_drawn[crash])
        weight = (1 if data.weight is None else data.weight) / chance[crash]
        return cls(rows, weight[rows], replace(data, inputs={})[rows].clusters)

    def fit(self, terms: Sequence[Term], data: Dataset) -> estimation.Fit:
        """The logit of KSI on all these terms."""
        columns = [term.column[self.rows] for term in terms]
        design = design_of(columns, data.is_ksi[self.rows], self.weight)
        return estimation.fit(design, tolerance=estimation.close_enough(len(design)))


def design_of(columns: Sequence[np.ndarray], y: np.ndarray, weight: np.ndarray | None) -> Design:
    """A binary logit of these columns, after an intercept."""
    X = np.ones((len(y), len(columns) + 1), np.float32, order="F")
    for at, column in enumerate(columns, 1):
        X[:, at] = column
    return Design(
        X, y.astype(int), 2, np.ones(len(y)) if weight is None else weight / weight.mean()
    )


def choose(rows: Dataset) -> Terms:
    fields, left_out = {}, {}
    for name, values in readable(rows.inputs, rows.declaration).items():
        counted = rows.declaration.column(name).level
        if rows.declaration.meaning(name) in COORDINATES or (counted and is_unknown(counted)):
            continue
        if isinstance(values, Categories) and np.count_nonzero(values.counts()) > MOST_LEVELS:
            left_out[name] = "it has too many levels"
        elif (own := list(_terms(name, values, rows))) and any(term.shown for term in own):
            fields[name] = own
        else:
            left_out[name] = "it has too few KSI crashes to compare"
    if not fields:
        return Terms([], left_out)
    # Of two fields that tell the same, the first is kept.
    order = sorted(fields, key=lambda name: _merit(fields[name], rows), reverse=True)
    meaning = rows.declaration.meaning
    order.sort(key=lambda name: (not meaning(name).actionable, stage(meaning(name))))
    terms = [term for name in order for term in fields[name]]
    X, names = _centred_sample(terms), np.array([term.field for term in terms])
    covariance = X.T @ X / len(X)
    spreads = np.sqrt(covariance.diagonal()) + 1e-9
    correlation = covariance / np.outer(spreads, spreads)
    sizeable = np.array([not t.reference or t.column.mean() > _SIZEABLE_SHARE for t in terms])
    known, kept = sizeable & np.array([not is_blank(t) for t in terms]), np.zeros(len(terms), bool)

    def overlap(own: np.ndarray, others: np.ndarray) -> float:
        """Two fields may be blank together, and still tell different things."""
        pairs = (own & known, others & sizeable), (own & sizeable, others & known)
        return max(_canonical(correlation, *pair) for pair in pairs)

    for name in order:
        if overlap(own := names == name, kept) > _SAME:
            twin = max(dict.fromkeys(names[kept]), key=lambda other: overlap(own, names == other))
            left_out[name] = f"other fields tell much the same, {str(twin)!r} above all"
            if _canonical(correlation, own & sizeable & ~known, names == twin) > _SAME:
                left_out[name] = f"where it applies follows from {str(twin)!r}"
        elif kept.sum() + own.sum() > len(rows) / 10:
            left_out[name] = "there are too few rows for more fields"
        else:
            kept |= own
    chosen = _estimable(
        [term for term, is_kept in zip(terms, kept) if is_kept], correlation[kept][:, kept]
    )
    chosen.sort(key=lambda term: list(fields).index(term.field))
    return Terms(chosen, left_out, lambda a, b: overlap(names == a, names == b))


def is_blank(term: Term) -> bool:
    return _says_nothing(term.level)


def _says_nothing(level: str) -> bool:
    return level == NO_OTHER or is_unknown(level)


def enough(chosen: np.ndarray, rows: Dataset, upper: np.ndarray | None = None) -> bool:
    """Whether these rows have enough groups on each side of KSI, or of another cut."""
    upper = rows.is_ksi if upper is None else upper
    sides = (np.flatnonzero(chosen & side) for side in (upper, ~upper))
    return all(
        any(len(np.unique(rows.groups[own[:first]])) >= MIN_GROUPS for first in (_GLANCE, None))
        for own in sides
    )


def _terms(name: str, values: Categories | np.ndarray, rows: Dataset) -> Iterator[Term]:
    """A number gets one slope, unless its bands show that it does not act in a straight line."""
    unit = unit_of(name, rows.declaration)
    bands = banded(name, values, rows.declaration)
    is_banded = is_cyclic(name) or rows.declaration.column(name).level
    if isinstance(values, Categories) or is_banded or not _is_straight(values, bands, rows):
        yield from _levels(name, bands, rows)
        return
    step = 10.0 ** np.floor(np.log10(np.nanstd(values, dtype=float)) + 0.5)
    step = step if (np.nan_to_num(values) % 1).any() else max(step, 1)
    label = f"per {step:,g} {unit.removesuffix('s') if step == 1 else unit} more".replace("  ", " ")
    missing, sizeable = np.isnan(values), bands.counts()[:-1] >= min(_BAND_ROWS, len(values) / 10)
    lowest, *_, highest = np.flatnonzero(sizeable if sizeable.sum() > 1 else bands.counts()[:-1])
    high, low = ((bands.labels[code], bands.codes == code) for code in (highest, lowest))
    yield Term(name, label, "", np.nan_to_num(values - np.nanmedian(values)) / step, (high, low))
    if missing.any():
        sides = (UNKNOWN, missing), ("Recorded", ~missing)
        yield Term(name, UNKNOWN, "Recorded", missing, sides, enough(missing, rows))


def _is_straight(values: np.ndarray, bands: Categories, rows: Dataset) -> bool:
    """By a Wald test of the bands beside the slope, in a logit of KSI."""
    known = spaced(len(values), _SAMPLE_ROWS)
    known = known[~np.isnan(values[known])]
    x, codes, some = values[known], bands.codes[known], replace(rows, inputs={})[known]
    if len(np.unique(x)) < 3 or not enough(np.ones(len(x), bool), some):
        return False
    # Two bands are left to the intercept and the slope.
    columns = [codes == code for code in np.unique(codes) if enough(codes == code, some)][1:-1]
    if not columns:
        return True
    design = design_of([(x - x.mean()) / x.std(), *columns], some.is_ksi, some.weight)
    fit = estimation.fit(design, tolerance=estimation.close_enough(len(design)))
    bends, influence = fit.params[2:], fit.influence(some.clusters, slice(2, None))
    statistic = bends @ np.linalg.pinv(influence.T @ influence) @ bends
    return bool(scipy.stats.chi2.sf(statistic, len(bends)) >= _BENDS)


def _levels(name: str, values: Categories, rows: Dataset) -> Iterator[Term]:
    """Against the commonest level that is known. Levels with too few crashes share a term."""
    counts = values.counts() * ~np.array(list(map(_says_nothing, values.labels)))
    if np.count_nonzero(counts) == 1:  # A mark, such as Y, that is otherwise left blank.
        labels = tuple("Not marked" if label == UNKNOWN else label for label in values.labels)
        values, counts = Categories(values.codes, labels), values.counts() - counts
    reference, rest = values.labels[counts.argmax()], values.codes != counts.argmax()
    if not enough(~rest, rows):
        return
    baseline = reference, ~rest
    for code, label in enumerate(values.labels):
        if label not in (reference, RARE) and enough(column := values.codes == code, rows):
            yield Term(name, label, reference, column, ((label, column), baseline))
            rest &= ~column
    if rest.any():
        labels = tuple(values.labels[code] for code in np.unique(values.codes[rest]))
        label = labels[0] if len(labels) == 1 else RARE
        yield Term(name, label, reference, rest, ((label, rest), baseline), enough(rest, rows))


def _centred_sample(terms: list[Term]) -> np.ndarray:
    some = spaced(len(terms[0].column), _SAMPLE_ROWS)
    X = np.array([term.column[some] for term in terms], float).T
    X -= X.mean(0)
    return X


def _merit(terms: list[Term], rows: Dataset) -> tuple[bool, bool, float]:
    """Whether it is mostly filled in, has few levels, and how strongly it goes with KSI."""
    X, y = _centred_sample(terms), rows.is_ksi[spaced(len(rows), _SAMPLE_ROWS)]
    y = y - y.mean()
    explained = y @ X @ np.linalg.lstsq(X.T @ X, X.T @ y)[0] / y.var()
    blank = sum(term.column.mean() for term in terms if is_blank(term))
    return blank < _FEW_BLANKS, len(terms) <= _FEW_TERMS, explained - len(terms)


def _canonical(correlation: np.ndarray, a: np.ndarray, b: np.ndarray) -> float:
    """The first squared canonical correlation between two sets of columns."""
    if not (a.any() and b.any()):
        return 0.0
    ab, (aa, bb) = (
        correlation[a][:, b],
        (correlation[s][:, s] + 1e-6 * np.eye(s.sum()) for s in (a, b)),
    )
    return float(np.linalg.eigvals(np.linalg.solve(aa, ab @ np.linalg.solve(bb, ab.T))).real.max())


def _estimable(terms: list[Term], correlation: np.ndarray) -> list[Term]:
    """Leave out each term that earlier ones all but determine: they then stand for its rows."""
    kept, rest = [], correlation
    for index, term in enumerate(terms):
        if rest[index, index] > _LEAST_TOLERANCE or not correlation[index, index]:
            kept.append(term)
            rest = rest - np.outer(rest[index], rest[index]) / (rest[index, index] or 1)
    return kept
