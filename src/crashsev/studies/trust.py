"""How often the leak screen, the intervals and the recall floor are right."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from crashsev.auditing.leaks import giveaways, screen
from crashsev.studies import real
from crashsev.studies.fits.simulations import drops_an_honest_column, promises_kept
from crashsev.studies.fits.variant import Variant
from crashsev.studies.planting import planted
from crashsev.studies.study import Study, long, nested_means

METHOD = (
    "The real columns are those that reach the screen in each real source. Their labels are "
    "model-labelled, and a linked column counts once however many summaries it has. The screen's "
    "names and margins were developed on these files, so the figures for them are at its best. "
    "Without names, it has only the rows to go by. The simulations are fits on `simulated`, whose "
    "saved model is then scored on 40,000 new rows."
)
# Simulations for each number of rows.
_SCREENS = {300: 200, 1000: 200, 10_000: 100, 100_000: 20}
_FITS = {400: 100, 1000: 100, 3000: 60, 12_000: 60}


def run(study: Study) -> None:
    columns = pd.DataFrame([row for name in real.described() for row in _columns(study, name)])
    headline = {"screen": _screen(study, columns)}
    best = Variant(model="best")
    screens = {
        (n, i): partial(drops_an_honest_column, n, i) for n in _SCREENS for i in range(_SCREENS[n])
    }
    fits = {(n, i): partial(promises_kept, n, i, best) for n in _FITS for i in range(_FITS[n])}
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
    named, unnamed = (source.without(f(data)).data.declaration.inputs for f in (screen, giveaways))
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
