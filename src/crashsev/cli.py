"""The command line: arguments in, one call out. Commands import their libraries when they run."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from crashsev.support.errors import one_line_errors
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
    from crashsev.discovery.drafting import Choices

    choices = Choices(target, order or (), ksi, group or (), exclude or (), day_first, decimal)
    fit(source, out, choices, settings or (), shlex.join(["crashsev", *sys.argv[1:]]))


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
    from crashsev.commands.audit import audit
    from crashsev.discovery.drafting import Choices

    choices = Choices(target, order or (), ksi, group or (), exclude or (), day_first, decimal)
    audit(source, choices, as_json)


@app.command()
def compare(
    rev_a: Annotated[str, Argument(help="A git revision or a DVC experiment.")] = "HEAD",
    rev_b: Annotated[str, Argument(help="Another, or the workspace.")] = "workspace",
    fail_if_worse: Annotated[
        str | None, Option(metavar="METRIC", help="Exit with 1 if this metric is worse.")
    ] = None,
    model: Annotated[str | None, Option(help="Look at this model alone, such as best.")] = None,
) -> None:
    """Say whether each change in the metrics is more than noise."""
    from crashsev.commands.compare import compare

    if not compare(rev_a, rev_b, fail_if_worse, model):
        raise typer.Exit(1)


def main() -> None:
    spin_only_briefly()
    with one_line_errors():
        app(prog_name="crashsev")
