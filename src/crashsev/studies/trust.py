"""How often the leak screen, the intervals and the recall floor are right."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from crashsev.auditing.leaks import screen
from crashsev.data.dataset import Dataset
from crashsev.io.columns import UNKNOWN, Categories, Values
from crashsev.studies import real
from crashsev.studies.aggregates import long, nested_means
from crashsev.studies.fits.simulations import drops_an_honest_column, promises_kept
from crashsev.studies.fits.variant import Variant
from crashsev.studies.plans import StudyPlan
from crashsev.studies.study import Study

METHOD = (
    "The real columns are those that reach the screen in each real source. Their labels are "
    "model-labelled, and a linked column counts once however many summaries it has. The screen's "
    "names and margins were developed on these files, so the figures for them are at its best. "
    "Without names, it has only the rows to go by. The simulations are fits on `simulated`, whose "
    "saved model is then scored on 40,000 new rows."
)


class Plan(StudyPlan):
    """`screens` and `fits` say how many simulations to make of each number of rows."""

    sources: list[str] = list(real.described())
    screens: dict[int, int] = {300: 200, 1000: 200, 10_000: 100, 100_000: 20}
    fits: dict[int, int] = {400: 100, 1000: 100, 3000: 60, 12_000: 60}

    def sample(self) -> Self:
        few = {"screens": {1000: 10, 10_000: 2}, "fits": {1000: 2, 12_000: 1}}
        return self.model_copy(update=few | {"sources": ["montgomery", "south_australia"]})


def run(study: Study, plan: Plan) -> None:
    columns = pd.DataFrame([row for name in plan.sources for row in _columns(study, name)])
    headline = {"screen": _screen(study, columns)}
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


def _columns(study: Study, name: str) -> list[dict[str, Any]]:
    """Whether each real or planted column is a leak, and is found with and without its name."""
    source, leaks = real.opened(name, study.mirror), tuple(real.described()[name].get("leaks", ()))
    data, d = source.data, source.data.declaration
    named = unnamed = source.without(screen(data)).data.declaration.inputs
    rows = [
        {
            "source": name,
            "column": made.source if (made := d.column(column)).column else column,
            "kind": "real",
            "leak": column.startswith(leaks),
            "found": column not in named,
            "without_names": column not in unnamed,
        }
        for column in d.inputs
    ]
    for kind, strength, values in planted(data, seed=0):
        alone = d.model_copy(update={"inputs": {"planted": "category"}})
        found = bool(screen(replace(data, inputs={"planted": values}, declaration=alone)))
        labels = {"source": name, "column": f"{kind}: {strength:g}", "kind": "planted"}
        rows.append(labels | {"leak": True, "found": found, "without_names": found})
    return rows


def _screen(study: Study, columns: pd.DataFrame) -> dict[str, Any]:
    columns = columns.groupby(["source", "kind", "column"], sort=False, as_index=False).any()
    is_real = columns["kind"] == "real"
    sets = {"all": columns, "real": columns[is_real], "planted": columns[~is_real]}
    sets["real, without names"] = sets["real"].assign(found=sets["real"]["without_names"])
    scores = {
        name: {
            "columns": len(rows),
            "leaks": int(rows["leak"].sum()),
            "precision": round(rows["leak"][rows["found"]].mean(), 4),
            "recall": round(rows["found"][rows["leak"]].mean(), 4),
        }
        for name, rows in sets.items()
    }
    summary = pd.DataFrame({"set": name, **found} for name, found in scores.items())
    study.table("screen", "The screen's precision and recall", summary)
    by_kind = sets["planted"].groupby("column", sort=False)["found"].mean().reset_index()
    study.table("planted", "The share of sources in which each planted leak is found", by_kind)
    wrong = columns[columns["leak"] != columns["found"]][["source", "column", "leak"]]
    study.table("columns", "The columns that it gets wrong", columns, wrong)
    return scores


def planted(rows: Dataset, seed: int) -> Iterator[tuple[str, float, Values]]:
    """Each one's kind, its strength and its values."""
    rng, n, k = np.random.default_rng(seed), len(rows), rows.n_classes

    def chance(share: float | np.ndarray) -> np.ndarray:
        return rng.random(n) < share

    def levels(codes: np.ndarray, count: int) -> Categories:
        return Categories(codes, (UNKNOWN, *(f"level {i}" for i in range(1, count))))

    for share in (0.2, 0.5, 0.9):
        filled = np.where(rows.is_ksi & chance(share), rng.normal(size=n), np.nan)
        yield "filled in for this share of KSI rows only", share, filled
    for share in (0.2, 0.5, 0.9):
        codes = np.where(rows.is_ksi & chance(share), 4, rng.integers(1, 4, n))
        yield "a level for this share of KSI rows only", share, levels(codes, 5)
    for share in (0.75, 0.85, 0.95):
        codes = np.where(chance(share), rows.y, rng.permutation(rows.y)) + 1
        yield "a copy of the target in this share of rows", share, levels(codes, k + 1)
    for gap in (2, 3, 4):
        score = gap * (rows.is_ksi + rows.y / k) + rng.normal(size=n)
        yield "an injury score, this many deviations higher for KSI", gap, score
    for share in (0.01, 0.05, 0.2):
        codes = chance(np.where(rows.is_ksi, 0.98, share)) * rng.integers(1, 30, n)
        yield "a hospital for 98% of KSI rows and this share of others", share, levels(codes, 30)
