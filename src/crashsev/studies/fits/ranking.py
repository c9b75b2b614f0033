"""The fits behind the leaderboard and the seed margins."""

from dataclasses import replace

import numpy as np

from crashsev import experiment
from crashsev.config import Rule, Settings
from crashsev.datasets import simulated
from crashsev.datasets.dataset import Dataset, Inputs, take
from crashsev.evaluation import metrics
from crashsev.evaluation.effects import effects
from crashsev.evaluation.predictions import Predictions, Run, RunName
from crashsev.evaluation.reliability import calibration
from crashsev.models.decisions import decide
from crashsev.models.ensemble import Ensemble, Fitted
from crashsev.preparation.encoding import Encoder
from crashsev.preparation.prepared import prepare
from crashsev.preparation.splitting import split

Scores = dict[str, float]

RULE_FOR: dict[str, Rule] = {
    "accuracy": "likeliest",
    "balanced_accuracy": "balanced_accuracy",
    "macro_f1": "macro_f1",
    "ksi_recall": "recall_floor",
    "ksi_precision": "recall_floor",
    "false_alarm_rate": "recall_floor",
}
_MOST_VEHICLES = 6


def rank(data: Dataset, settings: Settings, lender: Fitted | None = None) -> dict[str, Scores]:
    """Scores with calibration and rules, of the first member alone as it comes, and under drift."""
    train, test = (data[rows] for rows in split(data, settings.split))
    best = experiment.fit_best(train, settings, lender)
    raw = best.raw_probabilities(test.inputs)
    found = {"ruled": _ruled(best, raw, test), "raw": _scores(test, Run(raw[0], decide(raw[0])))}
    if (settings.split.by or data.declaration.split_by) == "date":
        found["drift"] = _drift(best, raw, train, test)
    return found


def _scores(test: Dataset, run: Run) -> Scores:
    rows = Predictions.on(test, {})
    return metrics.score(rows, run) | calibration(rows.is_ksi, rows.p_ksi(run))


def _ruled(best: Ensemble, raw: np.ndarray, test: Dataset) -> Scores:
    """Each metric under the decision rule made for it."""
    p = best.pool(raw)
    by_rule = {rule: _scores(test, Run(p, best.decide(p, rule))) for rule in set(RULE_FOR.values())}
    return {name: by_rule[RULE_FOR.get(name, "likeliest")][name] for name in by_rule["likeliest"]}


def _drift(best: Ensemble, raw: np.ndarray, train: Dataset, test: Dataset) -> Scores:
    """Calibration on the later test rows, before and after recalibrating on the first quarter."""
    assert test.date is not None
    early = test.date < np.nanmin(test.date).astype("datetime64[M]") + 3
    if early.all():
        return {}
    rest = test[~early]
    recalibrated = best.calibrated(raw[:, early], test[early])
    before, after = (_ruled(model, raw[:, ~early], rest) for model in (best, recalibrated))
    p = best.pool(raw)
    weighting = metrics.Weighting.bootstrap(test.groups)
    samples = metrics.resampled(Predictions.on(test, {}), Run(p, decide(p)), weighting)
    low, high = metrics.interval(samples["ksi_auc"])
    return {
        "ksi_share_train": train.is_ksi.mean(),
        "ksi_share_test": test.is_ksi.mean(),
        "calibration_error_before": before["ksi_calibration_error"],
        "calibration_error_after": after["ksi_calibration_error"],
        "ksi_auc_low": low,
        "ksi_auc_high": high,
    }


def network(
    data: Dataset, settings: Settings, vehicles: tuple[Inputs, np.ndarray] | None
) -> Scores:
    """The BiLSTM on a crash's inputs, or on a step per vehicle that adds the vehicle's own."""
    train, test = (data[rows] for rows in split(data, settings.split))
    train, held = experiment.hold_out(train, settings)
    prepared = prepare(train, held, settings, "class_weight")
    X = prepared.encoder.transform(data.inputs)
    if vehicles:
        X = _sequences(X, *vehicles, train.row)
    sides = [(X[side.row], side.y) for side in (train, held) if side]
    prepared = replace(prepared, rows=sides[0], validation=sides[1])
    p = experiment.fit("bilstm", prepared, settings).predict_proba(X[test.row])
    return _scores(test, Run(p, decide(p)))


def _sequences(X: np.ndarray, vehicles: Inputs, crash: np.ndarray, train: np.ndarray) -> np.ndarray:
    """(crashes, steps, inputs), NaN after the last vehicle. `crash` is sorted."""
    own = Encoder.fit(take(vehicles, np.isin(crash, train))).transform(vehicles)
    step = np.arange(len(crash)) - np.searchsorted(crash, crash)
    kept = step < _MOST_VEHICLES
    steps = np.full((len(X), _MOST_VEHICLES, X.shape[1] + own.shape[1]), np.nan, np.float32)
    steps[:, 0] = np.pad(X, ((0, 0), (0, own.shape[1])))  # For a crash with no vehicle on file.
    steps[crash[kept], step[kept]] = np.hstack([X[crash], own])[kept]
    return steps


def covered_effects(data: Dataset) -> dict[str, bool]:
    """For each planted effect, whether the ordered logit's 95% interval holds it."""
    found, _ = effects(data)
    planted = {("speed_limit", "per 10 more"): 10 * simulated.EFFECT_PER_MPH}
    for field, levels in simulated.CIRCUMSTANCES.items():
        planted |= {(field, level): effect for level, (_, effect) in levels.items()}
    return {
        f"{term.field}: {term.level}": term.low
        <= np.exp(planted[term.field, term.level])
        <= term.high
        for term in found.itertuples()
        if (term.field, term.level) in planted
    }


def main_run(data: Dataset, settings: Settings, lender: Fitted | None) -> dict[RunName, Scores]:
    """The scores that the main pipeline gives for these settings."""
    train, test = (data[rows] for rows in split(data, settings.split))
    _, runs = experiment.run_all(
        train, test, [*settings.classical.models, "bilstm"], settings, lender
    )
    return {name: metrics.score(Predictions.on(test, {}), run) for name, run in runs.items()}
