"""A model as it comes, under each order of splitting and resampling.

`as_published` and `by_row` leak. They exist to measure the leak, and only the studies have them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import joblib
import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.evaluation import metrics
from crashsev.evaluation.explanation import permutation_importance
from crashsev.models import fitting
from crashsev.models.ensemble import Members
from crashsev.models.predictions import Predictions
from crashsev.models.side_by_side import predict
from crashsev.preprocessing import selection, splitting
from crashsev.preprocessing.prepared import Prepared, prepare, prepare_run
from crashsev.studies.fits.outcome import Outcome, Scores
from crashsev.studies.fits.variant import Variant

Protocol = Literal["as_published", "by_row", "leak_free"]


@dataclass
class _Arranged:
    """The rows to fit on, and the test rows with their matrix."""

    prepared: Prepared
    training_rows: int
    test: Predictions
    X: np.ndarray


_latest: dict[str, _Arranged] = {}


def fit_variants(data: Dataset, protocol: Protocol, variants: Sequence[Variant]) -> list[Outcome]:
    """Fit variants that share their rows. Several networks train as one batched model."""
    first = variants[0]
    # Neighbouring jobs differ only in the model, so a worker keeps the rows that it last made.
    of_the_rows = first.split, first.select, first.max_rows, first.resampler
    key = joblib.hash((data, protocol, repr(of_the_rows), fitting.tunes(first.estimator)))
    rows = _latest.get(key) or _arrange(data, protocol, first)
    _latest.clear()
    _latest[key], prepared = rows, rows.prepared
    if len(variants) == 1:
        models = [_fit(first, prepared)]
    else:
        models = [fitting.build(v.estimator, prepared, v.resampler, v.seed) for v in variants]
        models[0].fit_together(models, *prepared.rows, prepared.validation)
    by_date = first.split.by_date(data.declaration)
    return [_outcome(model, rows, first, by_date) for model in models]


def cross_validate(data: Dataset, variant: Variant, n_folds: int) -> list[Scores]:
    """Scores on stratified folds of the training rows, resampled inside each fold."""
    train, _ = splitting.train_test(data, variant.split)
    scores = []
    for kept, held in splitting.folds(train.y, train.groups, n_folds, variant.seed):
        rows = _leak_free(train[kept], train[held], variant)
        model = _fit(variant, rows.prepared)
        scores.append(_outcome(model, rows, variant, by_date=False).scores)
    return scores


def forest_importance(data: Dataset, variant: Variant) -> dict[str, Scores]:
    train, test = splitting.train_test(data, variant.split)
    prepared = _prepare(train, variant, tuning=False)
    forest = _fit(variant, prepared)
    fitted = Members(prepared.encoding, {"forest": forest}, data.n_classes)
    lost = permutation_importance(
        lambda inputs: fitted.predict_proba(inputs)[0], test, 1, variant.seed
    )
    gini = prepared.encoding.by_field(forest.feature_importances_)
    return {
        name: {"gini": share / gini.max(), "permutation": lost[name].mean()}
        for name, share in zip(prepared.encoding.fields, gini)
    }


def screen(data: Dataset, protocol: Protocol, variant: Variant) -> tuple[dict, np.ndarray]:
    """Each screening method's scores, and the fields' correlations. The paper screens all rows."""
    rows = splitting.train_test(data, variant.split)[0] if protocol == "leak_free" else data
    prepared = prepare(rows, None, variant, variant.method("none", "resampler"))
    encoding, (X, y) = prepared.encoding, prepared.rows
    scores = {m: selection.scores(m, encoding, X, y, variant.seed) for m in selection.METHODS}
    return scores, selection.field_correlations(encoding, X)


def _fit(variant: Variant, prepared: Prepared) -> Any:
    return fitting.fit(variant.estimator, prepared, variant.resampler, variant.seed)


def _prepare(train: Dataset, variant: Variant, tuning: bool) -> Prepared:
    """Resampling follows the split's seed, so that `seed` varies the model alone."""
    settings = variant.model_copy(update={"seed": variant.split.seed})
    return prepare_run(train, settings, variant.resampler.name, tuning)


def _leak_free(train: Dataset, test: Dataset, variant: Variant) -> _Arranged:
    prepared = _prepare(train, variant, fitting.tunes(variant.estimator))
    X = prepared.encoding.transform(test.inputs)
    return _Arranged(prepared, len(train), Predictions.on(test, {}), X)


def _arrange(data: Dataset, protocol: Protocol, variant: Variant) -> _Arranged:
    if protocol == "by_row":
        data = replace(data, groups=np.arange(len(data)))
    if protocol != "as_published":
        return _leak_free(*splitting.train_test(data, variant.split), variant)

    def cut(X: np.ndarray, y: np.ndarray, share: float) -> list[tuple[np.ndarray, np.ndarray]]:
        fold = splitting.stratified(y, np.arange(len(y)), share, variant.split.seed)
        return [(X[rows], y[rows]) for rows in fold]

    d, prepared = data.declaration, _prepare(data, variant, tuning=False)
    prepared.rows, (X, y) = cut(*prepared.rows, variant.split.test_size or d.test_size)
    training_rows, each = len(prepared.rows[1]), np.arange(len(y))
    if fitting.tunes(variant.estimator):
        prepared.rows, prepared.validation = cut(*prepared.rows, variant.split.validation_size)
    test = Predictions(d.classes, d.first_ksi, each, y, each, {})
    return _Arranged(prepared, training_rows, test, X)


def _outcome(model: Any, rows: _Arranged, variant: Variant, by_date: bool) -> Outcome:
    prepared, test, k = rows.prepared, rows.test, len(rows.test.classes)
    run = predict(variant.estimator, model, [rows.X], prepared, variant.resampler)
    outcome = Outcome.of(test, run, rows.training_rows, by_date)
    weighted = metrics.per_class(outcome.confusion, test.classes)[-1]
    outcome.scores |= {f"weighted_{m}": float(weighted[m]) for m in ("precision", "recall", "f1")}
    trained_on = np.concatenate([side[1] for side in (prepared.rows, prepared.validation) if side])
    outcome.counts["train"] = np.bincount(trained_on, minlength=k)
    outcome.counts["test"] = np.bincount(test.y, minlength=k)
    if variant.estimator.can("network"):
        outcome.scores["focal_loss"] = model.focal_loss(run.probabilities, test.y)
        outcome.scores["best_epoch"] = model.best_epoch_
        outcome.difficulty, outcome.batch_counts = model.difficulty_, model.batch_counts_
    return outcome
