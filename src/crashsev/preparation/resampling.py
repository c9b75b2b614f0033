"""Resampling training rows, with a record of what it did."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SMOTEN, SMOTENC
from imblearn.under_sampling import EditedNearestNeighbours, RandomUnderSampler

from crashsev.config import Resampling
from crashsev.preparation.encoding import Encoder, OneHot
from crashsev.preparation.neighbours import Neighbours
from crashsev.support.errors import InputError
from crashsev.support.schema import Resampler

Rows = tuple[np.ndarray, np.ndarray]

_ENN_NEIGHBOURS = 3


@dataclass
class Balance:
    """Rows per class before and after, and anything that did not go as asked."""

    before: list[int]
    after: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def resample(
    method: Resampler,
    rows: Rows,
    encoder: Encoder,
    classes: Sequence[str],
    settings: Resampling,
    seed: int,
) -> tuple[Rows, Balance]:
    X, y = rows
    balance = Balance(np.bincount(y, minlength=len(classes)).tolist())
    if method == "undersample" and len(np.unique(y)) > 1:
        X, y = RandomUnderSampler(random_state=seed).fit_resample(X, y)
    elif method in ("smote", "smote_nc", "adasyn", "smote_enn"):
        made = [rows]
        for label in _to_grow(balance.before, settings.grow):
            k = min(settings.neighbours, balance.before[label] - 1)
            about = f"{classes[label]!r} has {balance.before[label]} training rows"
            if k == 0:
                raise InputError(f"{about}, and {method} needs 2. Merge it with another class.")
            if k < settings.neighbours:
                balance.notes.append(f"{about}, so {method} used {k} neighbours")
            new = _synthesise(method, rows, encoder, label, max(balance.before), k, seed)
            if not len(new):
                balance.notes.append(f"{method} found no rows to add to {classes[label]!r}")
            made.append((new, np.full(len(new), label, y.dtype)))
        X, y = map(np.concatenate, zip(*made))
    if method == "smote_enn":
        neighbours = Neighbours(min(_ENN_NEIGHBOURS + 1, len(y)))
        editor = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=neighbours)
        X, y = editor.fit_resample(X, y)
    balance.after = np.bincount(y, minlength=len(classes)).tolist()
    for name, before, after in zip(classes, balance.before, balance.after):
        if before and not after:
            raise InputError(f"{method} removed all {before:,} rows of {name!r}. Choose another.")
    return (X, y), balance


def _to_grow(counts: list[int], grow: str) -> list[int]:
    smaller = [label for label, count in enumerate(counts) if 0 < count < max(counts)]
    return sorted(smaller, key=counts.__getitem__)[:1] if grow == "rarest" else smaller


def _synthesise(
    method: str, rows: Rows, encoder: Encoder, label: int, size: int, k: int, seed: int
) -> np.ndarray:
    """The new rows that bring one class up to about `size`."""
    X, y = rows
    common = {"sampling_strategy": {label: size}, "random_state": seed + label}
    if method == "adasyn":
        try:
            return ADASYN(n_neighbors=Neighbours(k + 1), **common).fit_resample(X, y)[0][len(X) :]
        except (RuntimeError, ValueError) as error:  # No hard rows, or too few are missing.
            if not any(words in str(error) for words in ("No samples will be", "Not any neig")):
                raise
            return X[:0]
    if method == "smote_nc" and encoder.one_hot.any():
        compact, categorical = _to_levels(X, encoder)
        sampler = (
            SMOTEN(k_neighbors=k, **common)
            if categorical.all()
            else SMOTENC(np.flatnonzero(categorical).tolist(), k_neighbors=k, **common)
        )
        return _to_one_hot(sampler.fit_resample(compact, y)[0][len(X) :], encoder)
    return SMOTE(k_neighbors=Neighbours(k + 1), **common).fit_resample(X, y)[0][len(X) :]


def _to_levels(X: np.ndarray, encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """One column per categorical field, and which columns those are."""
    columns, categorical = [], []
    for kind, block in zip(encoder.fields.values(), np.hsplit(X, encoder.starts[1:-1])):
        columns.append(block.argmax(1, keepdims=True) if isinstance(kind, OneHot) else block)
        categorical += [True] if isinstance(kind, OneHot) else [False, True][: kind.width]
    return np.hstack(columns), np.array(categorical)


def _to_one_hot(compact: np.ndarray, encoder: Encoder) -> np.ndarray:
    kinds = encoder.fields.values()
    ends = np.cumsum([1 if isinstance(kind, OneHot) else kind.width for kind in kinds])
    blocks = [
        block == np.arange(kind.width) if isinstance(kind, OneHot) else block
        for kind, block in zip(kinds, np.hsplit(compact, ends[:-1]))
    ]
    return np.hstack(blocks).astype(np.float32)
