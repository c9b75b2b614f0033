"""The options that several commands share, and their values as the package takes them."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from crashsev.support.errors import InputError

Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE...",
        help="Files, a folder or a zip of tables; a YAML declaration; or a built-in data set.",
    ),
]
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="Whether 01/02/2024 is in February or January."),
]
Decimal = Annotated[Literal[".", ","] | None, Option(help="The decimal mark, as in 1,234.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of text files, such as cp1251.")
]
Timezone = Annotated[
    str | None, Option(metavar="NAME", help="The zone to read UTC times in, such as Europe/Paris.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="A folder that `fit` wrote.")]
Files = Annotated[list[Path], Argument(metavar="FILE...", help="Files, a folder or a zip.")]
Unknown = Annotated[list[str] | None, Option(metavar="COLUMN", help="Score without this column.")]
Party = Annotated[
    Path | None, Option(help="The linked table of that name, unless it is among the files.")
]
Force = Annotated[
    bool, Option("--force", help="Replace files that crashsev did not write, or that were edited.")
]
OutFile = Annotated[
    Path, Option(metavar="FILE", help="A .csv, .csv.gz, .xlsx, .parquet or .geojson file.")
]
RoadsFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The roads' centre lines: GeoJSON, GeoPackage or a shapefile."),
]
RoadName = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of --roads that has their names.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def _one(metavar: str, help: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=help)]


def _several(metavar: str, help: str) -> Any:
    return Annotated[list[str] | None, Option(metavar=metavar, help=help)]


# The options of every command that takes SOURCE, by their names in `crashsev.fit`.
ABOUT_THE_DATA = {
    "target": _one("COLUMN", "The severity column."),
    "order": _several("CLASS", "Once per class, least severe first. 'a|b' merges two labels."),
    "ksi": _one("CLASS", "The least severe class that is KSI."),
    "count": _several("CLASS=COLUMN", "Build severity from counts of people, least severe first."),
    "meaning": _several("COLUMN=MEANING", "What a column means, such as date. `init` lists them."),
    "weight": _one("COLUMN", "A survey's sampling weights."),
    "only": _several(
        "COLUMN=VALUE|VALUE", "Keep only these rows, as in casualty_class=Pedestrian."
    ),
    "since": _one("DATE", "Keep the crashes from this year, month or day, as in 2021-03."),
    "until": _one("DATE", "Keep the crashes up to the end of this year, month or day."),
    "group": _several("COLUMN", "A column that identifies a crash, alone or with others."),
    "exclude": _several("COLUMN", "Keep this column out of the model."),
    "input": _several("COLUMN", "Use this column, though the leak screen would hold it back."),
    "day_first": DayFirst,
    "decimal": Decimal,
    "encoding": Encoding,
    "timezone": Timezone,
    "crs": _one("CODE", "The system of projected coordinates, such as EPSG:27700."),
}


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options about the data. It gets those that were given as `options`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in ABOUT_THE_DATA}
        command(**arguments, options=_for_the_data(given))

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "options"]
    shared = [
        inspect.Parameter(name, keyword, default=None, annotation=annotation)
        for name, annotation in ABOUT_THE_DATA.items()
    ]
    vars(run)["__signature__"] = inspect.Signature([*own, *shared])
    run.__annotations__ = {one.name: one.annotation for one in (*own, *shared)}
    return run


def _for_the_data(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as `crashsev.fit` and `audit` take them."""
    options = {name: value for name, value in arguments.items() if value is not None}
    forms = {"count": "CLASS=COLUMN", "only": "COLUMN=VALUE", "meaning": "COLUMN=MEANING"}
    for name in options.keys() & forms:
        assignments, options[name] = options[name], {}
        for assignment in assignments:
            if "=" not in assignment:
                raise InputError(f"--{name} takes {forms[name]}, not {assignment!r}")
            if name == "meaning":
                options[name].update([assignment.rsplit("=", 1)])
            else:
                key, values = assignment.split("=", 1)
                options[name].setdefault(key, []).extend(values.split("|"))
    return options


def for_new_rows(arguments: dict[str, Any]) -> dict[str, Any]:
    """As `Model.new_rows` takes them."""
    from crashsev.schema.declaration import Notation
    from crashsev.schema.options import DataOptions

    choices = DataOptions.among(arguments)
    return {
        "rows": arguments["files"],
        "parties": {n: arguments[n] for n in ("vehicles", "casualties") if arguments.get(n)},
        "unknown": arguments["unknown"] or (),
        "options": Notation(**choices.spelling),
        "encoding": choices.encoding,
    }
