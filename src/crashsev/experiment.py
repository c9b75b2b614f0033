"""The steps of one run: split, prepare, fit, calibrate, decide.

The DVC stages, `crashsev fit` and the studies all call these. Only `predict_*` sees test rows.
"""

import statistics
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from joblib import parallel_config

from crashsev.config import ModelName, Settings
from crashsev.datasets.dataset import Dataset
from crashsev.evaluation.predictions import Run, RunName
from crashsev.models import registry
from crashsev.models.calibration import Pool
from crashsev.models.decisions import decide, moved_thresholds
from crashsev.models.ensemble import Ensemble, Fitted, probabilities
from crashsev.preparation import splitting
from crashsev.preparation.encoding import Encoder
from crashsev.preparation.prepared import Prepared, prepare
from crashsev.preparation.splitting import at_most
from crashsev.support.errors import InputError
from crashsev.support.schema import Resampler

# `best` stops adding folds once it has this many out-of-fold rows.
ENOUGH_OUT_OF_FOLD = 10_000
# Its final fit takes as many rows as fill a matrix of this size: 2 GB.
MAX_CELLS = 500_000_000


def hold_out(train: Dataset, settings: Settings) -> tuple[Dataset, Dataset | None]:
    """Set real rows aside, before any resampling, for early stopping."""
    train = at_most(train, settings.max_rows, settings.split.seed)
    share, seed = settings.split.validation_size, settings.split.seed
    kept, held = splitting.stratified(train.y, train.groups, share, seed)
    return train[kept], train[held] if len(held) else None


def prepare_run(train: Dataset, settings: Settings, resampler: Resampler, tuning: bool) -> Prepared:
    """The rows for the models that run side by side. `tuning` ones need validation rows."""
    if tuning:
        return prepare(*hold_out(train, settings), settings, resampler)
    return prepare(
        at_most(train, settings.max_rows, settings.split.seed), None, settings, resampler
    )


def build(name: ModelName, prepared: Prepared, settings: Settings) -> Any:
    return registry.build(name, settings, prepared.encoder, prepared.resampler == "class_weight")


def fit(name: ModelName, prepared: Prepared, settings: Settings, **params: Any) -> Any:
    estimator = build(name, prepared, settings).set_params(**params)
    extra = {"validation": prepared.validation} if name in registry.SELF_TUNING else {}
    try:
        # One-hot columns are collinear, which the unpenalised logistic regression remarks on.
        with warnings.catch_warnings(action="ignore" if name == "logistic" else None):
            return estimator.fit(*prepared.rows, **extra)
    except FloatingPointError as error:
        raise InputError(str(error)) from error


def run_all(
    train: Dataset,
    test: Dataset,
    names: Sequence[ModelName],
    settings: Settings,
    lender: Fitted | None,
) -> tuple[Ensemble, dict[RunName, Run]]:
    """What the training stages do between them: the baseline, these models, and `best`."""
    runs = predict_majority(train, test)
    for resampler in settings.treatments(train.declaration.resampler):
        runs |= run_models(names, partial(prepare_run, train, settings, resampler), test, settings)
    best = fit_best(train, settings, lender)
    return best, runs | {("best", settings.best.resampler): predict_best(best, test)}


def predict_raw(estimator: Any, prepared: Prepared, test: Dataset) -> Run:
    p = Fitted(prepared.encoder, {"only": estimator}, test.n_classes).predict_proba(test.inputs)[0]
    return raw_run(p, estimator, prepared)


def raw_run(p: np.ndarray, estimator: Any, prepared: Prepared) -> Run:
    """Uncalibrated, as in the papers: the likeliest class wins, unless thresholds are moved."""
    shares = np.array(prepared.balance.after, float)
    gains = moved_thresholds(shares) if prepared.resampler == "threshold" else None
    about = {"balance": asdict(prepared.balance), "inputs": list(prepared.encoder.fields)}
    if hasattr(estimator, "train_loss_"):
        about["losses"] = {"train": estimator.train_loss_, "validation": estimator.validation_loss_}
    return Run(p, decide(p, gains), about=about)


def run_models(
    names: Sequence[ModelName],
    prepared_for: Callable[[bool], Prepared],
    test: Dataset,
    settings: Settings,
) -> dict[RunName, Run]:
    """Fit models side by side under one resampler. `prepared_for(tuning)` gives their rows."""
    runs, prepared_for = {}, cache(prepared_for)
    for name in names:
        prepared = prepared_for(name in registry.SELF_TUNING)
        progress_bar = {"verbose": True} if name == "bilstm" else {}
        with parallel_config("threading", n_jobs=-1):  # A forest grows its trees on every core.
            estimator = fit(name, prepared, settings, **progress_bar)
        runs[str(name), str(prepared.resampler)] = predict_raw(estimator, prepared, test)
    return runs


def predict_majority(train: Dataset, test: Dataset) -> dict[RunName, Run]:
    p = np.tile(np.bincount(train.y, minlength=train.n_classes) / len(train), (len(test), 1))
    return {("majority", "none"): Run(p, decide(p))}


def predict_best(best: Ensemble, test: Dataset) -> Run:
    p = best.predict_proba(test.inputs)
    by_rule = {str(rule): best.decide(p, rule) for rule in best.rules}
    about = {"members": best.members, "rule": best.rule, "recall_floor": best.recall_floor}
    return Run(p, best.decide(p), by_rule, about)


def fit_best(train: Dataset, settings: Settings, lender: Fitted | None = None) -> Ensemble:
    """Blend the candidates by their grouped out-of-fold predictions, then refit on all rows."""
    best = settings.best
    settings = settings.model_copy(update={"optimizer": best.optimizer})
    held, out_of_fold, tuned = _cross_validate(train, settings)
    names: Sequence[ModelName] = list(tuned)
    lent = lender.predict_proba(held.inputs) if lender else out_of_fold[:0]
    weights = Pool.fit(np.concatenate([out_of_fold, lent]), held.y).weights
    useful = (weights >= 0.05 * weights.max())[: len(names)]

    sample = at_most(train, settings.max_rows, settings.seed)
    most = MAX_CELLS // Encoder.fit(sample.inputs).width
    limit = (
        most
        if best.resampler == "none" and set(names) <= set(registry.SCALABLE)
        else settings.max_rows
    )
    prepared = prepare(at_most(train, limit, settings.seed), None, settings, best.resampler)
    own = {str(n): fit(n, prepared, settings, **tuned[n]) for n, keep in zip(names, useful) if keep}
    parts = [Fitted(prepared.encoder, own, train.n_classes)] if own else []
    unweighted = Pool(np.empty(0), np.empty(0))
    blend = Ensemble(
        [*parts, *filter(None, [lender])], unweighted, {}, best.rule, best.recall_floor
    )
    return blend.calibrated(np.concatenate([out_of_fold[useful], lent]), held)


def borrowable(train: Dataset, settings: Settings) -> Dataset | None:
    """The borrowed rows. Under a split by date, only those no later than the training rows."""
    lent = train.borrowed
    if lent is None or (settings.split.by or train.declaration.split_by) != "date":
        return lent
    assert lent.date is not None and train.date is not None
    earlier = lent[lent.date <= np.nanmax(train.date)]
    return earlier if len(np.unique(earlier.y)) == train.n_classes else None


def fit_lender(lent: Dataset | None, settings: Settings) -> Fitted | None:
    """The model of the borrowed rows, which joins `best`'s candidates ready trained."""
    if lent is None:
        return None
    lent = at_most(lent, MAX_CELLS // Encoder.fit(lent.inputs).width, settings.seed)
    kept, held = splitting.stratified(lent.y, lent.groups, 0.08, settings.seed)
    prepared = prepare(lent[kept], lent[held], settings, "none")
    return Fitted(
        prepared.encoder, {"borrowed": fit("lightgbm", prepared, settings)}, lent.n_classes
    )


def _cross_validate(
    train: Dataset, settings: Settings
) -> tuple[Dataset, np.ndarray, dict[ModelName, dict[str, int]]]:
    """The rows held out, the candidates' predictions for them, and what each candidate tuned."""
    best = settings.best
    sample = at_most(train, settings.max_rows, settings.seed)
    needed = -(-ENOUGH_OUT_OF_FOLD * best.folds // len(sample))
    folds = list(
        islice(splitting.folds(sample.y, sample.groups, best.folds, settings.seed), needed)
    )
    folds = [(kept, held) for kept, held in folds if len(np.unique(sample.y[kept])) > 1]
    if not folds:
        raise InputError(f"{len(train)} training rows are too few to cross-validate")
    predictions = []
    choices: dict[ModelName, list[dict[str, int]]] = {name: [] for name in best.candidates}
    for kept, held in folds:
        prepared = prepare(sample[kept], sample[held], settings, best.resampler)
        estimators = [fit(name, prepared, settings) for name in choices]
        X = prepared.encoder.transform(sample[held].inputs)
        predictions.append([probabilities(e, X, train.n_classes) for e in estimators])
        for chosen, estimator in zip(choices.values(), estimators):
            chosen.append(getattr(estimator, "tuned_", {}))
    tuned = {name: _typical(chosen) for name, chosen in choices.items()}
    if "bilstm" in tuned:
        tuned["bilstm"]["patience"] = None  # type: ignore[assignment]
    held_rows = np.concatenate([held for _, held in folds])
    return sample[held_rows], np.concatenate(predictions, axis=1), tuned


def _typical(choices: Sequence[dict[str, int]]) -> dict[str, int]:
    names = {name for choice in choices for name in choice}
    return {n: statistics.median_high(c[n] for c in choices if n in c) for n in names}
