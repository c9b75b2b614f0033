"""The models that run as they come, as in the papers: no calibration, and no tuned rule."""

import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
from joblib import parallel_config

from crashsev.data.dataset import Sample
from crashsev.models import fitting
from crashsev.models.decisions import decide, moved_thresholds
from crashsev.models.ensemble import probabilities
from crashsev.models.predictions import Run, RunName
from crashsev.preprocessing.prepared import Prepared
from crashsev.settings.methods import Method
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError, blaming, noting_warnings


def run_models(
    names: Sequence[str], prepared_for: Callable[[bool], Prepared], test: Sample, settings: Settings
) -> dict[RunName, Run]:
    """Fit models under one resampler. `prepared_for(tuning)` gives their rows."""
    runs, prepared_for = {}, cache(prepared_for)
    for name in names:
        model = settings.method(name, "model")
        prepared = prepared_for(fitting.tunes(model))
        resampler = settings.method(prepared.resampler, "resampler")
        # A forest grows its trees on every core, unless this is one of several workers.
        cores = 1 if multiprocessing.parent_process() else -1
        with parallel_config("threading", n_jobs=cores), noting_warnings() as warned:
            estimator = fitting.fit(model, prepared, resampler, settings.seed)
        pieces = prepared.encoding.transform_in_pieces(test.inputs)
        run = predict(model, estimator, pieces, prepared, resampler)
        run.about["warnings"] = warned
        runs[name, resampler.name] = run
    return runs


def predict(
    model: Method,
    estimator: Any,
    pieces: Iterable[np.ndarray],
    prepared: Prepared,
    resampler: Method,
) -> Run:
    """The likeliest class wins, unless the resampler moves the thresholds or the user's class
    decides for itself.
    """
    shares = np.array(prepared.balance.after, float)
    gains = moved_thresholds(shares) if resampler.can("moves_thresholds") else None
    found, called = [], []
    with blaming(model.name):
        for X in pieces:
            found.append(p := probabilities(estimator, X, len(shares)))
            decides = model.can("users_own") and gains is None
            called.append(
                np.ravel(estimator.predict(X.astype(float))) if decides else decide(p, gains)
            )
        assert prepared.reference is not None
        usual = probabilities(estimator, prepared.reference, len(shares)).mean(0)
        if not np.isin(predicted := np.concatenate(called), range(len(shares))).all():
            raise InputError("predict should give one of classes_ for each row")
    about: dict[str, Any] = {
        "balance": asdict(prepared.balance),
        "inputs": list(prepared.encoding.fields),
    }
    if model.can("network"):
        about["losses"] = {"train": estimator.train_loss_, "validation": estimator.validation_loss_}
        about["label"] = model.label
        about["trained_with"] = [model.params[part].name for part in ("optimizer", "loss")]
    p = np.concatenate(found)
    return Run(p, predicted.astype(int), about=about, balanced=decide(p, moved_thresholds(usual)))


def predict_majority(train: Sample, test: Sample) -> dict[RunName, Run]:
    counts = np.bincount(train.y, train.weight, train.n_classes)
    p = np.tile(counts / counts.sum(), (len(test), 1))
    return {("majority", "none"): Run(p, decide(p), balanced=decide(p))}
