"""All the parts of a safety plan as tables, with a note for each one that cannot be had."""

import numpy as np
import pandas as pd

from crashsev.data import periods
from crashsev.data.dataset import Dataset
from crashsev.data.loaded import LoadedData
from crashsev.io.columns import UNKNOWN, categories
from crashsev.io.text import Table
from crashsev.safety import corridors, sites
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.study_area import NoPlaces, StudyArea
from crashsev.safety.trends import trends
from crashsev.schema import national
from crashsev.schema.coordinates import around
from crashsev.schema.meanings import Meaning
from crashsev.schema.points import MAX_LATITUDE
from crashsev.schema.privacy import are_common
from crashsev.support.errors import joined

_NEARLY_ALL, _MOST_NAMES = 0.95, 3  # An area is named by so few names, if they hold so many rows.


def plan(source: LoadedData, table: Table, roads: CentreLines | None) -> dict[str, pd.DataFrame]:
    """`table` has the source's rows, with all their columns."""
    tables, about_trends = trends(source, table)
    notes = [("title", _title(source.data, table)), *(("trends", note) for note in about_trends)]
    tables |= {
        name: pd.DataFrame()
        for name in ("sites", "sites_check", "sites_cautions", "corridors", "corridors_check")
    }
    try:
        area = StudyArea.of(source, table, sites.RADIUS).with_roads(roads)
    except NoPlaces as error:
        notes.append(("sites", f"There are no corridors or places, as {error.reason}."))
    else:
        tables["sites_cautions"] = pd.DataFrame({"caution": one} for one in area.cautions())
        try:
            tables |= {"sites": sites.sites(area), "sites_check": sites.check(area)}
            notes.append(("sites_check", sites.check_in_words(tables["sites_check"])))
        except NoPlaces as error:
            notes.append(("sites", f"There are no places, as {error.reason}."))
        try:
            found, checked = corridors.corridors(area), corridors.check(area)
            tables |= {"corridors": found, "corridors_check": checked}
            notes.append(("corridors_check", corridors.in_words(found, checked)))
        except NoPlaces as error:
            notes.append(("corridors", f"There are no corridors, as {error.reason}."))
    return tables | {"plan_notes": pd.DataFrame(notes, columns=["part", "note"])}


def _title(data: Dataset, table: Table) -> str:
    area, spans = (
        _area_name(data, table),
        [] if data.starts is None else periods.covered(data.starts),
    )
    spelt = [_spelt(*span) for span in spans]
    when = (
        joined(spelt)
        if 0 < len(spans) <= _MOST_NAMES
        else _spelt(spans[0][0], spans[-1][1])
        if spans
        else ""
    )
    return "Road safety" + f" in {area}" * bool(area) + f", {when}" * bool(when)


def _spelt(first: np.datetime64, end: np.datetime64) -> str:
    """Its years, with their months if the years are not whole."""
    ends = pd.Timestamp(first), pd.Timestamp(end - 1)
    is_whole = (ends[0].month, ends[1].month) == (1, 12)
    spelt = dict.fromkeys(f"{day:%Y}" if is_whole else f"{day:%B %Y}" for day in ends)
    return ("–" if is_whole else " to ").join(spelt)


def _area_name(data: Dataset, table: Table) -> str:
    """As it is declared, or as the records name it, or else by its coordinates. It may be blank."""
    d, found = data.declaration, []
    if d.area:
        return d.area
    format = national.named(d.format)
    for name in d.columns(table, Meaning.AREA):
        values = categories(table[name])
        is_common = are_common(values.codes, len(values.labels), data.groups)
        labels = pd.Index([format.area_names.get(one, one) for one in values.labels])
        is_named = is_common & labels.str.fullmatch(r"[^\W\d]\D+") & (labels != UNKNOWN)
        shares = pd.Series(values.counts() / len(data), labels)[is_named].sort_values(
            ascending=False
        )
        needed = int((shares.cumsum() < _NEARLY_ALL).sum()) + 1
        if needed <= min(_MOST_NAMES, len(shares)):
            found.append([one.title() if one.isupper() else one for one in shares.index[:needed]])
    if found:
        return joined(sorted(found, key=len)[0])
    is_in_degrees = data.latitude is not None and (np.abs(data.latitude) <= MAX_LATITUDE).any()
    if is_in_degrees and data.latitude is not None and data.longitude is not None:
        return f"the area around {around(data.latitude, data.longitude)}"
    return ""
