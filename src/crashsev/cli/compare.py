"""`crashsev compare`: each difference between two revisions, or between one revision's models,
and whether it is more than noise.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from crashsev.cli.revisions import Revision
from crashsev.evaluation import metrics
from crashsev.evaluation.comparison import Change, against, changes, same_rows
from crashsev.models.predictions import Predictions, RunName
from crashsev.reporting.tables import markdown, p_value, plain
from crashsev.support.errors import InputError, nearest
from crashsev.support.validation import dotted

_RANKED_ON = ("ksi_auc", "balanced_accuracy", "macro_f1")


def compare(old: str, new: str, gate: str | None, model: str | None) -> bool:
    """Print the review in Markdown. False if the metric `gate` got worse."""
    _check_gate(gate)
    a, b = Revision(old), Revision(new)
    if a.scored_on != b.scored_on:
        raise InputError(
            f"{old} is scored on {a.scored_on} rows and {new} on {b.scored_on} rows, so they "
            "cannot be compared. Name an experiment with the same split.score, or use --against."
        )
    if not (shared := [name for name in a.datasets if name in b.datasets]):
        raise InputError(f"{old} and {new} run no data set in common")
    # The older revision's margins come first, so that a change cannot loosen its own gate.
    margins = b.margins() | a.margins()
    before, after = a.predictions(shared), b.predictions(shared)
    _check_model(model, after, new)
    print(f"## {plain(old)} → {plain(new)}", *_validating(b), sep="\n\n")
    everything = []
    for name in shared:
        found = list(changes(before[name], after[name], margins.get(name, {})))
        lines = [*_section(before[name], after[name], found, model)]
        lines += _unexplained(a.metrics(name), b.metrics(name), found, model)
        unchanged = f"No metric of {plain(model)} changed." if model else "No metric changed."
        print("", f"### {plain(name)}", *lines or [unchanged], sep="\n\n")
        everything += found
    if others := sorted(set(a.datasets) ^ set(b.datasets)):
        print(f"\nRun in only one of the two: {plain(', '.join(others))}.")
    return _passes(gate, model, everything)


def compare_against(revision: str, baseline: str, gate: str | None, model: str | None) -> bool:
    """Print how each model of one revision stands against `baseline`, as `MODEL[.RESAMPLER]`."""
    _check_gate(gate)
    run = Revision(revision)
    predictions, margins = run.predictions(run.datasets), run.margins()
    _check_model(model, predictions, revision)
    baselines = {name: _find(baseline, one) for name, one in predictions.items()}
    if not any(baselines.values()):
        known = [".".join(name) for one in predictions.values() for name in one.runs]
        raise InputError(f"{baseline!r} was not run in {revision}. {nearest(baseline, known)}")
    print(f"## {plain(revision)}, against {plain(baseline)}", *_validating(run), sep="\n\n")
    everything = []
    for name, chosen in baselines.items():
        print(f"\n### {plain(name)}\n")
        if chosen is None:
            print(f"{plain(baseline)} was not run on this data set.")
            continue
        shown = list(dict.fromkeys([*_RANKED_ON, *filter(None, [gate])]))
        found = list(against(predictions[name], chosen, shown, margins.get(name, {})))
        found.sort(key=lambda change: (shown.index(change.metric), -change.after))
        table = _table([change for change in found if model in (None, change.model)])
        titles = {"before": ".".join(chosen), "after": "score", "change": "difference"}
        print(markdown(table.rename(columns=titles), decimals=4).rstrip())
        everything += found
    print("\nThis is one split. `dvc repro studies/dvc.yaml:comparison` tests over many.")
    return _passes(gate, model, everything)


def _find(baseline: str, predictions: Predictions) -> RunName | None:
    """A model alone stands for its run without resampling, or else for its first."""
    model, _, resampler = baseline.partition(".")
    runs = [run for run in predictions.runs if run[0] == model and resampler in ("", run[1])]
    return min(runs, key=lambda run: run[1] != "none", default=None)


def _section(
    a: Predictions, b: Predictions, found: list[Change], model: str | None
) -> Iterator[str]:
    if not same_rows(a, b):
        yield "**The test rows differ**, so the intervals are not paired, and are wider for it."
    if removed := sorted(a.runs.keys() - b.runs.keys()):
        yield f"Removed: {plain(', '.join(' with '.join(run) for run in removed))}."
    if added := [run for run in b.runs if run not in a.runs and model in (None, run[0])]:
        yield "Added, with 95% intervals. `--against MODEL` tests each against another model."
        yield markdown(pd.DataFrame(_scores(b, run) for run in added)).rstrip()
    if found := [change for change in found if model in (None, change.model)]:
        yield markdown(_table(found), decimals=4).rstrip()
    if any(change.margin is None for change in found):
        yield (
            "Rows without a seed margin allow only for the choice of test crashes. "
            "`dvc repro studies/dvc.yaml:seed_margins` measures it."
        )


def _scores(test: Predictions, name: RunName) -> dict[str, str]:
    values = metrics.score(test, test.runs[name])
    samples = metrics.bootstrapped(test, test.runs[name])
    row = {"model": name[0], "resampler": name[1]}
    for metric in metrics.HEADLINE:
        low, high = metrics.interval(samples[metric])
        row[metric] = f"{values[metric]:.4f} ({low:.3f} to {high:.3f})"
    return row


def _table(found: list[Change]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "model": change.model,
            "resampler": change.resampler,
            "metric": change.metric,
            "before": change.before,
            "after": change.after,
            "change": f"{change.after - change.before:+.4f}",
            "95% interval": f"{change.low:+.4f} to {change.high:+.4f}",
            **({} if change.p_holm is None else {"p (Holm)": p_value(change.p_holm)}),
            "seed margin": change.margin,
            "verdict": change.verdict,
        }
        for change in found
    )


def _unexplained(
    a: Mapping[str, Any], b: Mapping[str, Any], found: list[Change], model: str | None
) -> Iterator[str]:
    """What `dvc metrics diff` lists, though the two revisions predict alike on this machine."""
    before, after = dotted(a), dotted(b)
    explained = {f"{change.model}.{change.resampler}.{change.metric}" for change in found}
    rows = [
        {"metric": key, "before": before[key], "after": after[key]}
        for key in before
        if before[key] != after.get(key, before[key]) and key not in explained
        if model in (None, key.partition(".")[0])
    ]
    if rows:
        yield (
            "These figures differ in the metrics file, though both revisions give the same ones on "
            "this machine. One file was made on another processor, or by other code or libraries."
        )
        yield markdown(pd.DataFrame(rows), decimals=4).rstrip()


def _validating(revision: Revision) -> Iterator[str]:
    if revision.scored_on == "validation":
        yield f"**{plain(revision.name)} is scored on validation rows**, not on its test rows."


def _check_gate(gate: str | None) -> None:
    if gate is not None and gate not in metrics.HEADLINE:
        raise InputError(f"{gate!r} is not a metric. {nearest(gate, metrics.HEADLINE)}")


def _check_model(model: str | None, predictions: Mapping[str, Predictions], revision: str) -> None:
    models = {run[0] for one in predictions.values() for run in one.runs}
    if model is not None and model not in models:
        raise InputError(f"{model!r} is not a model in {revision}. {nearest(model, models)}")


def _passes(gate: str | None, model: str | None, found: list[Change]) -> bool:
    if gate is None:
        return True
    gated = [one for one in found if one.metric == gate and model in (None, one.model)]
    if worse := sum(one.verdict == "worse" for one in gated):
        print(f"\n**{plain(gate)} is worse** for {worse} models.")
    else:
        print(f"\n{plain(gate)} is no worse.")
    return not worse
