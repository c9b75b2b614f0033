"""The notebook interface, which the commands call too."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from crashsev.data.loading import DataSource, load, load_declared
from crashsev.data.sources import mirror_folder
from crashsev.io.columns import Categories
from crashsev.pipeline.audit_result import Audit
from crashsev.pipeline.checking import check_run
from crashsev.preprocessing.splitting import TrainTestPlan
from crashsev.schema.declaration import builtin
from crashsev.schema.options import DataOptions
from crashsev.schema.overrides import with_every_class
from crashsev.settings.params import check_fit
from crashsev.settings.sections import Settings
from crashsev.support.errors import quoted
from crashsev.support.validation import expanded, overlay

if TYPE_CHECKING:
    import pandas as pd

    from crashsev.pipeline.logit_result import LogitResult
    from crashsev.pipeline.result import Result
    from crashsev.pipeline.safety_result import SafetyResult

File = str | os.PathLike[str]
# `fit` sets two quick models beside `best`. The papers' are a setting away.
DEFAULTS = {"resamplers": ["none"], "classical": {"models": ["ordered_logit", "lightgbm"]}}
# There, even those two would take longer than all the rest.
_ON_A_NATIONAL_FILE = overlay(DEFAULTS, {"classical": {"models": []}})


def fit(
    source: DataSource,
    *,
    target: str | None = None,
    order: Sequence[Any] = (),
    ksi: Any = None,
    count: Mapping[str, str | Sequence[str]] | None = None,
    weight: str | None = None,
    only: Mapping[str, Any] | None = None,
    since: Any = None,
    until: Any = None,
    meaning: Mapping[str, str] | None = None,
    group: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    input: str | Sequence[str] = (),
    borrow: str | None = None,
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    crs: str | None = None,
    area: str | None = None,
    roads: File | None = None,
    road_name: str | None = None,
    settings: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> "Result":
    """Train and test a model, as `crashsev fit` does.

    Each crash stays on one side of the split, and columns that give the target away are left out.
    Where a hold-out would test under 200 KSI crashes, every row is scored by cross-validation.

    Parameters
    ----------
    source : DataFrame, dict of DataFrame, path, list of paths or str
        Raw records: tables that link, years that stack, or both, as frames, files, folders or
        zips. Or a YAML declaration, or a built-in data set's name.
    target : str, optional
        The severity column, if its name and labels do not show it.
    order : sequence, optional
        The classes, least severe first, if they are neither an ordered categorical nor a usual
        scale. "a|b" merges two labels.
    ksi : label, optional
        The least severe class that counts as killed or seriously injured.
    count : mapping, optional
        In place of a target: each class, least severe first, and the columns that count it.
    weight : str, optional
        The column of a survey's sampling weights.
    only : mapping, optional
        For each of these columns, the value or values of the rows to keep.
    since, until : str, int or date, optional
        The first and the last year, month or day to keep, such as 2019 or "2021-03".
    meaning : mapping, optional
        What each of these columns means, such as ``{"Straat": "road"}``.
    group : str or sequence of str, optional
        The columns that together identify a crash.
    exclude : str or sequence of str, optional
        Columns that are not to be inputs.
    input : str or sequence of str, optional
        Columns that are to be inputs, though the leak screen would hold them back.
    borrow : str, optional
        A built-in data set of the same national format, to borrow from.
    day_first : bool, optional
        How to read 01/02/2024.
    decimal : {".", ","}, optional
        The decimal mark of numbers such as 1,234.
    encoding : str, optional
        That of text files that are neither Unicode nor Windows-1252.
    timezone : str, optional
        The zone in which to read times that are in UTC, such as "America/Chicago".
    crs : str, optional
        The system of projected coordinates, such as "EPSG:27700", for links to a street map.
    area : str, optional
        The area's name, for the title of the brief.
    roads : path, optional
        The roads' centre lines, for corridors, names and the map: GeoJSON, GeoPackage or shapefile.
    road_name : str, optional
        Their column of names, if its header does not show it.
    settings : mapping, optional
        Keys of params.yaml, nested or dotted, such as ``{"split.by": "date"}``. Under `custom`,
        a `class` may be the class itself.
    verbose : bool, default=False
        Whether to print what was decided about the data, before training.

    Returns
    -------
    Result
        The scores, the tables and the model. Nothing is written until its `save`.

    Examples
    --------
    >>> result = fit("simulated", settings={"best.candidates": ["ridge"]})
    >>> result.metrics["best"]["none"]["ksi_auc"] > 0.6
    True
    """
    options = DataOptions.among(locals())
    given = expanded(settings or {})
    chosen = Settings.parse(overlay(DEFAULTS, given), "settings")
    source_data = load(source, options)
    declaration = source_data.data.declaration
    check_fit(chosen, declaration, declaration.title)
    check_run(chosen, [declaration.paper])
    plan = TrainTestPlan.of(source_data.data, chosen.split)
    # Imported late, so that a fault in the file or the options is reported at once.
    from crashsev.models.stacking import FITTED_ONCE
    from crashsev.pipeline.run import run
    from crashsev.safety.centre_lines import CentreLines

    if len(plan.final) >= FITTED_ONCE:
        chosen = Settings.parse(overlay(_ON_A_NATIONAL_FILE, given), "settings")
    lines = CentreLines.read(roads, road_name)
    call = _call(options, settings, roads, road_name)
    return run(source_data, plan, chosen, call, verbose, lines)


def _call(
    options: DataOptions,
    settings: Mapping[str, Any] | None,
    roads: File | None,
    road_name: str | None,
) -> str:
    """The call that would rebuild the result."""
    meanings = {name: str(meaning) for name, meaning in options.meaning.items()}
    arguments = vars(options) | {"meaning": meanings, "settings": settings}
    arguments |= {"roads": roads and Path(roads).name, "road_name": road_name}
    given = [f"{name}={value!r}" for name, value in arguments.items() if value or value is False]
    return f"crashsev.fit({', '.join(['source', *given])})"


def audit(
    source: DataSource,
    *,
    target: str | None = None,
    order: Sequence[Any] = (),
    ksi: Any = None,
    count: Mapping[str, str | Sequence[str]] | None = None,
    weight: str | None = None,
    only: Mapping[str, Any] | None = None,
    since: Any = None,
    until: Any = None,
    meaning: Mapping[str, str] | None = None,
    group: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    input: str | Sequence[str] = (),
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    crs: str | None = None,
) -> Audit:
    """Say why a score on this data may be too good, as `crashsev audit` does.

    Parameters
    ----------
    source, target, order, ksi, count, weight, only, since, until, meaning, group, exclude, input
        As for `crashsev.fit`.
    day_first, decimal, encoding, timezone, crs
        As for `crashsev.fit`.

    Returns
    -------
    Audit
        The findings. It prints as the command does.

    Examples
    --------
    >>> audit("simulated").findings[0].kind
    'shared_crashes'
    """
    options = DataOptions.among(locals())
    return Audit.of(load(source, options))


def logit(
    source: DataSource,
    formula: str,
    *,
    kind: Literal["binary", "ordered", "multinomial"] = "binary",
    random: str | Sequence[str] = (),
    means: Mapping[str, str | Sequence[str]] | None = None,
    variances: Mapping[str, str | Sequence[str]] | None = None,
    correlated: bool = False,
    groups: Any = (),
    random_intercept: bool = False,
    order: Sequence[Any] = (),
    ksi: Any = None,
    weight: Any = None,
    psu: Any = None,
    stratum: Any = None,
    **options: Any,
) -> "LogitResult":
    """Fit a logit of severity, with random parameters if you wish, as `crashsev logit` does.

    The likelihood is integrated by quadrature, so there are no draws and no seed.

    Parameters
    ----------
    source : DataFrame, or any source of `crashsev.fit`
        One data frame is taken as it is. Any other source is read as `fit` reads it, which also
        finds its crashes and its survey design.
    formula : str
        Such as ``"severity ~ light + age + I(speed_limit >= 50)"``.
    kind : {"binary", "ordered", "multinomial"}, default="binary"
        "binary" is KSI or not.
    random : str or sequence of str, optional
        The terms whose coefficients are normal. "Fatal: age" keeps one to a multinomial's class.
    means, variances : mapping, optional
        For a random term, the terms that shift its mean, or the log of its standard deviation.
    correlated : bool, default=False
        Whether the random coefficients may correlate.
    groups : str, sequence of str, Series or array, optional
        The columns that identify a crash. Errors are then clustered by crash. With one data frame,
        this, `weight`, `psu` and `stratum` may each be a Series or an array, with a value per row.
    random_intercept : bool, default=False
        Whether the rows of a crash share a normal intercept.
    order, ksi, weight
        As for `crashsev.fit`. An outcome of 0 and 1 needs no order.
    psu, stratum : str, Series or array, optional
        The columns of a survey's primary sampling units and of its strata.
    options
        For a source other than one data frame, any of `crashsev.fit`'s options about the data.

    Returns
    -------
    LogitResult

    Examples
    --------
    >>> result = logit("simulated", "severity ~ area + speed_limit", kind="ordered")
    >>> result.params.round(2).to_dict()["area[T.Rural]"] > 0
    True
    """
    import pandas as pd

    from crashsev.effects.logit_inputs import Specification
    from crashsev.pipeline import observing
    from crashsev.pipeline.logit_result import LogitResult

    spec = Specification(
        formula,
        kind,
        _listed(random),
        means={term: _listed(by) for term, by in (means or {}).items()},
        variances={term: _listed(by) for term, by in (variances or {}).items()},
        correlated=correlated,
        random_intercept=random_intercept,
    )
    source, named = observing.with_columns(
        source, {"groups": groups, "weight": weight, "psu": psu, "stratum": stratum}
    )
    survey = {key: named[key] for key in ("psu", "stratum") if named[key]}
    group = named["groups"] or options.get("group")
    given = options | {"order": order, "ksi": ksi, "weight": named["weight"], "group": group}
    if isinstance(source, pd.DataFrame):
        if options:
            raise TypeError(f"logit() takes no {quoted(options)} with a data frame")
        rows = observing.of_frame(source, spec, DataOptions.among(given), survey)
    else:
        of_the_survey = {column: key for key, column in survey.items()}
        given["meaning"] = {**(options.get("meaning") or {}), **of_the_survey}
        rows = observing.of_source(observing.load_for(spec, source, _about_the_data(given)), spec)
    result = LogitResult.of(rows, spec)
    for note in result.estimates.notes:
        warnings.warn(note, stacklevel=2)
    return result


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def sites(
    source: DataSource,
    *,
    top: int = 20,
    radius: float = 100,
    roads: File | None = None,
    road_name: str | None = None,
    **options: Any,
) -> "SafetyResult":
    """Rank places by the KSI crashes to expect there next, as `crashsev sites` does.

    Parameters
    ----------
    source, roads, road_name
        As for `crashsev.fit`.
    top : int, default=20
        How many places.
    radius : float, default=100
        Of a place, in metres.
    options
        Any of `crashsev.fit`'s options about the data, such as `since` or `only`.

    Returns
    -------
    SafetyResult

    Examples
    --------
    >>> len(sites("simulated", top=5).table)
    5
    """
    from crashsev.pipeline import planning
    from crashsev.safety.centre_lines import CentreLines

    lines = CentreLines.read(roads, road_name)
    return planning.sites(source, _about_the_data(options), top, radius, lines)


def corridors(
    source: DataSource,
    *,
    km: float = 20,
    roads: File | None = None,
    road_name: str | None = None,
    **options: Any,
) -> "SafetyResult":
    """Find the high-injury network, as `crashsev corridors` does.

    Parameters
    ----------
    source, roads, road_name
        As for `crashsev.fit`. Without `roads`, the crashes need their roads' names or numbers.
    km : float, default=20
        The corridors' total length.
    options
        Any of `crashsev.fit`'s options about the data. `only` gives one mode's network.

    Returns
    -------
    SafetyResult

    Examples
    --------
    >>> corridors("york", km=10).table[["name", "length_m"]]  # doctest: +SKIP
    """
    from crashsev.pipeline import planning
    from crashsev.safety.centre_lines import CentreLines

    lines = CentreLines.read(roads, road_name)
    return planning.corridors(source, _about_the_data(options), km, lines)


def before_after(
    source: DataSource, schemes: "File | pd.DataFrame", *, radius: float = 100, **options: Any
) -> "SafetyResult":
    """Say whether schemes reduced KSI crashes, as `crashsev before-after` does.

    Parameters
    ----------
    source
        As for `crashsev.fit`. It should cover the whole area, which is the comparison.
    schemes : path or DataFrame
        With the columns `name`, `latitude`, `longitude` and `opened`.
    radius : float, default=100
        How far each scheme reaches, in metres.
    options
        Any of `crashsev.fit`'s options about the data.

    Returns
    -------
    SafetyResult

    Examples
    --------
    >>> schemes = sites("simulated", top=2).table.assign(opened="2021-01-01")
    >>> before_after("simulated", schemes).table["name"].iloc[-1]
    'All'
    """
    from crashsev.pipeline import planning

    return planning.before_after(source, _about_the_data(options), schemes, radius)


def _about_the_data(options: Mapping[str, Any]) -> DataOptions:
    if unknown := sorted(options.keys() - vars(DataOptions())):
        raise TypeError(f"there is no option {quoted(unknown)}")
    return DataOptions.among(options)


def load_dataset(name: str, as_frame: bool = False) -> Any:
    """A built-in data set, cleaned and typed as the pipeline's models get it.

    Its files come from the mirror, or else are downloaded once.

    Parameters
    ----------
    name : str
        "addis", "york", "york_linked", "gb_linked", "simulated", "addis_casualty" or
        "addis_casualty_4".
    as_frame : bool, default=False
        Whether to give one data frame for `crashsev.logit`, in place of X, y and groups. Beside the
        inputs it has `severity` with all its classes, `crash`, and `year` if the data has dates.
        Data that has no crash id has `group` in place of `crash`: the rows that may share one.

    Returns
    -------
    X : DataFrame
        The inputs, as categories and numbers. ``X.attrs["classes"]`` has the classes' names.
    y : ndarray of int
        Each row's class, from 0 for the least severe.
    groups : ndarray of int
        Each row's crash. Keep these whole in every split, or the scores will be inflated.

    Examples
    --------
    >>> X, y, groups = load_dataset("simulated")
    >>> X.shape, X.attrs["classes"]
    ((8000, 12), ['Slight', 'Serious', 'Fatal'])
    """
    import pandas as pd

    if as_frame:
        from crashsev.data.analysis_frame import whole_frame

        return whole_frame(load_declared(with_every_class(builtin(name)), mirror_folder()))
    data = load_declared(builtin(name).model_copy(update={"borrow": None}), mirror_folder()).data
    X = pd.DataFrame(
        {
            field: pd.Categorical.from_codes(values.codes, list(values.labels))
            if isinstance(values, Categories)
            else values
            for field, values in data.inputs.items()
        }
    )
    X.attrs |= {"classes": data.classes, "grouped": bool(data.groups.max() + 1 < len(data))}
    return X, data.y.astype(int), data.groups.astype(int)
