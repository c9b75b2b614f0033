from functools import partial
from itertools import combinations

import numpy as np
import pytest

from crashsev import experiment
from crashsev.config import Settings
from crashsev.evaluation import metrics
from crashsev.evaluation.comparison import changes, same_rows
from crashsev.evaluation.predictions import Predictions, Run
from crashsev.evaluation.significance import seed_margin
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
        rows = partial(experiment.prepare_run, train, settings, "class_weight")
        found.append(Predictions.on(test, experiment.run_models(MODELS, rows, test, settings)))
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
