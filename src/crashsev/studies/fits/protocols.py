"""The papers' models under each order of splitting and resampling.

`as_published` and `by_row` leak. They exist to measure the leak, and only the studies have them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import joblib
import numpy as np

from crashsev import experiment
from crashsev.datasets.dataset import Dataset
from crashsev.evaluation import metrics
from crashsev.evaluation.importance import permutation_importance
from crashsev.evaluation.predictions import Predictions, Run
from crashsev.models.ensemble import Fitted, probabilities
from crashsev.models.registry import SELF_TUNING
from crashsev.params import Variant
from crashsev.preparation import selection, splitting
from crashsev.preparation.prepared import Prepared, prepare

Protocol = Literal["as_published", "by_row", "leak_free"]

_latest: dict[str, tuple[Prepared, np.ndarray, np.ndarray]] = {}


@dataclass
class Outcome:
    """One fit's test scores. `counts` has the rows per class on each side, after resampling."""

    scores: dict[str, float]
    confusion: np.ndarray
    counts: dict[str, np.ndarray]
    difficulty: np.ndarray | None = None
    batch_counts: np.ndarray | None = None


def fit_variants(data: Dataset, protocol: Protocol, variants: Sequence[Variant]) -> list[Outcome]:
    """Fit variants that share their rows. Several BiLSTMs train as one batched model."""
    first = variants[0]
    # Neighbouring jobs differ only in the model, so a worker keeps the rows that it last made.
    of_the_model = {"seed", "optimizer", "dbs_adam", "bilstm", "classical"}
    key = joblib.hash((data, protocol, first.model_dump_json(exclude=of_the_model)))
    prepared, X, y = arranged = _latest.get(key) or _arrange(data, protocol, first)
    _latest.clear()
    _latest[key] = arranged
    if len(variants) == 1:
        models = [experiment.fit(first.model, prepared, first)]
    else:
        from crashsev.models.bilstm import fit_together

        models = [experiment.build("bilstm", prepared, variant) for variant in variants]
        fit_together(models, *prepared.rows, prepared.validation)
    return [_outcome(model, prepared, X, y, data, first) for model in models]


def cross_validate(data: Dataset, variant: Variant, n_folds: int) -> list[dict[str, float]]:
    """Scores on stratified folds of the training rows, resampled inside each fold."""
    train = data[splitting.split(data, variant.split)[0]]
    scores = []
    for kept, held in splitting.folds(train.y, train.groups, n_folds, variant.seed):
        prepared = _prepare(train[kept], variant)
        run = experiment.predict_raw(
            experiment.fit(variant.model, prepared, variant), prepared, train[held]
        )
        scores.append(metrics.score(Predictions.on(train[held], {}), run))
    return scores


def forest_importance(data: Dataset, variant: Variant) -> dict[str, dict[str, float]]:
    train, test = (data[rows] for rows in splitting.split(data, variant.split))
    prepared = _prepare(train, variant)
    forest = experiment.fit("random_forest", prepared, variant)
    fitted = Fitted(prepared.encoder, {"forest": forest}, data.n_classes)
    lost = permutation_importance(
        lambda inputs: fitted.predict_proba(inputs)[0], test, 1, variant.seed
    )
    gini = prepared.encoder.by_field(forest.feature_importances_)
    return {
        name: {"gini": share / gini.max(), "permutation": lost[name].mean()}
        for name, share in zip(prepared.encoder.fields, gini)
    }


def screen(data: Dataset, protocol: Protocol, variant: Variant) -> tuple[dict, np.ndarray]:
    """Each screening method's scores, and the fields' correlations. The paper screens all rows."""
    rows = data[splitting.split(data, variant.split)[0]] if protocol == "leak_free" else data
    prepared = prepare(rows, None, variant, "none")
    encoder, (X, y) = prepared.encoder, prepared.rows
    scores = {m: selection.scores(m, encoder, X, y, variant.seed) for m in selection.METHODS}
    return scores, selection.field_correlations(encoder, X)


def _prepare(train: Dataset, variant: Variant) -> Prepared:
    """Resampling follows the split's seed, so that `seed` varies the model alone."""
    resampler = variant.treatments(train.declaration.resampler)[0]
    settings = variant.model_copy(update={"seed": variant.split.seed})
    return experiment.prepare_run(train, settings, resampler, variant.model in SELF_TUNING)


def _arrange(
    data: Dataset, protocol: Protocol, variant: Variant
) -> tuple[Prepared, np.ndarray, np.ndarray]:
    """The rows to fit on, and the test rows' matrix and classes."""
    if protocol != "as_published":
        data = replace(data, groups=np.arange(len(data))) if protocol == "by_row" else data
        train, test = (data[rows] for rows in splitting.split(data, variant.split))
        prepared = _prepare(train, variant)
        return prepared, prepared.encoder.transform(test.inputs), test.y

    def cut(X: np.ndarray, y: np.ndarray, share: float) -> list[tuple[np.ndarray, np.ndarray]]:
        sides = splitting.stratified(y, np.arange(len(y)), share, variant.split.seed)
        return [(X[rows], y[rows]) for rows in sides]

    prepared = _prepare(data, variant.model_copy(update={"model": "logistic"}))  # Every row.
    share = variant.split.test_size or data.declaration.test_size
    prepared.rows, test_rows = cut(*prepared.rows, share)
    if variant.model in SELF_TUNING:
        prepared.rows, prepared.validation = cut(*prepared.rows, variant.split.validation_size)
    return prepared, *test_rows


def _outcome(
    model: Any, prepared: Prepared, X: np.ndarray, y: np.ndarray, data: Dataset, variant: Variant
) -> Outcome:
    k, d = data.n_classes, data.declaration
    run = experiment.raw_run(probabilities(model, X, k), model, prepared)
    rows = np.arange(len(y))
    scores = metrics.score(Predictions(d.classes, d.first_ksi, rows, y, rows, {}), run)
    confusion = metrics.confusion(y, run.predicted, k)[0]
    weighted = metrics.per_class(confusion, d.classes)[-1]
    scores |= {f"weighted_{name}": float(weighted[name]) for name in ("precision", "recall", "f1")}
    trained_on = np.concatenate([side[1] for side in (prepared.rows, prepared.validation) if side])
    counts = {"train": np.bincount(trained_on, minlength=k), "test": np.bincount(y, minlength=k)}
    if variant.model != "bilstm":
        return Outcome(scores, confusion, counts)
    scores |= {"focal_loss": _focal_loss(run, y, variant), "best_epoch": model.best_epoch_}
    return Outcome(scores, confusion, counts, model.difficulty_, model.batch_counts_)


def _focal_loss(run: Run, y: np.ndarray, variant: Variant) -> float:
    import torch

    from crashsev.nn.losses import FocalLoss

    loss = FocalLoss(variant.bilstm.focal_gamma, variant.bilstm.focal_alpha)
    return loss(torch.tensor(run.probabilities.clip(1e-15)).log(), torch.tensor(y).long()).item()
