"""The plain logit beside the mixed one, and how often the logit's intervals and tests are right."""

from dataclasses import replace
from functools import partial
from typing import Any, Self, get_args

import pandas as pd
from pydantic import NonNegativeInt, PositiveInt

from crashsev.data.loading import load, load_declared
from crashsev.effects.logit_inputs import Kind, Specification
from crashsev.evaluation import significance
from crashsev.pipeline import observing
from crashsev.pipeline.logit_result import LogitResult
from crashsev.preprocessing.splitting import folds
from crashsev.schema.options import DataOptions
from crashsev.schema.overrides import with_every_class
from crashsev.studies.aggregates import long, rounded
from crashsev.studies.fits.logit_folds import held_out_scores
from crashsev.studies.fits.planted_logits import promises_kept
from crashsev.studies.plans import Splits, StudyPlan
from crashsev.studies.study import Study
from crashsev.support.errors import InputError
from crashsev.support.validation import Name, StrictModel

METHOD = (
    "Each plain model has the mixed one's terms, with nothing random. Held-out scores are means "
    "over grouped folds, and a difference has a 95% interval with Nadeau and Bengio's correction. "
    "A held-out crash's random terms are averaged over. The planted data sets have one random "
    "parameter among five terms, and every null that is tested on them is true."
)


class Case(StrictModel):
    """`source` is a data set, or a file in the mirror. The rest is as for `crashsev logit`."""

    source: str
    terms: str
    kind: Kind = "binary"
    random: list[str] = []
    means: dict[str, list[str]] = {}
    variances: dict[str, list[str]] = {}
    correlated: bool = False
    random_intercept: bool = False
    periods: list[int] = []

    @property
    def specifications(self) -> dict[str, Specification]:
        options = self.model_dump(exclude={"source", "terms", "periods"})
        return {
            "plain": Specification(self.terms, self.kind),
            "mixed": Specification(self.terms, **options),
        }


class Plan(StudyPlan):
    cases: dict[Name, Case]
    folds: Splits = 10
    planted: NonNegativeInt = 200
    planted_rows: PositiveInt = 5000

    def sample(self) -> Self:
        cases = dict(list(self.cases.items())[:1])
        return self.model_copy(update={"cases": cases, "folds": 2, "planted": min(self.planted, 1)})


def run(study: Study, plan: Plan) -> None:
    headline = {name: _compared(study, name, case, plan.folds) for name, case in plan.cases.items()}
    if plan.planted:
        headline["planted"] = _planted(study, plan)
    study.finish("The logit", METHOD, headline)


def _compared(study: Study, name: str, case: Case, n_folds: int) -> dict[str, Any]:
    if case.source in study.params.datasets:
        source = load_declared(
            with_every_class(study.params.declaration(case.source)), study.mirror
        )
    elif (study.mirror / case.source).exists():
        source = load(study.mirror / case.source, DataOptions())
    else:
        raise InputError(
            f"studies.logit.cases.{name}: {case.source!r} is no data set, nor in the mirror"
        )
    specs = case.specifications
    rows, first_ksi = observing.of_source(source, specs["mixed"]), source.data.first_ksi
    rows = observing.with_periods(rows, case.periods)
    rows = replace(rows, frame=rows.frame.assign(**{"(group)": source.data.groups}))
    results = {model: LogitResult.of(rows, spec) for model, spec in specs.items()}
    rows = results["mixed"].estimates.model.rows
    cut = list(folds(rows.y, rows.frame["(group)"].to_numpy(), n_folds, seed=0))
    least_ksi = 1 if case.kind == "binary" else first_ksi
    jobs = {
        (model, fold): partial(held_out_scores, rows[kept], rows[held], spec, least_ksi)
        for model, spec in specs.items()
        for fold, (kept, held) in enumerate(cut)
    }
    scores = long(study.runner.run(f"Folds of {name}", jobs), ["model", "fold"])
    scores = scores.pivot_table("value", "fold", ["model", "metric"])
    found: dict[str, Any] = {
        model: {"log_likelihood": one.llf, "aic": one.aic, "bic": one.bic, **scores[model].mean()}
        for model, one in results.items()
    }
    study.table(
        f"{name}_fit",
        f"{name}: in fit, and on held-out crashes",
        pd.DataFrame(found).T.reset_index(names="model"),
    )
    found["mixed less plain"] = {
        metric: significance.corrected(gaps.to_numpy(), 1 / (n_folds - 1))._asdict()
        for metric, gaps in (scores["mixed"] - scores["plain"]).items()
    }
    gaps = pd.DataFrame(found["mixed less plain"]).T.reset_index(names="metric")
    study.table(f"{name}_differences", f"{name}: mixed less plain, on held-out crashes", gaps)
    both = pd.concat(
        one.tables["coefficients"].assign(model=model) for model, one in results.items()
    )
    study.table(
        f"{name}_coefficients",
        f"{name}: coefficients",
        both[["model", "label", "estimate", "error", "p"]],
    )
    tests = [results["mixed"].tests]
    if case.periods:
        tests.append(results["mixed"].stability(observing.PERIOD).tests)
    study.table(
        f"{name}_tests",
        f"{name}: likelihood-ratio tests",
        table := pd.concat(tests)[["test", "chi2", "df", "p"]],
    )
    found["tests"] = table.set_index("test")[["chi2", "p"]].to_dict("index")
    found["estimates"] = results["mixed"].params.dropna().to_dict()
    if notes := results["mixed"].notes:
        study.table(f"{name}_notes", f"{name}: notes", pd.DataFrame({"note": notes}))
    return rounded(found)


def _planted(study: Study, plan: Plan) -> dict[str, Any]:
    jobs = {
        (kind, seed): partial(promises_kept, kind, plan.planted_rows, seed)
        for kind in reversed(get_args(Kind))
        for seed in range(plan.planted)
    }
    found = long(study.runner.run("Planted logits", jobs), ["kind", "seed"])
    rates = found.groupby(["kind", "metric"], sort=False)["value"].mean()
    study.table(
        "planted", f"Shares of {plan.planted} planted data sets", rates.reset_index(name="share")
    )
    return rounded({kind: rates[kind].to_dict() for kind in get_args(Kind)})
