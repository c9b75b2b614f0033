"""The command line: arguments in, one call out. Commands import their libraries when they run."""

import json
import shlex
import sys
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from crashsev.support import process
from crashsev.support.errors import InputError, Question, one_line_errors
from crashsev.support.progress import showing_progress

app = typer.Typer(
    help="Predict road-crash injury severity from police records, without leaks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE...",
        help="Files, a folder or a zip of tables; a YAML declaration; or a built-in data set.",
    ),
]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The severity column.")]
Order = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="Once per class, least severe first. 'a|b' merges two labels."),
]
Ksi = Annotated[str | None, Option(metavar="CLASS", help="The least severe class that is KSI.")]
Count = Annotated[
    list[str] | None,
    Option(metavar="CLASS=COLUMN", help="Build the target from counts, least severe first."),
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="A survey's sampling weights.")]
Only = Annotated[
    list[str] | None, Option(metavar="COLUMN=VALUE|VALUE", help="Keep only these rows.")
]
Group = Annotated[list[str] | None, Option(metavar="COLUMN", help="Identifies a crash.")]
Exclude = Annotated[list[str] | None, Option(metavar="COLUMN", help="Is not to be an input.")]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, as in 1,234.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files, such as cp1251.")]
Crs = Annotated[
    str | None, Option(metavar="CODE", help="Of projected coordinates, such as EPSG:27700.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that `fit` wrote.")]
Files = Annotated[list[Path], Argument(metavar="FILE...", help="Files, a folder or a zip.")]
Unknown = Annotated[list[str] | None, Option(metavar="COLUMN", help="Score without this column.")]
Party = Annotated[Path | None, Option(help="That linked table. It can also be one of the files.")]
Force = Annotated[
    bool, Option("--force", help="Replace files that crashsev did not write, or that were edited.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def fit(
    sources: Sources,
    out: Annotated[Path, Option(metavar="DIR", help="Where the model and its report go.")],
    target: Target = None,
    order: Order = None,
    ksi: Ksi = None,
    count: Count = None,
    weight: Weight = None,
    only: Only = None,
    group: Group = None,
    exclude: Exclude = None,
    borrow: Annotated[
        str | None, Option(metavar="NAME", help="A built-in data set to borrow from.")
    ] = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    crs: Crs = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", "-S", metavar="KEY=VALUE", help="A setting, such as split.by=date."),
    ] = None,
    force: Force = False,
) -> None:
    """Train and test a model, and write its report."""
    options = _for_the_data(locals())
    from crashsev.cli.fit import fit

    fit(sources, out, options, settings or (), force)


@app.command()
def predict(
    folder: Folder,
    files: Files,
    out: Annotated[Path, Option(help="A .csv, .csv.gz, .xlsx, .parquet or .geojson file.")],
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy this column.")] = None,
    unknown: Unknown = None,
    explain: Annotated[bool, Option("--explain", help="Add each row's three reasons.")] = False,
    vehicles: Party = None,
    casualties: Party = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Score each row of some files."""
    given = _for_new_rows(locals())
    from crashsev.cli.predict import predict

    predict(folder, given, out, keep or (), explain, force)


@app.command()
def evaluate(
    folder: Folder,
    files: Files,
    as_json: Json = False,
    recalibrate: Annotated[
        Path | None, Option(metavar="NEW_DIR", help="Save a copy, recalibrated on these rows.")
    ] = None,
    unknown: Unknown = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Check a saved model on later, labelled files."""
    given = _for_new_rows(locals())
    from crashsev.cli.evaluate import evaluate

    evaluate(folder, given, as_json, recalibrate, force)


@app.command()
def sites(
    sources: Sources,
    out: Annotated[Path, Option(help="A .csv, .csv.gz, .xlsx, .parquet or .geojson file.")],
    top: Annotated[int, Option(help="How many places.")] = 20,
    radius: Annotated[float, Option(help="Of a place, in metres.")] = 100,
    crs: Crs = None,
    target: Target = None,
    order: Order = None,
    ksi: Ksi = None,
    count: Count = None,
    weight: Weight = None,
    only: Only = None,
    group: Group = None,
    exclude: Exclude = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Rank places by the KSI crashes to expect there next."""
    options = _for_the_data(locals())
    from crashsev.cli.sites import sites

    sites(sources, out, options, top, radius, force)


@app.command()
def audit(
    sources: Sources,
    target: Target = None,
    order: Order = None,
    ksi: Ksi = None,
    count: Count = None,
    weight: Weight = None,
    only: Only = None,
    group: Group = None,
    exclude: Exclude = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Say why a score on this data may be too good."""
    options = _for_the_data(locals())
    from crashsev.api import audit

    found = audit(sources, **options)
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
    from crashsev.cli.compare import compare, compare_against

    if against is None:
        passed = compare(rev_a or "HEAD", rev_b or "workspace", fail_if_worse, model)
    elif rev_b is None:
        passed = compare_against(rev_a or "workspace", against, fail_if_worse, model)
    else:
        raise InputError("--against compares the models of one revision, so name only one")
    if not passed:
        raise typer.Exit(1)


def _for_the_data(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as `crashsev.fit` and `audit` take them."""
    from crashsev.schema.options import DataOptions

    options = {
        f.name: arguments[f.name] for f in fields(DataOptions) if arguments.get(f.name) is not None
    }
    for name in options.keys() & {"count", "only"}:
        assignments, options[name] = options[name], {}
        for assignment in assignments:
            key, equals, values = assignment.partition("=")
            if not equals:
                example = "CLASS=COLUMN" if name == "count" else "COLUMN=VALUE"
                raise InputError(f"--{name} takes {example}, not {assignment!r}")
            options[name].setdefault(key, []).extend(values.split("|"))
    return options


def _for_new_rows(arguments: dict[str, Any]) -> dict[str, Any]:
    """As `Model.new_rows` takes them."""
    from crashsev.schema.options import DataOptions

    choices = DataOptions.among(arguments)
    return {
        "rows": arguments["files"],
        "parties": {n: arguments[n] for n in ("vehicles", "casualties") if arguments.get(n)},
        "unknown": arguments["unknown"] or (),
        "options": choices.spelling,
        "encoding": choices.encoding,
    }


def main() -> None:
    process.start()
    with one_line_errors(), showing_progress():
        try:
            app(prog_name="crashsev")
        except Question as question:
            if not question.options:
                raise
            command = shlex.join(["crashsev", *sys.argv[1:], *question.options])
            raise InputError(f"{question} If this guess is right, run: {command}") from None
