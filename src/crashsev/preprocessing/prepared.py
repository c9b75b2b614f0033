"""Training rows made ready for an estimator: encoded, screened and resampled."""

from dataclasses import dataclass, replace

import numpy as np

from crashsev.data.dataset import Sample
from crashsev.io.columns import Rows, spaced
from crashsev.preprocessing.encoding import MAX_OWN_COLUMNS, Encoding
from crashsev.preprocessing.resampling import ClassCounts, resample
from crashsev.preprocessing.splitting import S, at_most, stratified
from crashsev.settings.methods import Method
from crashsev.settings.sections import Settings
from crashsev.support.validation import Integers, Matrix, State, Vector

# Enough to give a model's mean probability of a class to about half a point.
_REFERENCE_ROWS = 2000


@dataclass
class Prepared:
    """`validation` rows are real: they shape neither the encoding nor any synthetic row.

    `weight` has the survey weight of each of `rows`, with a mean of 1, and `groups` its crash.
    `reference` is a sample of the real training rows, as they were before any resampling.
    """

    class Saved(State):
        encoding: Encoding
        resampler: str
        rows: tuple[Matrix, Integers]
        validation: tuple[Matrix, Integers] | None
        balance: ClassCounts
        weight: Vector | None = None
        first_ksi: int = 1
        groups: Integers | None = None
        reference: Matrix | None = None

    encoding: Encoding
    resampler: str
    rows: Rows
    validation: Rows | None
    balance: ClassCounts
    weight: np.ndarray | None = None
    first_ksi: int = 1
    groups: np.ndarray | None = None
    reference: np.ndarray | None = None


def in_proportion(weight: np.ndarray) -> np.ndarray:
    """As many rows again, each as often as its weight says, for what cannot take weights."""
    steps = (np.arange(len(weight)) + 0.5) * weight.mean()
    return np.searchsorted(np.cumsum(weight), steps)


def _unweighted(rows: Sample) -> Sample:
    return rows if rows.weight is None else replace(rows[in_proportion(rows.weight)], weight=None)


def hold_out(train: S, settings: Settings) -> tuple[S, S | None]:
    """Set real rows aside, before any resampling, for early stopping."""
    train = at_most(train, settings.max_rows, settings.split.seed)
    share, seed = settings.split.validation_size, settings.split.seed
    kept, held = stratified(train.y, train.groups, share, seed)
    return train[kept], train[held] if len(held) else None


def prepare_run(train: Sample, settings: Settings, resampler: str, tuning: bool) -> Prepared:
    """The rows for the models that run side by side. `tuning` ones need validation rows."""
    method = settings.method(resampler, "resampler")
    if tuning:
        return prepare(*hold_out(train, settings), settings, method)
    return prepare(at_most(train, settings.max_rows, settings.split.seed), None, settings, method)


def prepare(
    train: Sample,
    validation: Sample | None,
    settings: Settings,
    resampler: Method,
    most_levels: int = MAX_OWN_COLUMNS,
) -> Prepared:
    encoding = Encoding.fit(train.inputs, most_levels)
    validation = validation and _unweighted(validation)
    if resampler.name != "none":  # It balances the classes as they are in the population.
        train = _unweighted(train)
    if settings.select.method != "none":
        from crashsev.preprocessing.selection import select

        X = encoding.transform(train.inputs)
        encoding = select(
            settings.select.method, settings.select.keep, encoding, X, train.y, settings.seed
        )
    real = encoding.transform(train.inputs)
    rows, balance, origins = resample(
        resampler, (real, train.y), encoding, train.classes, settings.seed
    )
    groups = np.where(origins < 0, -1, train.groups[origins])
    drawn = np.arange(len(train)) if train.weight is None else in_proportion(train.weight)
    reference = real[drawn[spaced(len(drawn), _REFERENCE_ROWS)]]
    held = None
    if validation is not None and (known := np.isin(validation.y, train.y)).any():
        held = encoding.transform(validation.inputs)[known], validation.y[known]
    weight = None if train.weight is None else train.weight / train.weight.mean()
    return Prepared(
        encoding, resampler.name, rows, held, balance, weight, train.first_ksi, groups, reference
    )
