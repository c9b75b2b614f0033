"""Blending candidates by their grouped out-of-fold predictions."""

import statistics
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from crashsev.config import Settings
from crashsev.datasets.dataset import Sample
from crashsev.methods import Method
from crashsev.models.calibration import Calibrator
from crashsev.models.decisions import Goal
from crashsev.models.ensemble import Ensemble, Members, probabilities
from crashsev.preparation import splitting
from crashsev.preparation.encoding import Encoding
from crashsev.preparation.prepared import prepare
from crashsev.preparation.splitting import at_most
from crashsev.support.errors import InputError
from crashsev.training.fitting import fit

# No more folds are added once this many rows have an out-of-fold prediction.
ENOUGH_OUT_OF_FOLD = 10_000
# The final fit takes as many rows as fill a matrix of this size: 2 GB.
MAX_CELLS = 500_000_000
_LEAST_WEIGHT = 0.05  # Of the top one. A candidate with less is dropped.


def stack(
    train: Sample,
    candidates: Sequence[Method],
    resampler: Method,
    goal: Goal,
    settings: Settings,
    borrowed: Members | None,
) -> Ensemble:
    """Weigh the candidates on rows that they have not seen, then refit the useful ones on all.

    `borrowed` joins them ready trained.
    """
    sample = at_most(train, settings.max_rows, settings.seed)
    held, own, tuned = _cross_validate(sample, candidates, resampler, settings)
    lent = borrowed.predict_proba(held.inputs) if borrowed else own[:0]
    weights = Calibrator.fit(np.concatenate([own, lent]), held.y, held.weight).weights
    useful = weights[: len(candidates)] >= _LEAST_WEIGHT * weights.max()

    if resampler.name == "none" and all(candidate.can("scalable") for candidate in candidates):
        sample = at_most(train, MAX_CELLS // Encoding.fit(sample.inputs).width, settings.seed)
    prepared = prepare(sample, None, settings, resampler)
    estimators = {
        model.name: fit(model, prepared, resampler, settings.seed)
        for model, is_useful in zip(tuned, useful)
        if is_useful
    }
    parts = [Members(prepared.encoding, estimators, train.n_classes)] if estimators else []
    if borrowed:
        parts.append(borrowed)
    return Ensemble.calibrate(parts, np.concatenate([own[useful], lent]), held, goal)


def _cross_validate(
    sample: Sample, candidates: Sequence[Method], resampler: Method, settings: Settings
) -> tuple[Sample, np.ndarray, list[Method]]:
    """The rows held out, the candidates' predictions for them, and the candidates as tuned."""
    n_folds = settings.best.folds
    needed = -(-ENOUGH_OUT_OF_FOLD * n_folds // len(sample))
    folds = islice(splitting.folds(sample.y, sample.groups, n_folds, settings.seed), needed)
    usable = [(kept, held) for kept, held in folds if len(np.unique(sample.y[kept])) > 1]
    if not usable:
        raise InputError(f"{len(sample)} training rows are too few to cross-validate")
    predictions, choices = [], []
    for kept, held in usable:
        prepared = prepare(sample[kept], sample[held], settings, resampler)
        estimators = [fit(model, prepared, resampler, settings.seed) for model in candidates]
        X = prepared.encoding.transform(sample[held].inputs)
        predictions.append([probabilities(e, X, sample.n_classes) for e in estimators])
        choices.append([getattr(estimator, "tuned_", {}) for estimator in estimators])
    tuned = [model.with_params(_typical(made)) for model, made in zip(candidates, zip(*choices))]
    held_rows = np.concatenate([held for _, held in usable])
    return sample[held_rows], np.concatenate(predictions, axis=1), tuned


def _typical(choices: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The median over the folds of each value that was tuned."""
    typical = {}
    for name in {name for choice in choices for name in choice}:
        values = [choice[name] for choice in choices if name in choice]
        typical[name] = statistics.median_high(values) if len(set(values)) > 1 else values[0]
    return typical
