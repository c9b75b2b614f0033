"""Every model under the same calibration and decision rules, over repeated splits."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from crashsev.config import Settings
from crashsev.datasets import linking, simulated, stats19
from crashsev.datasets.cleaning import clean, read_tables
from crashsev.datasets.dataset import Dataset, Inputs
from crashsev.datasets.declaration import builtin
from crashsev.datasets.deriving import derive, encode
from crashsev.datasets.sources import download_folder, fetch
from crashsev.evaluation.metrics import auc
from crashsev.evaluation.significance import paired
from crashsev.preparation.splitting import split
from crashsev.reading import text
from crashsev.studies.fits import ranking
from crashsev.studies.runner import Job
from crashsev.studies.study import Study, long, nested_means, seeded, side_by_side, spread

METHOD = (
    "Means ± standard deviations over grouped splits. Each metric is under the decision rule made "
    "for it: recall, precision and false alarms are at the KSI recall floor. A `_raw` model has no "
    "calibration or rule, as in its paper. On linked data, the papers' models and `best_unjoined` "
    "have the York paper's 17 inputs, and `best_local` does not borrow."
)
_PAPER_MODELS = ("random_tree", "knn", "logistic", "random_forest", "bilstm")
_OTHER_MODELS = ("balanced_forest", "ordered_logit", "lightgbm")
_SHOWN = [
    "balanced_accuracy",
    "macro_f1",
    "ksi_auc",
    "ksi_calibration_error",
    "ksi_recall",
    "false_alarm_rate",
]
_COVERAGE_RUNS_PER_SPLIT = 20


def run(study: Study) -> None:
    plan = study.plans.leaderboard
    jobs = {
        (name, model, i): job
        for name, splits in reversed(
            plan.splits.items()
        )  # The national fits are long: start them first.
        for model, i, job in _jobs(study, name, splits)
    }
    results = study.runner.run("The leaderboard", jobs)
    scores = {key: found["ruled"] for key, found in results.items()}
    scores |= {
        (n, f"{m}_raw", i): found["raw"]
        for (n, m, i), found in results.items()
        if m in _PAPER_MODELS
    }
    for name, splits in plan.splits.items():
        scores |= {(name, "truth", i): found for i, found in enumerate(_truth(study, name, splits))}
    samples = long(dict(sorted(scores.items())), ["dataset", "model", "split"])
    for name, rows in samples.groupby("dataset"):
        table = spread(rows, ["model", "metric"])
        shown = side_by_side(table[table["metric"].isin(_SHOWN)], ["model"], "metric")
        study.table(name, f"{name}, {plan.splits[name]} splits", table, shown)
    steps = _steps(study, samples)
    study.table(
        "steps", "What each step adds", steps, side_by_side(steps, ["dataset", "step"], "metric")
    )
    drift = {
        (n,): found["drift"]
        for (n, m, _), found in results.items()
        if m == "best" and "drift" in found
    }
    if drift:
        title = "Drift: `best` on later rows, before and after recalibrating on their first quarter"
        study.table("drift", title, long(drift, ["dataset"]))
    for name, splits in plan.splits.items():
        if study.data(name).declaration.simulate:
            _coverage(study, name, splits * _COVERAGE_RUNS_PER_SPLIT)
        if study.data(name).declaration.borrow and splits > 1:
            _sequences(study, name, splits)
    study.finish("The leaderboard", METHOD, nested_means(samples, ["dataset", "model", "metric"]))


def _unjoined(data: Dataset) -> Dataset:
    if not any(file.table == "vehicles" for file in data.declaration.files):
        return data
    return replace(data, inputs={name: data.inputs[name] for name in builtin("york").inputs})


def _jobs(study: Study, name: str, splits: int) -> list[tuple[str, int, Job]]:
    data, common = study.data(name), study.plans.leaderboard.common
    unjoined, lender = _unjoined(data), study.lender(name, common)
    entries: dict[str, tuple[Dataset, dict]] = {"best": (data, {})}
    if lender:
        entries["best_local"] = data, {}
    if unjoined is not data:
        entries["best_unjoined"] = unjoined, {}
    everything = splits > 1 and not data.declaration.simulate
    for model in _PAPER_MODELS if everything else ["logistic"]:
        resampler = data.declaration.resampler if model == "bilstm" else "undersample"
        entries[model] = unjoined, {"candidates": [model], "resampler": resampler}
    entries |= {model: (data, {"candidates": [model]}) for model in _OTHER_MODELS if everything}
    return [
        (
            model,
            i,
            partial(
                ranking.rank,
                rows,
                seeded(common, i, i).changed({"best": best}),
                lender if model == "best" else None,
            ),
        )
        for model, (rows, best) in entries.items()
        for i in range(splits)
    ]


def _steps(study: Study, samples: pd.DataFrame) -> pd.DataFrame:
    """From the data set's own paper's method to `best`, one change at a time."""
    chosen = []
    for name, rows in samples[samples["metric"].isin(_SHOWN[:3])].groupby("dataset"):
        has = set(rows["model"])
        paper = "bilstm" if study.data(name).declaration.resampler == "smote_enn" else "logistic"
        local = "best_local" if "best_local" in has else "best"
        steps = {f"{paper}_raw": f"the paper's method ({paper})", paper: "+ calibration and rule"}
        steps |= {"best_unjoined" if "best_unjoined" in has else local: "+ model"}
        steps |= {local: "+ joined tables"} if "best_unjoined" in has else {}
        steps |= {"best": "+ borrowing"} if local != "best" else {}
        chosen += [rows[rows["model"] == model].assign(step=step) for model, step in steps.items()]
    return spread(pd.concat(chosen), ["dataset", "step", "metric"])


def _truth(study: Study, name: str, splits: int) -> list[dict[str, float]]:
    """The ROC-AUC of the model that generated the data, on each split's test rows."""
    data, common = study.data(name), study.plans.leaderboard.common
    if not data.declaration.simulate:
        return []
    truth = simulated.true_ksi_probability(simulated.generate(data.declaration.simulate))
    tests = [split(data, seeded(common, i, i).split)[1] for i in range(splits)]
    return [{"ksi_auc": auc(data.is_ksi[rows], truth[rows])} for rows in tests]


def _coverage(study: Study, name: str, runs: int) -> None:
    declaration = study.data(name).declaration
    assert declaration.simulate
    jobs = {}
    for seed in range(runs):
        table = simulated.generate(declaration.simulate.changed({"seed": seed}))
        data = encode(clean(declaration, {"crashes": table}), declaration)
        jobs[(seed,)] = partial(ranking.covered_effects, data)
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


def _sequences(study: Study, name: str, splits: int) -> None:
    plan, data = study.plans.leaderboard, study.data(name)
    settings: Settings = plan.common.changed({"bilstm": {"units": plan.sequence_units}})
    vehicles = _vehicles(study, data)
    inputs = {"the 17 inputs": _unjoined(data), "the joined inputs": data}
    jobs = {
        (label, steps is not None, i): partial(ranking.network, rows, seeded(settings, i, i), steps)
        for label, rows in inputs.items()
        for steps in (None, vehicles)
        for i in range(splits)
    }
    scores = study.runner.run("The BiLSTM over vehicles", jobs)
    found = []
    for label in inputs:
        flat, stepped = (
            np.array([scores[label, s, i]["ksi_auc"] for i in range(splits)]) for s in (False, True)
        )
        test = paired(stepped, flat)
        means = {"one step": flat.mean(), "a step per vehicle": stepped.mean()}
        found.append({"inputs": label, **means, "difference": test["difference"], "p": test["p"]})
    study.table(
        "sequences",
        f"KSI ROC-AUC of the BiLSTM over a crash's vehicles, on {name}",
        pd.DataFrame(found),
    )


def _vehicles(study: Study, data: Dataset) -> tuple[Inputs, np.ndarray]:
    """Each vehicle's inputs and its crash's row, in order of crash and then of the file."""
    declaration = data.declaration
    tables = read_tables(declaration, fetch(declaration, study.mirror, download_folder()))
    ids, (vehicles, _) = tables["crashes"][stats19.ID], stats19.decode(tables["vehicles"])
    assert len(ids) == len(data), "sequences need a data set that drops no crash"
    row_of = np.full(len(ids.dictionary) + 1, -1)
    row_of[text.codes(ids)] = np.arange(len(ids))
    crash = row_of[linking.crash_of(vehicles[stats19.ID], ids)]
    order = np.argsort(crash, kind="stable")[(crash < 0).sum() :]
    kinds = {
        f: "number" if f in stats19.NUMBERS else "category" for f in linking.OF_VEHICLE.values()
    }
    return derive(
        text.take(vehicles, order), declaration.model_copy(update={"inputs": kinds})
    ), crash[order]
