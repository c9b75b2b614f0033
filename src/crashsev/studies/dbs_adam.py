"""The DBS-Adam paper's tables, under its own protocol and without the leak."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Literal, Self, cast

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from crashsev.data.loading import load_declared
from crashsev.evaluation.metrics import per_class
from crashsev.evaluation.significance import holm, paired
from crashsev.settings.params import Params
from crashsev.studies import matched_rates, premise
from crashsev.studies.aggregates import long, nested_means
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.protocols import Protocol, screen
from crashsev.studies.fits.variant import Variant
from crashsev.studies.matched_rates import Case
from crashsev.studies.plans import (
    SEEDS,
    TEST_ROWS,
    Changes,
    Seeds,
    StudyPlan,
    briefly,
    check_not_overridden,
    honour,
    make_variant,
)
from crashsev.studies.study import LABELS, Study
from crashsev.support.errors import InputError
from crashsev.support.validation import Name

PROTOCOLS: tuple[Protocol, ...] = ("as_published", "leak_free")
METHOD = (
    "Means ± standard deviations over the seeds, on one fixed split. `as_published` resamples and "
    "then splits rows, so it scores synthetic rows and says nothing about real crashes. "
    "`leak_free` splits by crash first. `log_loss` is cross-entropy. The paper's severe class is "
    "Serious here. In its Tables 4 to 13 the counts suggest that the names Slight and Fatal are "
    "swapped; they stand as printed."
)
_WEIGHTED = ["accuracy", "weighted_precision", "weighted_recall", "weighted_f1"]
_SUMMARY = [*_WEIGHTED, "focal_loss", "log_loss", "balanced_accuracy", "ksi_auc", "best_epoch"]
# Each experiment's tables: class counts, settings and class report.
_TABLES = {1: (2, 3, 4), 2: (5, 6, 7), 3: (8, 9, 10), 4: (None, 12, 13)}

Outcomes = dict[Case, Outcome]


class Plan(StudyPlan):
    seeds: Seeds
    sweep_seeds: PositiveInt
    common: Changes = {}
    variants: dict[Name, Changes]
    optimizers: dict[Name, Changes]
    sweeps: dict[Literal["beta", "alpha", "dropout"], list[float]]

    def experiments(self, params: Params) -> dict[str, Variant]:
        return {
            name: make_variant(params, f"dbs_adam.variants.{name}", self.common, changes)
            for name, changes in self.variants.items()
        }

    def proposed(self, params: Params, where: str = "common", *layers: Changes) -> Variant:
        """Experiment 4, which the optimisers and the sweeps build on."""
        start = self.common, self.variants["experiment_4"]
        return make_variant(params, f"dbs_adam.{where}", *start, *layers)

    def compared(self, params: Params) -> dict[str, Variant]:
        return {n: self.proposed(params, f"optimizers.{n}", c) for n, c in self.optimizers.items()}

    def swept(self, params: Params) -> dict[str, Variant]:
        return {
            f"{name} {value:g}": self.proposed(params, "sweeps", {section: {name: value}})
            for name, values in self.sweeps.items()
            for section in ["bilstm" if name == "dropout" else "dbs_adam"]
            for value in values
        }

    def check(self, params: Params) -> None:
        if "experiment_4" not in self.variants or "dbs_adam" not in self.optimizers:
            raise InputError(
                "studies.dbs_adam builds on variant experiment_4 and optimizer dbs_adam"
            )
        if self.sweep_seeds > len(self.seeds):
            raise InputError("studies.dbs_adam.sweep_seeds is more than there are seeds")
        if self.sweeps.keys() - {"dropout"} and not self.proposed(params).reads("dbs_adam.beta"):
            raise InputError("studies.dbs_adam.sweeps needs experiment_4 to use DBS-Adam")
        experiments, compared = self.experiments(params), self.compared(params)
        fits = [*experiments.values(), *compared.values(), *self.swept(params).values()]
        fixed = ("seed", "split.score", "model")
        honour("dbs_adam.common", self.common, fits, fixed)
        check_not_overridden("dbs_adam.common", self.common, self.variants.values())
        for name, changes in self.variants.items():
            honour(f"dbs_adam.variants.{name}", changes, [experiments[name]], fixed)
        for name, changes in self.optimizers.items():
            where = f"dbs_adam.optimizers.{name}"
            honour(where, changes, [compared[name]], (*fixed, *SEEDS, *TEST_ROWS))

    def sample(self) -> Self:
        variants = {n: v for n, v in self.variants.items() if n in ("experiment_1", "experiment_4")}
        sweeps = {name: values[:1] for name, values in list(self.sweeps.items())[:1]}
        few = {"variants": variants, "optimizers": {"dbs_adam": self.optimizers["dbs_adam"]}}
        brief = {"seeds": self.seeds[:2], "sweep_seeds": 1, "common": briefly(self.common)}
        return self.model_copy(update=few | brief | {"sweeps": sweeps})


def run(study: Study, plan: Plan) -> None:
    variants = plan.experiments(study.params)
    proposed = variants["experiment_4"]
    experiments = _fit(study, "Experiments and baselines", _cases(variants, plan.seeds))
    cases = _cases(plan.compared(study.params), plan.seeds)
    compared = _fit(study, "Optimisers", cases)
    compared |= _fit(
        study, "Adam at matched rates", matched_rates.matched_controls(cases, compared)
    )
    sweeps = _fit(study, "Sweeps", _cases(plan.swept(study.params), plan.seeds[: plan.sweep_seeds]))
    write = partial(study.beside_published, "dbs_adam")
    four = study.data(variants.get("experiment_1", proposed).dataset)
    counts = zip(four.declaration.classes, np.bincount(four.y))
    write("table_1", "Table 1: classes", _samples((c, "rows", "leak_free", n) for c, n in counts))
    for number, (of_counts, of_settings, of_report) in _TABLES.items():
        if (name := f"experiment_{number}") in variants:
            variant = variants[name]
            classes = study.data(variant.dataset).declaration.classes
            own = {key: outcome for key, outcome in experiments.items() if key[1] == name}
            about = f"Experiment {number}"
            if of_counts:
                write(
                    f"table_{of_counts}",
                    f"Table {of_counts}: {about}, rows",
                    _samples(_counts(own, classes)),
                )
            used = {
                "optimizer": variant.optimizer,
                "resampler": variant.resamplers[0],
                "enn": variant.resampling.enn,
                **dict(variant.bilstm),
            }
            settings = pd.DataFrame([{key: str(value) for key, value in used.items()}])
            study.table(f"table_{of_settings}", f"Table {of_settings}: {about}, settings", settings)
            write(
                f"table_{of_report}",
                f"Table {of_report}: {about}, class report",
                _samples(_report(own, classes)),
            )
    summary = _summary(experiments, _SUMMARY)
    numbered = summary["row"].str.startswith("experiment")
    write("table_11", "Table 11: the experiments side by side", summary[numbered])
    write(
        "table_14",
        "Table 14: architectures",
        summary[~numbered | (summary["row"] == "experiment_4")],
    )
    write(
        "table_16",
        "Tables 15 and 16: optimisers, with Table 12's settings",
        _summary(compared, _SUMMARY),
    )
    write("table_17", "Table 17: paired t-tests", _t_tests(compared, plan.seeds))
    write(
        "table_18",
        "Table 18: sweeps, and dropout",
        _summary(sweeps, [*_WEIGHTED[:3], "balanced_accuracy"]),
    )
    premise.run(study, plan.compared(study.params), plan.seeds, compared)
    _screening(study, proposed)
    scores = {key: outcome.scores for key, outcome in {**experiments, **compared}.items()}
    headline = nested_means(
        long(scores, ["protocol", "variant", "seed"]), ["protocol", "variant", "metric"]
    )
    study.finish("The DBS-Adam paper, table by table", METHOD, headline)


def _cases(variants: Mapping[str, Variant], seeds: list[int]) -> dict[Case, Variant]:
    return {
        (protocol, name, seed): variant.seeded(seed)
        for protocol in PROTOCOLS
        for name, variant in variants.items()
        for seed in seeds
    }


def _fit(study: Study, title: str, cases: Mapping[Case, Variant]) -> Outcomes:
    return study.fit(title, {case: (cast(Protocol, case[0]), v) for case, v in cases.items()})


def _t_tests(outcomes: Outcomes, seeds: list[int]) -> pd.DataFrame:
    """The paper's test, over seeds on one split, with Holm's correction within each protocol."""

    def values(protocol: str, name: str, metric: str) -> np.ndarray:
        return np.array([outcomes[protocol, name, seed].scores[metric] for seed in seeds])

    tests = pd.DataFrame(
        {"row": f"{ours} vs {other}, {metric}", "protocol": protocol}
        | paired(values(protocol, ours, metric), values(protocol, other, metric))
        for protocol, ours, other in matched_rates.pairs(outcomes)
        for metric in _WEIGHTED[:2]
    )
    tests["p_holm"] = tests.groupby("protocol")["p"].transform(lambda p: holm(p.to_numpy()))
    return tests.melt(["row", "protocol"], var_name="figure").sort_values("row", kind="stable")


def _samples(rows: Iterator[tuple[str, str, str, object]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["row", "figure", "protocol", "value"])


def _summary(outcomes: Outcomes, figures: list[str]) -> pd.DataFrame:
    return _samples(
        (name, figure, protocol, outcome.scores[figure])
        for (protocol, name, _), outcome in outcomes.items()
        for figure in figures
    )


def _counts(outcomes: Outcomes, classes: list[str]) -> Iterator[tuple[str, str, str, object]]:
    for (protocol, _, _), outcome in outcomes.items():
        sides = outcome.counts | {"total": outcome.counts["train"] + outcome.counts["test"]}
        for index, name in enumerate(classes):
            yield from ((name, side, protocol, counts[index]) for side, counts in sides.items())


def _report(outcomes: Outcomes, classes: list[str]) -> Iterator[tuple[str, str, str, object]]:
    for (protocol, _, _), outcome in outcomes.items():
        for row in per_class(outcome.confusion, classes):
            yield from (
                (str(row["class"]), f, protocol, row[f]) for f in ("precision", "recall", "f1")
            )


def _screening(study: Study, variant: Variant) -> None:
    """Screen all the file's inputs, not just those that the experiments use."""
    declaration = study.params.declaration(variant.dataset)
    if declaration.files == (whole := study.params.declaration("addis")).files:
        declaration = declaration.model_copy(update={"inputs": whole.inputs})
    data = load_declared(declaration, study.mirror).data
    results = study.runner.run(
        "Screening", {p: partial(screen, data, p, variant) for p in PROTOCOLS}
    )
    rows = {
        "as_published": "as_published (all rows)",
        "leak_free": LABELS["leak_free"] + " (training rows)",
    }
    scores, pairs = [], []
    for protocol, (by_method, related) in results.items():
        table = pd.DataFrame(by_method).sort_values("forest", ascending=False)
        scores.append(table.rename_axis("field").reset_index().assign(protocol=rows[protocol]))
        fields = list(by_method["forest"])
        found = [
            (fields[i], fields[j], related[i, j]) for i, j in zip(*np.triu_indices(len(fields), 1))
        ]
        strongest = pd.DataFrame(found, columns=["field", "other", "r"]).nlargest(5, "r")
        pairs.append(strongest.assign(protocol=rows[protocol]))
    study.table(
        "screening", "Screening: |r| with severity, forest importance, ANOVA F", pd.concat(scores)
    )
    study.table("correlations", "Screening: the most correlated inputs", pd.concat(pairs))
