"""Blending candidates by their grouped out-of-fold predictions."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from crashsev.data.dataset import Sample
from crashsev.models.calibration import NestedCalibrator
from crashsev.models.decisions import DecisionRule
from crashsev.models.ensemble import Ensemble, Members
from crashsev.models.fitting import fit_each, tunes
from crashsev.preprocessing import splitting
from crashsev.preprocessing.encoding import Encoding
from crashsev.preprocessing.prepared import Prepared, prepare
from crashsev.preprocessing.splitting import at_most
from crashsev.preprocessing.target_encoding import fit_target_encodings, with_target_encodings
from crashsev.settings.methods import Method
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError

# No more folds are added once this many rows have an out-of-fold prediction.
ENOUGH_OUT_OF_FOLD = 10_000
# The final fit takes as many rows as fill a matrix of this size: 2 GB.
MAX_CELLS = 500_000_000
# From this many rows, a refit on the few that were held out adds next to nothing.
FITTED_ONCE = 80_000
_LEAST_WEIGHT = 0.05  # Of the top one. A candidate with less is dropped.
_STOPPING = 0.15  # Of a fold's training rows.
_ENOUGH_TO_STOP = 200  # KSI crashes among those.
_OWN_COLUMNS = 30  # For a field's commonest levels. Its rates speak for the rest.


def stack(
    train: Sample,
    candidates: Sequence[Method],
    resampler: Method,
    costs: list[list[float]] | None,
    settings: Settings,
    borrowed: Members | None,
) -> Ensemble:
    """Weigh the candidates on rows that they have not seen, then refit the useful ones on all.

    `borrowed` joins them ready trained.
    """
    candidates = _with_distinct_names(candidates)
    goal = DecisionRule(settings.best.rule, settings.best.recall_floor, costs)
    sample = at_most(train, settings.max_rows, settings.seed)
    scales = resampler.name == "none" and all(one.can("scalable") for one in candidates)
    if scales:
        width = Encoding.fit(sample.inputs, _OWN_COLUMNS).width
        train = at_most(train, MAX_CELLS // width, settings.seed)
    if scales and len(train) >= FITTED_ONCE:
        members, held = _fit_once(train, candidates, resampler, settings)
        parts = [members, *filter(None, [borrowed])]
        raw = np.concatenate([part.predict_proba(held.inputs) for part in parts])
        return Ensemble.calibrate(parts, raw, held, goal)
    held, own, tuned = _cross_validate(sample, candidates, resampler, settings)
    lent = borrowed.predict_proba(held.inputs) if borrowed else own[:0]
    pools = NestedCalibrator.fit(np.concatenate([own, lent]), held)
    weights = np.array([pool.weights for pool in (pools.ksi, *pools.within)])
    useful = (weights > _LEAST_WEIGHT * weights.max(1, keepdims=True)).any(0)[: len(candidates)]
    useful[0] |= not (useful.any() or borrowed)

    chosen = [model for model, is_useful in zip(tuned, useful) if is_useful]
    final = [train if scales else sample]
    parts = _fit_members(final, chosen, resampler, settings, stopping=False) if chosen else []
    if borrowed:
        parts.append(borrowed)
    return Ensemble.calibrate(parts, np.concatenate([own[useful], lent]), held, goal, refitted=True)


def _fit_once(
    train: Sample, candidates: Sequence[Method], resampler: Method, settings: Settings
) -> tuple[Members, Sample]:
    """The candidates, and the rows that were held out to stop them and to calibrate them."""
    # Trees for KSI, and small ones within each side, do as well as the whole default blend.
    if any(model.name == "ksi_boost" for model in candidates):
        candidates = [
            model.with_params({"nested": True}) if model.name == "ksi_boost" else model
            for model in candidates
            if model.name not in ("ridge", "lightgbm")
        ]
    share = ENOUGH_OUT_OF_FOLD / len(train)
    kept, held = (
        train[rows] for rows in splitting.stratified(train.y, train.groups, share, settings.seed)
    )
    rates, rated = fit_target_encodings(kept.without_rare_levels())
    to_stop_on = replace(held, inputs=with_target_encodings(rates, held.inputs))
    prepared = prepare(rated, to_stop_on, settings, resampler, _OWN_COLUMNS)
    fitted = fit_each([(model, prepared) for model in candidates], resampler, settings.seed)
    estimators = {model.name: own for model, own in zip(candidates, fitted)}
    return Members(prepared.encoding, estimators, train.n_classes, rates), held


def _with_distinct_names(candidates: Sequence[Method]) -> list[Method]:
    named: dict[str, Method] = {}
    for place, model in enumerate(candidates, 1):
        name = f"{model.name}_{place}" if model.name in named else model.name
        named[name] = model.model_copy(update={"name": name})
    return list(named.values())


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
    rows = [sample[kept] for kept, _ in usable]
    stopping = any(_stops(model, rows[0]) for model in candidates)
    fitted = _fit_members(rows, candidates, resampler, settings, stopping)
    predictions = [one.predict_proba(sample[held].inputs) for one, (_, held) in zip(fitted, usable)]
    choices = [[getattr(e, "tuned_", {}) for e in one.estimators.values()] for one in fitted]
    tuned = [model.with_params(_typical(made)) for model, made in zip(candidates, zip(*choices))]
    held_rows = np.concatenate([held for _, held in usable])
    return sample[held_rows], np.concatenate(predictions, axis=1), tuned


def _stops(model: Method, rows: Sample) -> bool:
    """A built-in's usual size does better than one that is chosen on a handful of KSI crashes."""
    to_stop_on = _STOPPING * len(np.unique(rows.groups[rows.y >= rows.first_ksi]))
    return tunes(model) and (to_stop_on >= _ENOUGH_TO_STOP or not model.can("scalable"))


def _fit_members(
    samples: Sequence[Sample],
    models: Sequence[Method],
    resampler: Method,
    settings: Settings,
    stopping: bool,
) -> list[Members]:
    """The models on each sample. Any `stopping` is on its own rows, not on those to predict."""

    def prepared_from(rows: Sample) -> Prepared:
        if stopping:
            kept, held = splitting.stratified(rows.y, rows.groups, _STOPPING, settings.seed)
            if all(len(np.unique(rows.y[side] >= rows.first_ksi)) > 1 for side in (kept, held)):
                return prepare(rows[kept], rows[held], settings, resampler, _OWN_COLUMNS)
        return prepare(rows, None, settings, resampler, _OWN_COLUMNS)

    encoded = (fit_target_encodings(rows.without_rare_levels()) for rows in samples)
    rated = [(rates, prepared_from(rows)) for rates, rows in encoded]
    jobs = [(model, prepared) for _, prepared in rated for model in models]
    fitted, k = iter(fit_each(jobs, resampler, settings.seed)), samples[0].n_classes
    return [
        Members(prepared.encoding, {model.name: next(fitted) for model in models}, k, rates)
        for rates, prepared in rated
    ]


def _typical(choices: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The median over the folds of each value that was tuned."""
    typical = {}
    for name in {name for choice in choices for name in choice}:
        values = [choice[name] for choice in choices if name in choice]
        typical[name] = statistics.median_high(values) if len(set(values)) > 1 else values[0]
    return typical
