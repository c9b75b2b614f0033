from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from crashsev.evaluation import metrics
from crashsev.evaluation.comparison import against, changes, same_rows
from crashsev.evaluation.significance import corrected, seed_margin
from crashsev.models.predictions import Predictions, Run
from crashsev.models.side_by_side import run_models
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.sections import Settings
from helpers import simulate

MODELS = ["random_forest", "bilstm"]
NETWORK = {"units": [16], "dense": 0, "lr": 0.003, "max_epochs": 4, "patience": None}


@pytest.fixture(scope="module")
def reseeded():
    """Twelve seeds' predictions: margins from the first six, and the other six to compare."""
    train, test = simulate(4000), simulate(4000, seed=1)
    found = []
    for seed in range(12):
        settings = Settings(bilstm=NETWORK, seed=seed, classical={"trees": 30})
        rows = partial(prepare_run, train, settings, "class_weight")
        found.append(Predictions.on(test, run_models(MODELS, rows, test, settings)))
    margins = {}
    for name in found[0].runs:
        scores = [metrics.score(one, one.runs[name]) for one in found[:6]]
        margins[name[0]] = {
            name[1]: {m: seed_margin(np.array([s[m] for s in scores])) for m in metrics.HEADLINE}
        }
    return found[6:], margins


def test_a_reseeded_model_is_rarely_called_different(reseeded):
    found, margins = reseeded
    verdicts = [
        change.verdict for a, b in combinations(found, 2) for change in changes(a, b, margins)
    ]
    assert len(verdicts) > 200
    assert verdicts.count("within noise") > 0.93 * len(verdicts)


def test_a_broken_model_is_always_called_worse(reseeded):
    found, margins = reseeded
    for good in found:
        order = np.random.default_rng(0).permutation(len(good.y))
        runs = {
            name: Run(run.probabilities[order], run.predicted[order])
            for name, run in good.runs.items()
        }
        broken = Predictions(**vars(good) | {"runs": runs})
        for a, b, verdict in ((good, broken, "worse"), (broken, good, "better")):
            assert [c.verdict for c in changes(a, b, margins) if c.metric == "ksi_auc"] == [
                verdict
            ] * 2


def test_other_test_rows_are_noticed_and_widen_the_interval(reseeded):
    a, b = reseeded[0][:2]
    moved = Predictions(**vars(b) | {"row": b.row + 1})
    assert same_rows(a, b)
    assert not same_rows(a, moved)
    paired, unpaired = (sum(c.high - c.low for c in changes(a, other, {})) for other in (b, moved))
    assert unpaired > paired


def test_against_a_baseline_a_twin_is_noise_and_a_broken_model_is_worse(reseeded):
    (a, b, *_), _ = reseeded
    good = a.runs["bilstm", "class_weight"]
    runs = {
        ("bilstm", "none"): good,
        ("twin", "none"): good,
        ("broken", "none"): Run(good.probabilities[::-1], good.predicted[::-1]),
    }
    found = against(Predictions(**vars(b) | {"runs": runs}), ("bilstm", "none"), ["ksi_auc"], {})
    assert {c.model: c.verdict for c in found} == {"twin": "within noise", "broken": "worse"}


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
