"""`crashsev fit`: the pipeline's steps on one source, in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from crashsev.commands.output import check_folder, publishing
from crashsev.config import Settings
from crashsev.discovery.drafting import Choices
from crashsev.discovery.leaks import find_leaks, find_outcomes
from crashsev.discovery.opening import Opened, open_source
from crashsev.params import check_fit
from crashsev.preparation.splitting import Sides, split
from crashsev.support.errors import InputError, quoted
from crashsev.support.files import parse_yaml, write_json, write_yaml
from crashsev.support.schema import overlay

# `fit` sets two quick models beside `best`. The papers' are a setting away.
DEFAULTS = {"resamplers": ["none"], "classical": {"models": ["ordered_logit", "lightgbm"]}}


def fit(source: str, out: Path, choices: Choices, assignments: Sequence[str], command: str) -> None:
    settings = parse_settings(assignments)
    check_folder(out)
    opened = open_source(source, choices)
    check_fit(settings, opened.data.declaration, source)
    sides = split(opened.data, settings.split)
    if opened.drafted:  # Only training rows have a say in which columns are used.
        train = opened.data[sides[0]]
        opened = opened.without(find_outcomes(train) | find_leaks(train))
    print(*describe(opened), sep="\n", flush=True)
    _train_and_write(opened, sides, settings, out, command)


def parse_settings(assignments: Sequence[str]) -> Settings:
    """Settings from the likes of `best.rule=recall_floor`, as `dvc exp run -S` takes them."""
    content: dict[str, Any] = DEFAULTS
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, not {assignment!r}")
        change = parse_yaml(value, assignment)
        for part in reversed(key.split(".")):
            change = {part: change}
        content = overlay(content, change)
    return Settings.parse(content, "--set")


def describe(opened: Opened) -> Iterator[str]:
    """What was decided about the data."""
    data, d = opened.data, opened.data.declaration
    yield from opened.records.ledger.lines()
    keys = " or ".join(quoted(key, 5) for key in (d.group, d.moment) if key)
    together = f"Rows that share {keys} stay together" if keys else "Nothing ties rows together"
    yield f"A row is one {d.row}. {together}: {data.groups.max() + 1:,} groups."
    counts = (f"{name!r} ({(data.y == label).sum():,})" for label, name in enumerate(d.classes))
    yield f"Target {d.target!r}: {' < '.join(counts)}"
    yield f"KSI: {quoted(d.classes[d.first_ksi :])}"
    for kind in dict.fromkeys(d.inputs.values()):
        columns = [name for name in d.inputs if d.inputs[name] == kind]
        yield f"Inputs ({kind}): {quoted(columns, 100)}"
    yield from (f"Left out {name!r}: {reason}" for name, reason in d.left_out.items())


def _train_and_write(
    opened: Opened, sides: Sides, settings: Settings, out: Path, command: str
) -> None:
    # Imported late, so that a fault in the file or the options is reported at once.
    from crashsev import experiment
    from crashsev.discovery.audit import audit
    from crashsev.evaluation.explanation import explain
    from crashsev.evaluation.predictions import Predictions
    from crashsev.evaluation.summary import headline, summarise
    from crashsev.predictor import Model
    from crashsev.reporting.report import Results, write_report

    declaration = opened.data.declaration
    train, test = (opened.data[rows] for rows in sides)
    findings = audit(opened, measure=False)
    for finding in findings:
        if finding.kind in ("gives_target_away", "unreadable"):
            print(f"warning: {finding}")
    lender = experiment.fit_lender(experiment.borrowable(train, settings), settings)
    best, runs = experiment.run_all(train, test, settings.classical.models, settings, lender)
    predictions = Predictions.on(test, runs)
    tables = summarise(predictions) | explain(best, train, test)
    model, scores = Model(declaration, best, opened.sha256), headline(tables)
    with publishing(out) as folder:
        model.save(folder)
        write_json(folder / "metrics.json", scores)
        write_yaml(folder / "dataset.yaml", declaration.as_written())
        results = Results(
            model, opened.records.ledger, train, test, predictions, tables, findings, command
        )
        write_report(folder, results, markdown_name="report.md")
    (own,) = scores["best"].values()
    shown = ", ".join(
        f"{name} {own[name]:.3f}" for name in ("ksi_auc", "balanced_accuracy", "macro_f1")
    )
    print(f"On {len(test):,} test rows: {shown}\nThe report is {out / 'report.html'}")
