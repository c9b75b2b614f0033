"""From a data frame or any source to the rows that a logit is fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from crashsev.data.analysis_frame import frame_of, header_of, unknown_levels
from crashsev.data.assembling import conform
from crashsev.data.cleaning import class_numbers
from crashsev.data.loaded import LoadedData
from crashsev.data.loading import DataSource, load
from crashsev.effects import formula
from crashsev.effects.formula import Factor, Parsed
from crashsev.effects.logit_inputs import Observations, Specification
from crashsev.effects.logit_model import LogitModel
from crashsev.io.columns import RARE
from crashsev.io.frames import from_series
from crashsev.schema import national, privacy
from crashsev.schema.columns import recognise
from crashsev.schema.declaration import MAX_CLASSES, Declaration
from crashsev.schema.drafting import REASONS
from crashsev.schema.meanings import Known
from crashsev.schema.options import DataOptions
from crashsev.schema.overrides import with_order_of
from crashsev.schema.targets import find_target
from crashsev.support.errors import InputError, Question, counted, plural, quoted

PERIOD = "(period)"
_CLASS_NAMES = ["Not KSI", "KSI"]


def _is_values(given: object) -> bool:
    """Whether an argument holds a value for each row, and not the names of columns."""
    if isinstance(given, list | tuple):
        return not all(isinstance(one, str) for one in given)
    return isinstance(given, pd.Series | pd.DataFrame | np.ndarray | ExtensionArray)


def as_column(name: str, given: Any, index: pd.Index | None) -> pd.Series:
    """The argument `name` as a column of the data frame that has this index."""
    if index is None:
        raise InputError(f"{name} should name a column, as the source is not one data frame")
    if np.shape(given) != (len(index),):
        raise InputError(
            f"{name} should name a column, or have one value for each of the data frame's "
            f"{counted(len(index))}, but its shape is {np.shape(given)}"
        )
    if isinstance(given, pd.Series) and not given.index.equals(index):
        raise InputError(
            f"{name} is a Series whose index is not the data frame's. Reindex it, or if its rows "
            "are in the same order, give its .to_numpy()."
        )
    return pd.Series(given, index)


def with_columns(source: Any, arguments: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The source with a column for each argument that holds values, and the arguments as names."""
    index, names = source.index if isinstance(source, pd.DataFrame) else None, dict(arguments)
    for key in (key for key, given in arguments.items() if _is_values(given)):
        column, names[key] = as_column(key, arguments[key], index), f"({key})"
        source = source.assign(**{names[key]: column})
    return source, names


def of_frame(
    frame: pd.DataFrame, spec: Specification, options: DataOptions, survey: dict[str, str]
) -> Observations:
    """A frame is taken as it is. `survey` names any columns of its `psu` and `stratum`."""
    if not (target := spec.parsed.outcome):
        raise InputError("name the severity column in the formula, as in 'severity ~ light + age'")
    named = {"crash": list(options.group)} | {key: [name] for key, name in survey.items()}
    weight = [options.weight] if options.weight else []
    needed = [target, *spec.parsed.variables, *weight, *(n for own in named.values() for n in own)]
    formula.check_present(needed, frame)
    if frame.empty or frame.columns[frame.columns.isin(needed)].has_duplicates:
        raise InputError("the data frame is empty, or has two columns of one name")
    y, classes, first_ksi = _classes(frame, target, spec, options)
    numbered = {key: _numbered(frame[own]) for key, own in named.items() if own}
    if weight and formula.is_of_levels(frame[weight[0]]):
        raise InputError(f"the weight {weight[0]!r} should hold numbers")
    weights = frame[weight[0]].to_numpy(float, na_value=np.nan) if weight else None
    crash, psu, stratum = map(numbered.get, ("crash", "psu", "stratum"))
    frame = formula.widened(frame, spec.parsed.variables)
    rows = Observations(frame, y, classes, crash, weights, psu, stratum)
    rows = replace(rows, unit="row") if crash is None else rows
    return _as_asked(replace(rows, index=frame.index, place=np.arange(len(y))), spec, first_ksi)


def load_for(spec: Specification, source: DataSource, options: DataOptions) -> LoadedData:
    """With every class. The formula's left side is the target, unless the options name one."""
    target = options.target or spec.parsed.outcome
    return load(source, replace(options, target=target), every_class=True)


def of_source(source: LoadedData, spec: Specification) -> Observations:
    """With its crashes, its survey design and its years."""
    data, d = source.data, source.data.declaration
    years = ["year"] * (data.year is not None)
    frame = frame_of(source, dict.fromkeys([*spec.parsed.variables, *years]))
    frame = _with_unknowns_blank(frame, spec.parsed)
    # Without a key to count crashes by, rows that may share one are still not independent.
    crash = data.crash if data.counted_by else data.groups
    crash = crash if crash is not None and crash.max() + 1 < len(data) else None
    rows = Observations(frame, data.y, d.classes, crash, data.weight, data.psu, data.stratum)
    headers = {name: header_of(source, name, d.meanings) or name for name in spec.parsed.variables}
    if d.target in headers.values():
        raise InputError(f"{d.target!r} is the outcome, so it cannot also be a term")
    notes = [
        f"{name!r} is known only after the crash, so it may follow from severity and not cause it."
        for name, header in headers.items()
        if d.meaning(header).known == Known.AFTERWARDS
    ]
    notes += [
        f"The rows are not weighted by {name!r}: {why}."
        for name, why in d.left_out.items()
        if why == REASONS["like a weight"] and not d.weight and name not in headers.values()
    ]
    if crash is not None and not data.counted_by:
        rows = replace(rows, unit="group")
        notes.append(
            "No column tells the crashes apart, so rows that may be of one crash, or copies of "
            "each other, are taken as a group. Name the crash's columns with --group."
        )
    return _as_asked(replace(rows, notes=notes), spec, d.first_ksi)


def model_of(rows: Observations, spec: Specification) -> tuple[LogitModel, list[str]]:
    """Of the rows that have all that it needs, and notes on the others."""
    variables, notes = spec.parsed.variables, list(rows.notes)
    lacking = {name: rows.frame[name].isna().to_numpy() for name in variables}
    lacking["a known class"] = rows.y < 0
    lacking |= {} if rows.weight is None else {"a weight above 0": ~(rows.weight > 0)}
    rows = _without(rows, lacking, notes)
    if spec.random_intercept:
        rows = _by_crash(rows)
    # A condition such as `light == "Dusk"` sees every level, as it prints none of them.
    parsed, pooled = spec.parsed, rows.frame.copy(deep=False)
    for name in dict.fromkeys(name for factor in parsed.listing for name in parsed.reads[factor]):
        if formula.is_of_levels(pooled[name]):
            pooled[name] = _pooled(rows, name, notes)
    factors = {
        name: Factor.of(name, parsed, pooled if name in parsed.listing else rows.frame)
        for name in parsed.reads
    }
    lacking = {name: ~np.isfinite(factor.values).all(1) for name, factor in factors.items()}
    kept = np.flatnonzero(~np.any([np.zeros(len(rows), bool), *lacking.values()], axis=0))
    rows = _without(rows, lacking, notes)
    notes += [
        f"No estimate for {name!r}: it has one level."
        for name in factors
        if not factors[name].names
    ]
    if absent := [name for k, name in enumerate(rows.classes) if not (rows.y == k).any()]:
        raise InputError(" ".join([f"no row that can be used is {quoted(absent)}.", *notes]))
    return LogitModel.of(spec, rows, {name: one[kept] for name, one in factors.items()}), notes


def with_periods(rows: Observations, starts: Sequence[int]) -> Observations:
    """With the column `PERIOD`, named by its years, where a new one starts in each of these."""
    if not starts:
        return rows
    if "year" not in rows.frame:
        raise InputError("--periods needs a date or a year. Name it with --meaning COLUMN=date.")
    years = rows.frame["year"]
    first, last, starts = years.min(), years.max(), sorted(set(starts))
    if first == last:
        raise InputError(
            f"--periods needs two years or more, and these crashes are all of {first:g}"
        )
    starts = starts[1:] if starts[0] == first and len(starts) > 1 else starts
    if outside := [year for year in starts if not first < year <= last]:
        raise InputError(
            f"--periods takes the first year of each later period, from {first + 1:g} to {last:g}, "
            f"and not {outside[0]}"
        )
    edges = [first, *starts, last + 1]
    names = [f"{a:g}" + f"–{b - 1:g}" * bool(b - 1 > a) for a, b in pairwise(edges)]
    period = pd.cut(years, edges, right=False, labels=names)
    return replace(rows, frame=rows.frame.assign(**{PERIOD: period}))


def _classes(
    frame: pd.DataFrame, name: str, spec: Specification, options: DataOptions
) -> tuple[np.ndarray, list[str], int]:
    """As `fit` finds them. But 1 and True are the event, and unordered classes need no order."""
    column, options = frame[name], with_order_of(frame, replace(options, target=name))
    if not options.order and column.dtype.kind in "biuf" and column.dropna().isin([0, 1]).all():
        return column.to_numpy(float, na_value=-1).astype(int), ["0", "1"], 1
    plain, table = national.named("plain"), {name: from_series(column)}
    target = find_target({"crashes": recognise(table, plain, {})}, plain, options)
    if spec.kind == "multinomial" and not target.order and column.nunique() <= MAX_CLASSES:
        y, classes = pd.factorize(column, sort=True)
        return y, list(map(str, classes)), 1
    if not target.order or (spec.kind == "binary" and not target.ksi):
        raise Question.together(target.questions)
    said = {"order": target.order, "ksi": target.ksi or target.order[1], "labels": target.labels}
    d = Declaration.parse({"target": name, "inputs": {"": "number"}} | said, "the outcome")
    return class_numbers(conform(d, table, [name])[name], d), d.classes, d.first_ksi


def _with_unknowns_blank(frame: pd.DataFrame, parsed: Parsed) -> pd.DataFrame:
    """A condition is neither true nor false of an unknown level, unless the formula names it."""
    conditions = [factor for factor in parsed.reads if factor not in parsed.listing]
    for name in {name for factor in conditions for name in parsed.reads[factor]}:
        if formula.is_of_levels(column := frame[name]):
            written = " ".join(f for f in conditions if name in parsed.reads[f]).replace('"', "'")
            unknown = unknown_levels(list(column.cat.categories))
            blank = column.cat.remove_categories([x for x in unknown if f"'{x}'" not in written])
            frame = frame.assign(**{name: blank})
    return frame


def _as_asked(rows: Observations, spec: Specification, first_ksi: int) -> Observations:
    if spec.kind != "binary" or len(rows.classes) == 2:
        return replace(rows, y=rows.y.astype(int))
    return replace(rows, y=np.where(rows.y < 0, -1, rows.y >= first_ksi), classes=_CLASS_NAMES)


def _numbered(columns: pd.DataFrame) -> np.ndarray:
    """A row with a blank is alone."""
    codes = (
        columns.groupby(list(columns), sort=False, observed=True)
        .ngroup()
        .to_numpy(float, copy=True)
    )
    is_blank = ~(codes >= 0)
    codes[is_blank] = len(codes) + np.arange(is_blank.sum())
    return codes.astype(int)


def _without(rows: Observations, lacking: dict[str, np.ndarray], notes: list[str]) -> Observations:
    if not (lacking := {what: own for what, own in lacking.items() if own.any()}):
        return rows
    gone = np.any(list(lacking.values()), axis=0)
    each = ", ".join(f"{what} ({own.sum():,})" for what, own in lacking.items())
    notes.append(f"Left out {counted(gone.sum())} for lack of {each}.")
    if gone.all():
        raise InputError(f"no row can be used. {notes[-1]}")
    return rows[np.flatnonzero(~gone)]


def _by_crash(rows: Observations) -> Observations:
    if rows.unit == "group":
        raise InputError(
            "a random intercept needs crashes, and no column tells them apart. Name the crash id "
            "column, with groups= or --group."
        )
    if rows.crash is None or np.bincount(rows.crash).max() < 2:
        raise InputError(
            "a random intercept needs crashes with several rows, such as one for each person. Name "
            "the column that tells the crashes apart, with groups= or --group."
        )
    if rows.weight is not None and pd.Series(rows.weight).groupby(rows.crash).nunique().max() > 1:
        raise InputError("with a random intercept, the rows of a crash need to share one weight")
    order = np.lexsort((rows.crash, np.bincount(rows.crash)[rows.crash]))
    return replace(rows[order], crash=pd.factorize(rows.crash[order])[0])


def _pooled(rows: Observations, name: str, notes: list[str]) -> pd.Categorical:
    """A level that few crashes have has no estimate worth the name, and may be somebody's own."""
    levels = pd.Categorical(rows.frame[name]).remove_unused_categories()
    is_common = privacy.are_common(levels.codes, len(levels.categories), rows.groups)
    if is_common.all():
        return levels
    notes.append(
        f"In {name!r}, the levels that under {privacy.MIN_CRASHES} {plural(rows.unit)} have are "
        f"taken as one, of {counted((~is_common[levels.codes]).sum())}."
    )
    place = np.where(is_common, np.cumsum(is_common) - 1, is_common.sum())
    return pd.Categorical.from_codes(place[levels.codes], [*levels.categories[is_common], RARE])
