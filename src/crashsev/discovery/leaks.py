"""Finding inputs that give the target away."""

import numpy as np

from crashsev.datasets import national
from crashsev.datasets.dataset import UNKNOWN, Categories, Dataset, Values
from crashsev.datasets.deriving import source_column
from crashsev.discovery import names
from crashsev.preparation.splitting import at_most, folds

MIN_GROUPS = 10
_LOSS_CUT = 0.3
_SMOOTHING = 2.0
_SAMPLE_ROWS = 200_000
_BINS = 32


def find_leaks(rows: Dataset) -> dict[str, str]:
    """Each column that the rows show to give the target away, and how."""
    rows = at_most(rows, _SAMPLE_ROWS, seed=0)
    sides = list(folds(rows.y, rows.groups, 5, seed=0))
    judged = {
        name: rows.y == label
        for label, name in enumerate(rows.declaration.classes)
        if len(np.unique(rows.groups[rows.y == label])) >= MIN_GROUPS
    }
    found: dict[str, str] = {}
    strength = dict.fromkeys(rows.inputs, 0.0)
    format = national.named(rows.declaration.format)
    counts = _counts(rows)
    for field, values in rows.inputs.items():
        if format.main_fields_only and field in format.kinds:  # Known not to follow from severity.
            continue
        codes = _binned(values)
        for name, member in judged.items():
            cut = _loss_cut(codes, member, sides)
            strength[field] = max(strength[field], cut)
            if cut >= _LOSS_CUT:
                found[field] = f"alone it removes {cut:.0%} of the doubt about {name!r}"
                break
            if field in counts and (side := _excluding_side(counts[field], member)):
                found[field] = f"where it is {side}, {name!r} all but never occurs"
    found |= _complements(counts, found, strength)
    columns = {source_column(field, rows.declaration): how for field, how in found.items()}
    return {column: f"it gives the target away ({how})" for column, how in columns.items()}


def find_outcomes(rows: Dataset) -> dict[str, str]:
    """Columns named as something that follows the crash. No score can find all of these."""
    named = filter(names.outcome, rows.declaration.inputs)
    return dict.fromkeys(named, "its name says that it follows from the crash's severity")


def _binned(values: Values) -> np.ndarray:
    if isinstance(values, Categories):
        return values.codes
    edges = np.unique(values[~np.isnan(values)])
    if len(edges) > _BINS:
        edges = np.unique([*edges[:2], *np.nanquantile(values, np.linspace(0, 1, _BINS))])
    return np.where(np.isnan(values), 0, np.searchsorted(edges, values, side="right"))


def _loss_cut(
    codes: np.ndarray, member: np.ndarray, sides: list[tuple[np.ndarray, np.ndarray]]
) -> float:
    """The share of one class's out-of-fold log-loss that the column removes."""
    size, prior = int(codes.max()) + 1, member.mean()
    p = np.empty(len(codes))
    for kept, held in sides:
        hits, seen = (
            np.bincount(codes[kept], member[kept], size),
            np.bincount(codes[kept], None, size),
        )
        p[held] = ((hits + _SMOOTHING * prior) / (seen + _SMOOTHING))[codes[held]]
    with_it, without = (np.log(np.where(member, q, 1 - q)).mean() for q in (p, prior))
    return float(1 - with_it / without)


def _counts(rows: Dataset) -> dict[str, np.ndarray]:
    """The inputs that may be counts. One with few values will have been taken for codes."""
    counts = {}
    for name, values in rows.inputs.items():
        if isinstance(values, Categories):
            if not all(label.isdecimal() or label == UNKNOWN for label in values.labels):
                continue
            numbers = [np.nan if label == UNKNOWN else float(label) for label in values.labels]
            values = np.array(numbers)[values.codes]
        known = values[~np.isnan(values)]
        if len(known) and known.min() >= 0 and not (known % 1).any():
            counts[name] = values
    return counts


def _complements(
    counts: dict[str, np.ndarray], leaks: dict[str, str], strength: dict[str, float]
) -> dict[str, str]:
    """Counts that rebuild a leaking one by subtraction, as "people" less "unhurt" does "hurt"."""
    if not counts:
        return {}
    counts = {name: np.nan_to_num(values) for name, values in counts.items()}
    others = [name for name in counts if name not in leaks]
    X = np.column_stack(
        [*(counts[name] for name in others), np.ones(len(next(iter(counts.values()))))]
    )
    found = {}
    for leak in (name for name in counts if name in leaks):
        weights = np.linalg.lstsq(X, counts[leak])[0]
        subtracted = [name for name, weight in zip(others, weights) if weight < -0.5]
        if subtracted and np.var(counts[leak] - X @ weights) < 0.25 * np.var(counts[leak]):
            found[max(subtracted, key=strength.__getitem__)] = (
                f"with other counts it adds up to {leak!r}"
            )
    return found


def _excluding_side(values: np.ndarray, member: np.ndarray) -> str | None:
    """For a count: the side, zero or not, that has under 2% of the class rows it should."""
    if np.nanmin(values) != 0:
        return None
    for side, rows in (("0", values == 0), ("above 0", values > 0)):
        expected = member.mean() * rows.sum()
        if expected >= 30 and member[rows].sum() < 0.02 * expected:
            return side
    return None
