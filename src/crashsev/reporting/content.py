"""What the report's templates are given."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from crashsev.auditing.findings import Finding
from crashsev.data import counting
from crashsev.data.cleaning import RowCounts
from crashsev.data.dataset import Dataset
from crashsev.effects import conditions
from crashsev.evaluation import intervals
from crashsev.io.columns import Row
from crashsev.models.predictions import Card, Predictions, RunName
from crashsev.reporting import wording
from crashsev.safety import trends
from crashsev.safety.centre_lines import CentreLines
from crashsev.schema import scales
from crashsev.settings.sections import Split
from crashsev.support.errors import plural

_PLOTTED_FIELDS = 10
_NOT_LISTED = ("shap", "roc", "precision_recall")  # These long tables are only drawn.
_RISES_NAMED = 2


@dataclass(repr=False)
class Report:
    """All that the report draws on. `rows` are those that the run may look at."""

    card: Card
    row_counts: RowCounts
    rows: Dataset
    train: Dataset
    test: Dataset
    predictions: Predictions
    tables: dict[str, pd.DataFrame]
    findings: list[Finding]
    command: str
    labels: dict[str, str]
    split: Split
    roads: CentreLines | None = field(default=None, kw_only=True)

    @property
    def best(self) -> RunName:
        return next(name for name in self.predictions.runs if name[0] == "best")

    @property
    def scored_on(self) -> str:
        return self.split.score

    def label(self, model: str, resampler: str = "none") -> str:
        """A network's is that of the one that was trained, whatever the params say now."""
        runs = self.predictions.runs.items()
        trained = {name[0]: run.about["label"] for name, run in runs if "label" in run.about}
        return wording.run(wording.MODELS | self.labels | trained, model, resampler)


def content(report: Report) -> dict[str, Any]:
    d, tested, tables = report.rows.declaration, report.predictions, report.tables
    rows = {
        name: table.to_dict("records") for name, table in tables.items() if name not in _NOT_LISTED
    }
    scores: dict[RunName, Row] = {report.best: {}}
    for row in rows["scores"]:
        bounds = {end: np.nan if row[end] is None else row[end] for end in ("value", "low", "high")}
        scores.setdefault((row["model"], row["resampler"]), {})[row["metric"]] = row | bounds
    run, by_date = tested.runs[report.best], report.split.by_date(d)
    least_ksi = scales.rank(d.classes[d.first_ksi])
    return (
        vars(report)
        | {name: rows[name] for name in ("importance", "thresholds", "years")}
        | {
            "d": d,
            "label": report.label,
            "scored_on": report.scored_on,
            "crashes_counted": counting.in_words(report.rows),
            "cases": plural(d.row),
            "ksi_means": wording.ksi(d.classes[d.first_ksi :]),
            "deaths_alone": least_ksi == scales.Rank.FATAL,
            "lesser_injuries": least_ksi is not None and least_ksi < scales.Rank.SERIOUS,
            "cross_validated": tested.cross_validated,
            "by_date": by_date,
            "too_few": intervals.too_few(tested),
            "sides": intervals.crashes_by_side(tested),
            "never_found": intervals.never_found(tested, run),
            "later": intervals.observed_and_expected(report.test, tested.p_ksi(run))
            if by_date
            else None,
            "scores": scores,
            "best": scores[report.best],
            "best_resampler": report.best[1],
            "rules": {row["rule"]: row for row in rows["rules"]},
            "networks": {
                name[0]: one.about["trained_with"]
                for name, one in tested.runs.items()
                if "trained_with" in one.about
            },
            "fit_warnings": [
                f"{report.label(*name)}: {message}"
                for name, one in tested.runs.items()
                for message in one.about.get("warnings", [])
            ],
            "balance": _balance(report.train, rows["balance"]),
            "balance_notes": dict.fromkeys(filter(None, (row["notes"] for row in rows["balance"]))),
            "test_counts": np.bincount(tested.y, minlength=len(d.classes)).tolist(),
            "confusion": _by(rows["confusion"], "model", "resampler"),
            "ranked": conditions.ranked(tables["odds_ratios"]).to_dict("records"),
            "headlines": conditions.headlines(tables["odds_ratios"], report.rows),
            "lead": conditions.strongest_lead(tables["odds_ratios"]),
            "odds_ratios": _by(rows["odds_ratios"], "field"),
            "fields_left_out": rows["fields_left_out"],
            "ksi_rates": _by(rows["ksi_rates"], "field"),
            "plan": _plan(rows),
            "not_inputs": _by(rows["not_inputs"], "reason"),
            "subgroups": _by(rows["subgroups"], "aspect"),
        }
    )


def _plan(rows: dict[str, list[Row]]) -> Row:
    (total, *groups), by_year = rows["trends"], _by(rows["ksi_by_year"], "aspect", "group")
    years, notes = by_year.get((trends.ALL, trends.ALL), []), defaultdict(list)
    for row in rows["plan_notes"]:
        notes[row["part"]].append(row["note"])
    recent = [row for row in groups if row["aspect"] == trends.RECENT]
    groups = [row for row in groups if row["aspect"] != trends.RECENT]
    rising = [row for row in groups if not pd.isna(row["low"]) and row["low"] > 0]
    return {
        name: rows[name] for name in ("sites", "sites_cautions", "corridors", "corridors_check")
    } | {
        "title": notes["title"][0],
        "total": total,
        "recent": [row for row in recent if not pd.isna(row["change"])],
        "years": years,
        "by_year": by_year,
        "groups": _by(groups, "aspect"),
        "rising": [row for row in rising if "not known" not in row["group"]][:_RISES_NAMED],
        "notes": notes,
    }


def _balance(train: Dataset, rows: list[Row]) -> dict[str, list[int]]:
    """The training rows per class, as they are and after each resampler that changed them."""
    balance = {"none": np.bincount(train.y, minlength=train.n_classes).tolist()}
    for (_, resampler), own in _by(rows, "model", "resampler").items():
        if (after := [row["after"] for row in own]) != [row["before"] for row in own]:
            balance.setdefault(resampler, after)
    return balance


def shap_swarms(report: Report) -> list[Row]:
    """For each leading field, its cases as dots across 100 units, and the levels at each end."""
    shap, order = report.tables["shap"], report.tables["importance"]["field"][:_PLOTTED_FIELDS]
    if not (reach := shap["shap"][shap["field"].isin(order)].abs().max()):
        return []
    swarms, rng = [], np.random.default_rng(0)
    for name in order[order.isin(shap["field"])]:
        own = shap[shap["field"] == name]
        x, y = 50 + 48 * own["shap"].to_numpy() / reach, rng.uniform(1.5, 8.5, len(own))
        dots = [
            "".join(map("M{:.1f} {:.1f}h0".format, x[side].tolist(), y[side].tolist()))
            for side in (x < 50, x >= 50)
        ]
        by_level = own.groupby("level")["shap"].sum()
        swarms.append(
            {"field": name, "dots": dots, "down": by_level.idxmin(), "up": by_level.idxmax()}
        )
    return swarms


def _by(rows: list[Row], *keys: str) -> dict[Any, list[Row]]:
    grouped: dict[Any, list[Row]] = {}
    for row in rows:
        key = tuple(row[name] for name in keys)
        grouped.setdefault(key if len(key) > 1 else key[0], []).append(row)
    return grouped
