"""The report: one self-contained page, and a short Markdown twin."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from crashsev.datasets.cleaning import Ledger
from crashsev.datasets.dataset import Dataset
from crashsev.discovery.audit import Finding
from crashsev.evaluation import effects, explanation, verdict
from crashsev.evaluation.predictions import Predictions, RunName
from crashsev.methods import built_in
from crashsev.predictor import Model
from crashsev.reporting import figures, maps, wording
from crashsev.reporting.tables import plain
from crashsev.support.files import write_text

# The models drawn beside the chosen one, after the user's own. More lines would be unreadable.
_DRAWN = ("logistic", "random_forest", "bilstm", "lightgbm", "ordered_logit")
_MOST_DRAWN = 3


@dataclass(repr=False)
class Report:
    """All that the report draws on. `tables` has the evaluation's and the explanation's."""

    model: Model
    ledger: Ledger
    train: Dataset
    test: Dataset
    predictions: Predictions
    tables: dict[str, pd.DataFrame]
    findings: list[Finding]
    command: str
    labels: dict[str, str]
    scored_on: str

    @property
    def best(self) -> RunName:
        return next(name for name in self.predictions.runs if name[0] == "best")

    @property
    def answer(self) -> str:
        """How far to trust the model, as plain text."""
        module: Any = _environment().get_template("answer.txt").make_module(_content(self))
        return " ".join(module.answer(str).split())

    def label(self, model: str, resampler: str = "none") -> str:
        return wording.run(wording.MODELS | self.labels, model, resampler)


def write_report(folder: Path, report: Report, markdown_name: str = "README.md") -> None:
    images = _draw(report)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for name, png in images.items():
        (folder / "figures" / f"{name}.png").write_bytes(png)
    content = _content(report) | {
        "images": {n: base64.b64encode(png).decode() for n, png in images.items()}
    }
    write_text(folder / "report.html", _environment().get_template("report.html").render(content))
    write_text(folder / markdown_name, _environment().get_template("report.md").render(content))


def _draw(report: Report) -> dict[str, bytes]:
    tables, test = report.tables, report.test
    latest = dict(zip(tables["scores"]["model"], tables["scores"]["resampler"]))
    own = [model for model in latest if model not in (*built_in(), *wording.MODELS)]
    drawn = [(model, latest[model]) for model in (*own, *_DRAWN) if model in latest][:_MOST_DRAWN]
    runs = {run: report.label(*run) for run in (report.best, *drawn)}
    p_ksi, share = (
        report.predictions.p_ksi(report.predictions.runs[report.best]),
        test.ksi_share,
    )
    found = "Serious cases found"
    plots = {
        "roc": (("ROC curve", "False alarms", found), ("Guessing", 0, 1)),
        "precision_recall": (
            ("Precision and recall", found, "Flagged cases that are serious"),
            ("Guessing", share, share),
        ),
        "calibration": (
            ("Calibration", "Risk that the model states", "Share that were serious"),
            ("Perfect", 0, 1),
        ),
    }
    images = {name: figures.curves(tables[name], runs, *plot) for name, plot in plots.items()}
    images["thresholds"] = figures.thresholds(test.is_ksi, p_ksi, test.weight)
    if area := maps.Area.around(report.train):
        images["map"] = maps.density(
            area,
            report.train,
            test[np.arange(0 if report.predictions.cross_validated else len(test))],
        )
        images["map_excess"] = maps.excess(area, report.train, test, p_ksi)
    return images


def _content(report: Report) -> dict[str, Any]:
    declaration, train, test = report.model.declaration, report.train, report.test
    rows = {name: table.to_dict("records") for name, table in report.tables.items()}
    scores: dict[RunName, dict[str, Any]] = {report.best: {}}
    for row in rows["scores"]:
        scores.setdefault((row["model"], row["resampler"]), {})[row["metric"]] = row
    balance = {"none": np.bincount(train.y, minlength=train.n_classes).tolist()}
    for (_, resampler), one in _by(rows["balance"], "model", "resampler").items():
        after = [row["after"] for row in one]
        if after != [row["before"] for row in one]:
            balance.setdefault(resampler, after)
    return {
        **vars(report),
        "d": declaration,
        "cross_validated": report.predictions.cross_validated,
        "too_few": verdict.too_few(report.predictions),
        "sides": verdict.crashes_by_side(report.predictions),
        "never_found": verdict.never_found(
            report.predictions, report.predictions.runs[report.best]
        ),
        "label": report.label,
        "networks": {
            name[0]: run.about["trained_with"]
            for name, run in report.predictions.runs.items()
            if "trained_with" in run.about
        },
        "fit_warnings": [
            f"{report.label(*name)}: {message}"
            for name, run in report.predictions.runs.items()
            for message in run.about.get("warnings", [])
        ],
        "ensemble": report.model.ensemble,
        "cases": wording.plural(declaration.row),
        "serious": " or ".join(declaration.classes[declaration.first_ksi :]).replace(
            "KSI", "killed or seriously injured"
        ),
        "scores": scores,
        "best": scores[report.best],
        "best_resampler": report.best[1],
        "rules": {row["rule"]: row for row in rows["rules"]},
        "balance": balance,
        "balance_notes": dict.fromkeys(filter(None, (row["notes"] for row in rows["balance"]))),
        "test_counts": np.bincount(test.y, minlength=test.n_classes).tolist(),
        "test_groups": len(np.unique(test.groups)),
        "by_date": _is_split_by_date(train, test),
        "confusion": _by(rows["confusion"], "model", "resampler"),
        "importance": rows["importance"],
        "odds_ratios": _by(rows["odds_ratios"], "field"),
        "proportional_odds": rows["proportional_odds"],
        "ksi_rates": _by(rows["ksi_rates"], "field"),
        "subgroups": _by(rows["subgroups"], "aspect"),
    }


def _is_split_by_date(train: Dataset, test: Dataset) -> bool:
    if (
        train.date is None
        or test.date is None
        or np.isnat(train.date).all()
        or np.isnat(test.date).all()
    ):
        return False
    return bool(np.nanmax(train.date) < np.nanmin(test.date))


def _by(rows: list[dict[str, Any]], *keys: str) -> dict[Any, list[dict[str, Any]]]:
    grouped: dict[Any, list[dict[str, Any]]] = {}
    for row in rows:
        key = tuple(row[name] for name in keys)
        grouped.setdefault(key if len(key) > 1 else key[0], []).append(row)
    return grouped


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )

    def formatted(spec: str, scale: float = 1) -> Callable[[float], str]:
        return lambda value: (
            "–" if pd.isna(value) else format(value * scale, spec).replace("-", "−")
        )

    environment.filters |= {
        "count": formatted(",.0f"),
        "per_100": formatted(".0f", 100),
        "percent": formatted(".0%"),
        "points": formatted("+.1f", 100),
        "two": formatted(".2f"),
        "three": formatted("z.3f"),
        "field": wording.field,
        "plain": plain,
        # Where an odds ratio lies on a scale from 1/8 to 8, in percent.
        "place": lambda ratio: round(float(50 + 50 * np.clip(np.log2(ratio) / 3, -1, 1)), 1),
    }
    environment.globals |= {
        "wording": wording,
        "effects": effects,
        "explanation": explanation,
        "maps": maps,
        "verdict": verdict,
    }
    return environment
