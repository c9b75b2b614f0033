"""How often the leak screen, the findings, the intervals and the recall floor are right."""

from functools import partial
from typing import Any, Self

import pandas as pd

from crashsev.studies import real
from crashsev.studies.aggregates import long, nested_means
from crashsev.studies.fits.planted_effects import EFFECTS, TOP, top_findings
from crashsev.studies.fits.screening import of_planted_columns, of_real_columns
from crashsev.studies.fits.simulations import drops_an_honest_column, promises_kept
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import StudyPlan
from crashsev.studies.runner import Job
from crashsev.studies.study import Study

METHOD = (
    "The real columns are those that reach the screen in each real source. Their labels are "
    "model-labelled, and a linked column counts once however many summaries it has. The screen was "
    "developed on these files, so its figures for them are at its best. The planted columns are "
    "model-written, after the screen's rule was fixed and without sight of it. Each counts once "
    "for each source that it is planted in. The findings are on 1,500 to 3,000 simulated crashes "
    "with ten fields. The other simulations are fits on `simulated`, whose saved model is then "
    "scored on 40,000 new rows."
)
# Those with 2,000 crashes or more, of which 3% or more are KSI.
_PLANTED_IN = "addis_file brazil france leeds montgomery nass new_york south_australia_people"


class Plan(StudyPlan):
    """`screens` and `fits` say how many simulations to make of each number of rows, and
    `reports` how many for each way of planting effects.
    """

    sources: list[str] = list(real.described())
    planted_in: list[str] = _PLANTED_IN.split()
    reports: int = 200
    screens: dict[int, int] = {300: 200, 1000: 200, 10_000: 100, 100_000: 20}
    fits: dict[int, int] = {400: 100, 1000: 100, 3000: 60, 12_000: 60}

    def sample(self) -> Self:
        few = {"screens": {1000: 10, 10_000: 2}, "fits": {1000: 2, 12_000: 1}, "reports": 3}
        sources = {"sources": ["montgomery", "south_australia"], "planted_in": ["leeds"]}
        return self.model_copy(update=few | sources)


def run(study: Study, plan: Plan) -> None:
    headline = {"screen": _screen(study, plan), "findings": _findings(study, plan)}
    best = Variant(model="best")
    screens = {
        (n, i): partial(drops_an_honest_column, n, i)
        for n in plan.screens
        for i in range(plan.screens[n])
    }
    fits = {
        (n, i): partial(promises_kept, n, i, best) for n in plan.fits for i in range(plan.fits[n])
    }
    for name, title, jobs in (
        ("honest", "The share of screens that drop an honest column", screens),
        ("promises", "The share of fits that keep each promise", fits),
    ):
        found = long(study.runner.run(title, jobs), ["rows", "seed"]).astype({"value": float})
        study.table(
            name, title, found.pivot_table("value", "rows", "metric", sort=False).reset_index()
        )
        headline[name] = nested_means(found.astype({"rows": str}), ["rows", "metric"])
    study.finish("Trust", METHOD, headline)


def _screen(study: Study, plan: Plan) -> dict[str, Any]:
    jobs: dict[tuple[str, str], Job] = {}
    for name in dict.fromkeys([*plan.sources, *plan.planted_in]):
        data, leaks = real.opened(name, study.mirror).data, real.described()[name].get("leaks", [])
        if name in plan.sources:
            jobs[name, "real"] = partial(of_real_columns, data, leaks)
        if name in plan.planted_in:
            jobs[name, "planted"] = partial(of_planted_columns, data, 0)
    found = study.runner.run("The screen", jobs)
    columns = pd.DataFrame(
        {"source": name, **row} for (name, _), own in found.items() for row in own
    )
    columns = columns.groupby(["set", "source", "column"], sort=False, as_index=False).any()
    scores = {
        str(name): {
            "leaks": int(rows["leak"].sum()),
            "caught": round(rows["held_back"][rows["leak"]].mean(), 4),
            "honest": int((~rows["leak"]).sum()),
            "held_back": round(rows["held_back"][~rows["leak"]].mean(), 4),
        }
        for name, rows in columns.groupby("set", sort=False)
    }
    summary = pd.DataFrame({"set": name, **found} for name, found in scores.items())
    study.table("screen", "Leaks that are caught, and honest columns that are held back", summary)
    wrong = columns[
        (columns["leak"] != columns["held_back"]) & columns["set"].isin(["real", "planted"])
    ]
    wrong = wrong.groupby(["set", "column", "leak"], as_index=False)["source"].agg(", ".join)
    study.table("columns", "The columns that it gets wrong", columns, wrong)
    return scores


def _findings(study: Study, plan: Plan) -> dict[str, Any]:
    jobs = {(way, i): partial(top_findings, way, i) for way in EFFECTS for i in range(plan.reports)}
    made = study.runner.run("The largest findings", jobs)
    found = pd.DataFrame({"effects": way, **row} for (way, _), own in made.items() for row in own)
    sums = pd.concat([found, found.assign(effects="all")]).groupby("effects", sort=False)
    table = sums[["unshrunk", "reported"]].sum().div(sums["true"].sum(), axis=0)
    table = table.assign(covered=sums["covered"].mean(), findings=sums.size()).round(4)
    title = f"The top {TOP} changes in risk over their true size, and their intervals' coverage"
    study.table("findings", title, table.reset_index())
    return table.to_dict("index")
