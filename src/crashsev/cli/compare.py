"""`crashsev compare`: two revisions, or one revision's models, with a verdict first."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from crashsev.cli.revisions import WORKSPACE, Revision
from crashsev.evaluation import comparison, metrics
from crashsev.models.predictions import Predictions, RunName
from crashsev.reporting import review
from crashsev.reporting.tables import plain
from crashsev.support.errors import InputError, nearest

_RANKED_ON = ("ksi_auc", "ksi_average_precision", "balanced_accuracy", "macro_f1")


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
    before, after = a.predictions(shared), b.predictions(shared)
    _check_model(model, after, new)
    before, after = _only(model, before), _only(model, after)
    found = comparison.adjusted(
        change
        for name in shared
        for change in comparison.changes(name, before[name], after[name], _margins(name, a, b))
    )
    params = {k: (a.params.get(k), b.params.get(k)) for k in a.params | b.params}
    params = {k: (was, now) for k, (was, now) in params.items() if was != now}
    code = b.code_changed_since(a)
    if reseeded := params.keys() == {"seed"} and not code:
        found = [replace(change, p=1.0) for change in found]
    added = sum(len(after[name].runs.keys() - before[name].runs.keys()) for name in shared)
    parts = [
        f"## {plain(old)} → {plain(new)}",
        review.what_changed(params, code),
        review.verdict(found, added, reseeded),
        *_cautions(a, b),
        *review.gate(gate, found),
    ]
    for name in shared:
        own = [change for change in found if change.dataset == name]
        lines = [*review.revisions(before[name], after[name], own, gate)]
        lines += review.unexplained(a.metrics(name), b.metrics(name), own, model)
        parts += [f"### {plain(name)}", *(lines or ["No metric changed."])]
    if others := sorted(set(a.datasets) ^ set(b.datasets)):
        parts.append(f"Run in only one of the two: {plain(', '.join(others))}.")
    print(*parts, *review.notes(found), sep="\n\n")
    return not review.losses(gate, found)


def compare_against(revision: str, baseline: str, gate: str | None, model: str | None) -> bool:
    """Print how each model of one revision stands against `baseline`, as `MODEL[.RESAMPLER]`."""
    _check_gate(gate)
    run = Revision(revision)
    predictions = run.predictions(run.datasets)
    _check_model(model, predictions, revision)
    first, dot, rest = baseline.partition(".")  # A user's network runs under the key `bilstm`.
    key = f"bilstm{dot}{rest}" if first == run.params.get("bilstm.network") else baseline
    baselines = {name: _find(key, one) for name, one in predictions.items()}
    if not any(baselines.values()):
        known = [".".join(name) for one in predictions.values() for name in one.runs]
        raise InputError(f"{baseline!r} was not run in {revision}. {nearest(baseline, known)}")
    shown = [*_RANKED_ON, *filter(None, [gate])]
    found = comparison.adjusted(
        change
        for name, chosen in baselines.items()
        if chosen
        for change in comparison.against(
            name, predictions[name], chosen, shown, _margins(name, run)
        )
        if model in (None, change.model)
    )
    parts = [
        f"## {plain(revision)}, against {plain(baseline)}",
        review.ranking_verdict(found, baseline),
        *_cautions(run),
        *review.gate(gate, found),
    ]
    for name, chosen in baselines.items():
        own = [change for change in found if change.dataset == name]
        parts.append(f"### {plain(name)}")
        parts += review.ranking(own, chosen) if chosen else [f"{plain(baseline)} was not run here."]
    parts += review.notes(found)
    parts.append("This is one split. `dvc repro studies/dvc.yaml:comparison` tests over many.")
    print(*parts, sep="\n\n")
    return not review.losses(gate, found)


def _margins(dataset: str, *revisions: Revision) -> list[Any]:
    """Wherever they were measured, as each says which model it is for."""
    return [one.margins().get(dataset, {}) for one in (*revisions, Revision(WORKSPACE))]


def _only(model: str | None, predictions: Mapping[str, Predictions]) -> dict[str, Predictions]:
    return {
        name: replace(one, runs={k: run for k, run in one.runs.items() if model in (None, k[0])})
        for name, one in predictions.items()
    }


def _find(baseline: str, predictions: Predictions) -> RunName | None:
    """A model alone stands for its run without resampling, or else for its first."""
    model, _, resampler = baseline.partition(".")
    runs = [run for run in predictions.runs if run[0] == model and resampler in ("", run[1])]
    return min(runs, key=lambda run: run[1] != "none", default=None)


def _cautions(*revisions: Revision) -> Iterator[str]:
    """What the tables' own labels do not show."""
    if (last := revisions[-1]).scored_on == "validation":
        yield f"**{plain(last.name)} is scored on validation rows**, not on its test rows."
    for one in revisions:
        if (network := one.params.get("bilstm.network", "paper")) != "paper":
            yield f"In {plain(one.name)}, the model `bilstm` is your network {plain(network)}."


def _check_gate(gate: str | None) -> None:
    if gate is not None and gate not in metrics.HEADLINE:
        raise InputError(f"{gate!r} is not a metric. {nearest(gate, metrics.HEADLINE)}")


def _check_model(model: str | None, predictions: Mapping[str, Predictions], revision: str) -> None:
    models = {run[0] for one in predictions.values() for run in one.runs}
    if model is not None and model not in models:
        raise InputError(f"{model!r} is not a model in {revision}. {nearest(model, models)}")
