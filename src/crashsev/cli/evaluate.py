"""`crashsev evaluate`: a saved model on rows that it has not seen, observed against expected."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crashsev.data import counting
from crashsev.data.dataset import Dataset
from crashsev.evaluation import intervals, metrics
from crashsev.evaluation.intervals import observed_and_expected, too_few
from crashsev.models.predictions import Predictions, Run
from crashsev.models.saved_model import Model, load_model
from crashsev.reporting.tables import markdown
from crashsev.support.errors import counted

_SCORES = (*metrics.HEADLINE, *metrics.RISKIEST)


def evaluate(
    folder: Path, given: dict, as_json: bool, new_folder: Path | None, force: bool
) -> None:
    """`given` has the files, and how to read them."""
    model, notes = load_model(folder), list[str]()
    unseen = model.unseen(model.new_rows(**given), notes)
    rows = unseen.rows
    found = _scores(model, rows) | {
        "rows_left_out": unseen.left_out,
        "rows_in_doubt": unseen.in_doubt,
    }
    if new_folder:
        model.recalibrated(unseen).save(new_folder, force=force)
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
    print(json.dumps(found, indent=2) if as_json else _in_words(found, rows))
    if new_folder:
        print(
            f"The recalibrated model is in {new_folder}", file=sys.stderr if as_json else sys.stdout
        )


def _scores(model: Model, rows: Dataset) -> dict[str, Any]:
    p = model.ensemble.predict_proba(rows.inputs)
    test, run = Predictions.on(rows, {}), Run(p, model.ensemble.decide(p))
    scores = intervals.scores(test, run)
    bounds = intervals.confidence_intervals(
        test, run, scores, metrics.Resamples.bootstrap(test.clusters)
    )
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    observed, expected = np.bincount(rows.y, weight, rows.n_classes), weight @ p
    ksi = observed_and_expected(rows, test.p_ksi(run))

    def rounded(value: float, decimals: int = 4) -> float | None:
        return None if np.isnan(value) else round(float(value), decimals)

    return {name: rounded(scores[name]) for name in metrics.HEADLINE} | {
        "ksi_observed": round(ksi.observed),
        "ksi_expected": rounded(ksi.expected, 1),
        **{name: rounded(scores[name]) for name in metrics.RISKIEST},
        "ksi_verdict": ksi.verdict,
        "never_found": intervals.never_found(test, run),
        "rows": len(rows),
        "crashes": rows.n_crashes,
        "intervals": {
            **{name: list(map(rounded, bounds[name])) for name in _SCORES},
            "ksi_expected": [rounded(ksi.low, 1), rounded(ksi.high, 1)],
        },
        "classes": {
            name: {"observed": round(seen), "expected": rounded(mean, 1)}
            for name, seen, mean in zip(rows.classes, observed, expected)
        },
    }


def _in_words(found: dict[str, Any], rows: Dataset) -> str:
    (low, high), observed = found["intervals"]["ksi_expected"], found["ksi_observed"]
    cases = f"{len(rows):,} rows"
    if rows.weight is not None:
        cases = f"the {rows.weight.sum():,.0f} cases that these {cases} stand for"
    opening = (
        f"Of {cases}, {observed:,} were KSI, and "
        f"the model expected {found['ksi_expected']:,.0f} ({low:,.0f} to {high:,.0f}). "
        + _verdict(found, rows)
    )
    opening = f"{counting.in_words(rows)}\n{opening}"
    if left_out := found["rows_left_out"]:
        opening = f"Left out {counted(left_out)} of crashes that the model has seen.\n{opening}"
    classes = pd.DataFrame({"class": name, **counts} for name, counts in found["classes"].items())
    scores = pd.DataFrame(
        [(name, found[name], *found["intervals"][name]) for name in metrics.HEADLINE],
        columns=["metric", "value", "95% from", "to"],
    )
    tables = markdown(classes, decimals=1, padded=True), markdown(scores, padded=True)
    return "\n".join([f"{opening}\n", *tables]).rstrip()


def _verdict(found: dict[str, Any], rows: Dataset) -> str:
    if too_few(Predictions.on(rows, {})):
        return "There are too few crashes on one side of KSI to judge the model by."
    low, high = found["intervals"]["ksi_expected"]
    verdict = f"That is {found['ksi_verdict']}."
    if not low <= found["ksi_observed"] <= high:
        verdict += " Chance does not explain it, and --recalibrate NEW_DIR mends it."
    verdict += (
        "\nThe 10% of rows with the highest risk hold {:.0%} of the KSI, and the highest 20% hold "
        "{:.0%}. Chance would give 10% and 20%."
    ).format(*(found[name] or 0 for name in metrics.RISKIEST))
    for name, count in found["never_found"].items():
        verdict += f"\nThe class {name!r} is never predicted rightly: 0 of {count:,}."
    return verdict
