"""What `crashsev fit` makes of simulated crashes, against the truth that generated them."""

import numpy as np

from crashsev.auditing.leaks import screen
from crashsev.data import simulated
from crashsev.data.cleaning import clean
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import encode
from crashsev.data.loaded import LoadedData
from crashsev.effects.tables import effects
from crashsev.evaluation import intervals, metrics
from crashsev.io import text
from crashsev.models.predictions import Predictions, Run
from crashsev.pipeline.trials import run_trials
from crashsev.preprocessing.splitting import TrainTestPlan
from crashsev.schema.declaration import Simulation, builtin
from crashsev.settings.sections import Settings

_NEW = Simulation(rows=40_000, seed=10**6)


def drops_an_honest_column(rows: int, seed: int) -> dict[str, float]:
    return {"dropped": bool(screen(_source(Simulation(rows=rows, seed=seed)).data))}


def promises_kept(rows: int, seed: int, settings: Settings) -> dict[str, float]:
    """Whether the recall floor is met, and each interval holds the score on new crashes."""
    source, later = _source(Simulation(rows=rows, seed=seed)), _source(_NEW)
    new, chances = later.data, simulated.true_ksi_probability(later.records.raw)
    settings = settings.changed({"resamplers": ["none"], "classical": {"models": []}})
    plan = TrainTestPlan.of(source.data, settings.split)
    screened = source.without(screen(source.data[plan.final]))
    best, test, *_ = run_trials(source, screened, plan, settings)
    p = best.predict_proba(new.inputs)
    recall = np.average(best.decide(p, "recall_floor") >= new.first_ksi, weights=chances)
    found = {
        "ksi_crashes": intervals.crashes_by_side(test)[0],
        "floor": recall >= best.recall_floor,
    }
    if intervals.too_few(test):
        return found
    true = metrics.score(Predictions.on(new, {}), Run(p, best.decide(p)))
    resamples = metrics.Resamples.bootstrap(test.clusters)
    run = test.runs["best", "none"]
    bounds = intervals.confidence_intervals(test, run, metrics.score(test, run), resamples)
    low, high = bounds["ksi_auc"]
    found |= {"auc_reach": (high - low) / 2, "no_better_than_guessing": low <= 0.5}
    return found | {m: bounds[m][0] <= true[m] <= bounds[m][1] for m in metrics.HEADLINE}


def _source(simulation: Simulation) -> LoadedData:
    """Drawn again if it lacks a class."""
    declaration, table = builtin("simulated"), simulated.generate(simulation)
    if not text.counts(table["severity"]).all():
        return _source(simulation.changed({"seed": simulation.seed + 10_000}))
    records = clean(declaration, {"crashes": [table]})
    records.raw = table
    return LoadedData(encode(records), records, drafted=True)


def covered_effects(data: Dataset) -> dict[str, bool]:
    """For each planted effect, whether the ordered logit's 95% interval holds it."""
    found = effects(data)["coefficients"].query("cut == 'all'")
    planted = {("speed_limit", "per 10 more"): 10 * simulated.EFFECT_PER_MPH}
    for field, levels in simulated.CIRCUMSTANCES.items():
        planted |= {(field, level): effect for level, (_, effect) in levels.items()}
    return {
        f"{term.field}: {term.level}": abs(term.coefficient - planted[term.field, term.level])
        <= 1.96 * term.error
        for term in found.itertuples()
        if (term.field, term.level) in planted
    }
