"""The models that run as they come, as in the papers: no calibration, and no tuned rule."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
from joblib import parallel_config

from crashsev.config import Settings
from crashsev.datasets.dataset import Sample
from crashsev.evaluation.predictions import Run, RunName
from crashsev.methods import Method
from crashsev.models.decisions import decide, moved_thresholds
from crashsev.models.ensemble import Members
from crashsev.preparation.prepared import Prepared
from crashsev.support.errors import blaming, noting_warnings
from crashsev.training import fitting


def run_models(
    names: Sequence[str], prepared_for: Callable[[bool], Prepared], test: Sample, settings: Settings
) -> dict[RunName, Run]:
    """Fit models under one resampler. `prepared_for(tuning)` gives their rows."""
    runs, prepared_for = {}, cache(prepared_for)
    for name in names:
        model = settings.method(name, "model")
        if model.can("network"):
            model = model.with_params({"verbose": True})
        prepared = prepared_for(fitting.tunes(model))
        resampler = settings.method(prepared.resampler, "resampler")
        # A forest grows its trees on every core.
        with parallel_config("threading", n_jobs=-1), noting_warnings() as warned:
            estimator = fitting.fit(model, prepared, resampler, settings.seed)
        with blaming(name):
            members = Members(prepared.encoding, {name: estimator}, test.n_classes)
            p = members.predict_proba(test.inputs)[0]
        runs[name, resampler.name] = as_run(p, estimator, prepared, resampler)
        runs[name, resampler.name].about["warnings"] = warned
    return runs


def as_run(p: np.ndarray, estimator: Any, prepared: Prepared, resampler: Method) -> Run:
    """The likeliest class wins, unless the resampler moves the thresholds."""
    shares = np.array(prepared.balance.after, float)
    gains = moved_thresholds(shares) if resampler.can("moves_thresholds") else None
    about = {"balance": asdict(prepared.balance), "inputs": list(prepared.encoding.fields)}
    if hasattr(estimator, "train_loss_"):
        about["losses"] = {"train": estimator.train_loss_, "validation": estimator.validation_loss_}
    return Run(p, decide(p, gains), about=about)


def predict_majority(train: Sample, test: Sample) -> dict[RunName, Run]:
    p = np.tile(np.bincount(train.y, minlength=train.n_classes) / len(train), (len(test), 1))
    return {("majority", "none"): Run(p, decide(p))}
