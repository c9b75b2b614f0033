"""The words and tables of `crashsev compare`, in Markdown."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from crashsev.evaluation import metrics
from crashsev.evaluation.comparison import DECIDED, LEADING, SAME_RULE, UNSETTLED, Change, same_rows
from crashsev.models.predictions import Predictions, RunName
from crashsev.reporting.tables import markdown, p_value, plain
from crashsev.reporting.wording import heading
from crashsev.support.errors import amount
from crashsev.support.validation import dotted

_MOST_LISTED = 8  # Params or files. More would bury the verdict.
_TITLES = {
    "no rule": "Metrics that need no threshold:",
    "same rule": "With every model under the same decision rule:",
    "own rule": "Under each model's own decision rule, as in `dvc metrics diff`:",
}


def what_changed(params: Mapping[str, tuple[Any, Any]], code: Sequence[str]) -> str:
    def shown(value: Any) -> str:
        if value is None:
            return "not set"
        return value if isinstance(value, str) else json.dumps(value)

    values = [f"{key}: {shown(old)} → {shown(new)}" for key, (old, new) in params.items()]
    return (
        f"- **Params changed:** {_listed(values, '; ')}\n- **Code changed:** {_listed(code, ', ')}"
    )


def verdict(found: Sequence[Change], added: int, reseeded: bool) -> str:
    """One line on two revisions, which the leading metric decides."""
    leading = [change for change in found if change.metric == LEADING]
    moved = [change for change in leading if change.direction]
    moved = [change for change in moved if change.verdict != UNSETTLED] or moved
    if not found:
        said = "no model that both revisions have changed its scores."
    elif reseeded:
        said = "no true change. Only the seed differs, so every difference below is noise."
    elif moved:
        first = min(moved, key=lambda change: (change.direction == "better", change.p))
        overall = first.verdict if len({change.direction for change in moved}) == 1 else "mixed"
        rest = f", and for {amount(len(moved) - 1, 'other model')} too" * (len(moved) > 1)
        said = f"{overall}. {heading(LEADING)} changes by {_in_words(first)}{rest}."
    elif leading:
        said = f"no clear change in {heading(LEADING)}. {_ruled_out(leading)}"
    else:
        said = f"{heading(LEADING)} did not change."
    if others := Counter(c.verdict for c in found if c.direction and c.metric != LEADING):
        said += f" Other metrics: {', '.join(f'{n} {word}' for word, n in others.items())}."
    return f"**Verdict:** {said}" + f" Added: {amount(added, 'model')}." * bool(added)


def ranking_verdict(found: Sequence[Change], baseline: str) -> str:
    """One line on several models against a baseline."""
    leading = [change for change in found if change.metric == LEADING]
    better, worse = ([c for c in leading if c.direction == way] for way in ("better", "worse"))
    said = (
        f"**Verdict:** in {len(leading)} comparisons of {heading(LEADING)} with {plain(baseline)}, "
        f"the other model is clearly better in {len(better)} and clearly worse in {len(worse)}."
    )
    best = max(better, key=lambda change: change.after - change.before, default=None)
    return f"{said} The largest gain is {_in_words(best)}." if best else said


def losses(metric: str | None, found: Sequence[Change]) -> list[Change]:
    return [change for change in found if change.metric == metric and change.direction == "worse"]


def gate(metric: str | None, found: Sequence[Change]) -> Iterator[str]:
    if metric is None:
        return
    if worse := losses(metric, found):
        found_for = "; ".join(f"{_in_words(change)}: {change.verdict}" for change in worse)
        yield f"**The check fails:** {plain(metric)} changes by {found_for}."
    elif gated := [change for change in found if change.metric == metric]:
        yield f"**The check passes:** no loss of {plain(metric)} is clear. {_ruled_out(gated)}"
    else:
        yield f"**The check passes:** {plain(metric)} did not change."


def revisions(
    a: Predictions, b: Predictions, found: Sequence[Change], gate: str | None
) -> Iterator[str]:
    """One data set's section. A score under a model's own rule is listed only if it matters."""
    if not same_rows(a, b):
        yield "**The test rows differ**, so the intervals are not paired, and are wider for it."
    if removed := sorted(a.runs.keys() - b.runs.keys()):
        yield f"Removed: {plain(', '.join(' with '.join(run) for run in removed))}."
    if added := [run for run in b.runs if run not in a.runs]:
        yield (
            "Added, with 95% intervals, and under their own decision rules. "
            "`--against MODEL` tests each against another model."
        )
        yield markdown(pd.DataFrame(_scores(b, run) for run in added)).rstrip()
    rescored = {(c.model, c.resampler) for c in found if c.rule == "no rule"}
    yield from _tables(
        c
        for c in found
        if c.rule != "own rule"
        or c.direction
        or c.metric == gate
        or (c.model, c.resampler) not in rescored
    )


def ranking(found: Sequence[Change], baseline: RunName) -> list[str]:
    order = list(dict.fromkeys(change.metric for change in found))
    ranked = sorted(found, key=lambda change: (order.index(change.metric), -change.after))
    return list(_tables(ranked, before=".".join(baseline), after="score", change="difference"))


def unexplained(
    a: Mapping[str, Any], b: Mapping[str, Any], found: Sequence[Change], model: str | None
) -> Iterator[str]:
    """What `dvc metrics diff` lists, though the two revisions predict alike."""
    before, after = dotted(a), dotted(b)
    explained = {f"{c.model}.{c.resampler}.{c.metric}" for c in found if c.rule != "same rule"}
    rows = [
        {"metric": key, "before": before[key], "after": after[key]}
        for key in before
        if before[key] != after.get(key, before[key]) and key not in explained
        if model in (None, key.partition(".")[0])
    ]
    if rows:
        yield (
            "These figures differ between the metrics files, though both revisions give the same "
            "ones here. One of those files is out of date, or was made with other libraries."
        )
        yield markdown(pd.DataFrame(rows), decimals=4).rstrip()


def notes(found: Sequence[Change]) -> Iterator[str]:
    if found:
        yield (
            "A change is clear if its p-value is under 0.05 after Holm's correction. KSI ROC-AUC "
            "has half of that 5%, and the other metrics share the rest. The intervals are "
            "not corrected."
        )
    if any(change.rule == "same rule" for change in found):
        yield SAME_RULE
    if unmeasured := sorted({change.model for change in found if change.margin is None}):
        yield (
            f"No seed margin was measured on {plain(', '.join(unmeasured))} as compared here, so "
            "those intervals allow for the choice of test crashes alone. To allow for seeds too, "
            "run `dvc repro studies/dvc.yaml:seed_margins` on each revision that lacks its margins."
        )
    if any(change.verdict == UNSETTLED for change in found):
        yield (
            "An unsettled change is more than the choice of test crashes explains, but the earlier "
            "model moves as far with a new seed. Measure the later model's margins too."
        )


def _tables(found: Iterable[Change], **headings: str) -> Iterator[str]:
    found = list(found)
    for rule, title in _TITLES.items():
        if rows := [_row(change) for change in found if change.rule == rule]:
            yield title
            table = pd.DataFrame(rows).dropna(axis=1, how="all").rename(columns=headings)
            yield markdown(table, decimals=4).rstrip()


def _row(change: Change) -> dict[str, Any]:
    return {
        "model": change.model,
        "resampler": change.resampler,
        "metric": change.metric,
        "before": change.before,
        "after": change.after,
        "change": f"{change.after - change.before:+.4f}",
        "95% interval": f"{change.low:+.4f} to {change.high:+.4f}",
        "p (Holm)": p_value(change.p),
        "seed margin": change.margin,
        "verdict": change.verdict,
    }


def _scores(test: Predictions, name: RunName) -> dict[str, str]:
    values = metrics.score(test, test.runs[name])
    samples = metrics.bootstrapped(test, test.runs[name])
    row = {"model": name[0], "resampler": name[1]}
    for metric in (*metrics.THRESHOLD_FREE, *DECIDED):
        low, high = metrics.interval(samples[metric])
        row[metric] = f"{values[metric]:.4f} ({low:.3f} to {high:.3f})"
    return row


def _whose(change: Change) -> str:
    resampled = f" with {change.resampler}" * (change.resampler != "none")
    return plain(f"{change.model}{resampled} on {change.dataset}")


def _in_words(change: Change) -> str:
    bounds = f"{change.low:+.3f} to {change.high:+.3f}"
    return f"{change.after - change.before:+.3f} ({bounds}) for {_whose(change)}"


def _ruled_out(found: Sequence[Change]) -> str:
    widest = max(found, key=lambda change: change.largest_loss)
    if not widest.largest_loss:
        return "The 95% intervals rule out any loss."
    return (
        f"The 95% intervals rule out a loss of more than {widest.largest_loss:.3f} "
        f"({_whose(widest)}{', on one seed' * (widest.margin is None)}), but not a smaller one."
    )


def _listed(items: Sequence[str], separator: str) -> str:
    rest = f" and {len(items) - _MOST_LISTED} more" * (len(items) > _MOST_LISTED)
    return plain(separator.join(items[:_MOST_LISTED])) + rest or "none"
