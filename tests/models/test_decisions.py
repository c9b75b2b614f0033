import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from crashsev.models.calibration import Calibrator
from crashsev.models.decisions import decide, fit_rules

COSTS = [[0, 1, 2], [8, 0, 1], [30, 5, 0]]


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
    rules = fit_rules(p[:8000], y[:8000], 1, 0.95, COSTS)
    scores = {name: score(y[8000:], decide(p[8000:], gains)) for name, gains in rules.items()}
    assert scores[rule] >= max(scores.values()) - 0.003
    assert scores[rule] > scores["likeliest"]


@pytest.mark.parametrize("floor", [0.5, 0.95])
def test_the_recall_floor_is_met_with_nothing_to_spare(floor, calibrated):
    p, y = calibrated
    called = decide(p, fit_rules(p, y, 1, floor, None)["recall_floor"])
    assert floor <= (called[y > 0] > 0).mean() < floor + 0.002
