"""From a source to the answers of a safety plan: places, corridors and schemes."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crashsev.data import periods
from crashsev.data.loaded import LoadedData
from crashsev.data.loading import DataSource, load
from crashsev.io.frames import from_frame
from crashsev.io.headers import everything
from crashsev.io.reader import Reader
from crashsev.pipeline.safety_result import SafetyResult
from crashsev.safety import before_after as schemes_judged
from crashsev.safety import corridors as network
from crashsev.safety import sites as places
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.crashes import as_coordinates
from crashsev.safety.schemes import Schemes
from crashsev.safety.study_area import NO_EXPOSURE, PROJECTED, StudyArea
from crashsev.schema.declaration import Notation
from crashsev.schema.options import DataOptions
from crashsev.support.errors import InputError, require
from crashsev.support.progress import doing

SchemesSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_GAPS_SHOWN = 5
_MOST_KM = 5000


def sites(
    source: DataSource, options: DataOptions, top: int, radius: float, roads: CentreLines | None
) -> SafetyResult:
    require("--top", top, 1 <= top <= 1000, "from 1 to 1,000")
    _check_radius(radius)
    area = _area(loaded := load(source, options), radius, roads)
    doing("Ranking places")
    table = places.sites(area, top, radius)
    summary = f"{places.check_in_words(places.check(area, top, radius))}\n{NO_EXPOSURE}"
    points = table[["latitude", "longitude"]]
    place = points if area.crashes.in_degrees else table[["easting", "northing"]]
    digits = 5 if area.crashes.in_degrees else 0
    shown = table[["rank", "name"]].join(place.map(f"{{:.{digits}f}}".format))
    shown = shown.join(table[["crashes", "ksi", _expected(area), "stands_out"]])
    return _result(loaded, area, table, summary, shown, points, roads.path if roads else None)


def corridors(
    source: DataSource, options: DataOptions, km: float, roads: CentreLines | None
) -> SafetyResult:
    allowed = f"over {network.LEAST_KM:g} and at most {_MOST_KM:,}"
    require("--km", km, network.LEAST_KM < km <= _MOST_KM, allowed)
    area = _area(loaded := load(source, options), places.RADIUS, roads)
    # One mode's crashes are too few to show where the roads run.
    every = load(source, replace(options, only={})) if options.only and not roads else None
    lines_of = _area(every, places.RADIUS, None) if every else None
    doing("Choosing corridors")
    table = network.corridors(area, km, lines_of)
    said = network.in_words(table, network.check(area, km, lines_of), km)
    shown = table[["rank", "name", "length_m", "crashes", "ksi", _expected(area)]]
    points = table.reindex(columns=["from_latitude", "from_longitude"])
    return _result(
        loaded, area, table, f"{said}\n{NO_EXPOSURE}", shown, points, roads.path if roads else None
    )


def before_after(
    source: DataSource, options: DataOptions, schemes: SchemesSource, radius: float
) -> SafetyResult:
    _check_radius(radius)
    listed = _schemes(schemes, options)
    area = _area(loaded := load(source, options), radius, None)
    if not area.crashes.years > 0:
        raise InputError("the crashes have no date or year. Name it with --meaning COLUMN=date.")
    if not area.crashes.in_degrees:
        raise InputError(f"the schemes are placed in degrees, but in the crashes {PROJECTED}")
    doing("Judging the schemes")
    table = schemes_judged.before_after(area.crashes, listed, radius)
    notes = [f"{row.name}: {row.note}" for row in table.itertuples() if row.note]
    counts = table[["name", "ksi_before", "ksi_after"]].astype("string").fillna("")
    shown = counts.join(table.loc[:, "expected_after":"verdict"])
    points = pd.DataFrame(np.transpose(as_coordinates(listed.points))).round(7).reindex(table.index)
    summary = "\n".join([schemes_judged.in_words(table), *notes])
    path = None if isinstance(schemes, pd.DataFrame) else Path(schemes)
    return _result(loaded, area, table, summary, shown, points, path)


def _schemes(schemes: SchemesSource, options: DataOptions) -> Schemes:
    spelling = Notation(day_first=options.day_first)
    if isinstance(schemes, pd.DataFrame):
        return Schemes.of(from_frame(schemes, everything), "the data frame", spelling)
    if not Path(schemes).is_file():
        raise InputError(f"--schemes: {schemes} is not a file")
    return Schemes.of(Reader(options.encoding).table(Path(schemes)), str(schemes), spelling)


def _check_radius(radius: float) -> None:
    require("--radius", radius, 10 <= radius <= 5000, "from 10 to 5,000 metres")


def _area(source: LoadedData, radius: float, roads: CentreLines | None) -> StudyArea:
    return StudyArea.of(source, source.every_column(), radius).with_roads(roads)


def _expected(area: StudyArea) -> str:
    return "expected_ksi_per_year" if area.crashes.years > 0 else "expected_ksi"


def _result(
    source: LoadedData,
    area: StudyArea,
    table: pd.DataFrame,
    summary: str,
    shown: pd.DataFrame,
    points: pd.DataFrame,
    also_read: Path | None,
) -> SafetyResult:
    data, crashes, notes = source.data, area.crashes, source.counted()
    span = f" over {crashes.years:.1f} years" if crashes.years > 0 else ""
    if not span:
        notes.append(
            "There is no date or year, so expected_ksi is for a period as long as the file's"
        )
    notes += map(str, periods.gaps(data, area.table)[:_GAPS_SHOWN])
    if not crashes.in_degrees:
        notes.append(f"There are no map links, and metres are assumed: {PROJECTED}")
    which = " with coordinates" * (len(crashes) < data.n_crashes)
    ksi = f" ({' or '.join(data.classes[data.first_ksi :])})".removesuffix(" (KSI)")
    counted = (
        f"{len(crashes):,} crashes{which}{span}, of which {crashes.is_ksi.sum():,} were KSI{ksi}."
    )
    read = [*(Path(file.path) for file in data.declaration.files), *filter(None, [also_read])]
    return SafetyResult(table, summary, [*notes, *area.cautions()], counted, shown, points, read)
