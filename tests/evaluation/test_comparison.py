from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from crashsev.evaluation import metrics
from crashsev.evaluation.comparison import (
    Change,
    adjusted,
    against,
    changes,
    measure_margins,
    same_rows,
    scores,
)
from crashsev.evaluation.metrics import THRESHOLD_FREE
from crashsev.evaluation.significance import corrected
from crashsev.models.predictions import Predictions, Run
from crashsev.models.side_by_side import run_models
from crashsev.preprocessing.prepared import prepare_run
from crashsev.reporting import review
from crashsev.settings.sections import Settings
from helpers import simulate

MODELS = ["random_forest", "bilstm"]
NETWORK = {"units": [16], "dense": 0, "lr": 0.003, "max_epochs": 4, "patience": None}


@pytest.fixture(scope="module")
def reseeded():
    """Twelve seeds' predictions, and the margins that they give."""
    train, test = simulate(4000), simulate(4000, seed=1)
    found = []
    for seed in range(12):
        settings = Settings(bilstm=NETWORK, seed=seed, classical={"trees": 30})
        rows = partial(prepare_run, train, settings, "class_weight")
        found.append(Predictions.on(test, run_models(MODELS, rows, test, settings)))
    return found, margins_of(found)


def margins_of(seeds):
    return {
        name[0]: {name[1]: measure_margins([scores(one, one.runs[name]) for one in seeds])}
        for name in seeds[0].runs
    }


def compared(a, b, *margins):
    return adjusted(changes("simulated", a, b, margins))


def with_runs(test, **runs):
    return replace(test, runs={(name, "none"): run for name, run in runs.items()})


def reversed_rows(run):
    return Run(run.probabilities[::-1], run.predicted[::-1], balanced=run.balanced[::-1])


def test_with_no_true_change_hardly_any_comparison_finds_anything(reseeded):
    found, _ = reseeded
    # Margins from six seeds, as the study has, of which none is among those compared.
    margins = margins_of(found[:6])
    for name, entry in ((name, margins[name[0]][name[1]]) for name in found[0].runs):
        entry["fits"] = margins_of(found[6:])[name[0]][name[1]]["fits"]
    runs = [compared(a, b, margins) for a, b in combinations(found[6:], 2)]
    assert min(map(len, runs)) > 20
    assert all(change.margin is not None for run in runs for change in run)
    assert np.mean([any(change.direction for change in run) for run in runs]) <= 0.05


def test_an_edit_that_only_reseeds_a_measured_model_is_not_called_better_or_worse(reseeded):
    found, _ = reseeded
    margins = margins_of(found[:6])
    runs = [compared(a, b, margins) for a in found[:3] for b in found[6:]]
    assert all(change.margin is None for run in runs for change in run)
    unclear = {"within noise", "unsettled"}
    assert np.mean([not {change.verdict for change in run} <= unclear for run in runs]) <= 0.05


def test_the_correction_holds_the_chance_of_any_false_alarm_to_5_percent():
    rng, blank = np.random.default_rng(0), Change("", "", "", "no rule", "", 0, 1, 0, 0, None, 1)
    names = ["ksi_auc"] * 4 + ["log_loss"] * 28
    runs = ([replace(blank, metric=name, p=rng.random()) for name in names] for _ in range(1500))
    assert 0.03 < np.mean([any(c.direction for c in adjusted(run)) for run in runs]) < 0.062


def test_a_broken_model_is_always_called_worse(reseeded):
    found, margins = reseeded
    for good in found[:4]:
        broken = replace(good, runs={name: reversed_rows(run) for name, run in good.runs.items()})
        for a, b, way in ((good, broken, "worse"), (broken, good, "better")):
            assert [c.direction for c in compared(a, b, margins) if c.metric == "ksi_auc"] == [
                way
            ] * 2


def test_a_margin_that_was_measured_on_another_model_is_not_used(reseeded):
    (a, b, *_), margins = reseeded
    huge = {"bilstm": {"class_weight": margins["bilstm"]["class_weight"] | {"ksi_auc": 0.9}}}
    name = "bilstm", "class_weight"
    changed = replace(b, runs={name: reversed_rows(b.runs[name])})
    reseed, edit = (
        next(c for c in compared(a, other, huge) if (c.model, c.metric) == ("bilstm", "ksi_auc"))
        for other in (b, changed)
    )
    assert (reseed.margin, reseed.verdict) == (0.9, "within noise")
    assert -reseed.before <= reseed.low < reseed.high <= 1 - reseed.before
    assert (edit.margin, edit.verdict) == (None, "unsettled")
    assert edit.high < 0 and review.losses("ksi_auc", [edit])
    for known, verdict in (([margins], "worse"), ([], "worse on one seed")):
        assert [c.verdict for c in compared(a, changed, *known) if c.metric == "ksi_auc"] == [
            verdict
        ]
    assert "No seed margin was measured on bilstm" in " ".join(review.notes([edit]))


def test_a_margin_never_passes_its_metric_s_range():
    seeds = [
        {("own rule", "ksi_precision"): seed % 2} | {("no rule", m): seed for m in THRESHOLD_FREE}
        for seed in range(6)
    ]
    margins = measure_margins(seeds)
    assert margins["ksi_precision"] == 1 < margins["log_loss"]


def test_other_test_rows_are_noticed_and_widen_the_interval(reseeded):
    a, b = reseeded[0][:2]
    moved = replace(b, row=b.row + 1)
    assert same_rows(a, b)
    assert not same_rows(a, moved)
    paired, unpaired = (sum(c.high - c.low for c in compared(a, other)) for other in (b, moved))
    assert unpaired > paired


def test_against_a_baseline_a_twin_is_noise_and_a_broken_model_is_worse(reseeded):
    good = (test := reseeded[0][0]).runs["bilstm", "class_weight"]
    runs = with_runs(test, bilstm=good, twin=good, broken=reversed_rows(good))
    found = adjusted(against("simulated", runs, ("bilstm", "none"), ["ksi_auc"], []))
    assert {c.model: c.direction for c in found} == {"twin": None, "broken": "worse"}
    assert "clearly better in 0 and clearly worse in 1" in review.ranking_verdict(found, "bilstm")


def test_a_model_is_not_called_better_for_flagging_more_than_a_baseline_that_flags_none():
    train, test, runs = simulate(20_000), simulate(20_000, seed=1), {}
    for resampler in ("none", "undersample"):
        rows = partial(prepare_run, train, Settings(), resampler)
        runs |= run_models(["ordered_logit"], rows, test, Settings())
    found = Predictions.on(test, runs)
    own = [metrics.score(found, run)["balanced_accuracy"] for run in runs.values()]
    assert own[1] > own[0] + 0.1
    (change,) = adjusted(against("", found, ("ordered_logit", "none"), ["balanced_accuracy"], []))
    assert (change.rule, change.direction) == ("same rule", None)
    assert abs(change.after - change.before) < 0.04


def test_a_new_decision_rule_is_shown_and_gated_but_is_not_called_better_or_worse(reseeded):
    good = (test := reseeded[0][0]).runs["bilstm", "class_weight"]
    timid = replace(good, predicted=np.zeros_like(good.predicted))
    found = compared(with_runs(test, a=good), with_runs(test, a=timid))
    assert {change.rule for change in found} == {"own rule"}
    (recall,) = review.losses("ksi_recall", found)
    assert recall.verdict.startswith("lower")
    assert "KSI ROC-AUC did not change" in review.verdict(found, added=0, reseeded=False)


def test_a_check_that_passes_says_what_loss_it_rules_out(reseeded):
    (a, b, *_), margins = reseeded
    found = compared(a, b, margins)
    largest = max(-change.low for change in found if change.metric == "ksi_auc")
    for said in (*review.gate("ksi_auc", found), review.verdict(found, added=0, reseeded=False)):
        assert f"rule out a loss of more than {largest:.3f}" in said
        assert "no worse" not in said and "\n" not in said


def test_the_corrected_interval_is_nadeau_and_bengio_s():
    differences = np.array([0.01, 0.03, 0.02, 0.04])
    error = (differences.var(ddof=1) * (1 / 4 + 1 / 4)) ** 0.5
    found = corrected(differences, 1 / 4)
    assert found.high - found.difference == pytest.approx(3.18245 * error, rel=1e-5)
    assert found.p == pytest.approx(2 * stats.t.sf(0.025 / error, 3))
    assert corrected(differences, 0).p == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)
    assert corrected(np.zeros(4), 0.25) == (0, 0, 0, 1)


def test_over_splits_of_one_sample_it_seldom_finds_a_difference_that_is_not_there():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(400):
        by_row = rng.normal(size=500)
        gaps = np.array([rng.permutation(by_row)[:150].mean() for _ in range(20)])
        alarms.append([corrected(gaps, ratio).p < 0.05 for ratio in (150 / 350, 0)])
    ours, uncorrected = np.mean(alarms, 0)
    assert ours < 0.08 < 0.4 < uncorrected
