"""The comparison of every built-in model, and what each step towards `best` adds."""

from dataclasses import replace
from functools import partial
from typing import Self

import pandas as pd
from pydantic import PositiveInt

from crashsev.data import simulated
from crashsev.data.cleaning import clean
from crashsev.data.deriving import encode
from crashsev.evaluation.metrics import auc
from crashsev.preprocessing.splitting import split
from crashsev.schema.declaration import Declaration, builtin
from crashsev.settings.params import Params
from crashsev.studies import comparison, differences, sequences
from crashsev.studies.aggregates import long
from crashsev.studies.differences import TESTED
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.simulations import covered_effects
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import (
    PROTOCOL,
    Changes,
    StudyPlan,
    Variants,
    check_splits,
    honour,
    make_variant,
)
from crashsev.studies.study import Study
from crashsev.support.validation import Name

METHOD = (
    "A `_raw` model is as in its paper, with no calibration or rule. Each of the others is "
    "calibrated as `best` is, and each of its metrics is under the decision rule made for it, not "
    "under the default rule: recall, precision and false alarms are at the KSI recall floor. All "
    "have the same inputs but `best_unjoined`, which has the York paper's 17. Only `best` borrows."
)
_RULE_FOR = {
    "accuracy": "likeliest",
    "balanced_accuracy": "balanced_accuracy",
    "g_mean": "balanced_accuracy",
    "macro_f1": "macro_f1",
    "ksi_recall": "recall_floor",
    "ksi_precision": "recall_floor",
    "false_alarm_rate": "recall_floor",
}
_ALSO_SHOWN = ["ksi_calibration_error", "ksi_recall", "false_alarm_rate"]
_COVERAGE_RUNS_PER_SPLIT = 20


class Plan(StudyPlan):
    splits: dict[Name, PositiveInt]
    common: Changes = {}
    sequence_units: list[PositiveInt]

    def variants(self, params: Params) -> Variants:
        return {
            (dataset, name): make_variant(
                params, "leaderboard.common", self.common, changes, {"run": [dataset]}
            )
            for dataset, splits in self.splits.items()
            for name, changes in _entries(params.declaration(dataset), splits).items()
        }

    def sequence_network(self, params: Params, dataset: str) -> Variant:
        own = {"run": [dataset], "resamplers": ["class_weight"]}
        units = {"bilstm": {"units": self.sequence_units}}
        return make_variant(params, "leaderboard.common", self.common, own, units)

    def check(self, params: Params) -> None:
        fits = list(self.variants(params).values())
        fixed = (*PROTOCOL, "run", "resamplers", "inputs", "borrow")
        honour("leaderboard.common", self.common, fits, fixed)
        for fit in fits:
            where = f"leaderboard.splits.{fit.dataset}"
            check_splits(fit, params, self.splits[fit.dataset], where)

    def sample(self) -> Self:
        """A linked data set has every kind of fit, and a simulated one the checks on the truth."""
        names = [name for name in ("york_linked", "simulated") if name in self.splits]
        splits = {name: min(self.splits[name], 2) for name in names or list(self.splits)[:1]}
        return self.model_copy(update={"splits": splits})


def run(study: Study, plan: Plan) -> None:
    variants = plan.variants(study.params)
    cases = {
        (name, model, i): variant.seeded(i, i)
        for (name, model), variant in variants.items()
        for i in range(plan.splits[name])
    }
    fitted = comparison.fit(study, "The leaderboard", cases)
    outcomes = {case: _each_under_its_rule(outcome) for case, outcome in fitted.items()}
    steps = {
        name: _steps(study, name, [m for n, m in variants if n == name]) for name in plan.splits
    }
    pairs = [(name, *pair) for name in steps for pair in steps[name].values()]
    pairs += [
        (name, local, model)
        for name, model in variants
        for local in [steps[name]["the blend"][0]]
        if model not in ("best", local)
    ]
    tests = differences.test(outcomes, dict.fromkeys(pairs), TESTED)
    labels = pd.DataFrame(
        [(name, step, *pair) for name in steps for step, pair in steps[name].items()],
        columns=["dataset", "step", "variant", "baseline"],
    )
    by_step = labels.merge(tests)
    study.table("steps", "What each step adds", by_step, differences.readable(by_step))
    headline = differences.publish(
        study, outcomes, tests, [*TESTED, *_ALSO_SHOWN], differences.labels(study, cases)
    )
    for name, splits in plan.splits.items():
        declaration = study.params.declaration(name)
        if drift := fitted[name, "best", 0].drift:
            headline[name]["best"] |= {key: round(value, 4) for key, value in drift.items()}
            title = f"Drift in {name}, before and after recalibrating on the first quarter"
            study.table(f"drift_{name}", title, pd.DataFrame([drift]))
        if declaration.simulate:
            headline[name]["truth"] = {
                "ksi_auc": _true_auc(study, [cases[name, "best", i] for i in range(splits)]),
                "coverage": _coverage(study, name, splits * _COVERAGE_RUNS_PER_SPLIT),
            }
        if declaration.borrow and splits > 1 and (name, "best_unjoined") in variants:
            network, unjoined = (
                plan.sequence_network(study.params, name),
                variants[name, "best_unjoined"],
            )
            headline[name]["sequence"] = sequences.run(study, network, splits, unjoined.inputs)
    study.finish("The leaderboard", f"{METHOD} {differences.METHOD}", headline)


def _each_under_its_rule(outcome: Outcome) -> Outcome:
    if not outcome.by_rule:
        return outcome
    scores, resamples = dict(outcome.scores), dict(outcome.resamples or {})
    for metric, rule in _RULE_FOR.items():
        ruled = outcome.by_rule[rule]
        scores[metric] = ruled.scores[metric]
        if ruled.resamples:
            resamples[metric] = ruled.resamples[metric]
    return replace(outcome, scores=scores, resamples=resamples or None)


def _steps(study: Study, name: str, models: list[str]) -> dict[str, tuple[str, str]]:
    """For each change, a model with it and one without."""
    paper = study.params.declaration(name).paper_model
    local = "best_local" if "best_local" in models else "best"
    steps = {"calibration and rule": (paper, f"{paper}_raw"), "the blend": (local, paper)}
    if "best_unjoined" in models:
        steps["linked tables"] = local, "best_unjoined"
    if local != "best":
        steps["borrowing"] = "best", local
    return steps


def _true_auc(study: Study, splits: list[Variant]) -> float:
    """The mean ROC-AUC of the model that generated the data, on these splits' test rows."""
    data = study.data(splits[0].dataset)
    assert data.declaration.simulate
    truth = simulated.true_ksi_probability(simulated.generate(data.declaration.simulate))
    tests = [split(data, variant.split)[1] for variant in splits]
    return round(sum(auc(data.is_ksi[rows], truth[rows]) for rows in tests) / len(tests), 4)


def _coverage(study: Study, name: str, runs: int) -> float:
    """The share of the planted effects that the ordered logit's intervals hold."""
    declaration = study.data(name).declaration
    assert declaration.simulate
    jobs = {}
    for seed in range(runs):
        table = simulated.generate(declaration.simulate.changed({"seed": seed}))
        data = encode(clean(declaration, {"crashes": [table]}))
        jobs[(seed,)] = partial(covered_effects, data)
    covered = long(study.runner.run("Coverage", jobs), ["seed"]).rename(
        columns={"metric": "effect"}
    )
    both = pd.concat([covered, covered.assign(effect="all")])
    rates = both.groupby("effect", sort=False)["value"].mean().rename("covered").reset_index()
    study.table(
        "coverage",
        f"How often the ordered logit's 95% intervals hold the truth, in {runs} simulations",
        rates,
    )
    return round(covered["value"].mean(), 4)


def _entries(declaration: Declaration, splits: int) -> dict[str, Changes]:
    """The leaderboard's models. All have the same inputs, unless they are `_unjoined`."""

    def calibrated(model: str, resampler: str = "none") -> Changes:
        best = {"candidates": [model], "resampler": resampler}
        return {"model": "best", "borrow": False, "best": best}

    local: Changes = {"model": "best", "borrow": False}
    entries: dict[str, Changes] = {"best": {"model": "best"}}
    if declaration.borrow:
        entries["best_local"] = local | {"label": "Calibrated blend, without borrowing"}
    if any(file.table == "vehicles" for file in declaration.files):
        inputs = [name for name in builtin("york").inputs if name in declaration.inputs]
        entries["best_unjoined"] = local | {"inputs": inputs, "label": "Calibrated blend, unlinked"}
    papers, others = [declaration.paper_model], ["ridge", "lightgbm"]
    if splits > 1 and not declaration.simulate:
        papers = ["random_tree", "knn", "logistic", "random_forest", "bilstm"]
        others = ["balanced_forest", "ordered_logit", *others]
    for model in papers:
        resampler = (
            declaration.paper if model in ("bilstm", declaration.paper_model) else "undersample"
        )
        entries[model] = calibrated(model, resampler)
        entries[f"{model}_raw"] = {"model": model, "resamplers": [resampler]}
    return entries | {model: calibrated(model) for model in others}
