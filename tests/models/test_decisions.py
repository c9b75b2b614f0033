import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from crashsev.data.dataset import Sample
from crashsev.models.calibration import Calibrator, NestedCalibrator
from crashsev.models.decisions import DecisionRule, decide, fit_rules

COSTS = [[0, 1, 2], [8, 0, 1], [30, 5, 0]]


def sample(y, copies=1):
    return Sample({}, y, np.arange(len(y)) // copies, ["Slight", "Serious", "Fatal"])


@pytest.fixture(scope="module")
def calibrated():
    rng = np.random.default_rng(0)
    p = rng.dirichlet([8, 1.5, 0.3], 20_000)
    return p, (rng.random((len(p), 1)) > p.cumsum(1)).sum(1)


def test_the_calibrator_undoes_resampling_and_ignores_a_useless_member(calibrated):
    p, y = calibrated
    distorted = (p / p.mean(0)) ** 1.5
    members = np.array([distorted / distorted.sum(1, keepdims=True), p[::-1]])
    calibrator = Calibrator.fit(members, y)
    np.testing.assert_allclose(calibrator.weights, [1 / 1.5, 0], atol=0.05)
    assert np.abs(calibrator(members) - p).mean() < 0.01


@pytest.mark.parametrize(
    ("rule", "score"),
    [
        ("macro_f1", lambda y, called: f1_score(y, called, average="macro")),
        ("balanced_accuracy", balanced_accuracy_score),
        ("least_cost", lambda y, called: -np.array(COSTS)[y, called].mean()),
    ],
)
def test_each_rule_wins_on_its_own_measure_on_new_rows(rule, score, calibrated):
    p, y = calibrated
    rules = fit_rules(p[:8000], sample(y[:8000]), DecisionRule(rule, 0.95, COSTS))
    scores = {name: score(y[8000:], decide(p[8000:], gains)) for name, gains in rules.items()}
    assert scores[rule] >= max(scores.values()) - 0.003
    assert scores[rule] > scores["likeliest"]


def test_a_member_that_knows_only_ksi_gets_its_weight_there(calibrated):
    p, y = calibrated
    sides, within = p[:, 1:].sum(1, keepdims=True), p[:, 1:] / p[:, 1:].sum(1, keepdims=True)
    members = np.array(
        [np.hstack([1 - sides, sides * [0.5, 0.5]]), np.hstack([0 * sides + 0.8, 0.2 * within])]
    )
    assert np.abs(NestedCalibrator.fit(members, sample(y))(members) - p).mean() < 0.005


@pytest.mark.parametrize(("floor", "copies"), [(0.5, 1), (0.95, 1), (0.95, 4)])
def test_the_recall_floor_holds_on_new_rows_with_little_to_spare(floor, copies, calibrated):
    p, y = calibrated
    goal, recalls = DecisionRule("recall_floor", floor, None), []
    for seed in range(60):
        rows = np.repeat(np.random.default_rng(seed).integers(len(y), size=1200), copies)
        gains = fit_rules(p[rows], sample(y[rows], copies), goal)["recall_floor"]
        recalls.append((decide(p[y > 0], gains) > 0).mean())
    assert np.mean(np.array(recalls) >= floor) >= 0.85
    assert np.median(recalls) < floor + 0.08


def test_with_too_few_crashes_to_be_sure_the_floor_flags_every_row(calibrated):
    p, y = calibrated
    gains = fit_rules(p[:100], sample(y[:100]), DecisionRule("recall_floor", 0.95, None))[
        "recall_floor"
    ]
    assert decide(p, gains).all()


def test_a_bolder_refit_lowers_the_floor_s_threshold(calibrated):
    p, y = calibrated
    bolder, goal = p**1.3 / (p**1.3).sum(1, keepdims=True), DecisionRule("recall_floor", 0.95, None)
    stale, matched = (fit_rules(p, sample(y), goal, now)["recall_floor"] for now in (None, bolder))
    assert (
        (decide(bolder[y > 0], stale) > 0).mean()
        < 0.95
        < (decide(bolder[y > 0], matched) > 0).mean()
    )
