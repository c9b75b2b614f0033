"""What `crashsev fit` makes of simulated crashes, against what its model does on many new ones."""

import numpy as np

from crashsev.api.trials import run_trials
from crashsev.config import Settings
from crashsev.datasets import simulated
from crashsev.datasets.cleaning import clean
from crashsev.datasets.declaration import Simulation, builtin
from crashsev.datasets.deriving import encode
from crashsev.discovery.leaks import screen
from crashsev.discovery.opening import SourceData
from crashsev.evaluation import metrics, uncertainty, verdict
from crashsev.evaluation.predictions import Predictions, Run
from crashsev.preparation.trials import Plan
from crashsev.reading import text

_NEW = Simulation(rows=40_000, seed=10**6)


def drops_an_honest_column(rows: int, seed: int) -> dict[str, float]:
    return {"dropped": bool(screen(_source(Simulation(rows=rows, seed=seed)).data))}


def promises_kept(rows: int, seed: int, settings: Settings) -> dict[str, float]:
    """Whether the recall floor is met, and each interval holds the score on new crashes."""
    source, later = _source(Simulation(rows=rows, seed=seed)), _source(_NEW)
    new, chances = later.data, simulated.true_ksi_probability(later.raw)
    settings = settings.changed({"resamplers": ["none"], "classical": {"models": []}})
    plan = Plan.of(source.data, settings.split)
    screened = source.without(screen(source.data[plan.final]))
    best, test, *_ = run_trials(source, screened, plan, settings)
    p = best.predict_proba(new.inputs)
    recall = np.average(best.decide(p, "recall_floor") >= new.first_ksi, weights=chances)
    found = {"ksi_crashes": verdict.crashes_by_side(test)[0], "floor": recall >= best.recall_floor}
    if verdict.too_few(test):
        return found
    true = metrics.score(Predictions.on(new, {}), Run(p, best.decide(p)))
    weighting = metrics.Weighting.bootstrap(test.groups)
    run = test.runs["best", "none"]
    intervals = uncertainty.intervals(test, run, metrics.score(test, run), weighting)
    low, high = intervals["ksi_auc"]
    found |= {"auc_reach": (high - low) / 2, "no_better_than_guessing": low <= 0.5}
    return found | {m: intervals[m][0] <= true[m] <= intervals[m][1] for m in metrics.HEADLINE}


def _source(simulation: Simulation) -> SourceData:
    """Drawn again if it lacks a class."""
    declaration, table = builtin("simulated"), simulated.generate(simulation)
    if not text.counts(table["severity"]).all():
        return _source(simulation.changed({"seed": simulation.seed + 10_000}))
    records = clean(declaration, {"crashes": [table]})
    return SourceData(encode(records, declaration), records, table, {}, drafted=True)
