"""Everything that is reported about a set of predictions, as tables."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crashsev.evaluation import intervals, metrics
from crashsev.evaluation.reliability import calibration, calibration_curve, error_by_chance
from crashsev.io.columns import Row
from crashsev.models.predictions import Predictions, Run

Tables = dict[str, pd.DataFrame]

_CURVE_POINTS = np.linspace(0, 1, 41)
_COLUMNS = {"training": ["model", "resampler", "rows", "epoch", "loss"]}


def summarise(test: Predictions) -> Tables:
    """One long table per topic, each starting with the model and its resampler."""
    resamples = metrics.Resamples.bootstrap(test.clusters)
    rows: dict[str, list[Row]] = defaultdict(list, training=[], balance=[], rules=[])
    for (model, resampler), run in test.runs.items():
        for topic, row in _describe(test, run, resamples):
            rows[topic].append({"model": model, "resampler": resampler, **row})
    return {
        topic: pd.DataFrame(found, columns=_COLUMNS.get(topic)) for topic, found in rows.items()
    }


def headline(tables: Tables, scored_on: str = "test") -> dict[str, Any]:
    """The content of a metrics file. It says so if its scores are not those of the test rows."""
    nested: dict[str, Any] = {} if scored_on == "test" else {"scored_on": scored_on}
    for row in tables["scores"].to_dict("records"):
        if row["metric"] in metrics.HEADLINE:
            figures = nested.setdefault(row["model"], {}).setdefault(row["resampler"], {})
            figures[row["metric"]] = round(row["value"], 4)
    return nested


def _describe(
    test: Predictions, run: Run, resamples: metrics.Resamples
) -> Iterator[tuple[str, Row]]:
    classes, p_ksi = test.classes, test.p_ksi(run)
    values = intervals.scores(test, run)
    bounds = intervals.confidence_intervals(test, run, values, resamples)
    for name in (*metrics.FULL, *metrics.RISKIEST):
        low, high = bounds[name]
        yield "scores", {"metric": name, "value": values[name], "low": low, "high": high}
    for name, value in calibration(test.is_ksi, p_ksi, test.weight).items():
        yield "scores", {"metric": name, "value": value}
    perfect = error_by_chance(test.is_ksi, p_ksi, test.groups, test.weight)
    yield "scores", {"metric": "ksi_calibration_error_by_chance", "value": perfect}

    plain = metrics.Resamples.plain(len(test.y), test.weight)
    counts = metrics.confusion(test.y, run.predicted, len(classes), plain)[0]
    yield from (("per_class", row) for row in metrics.per_class(counts, classes))
    for (actual, predicted), count in np.ndenumerate(counts):
        cell = {"actual": classes[actual], "predicted": classes[predicted], "rows": round(count)}
        yield "confusion", cell
    for rule, predicted in run.by_rule.items():
        counts = metrics.confusion(test.y, predicted, len(classes), plain)
        scores = metrics.of_decisions(counts, test.first_ksi)
        yield "rules", {"rule": rule, **{name: value[0] for name, value in scores.items()}}

    yield from _curves(test.is_ksi, p_ksi, plain)
    for side, losses in run.about.get("losses", {}).items():
        for epoch, loss in enumerate(losses, 1):
            yield "training", {"rows": side, "epoch": epoch, "loss": loss}
    if balance := run.about.get("balance"):
        notes = "; ".join(balance["notes"])
        for name, before, after in zip(classes, balance["before"], balance["after"]):
            yield "balance", {"class": name, "before": before, "after": after, "notes": notes}


def _curves(
    is_ksi: np.ndarray, p_ksi: np.ndarray, plain: metrics.Resamples
) -> Iterator[tuple[str, Row]]:
    """Curves on a fixed grid, so that they stay small and line up between revisions."""
    found, alarms = (
        np.append(0, side[0].cumsum()) for side in metrics.ranked(is_ksi, p_ksi, plain)
    )
    recalls = np.interp(_CURVE_POINTS, alarms / alarms[-1], found / found[-1])
    for rate, recall in zip(_CURVE_POINTS, recalls):
        yield "roc", {"false_alarm_rate": rate, "recall": recall}
    for recall in _CURVE_POINTS[1:]:
        at = np.searchsorted(found, recall * found[-1])
        yield "precision_recall", {"recall": recall, "precision": found[at] / (found + alarms)[at]}
    for said, observed, rows in zip(*calibration_curve(is_ksi, p_ksi, plain.weight)):
        yield "calibration", {"predicted": said, "observed": observed, "rows": rows}
