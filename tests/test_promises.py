"""The promises that make a score trustworthy."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from crashsev.data import simulated
from crashsev.evaluation import metrics
from crashsev.evaluation.reliability import calibration
from crashsev.models.best import borrowable, fit_best, fit_borrowed
from crashsev.models.predictions import Predictions
from crashsev.models.side_by_side import run_models
from crashsev.pipeline.training import train_all
from crashsev.preprocessing.prepared import hold_out, prepare_run
from crashsev.preprocessing.splitting import train_test
from crashsev.schema.declaration import Simulation
from crashsev.settings.methods import built_in
from crashsev.settings.sections import Settings
from helpers import SMALL_NETWORK, shuffle_labels, simulate

QUICK = Settings(**SMALL_NETWORK, classical={"trees": 30})
MODELS = list(built_in("model"))
CHANCE = 0.06  # About three standard errors of a ROC-AUC on these test sets.


def sides(data, settings=QUICK):
    return train_test(data, settings.split)


def aucs(runs, test):
    predictions = Predictions.on(test, runs)
    return {name: metrics.score(predictions, run)["ksi_auc"] for name, run in runs.items()}


@pytest.fixture(params=["simulated", pytest.param("addis", marks=pytest.mark.slow)])
def shuffled(request):
    data = (
        simulate(8000) if request.param == "simulated" else request.getfixturevalue("real")("addis")
    )
    return shuffle_labels(data)


def test_with_shuffled_labels_every_model_scores_at_chance(shuffled):
    settings = QUICK.changed({"resamplers": ["none", "smote"], "split": {"test_size": 0.5}})
    train, test = sides(shuffled, settings)
    scores = aucs(train_all(train, test, MODELS, settings, None)[1], test)
    assert len(scores) == 2 * len(MODELS) + 1
    assert scores == pytest.approx(dict.fromkeys(scores, 0.5), abs=CHANCE)


def test_the_forest_fails_that_test_under_a_split_by_row(shuffled):
    train, test = sides(replace(shuffled, groups=np.arange(len(shuffled))))
    runs = run_models(["random_forest"], partial(prepare_run, train, QUICK, "none"), test, QUICK)
    assert aucs(runs, test)["random_forest", "none"] > 0.5 + 2 * CHANCE


def test_validation_rows_are_real_and_share_no_crash_with_training(crashes):
    kept, held = hold_out(crashes, QUICK)
    assert not set(kept.groups) & set(held.groups)
    prepared = prepare_run(crashes, QUICK, "smote", tuning=True)
    np.testing.assert_array_equal(prepared.validation[0], prepared.encoding.transform(held.inputs))
    assert prepared.balance.before == np.bincount(kept.y).tolist()


@pytest.mark.parametrize("resampler", ["none", "undersample"])
def test_best_is_calibrated_and_close_to_the_true_model(resampler):
    train, test = simulate(8000), simulate(20_000, seed=1)
    truth = simulated.true_ksi_probability(simulated.generate(Simulation(rows=20_000, seed=1)))
    best = fit_best(train, Settings(best={"resampler": resampler}))
    p_ksi = best.predict_proba(test.inputs)[:, 1:].sum(1)
    assert metrics.auc(test.is_ksi, truth) - metrics.auc(test.is_ksi, p_ksi) < (
        0.02 if resampler == "none" else 0.05
    )
    assert calibration(test.is_ksi, p_ksi)["ksi_calibration_error"] < 0.04


@pytest.mark.parametrize("names", [("light", "area"), ("constant",)])
def test_every_model_copes_without_useful_numbers_and_with_a_class_it_never_saw(names, crashes):
    inputs = crashes.inputs | {"constant": np.ones(len(crashes), np.float32)}
    train, test = sides(replace(crashes, inputs={name: inputs[name] for name in names}))
    _, runs = train_all(
        train[train.y < 2], test, MODELS, QUICK.changed({"resamplers": ["none"]}), None
    )
    for run in runs.values():
        assert run.probabilities.shape == (len(test), 3)
        np.testing.assert_allclose(run.probabilities.sum(1), 1, atol=1e-5)


def test_best_can_blend_any_model(crashes):
    settings = QUICK.changed({"best": {"candidates": ["bilstm", "random_forest"], "folds": 2}})
    best = fit_best(crashes, settings)
    assert "bilstm" in best.members
    assert metrics.auc(crashes.is_ksi, best.predict_proba(crashes.inputs)[:, 1:].sum(1)) > 0.6


def test_borrowing_helps_a_small_data_set_and_never_takes_from_the_future():
    local, test = (
        replace(simulate(400), borrowed=simulate(20_000, seed=1)),
        simulate(10_000, seed=2),
    )
    borrowed = fit_borrowed(borrowable(local, QUICK), QUICK)
    alone, helped = (
        fit_best(local, QUICK, lent).predict_proba(test.inputs) for lent in (None, borrowed)
    )
    assert (
        metrics.auc(test.is_ksi, 1 - helped[:, 0])
        > metrics.auc(test.is_ksi, 1 - alone[:, 0]) + 0.01
    )

    by_date = QUICK.changed({"split": {"by": "date"}})
    train, _ = sides(local, by_date)
    assert borrowable(train, by_date).date.max() <= train.date.max() < local.borrowed.date.max()
    later = replace(train, borrowed=local.borrowed[local.borrowed.date > train.date.max()])
    assert borrowable(later, by_date) is None


def test_best_is_weighed_on_crashes_that_its_members_have_not_seen():
    """A forest that has seen a crash's other vehicles knows its label, even a random one."""
    data = shuffle_labels(simulate(4000))
    settings = QUICK.changed({"best": {"candidates": ["random_forest"]}})
    assert fit_best(data, settings).members["random_forest"] < 0.2
