"""The command line: arguments in, one call out. Commands import their libraries when they run."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from crashsev.support.errors import InputError, one_line_errors
from crashsev.support.threads import spin_only_briefly

app = typer.Typer(
    help="Predict road-crash injury severity from police records, without leaks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Source = Annotated[str, Argument(help="A data file, a YAML declaration or a built-in data set.")]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The severity column.")]
Order = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="Once per class, least severe first. 'a|b' merges two labels."),
]
Ksi = Annotated[str | None, Option(metavar="CLASS", help="The least severe class that is KSI.")]
Group = Annotated[list[str] | None, Option(metavar="COLUMN", help="Identifies a crash.")]
Exclude = Annotated[list[str] | None, Option(metavar="COLUMN", help="Is not to be an input.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024, if unclear.")
]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, if unclear.")]
Party = Annotated[Path | None, Option(help="That STATS19 table, for a model of linked tables.")]


@app.command()
def fit(
    source: Source,
    out: Annotated[Path, Option(metavar="DIR", help="Where the model and its report go.")],
    target: Target = None,
    order: Order = None,
    ksi: Ksi = None,
    group: Group = None,
    exclude: Exclude = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", "-S", metavar="KEY=VALUE", help="A setting, such as split.by=date."),
    ] = None,
) -> None:
    """Train and test a model, and write its report."""
    from crashsev.commands.fit import fit

    options = _options(target, order, ksi, group, exclude, day_first, decimal)
    fit(source, out, options, settings or ())


@app.command()
def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `fit` wrote.")],
    file: Annotated[Path, Argument(help="Raw rows, with or without the target.")],
    out: Annotated[Path, Option(help="The CSV to write.")],
    explain: Annotated[bool, Option("--explain", help="Add each row's three reasons.")] = False,
    vehicles: Party = None,
    casualties: Party = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Score each row of a file."""
    from crashsev.commands.predict import predict

    parties = {"vehicles": vehicles, "casualties": casualties}
    predict(folder, file, out, parties, {"day_first": day_first, "decimal": decimal}, explain)


@app.command()
def audit(
    source: Source,
    target: Target = None,
    order: Order = None,
    ksi: Ksi = None,
    group: Group = None,
    exclude: Exclude = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say why a score on this data may be too good."""
    from crashsev.api.audit import audit

    found = audit(source, **_options(target, order, ksi, group, exclude, day_first, decimal))
    print(json.dumps(asdict(found), indent=2) if as_json else found)


@app.command()
def compare(
    rev_a: Annotated[
        str | None, Argument(help="A git revision or a DVC experiment.  [default: HEAD]")
    ] = None,
    rev_b: Annotated[str | None, Argument(help="Another.  [default: workspace]")] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="MODEL[.RESAMPLER]",
            help="Pair each model of one revision, by default the workspace, with this one.",
        ),
    ] = None,
    fail_if_worse: Annotated[
        str | None, Option(metavar="METRIC", help="Exit with 1 if this metric is worse.")
    ] = None,
    model: Annotated[str | None, Option(help="Look at this model alone, such as best.")] = None,
) -> None:
    """Say whether each change in the metrics is more than noise."""
    from crashsev.commands.compare import compare, compare_against

    if against is None:
        passed = compare(rev_a or "HEAD", rev_b or "workspace", fail_if_worse, model)
    elif rev_b is None:
        passed = compare_against(rev_a or "workspace", against, fail_if_worse, model)
    else:
        raise InputError("--against compares the models of one revision, so name only one")
    if not passed:
        raise typer.Exit(1)


def _options(*values: Any) -> dict[str, Any]:
    """The options for the data that were given, as `crashsev.fit` and `audit` take them."""
    names = ("target", "order", "ksi", "group", "exclude", "day_first", "decimal")
    return {name: value for name, value in zip(names, values) if value is not None}


def main() -> None:
    spin_only_briefly()
    with one_line_errors():
        app(prog_name="crashsev")
