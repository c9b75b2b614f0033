"""The command line: arguments in, one call out. Commands import their libraries when they run."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from crashsev.cli.options import (
    DayFirst,
    Decimal,
    Encoding,
    Files,
    Folder,
    Force,
    Json,
    OutFile,
    Party,
    RoadName,
    RoadsFile,
    Sources,
    Timezone,
    Unknown,
    for_new_rows,
    with_data_options,
)
from crashsev.support import process
from crashsev.support.errors import InputError, one_line_errors
from crashsev.support.progress import showing_progress

app = typer.Typer(
    help="Find where and to whom road crashes do most harm, and predict their severity. KSI is "
    "killed or seriously injured.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
@with_data_options
def init(
    sources: Sources,
    options: dict[str, Any],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("dataset.yaml"),
    force: Force = False,
) -> None:
    """Write down what each column means, for you to check.

    It fits nothing. Correct the file that it writes, and give that to the other commands in
    place of your data.

    \b
    Example:
      crashsev init crashes.csv --out dataset.yaml
    """
    from crashsev.cli.init import init

    init(sources, out, options, force)


@app.command()
@with_data_options
def fit(
    sources: Sources,
    options: dict[str, Any],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the model, the report and the brief.")
    ],
    borrow: Annotated[
        str | None,
        Option(metavar="NAME", help="Also learn from this built-in data set, such as gb_linked."),
    ] = None,
    area: Annotated[
        str | None, Option(metavar="NAME", help="The area's name, for the title of the brief.")
    ] = None,
    roads: RoadsFile = None,
    road_name: RoadName = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", "-S", metavar="KEY=VALUE", help="A setting, such as split.by=date."),
    ] = None,
    force: Force = False,
) -> None:
    """Train and test a model, and write a report and a brief.

    \b
    Example:
      crashsev fit crashes.csv vehicles.csv people.csv --area Leeds --out model
    """
    from crashsev.cli.fit import fit

    own = {"borrow": borrow, "area": area, "roads": roads, "road_name": road_name}
    fit(sources, out, options | {n: v for n, v in own.items() if v}, settings or (), force)


@app.command()
def predict(
    folder: Folder,
    files: Files,
    out: OutFile,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy this column into the output.")
    ] = None,
    unknown: Unknown = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the three inputs that move each row's risk most.")
    ] = False,
    vehicles: Party = None,
    casualties: Party = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    timezone: Timezone = None,
    force: Force = False,
) -> None:
    """Give each row of some files its risk of KSI.

    \b
    Example:
      crashsev predict model new_crashes.csv --out predictions.csv --explain
    """
    given = for_new_rows(locals())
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
    timezone: Timezone = None,
    force: Force = False,
) -> None:
    """Check a saved model on later crashes of known severity.

    \b
    Example:
      crashsev evaluate model crashes_2025.csv
    """
    given = for_new_rows(locals())
    from crashsev.cli.evaluate import evaluate

    evaluate(folder, given, as_json, recalibrate, force)


@app.command()
@with_data_options
def sites(
    sources: Sources,
    options: dict[str, Any],
    out: OutFile,
    top: Annotated[int, Option(help="How many places to list.")] = 20,
    radius: Annotated[float, Option(help="The radius of a place, in metres.")] = 100,
    roads: RoadsFile = None,
    road_name: RoadName = None,
    force: Force = False,
) -> None:
    """Rank places by the KSI crashes to expect there next.

    \b
    Example:
      crashsev sites crashes.csv --top 20 --out places.xlsx
    """
    from crashsev import api
    from crashsev.cli.planning import answer

    work = partial(
        api.sites, sources, top=top, radius=radius, roads=roads, road_name=road_name, **options
    )
    answer(work, out, [*sources, roads], force)


@app.command()
@with_data_options
def corridors(
    sources: Sources,
    options: dict[str, Any],
    out: OutFile,
    km: Annotated[float, Option(help="The corridors' total length, in kilometres.")] = 20,
    roads: RoadsFile = None,
    road_name: RoadName = None,
    force: Force = False,
) -> None:
    """Find the stretches of road with the most KSI crashes.

    They make up a high-injury network. It needs the roads' centre lines, or a
    column of road names.

    \b
    Example:
      crashsev corridors crashes.csv --roads roads.gpkg --km 20 --out corridors.geojson
    """
    from crashsev import api
    from crashsev.cli.planning import answer

    work = partial(api.corridors, sources, km=km, roads=roads, road_name=road_name, **options)
    answer(work, out, [*sources, roads], force)


@app.command()
@with_data_options
def before_after(
    sources: Sources,
    options: dict[str, Any],
    schemes: Annotated[
        Path, Option(metavar="FILE", help="A table with name, latitude, longitude and opened.")
    ],
    out: OutFile,
    radius: Annotated[float, Option(help="How far each scheme reaches, in metres.")] = 100,
    force: Force = False,
) -> None:
    """Say whether safety schemes reduced KSI crashes.

    It allows for regression to the mean, and for the trend in the rest of the area.

    \b
    Example:
      crashsev before-after crashes.csv --schemes schemes.csv --out results.xlsx
    """
    from crashsev import api
    from crashsev.cli.planning import answer

    work = partial(api.before_after, sources, schemes, radius=radius, **options)
    answer(work, out, [*sources, schemes], force)


@app.command()
@with_data_options
def logit(
    sources: Sources,
    options: dict[str, Any],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the tables and the plot.")],
    terms: Annotated[
        str, Option(metavar="FORMULA", help="Such as 'light + age + I(speed_limit >= 50)'.")
    ],
    kind: Annotated[
        Literal["binary", "ordered", "multinomial"],
        Option(
            metavar="binary|ordered|multinomial",
            help="binary is KSI or not. The others use every class.",
        ),
    ] = "binary",
    random: Annotated[
        list[str] | None,
        Option(metavar="TERM", help="Give this term a normally distributed coefficient."),
    ] = None,
    means: Annotated[
        list[str] | None,
        Option(metavar="TERM~TERMS", help="What shifts a random term's mean, as in speed~dark."),
    ] = None,
    variances: Annotated[
        list[str] | None, Option(metavar="TERM~TERMS", help="What shifts a random term's variance.")
    ] = None,
    correlated: Annotated[
        bool, Option("--correlated", help="Let the random coefficients correlate.")
    ] = False,
    random_intercept: Annotated[
        bool,
        Option("--random-intercept", help="Give each crash an intercept, which its people share."),
    ] = False,
    periods: Annotated[
        list[int] | None,
        Option(metavar="YEAR", help="Test stability, with a new period starting in this year."),
    ] = None,
    force: Force = False,
) -> None:
    """Fit a logit of severity, with random parameters if you wish.

    \b
    Example:
      crashsev logit crashes.csv --terms "light + speed_limit" --random speed_limit --out logit
    """
    from crashsev.cli.logit import logit, shifters
    from crashsev.effects.logit_inputs import Specification

    shifted = shifters("--means", means), shifters("--variances", variances)
    spec = Specification(terms, kind, random or (), *shifted, correlated, random_intercept)
    logit(sources, out, options, spec, periods or (), force)


@app.command()
@with_data_options
def audit(sources: Sources, options: dict[str, Any], as_json: Json = False) -> None:
    """Look for leaks, which make a model's scores too good.

    \b
    Example:
      crashsev audit crashes.csv
    """
    from crashsev.api import audit

    found = audit(sources, **options)
    print(json.dumps(asdict(found), indent=2) if as_json else found)


@app.command()
def compare(
    rev_a: Annotated[
        str | None, Argument(help="A git revision or a DVC experiment. The default is HEAD.")
    ] = None,
    rev_b: Annotated[
        str | None, Argument(help="Another one. The default is the workspace.")
    ] = None,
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
    """Say whether a change in the metrics is more than noise.

    \b
    Example:
      crashsev compare main workspace --fail-if-worse ksi_auc
    """
    from crashsev.cli.compare import compare, compare_against

    if against is None:
        passed = compare(rev_a or "HEAD", rev_b or "workspace", fail_if_worse, model)
    elif rev_b is None:
        passed = compare_against(rev_a or "workspace", against, fail_if_worse, model)
    else:
        raise InputError("--against compares the models of one revision, so name only one")
    if not passed:
        raise typer.Exit(1)


def main() -> None:
    process.start()
    with one_line_errors(), showing_progress():
        app(prog_name="crashsev")
