"""`crashsev compare`: each change between two revisions, and whether it is more than noise."""

from collections.abc import Iterator
from dataclasses import asdict

import pandas as pd

from crashsev.commands.revisions import Revision
from crashsev.evaluation.comparison import Change, changes, same_rows
from crashsev.evaluation.metrics import HEADLINE
from crashsev.evaluation.predictions import Predictions
from crashsev.reporting.tables import markdown, plain
from crashsev.support.errors import InputError, nearest


def compare(old: str, new: str, gate: str | None, model: str | None) -> bool:
    """Print the review in Markdown. False if the metric `gate` got worse."""
    if gate is not None and gate not in HEADLINE:
        raise InputError(f"{gate!r} is not a metric. {nearest(gate, HEADLINE)}")
    a, b = Revision(old), Revision(new)
    if not (shared := [name for name in a.datasets if name in b.datasets]):
        raise InputError(f"{old} and {new} run no data set in common")
    # The older revision's margins come first, so that a change cannot loosen its own gate.
    margins = b.margins() | a.margins()
    before, after = a.predictions(shared), b.predictions(shared)
    models = {run[0] for predictions in after.values() for run in predictions.runs}
    if model is not None and model not in models:
        raise InputError(f"{model!r} is not a model in {new}. {nearest(model, models)}")
    print(f"## {plain(old)} → {plain(new)}")
    gated = []
    for name in shared:
        found = list(changes(before[name], after[name], margins.get(name, {})))
        found = [change for change in found if model in (None, change.model)]
        print("", f"### {plain(name)}", *_section(before[name], after[name], found), sep="\n\n")
        gated += [change for change in found if change.metric == gate and change.verdict == "worse"]
    if others := sorted(set(a.datasets) ^ set(b.datasets)):
        print(f"\nRun in only one of the two: {plain(', '.join(others))}.")
    if gate:
        print(
            f"\n**{plain(gate)} is worse** for {len(gated)} models."
            if gated
            else f"\n{plain(gate)} is no worse."
        )
    return not gated


def _section(a: Predictions, b: Predictions, found: list[Change]) -> Iterator[str]:
    if not same_rows(a, b):
        yield "**The test rows differ**, so the intervals are not paired, and are wider for it."
    for verb, runs in (
        ("Removed", a.runs.keys() - b.runs.keys()),
        ("Added", b.runs.keys() - a.runs.keys()),
    ):
        if runs:
            yield f"{verb}: {', '.join(' with '.join(run) for run in sorted(runs))}."
    if not found:
        yield "No metric changed."
        return
    rows = [
        {
            key: value
            for key, value in asdict(change).items()
            if key not in ("low", "high", "margin")
        }
        | {
            "change": f"{change.after - change.before:+.4f}",
            "95% interval": f"{change.low:+.4f} to {change.high:+.4f}",
            "seed margin": change.margin,
            "verdict": change.verdict,
        }
        for change in found
    ]
    yield markdown(pd.DataFrame(rows), decimals=4).rstrip()
    if any(change.margin is None for change in found):
        yield (
            "Rows without a seed margin allow only for the choice of test crashes. "
            "`dvc repro studies/dvc.yaml:seed_margins` measures it."
        )
