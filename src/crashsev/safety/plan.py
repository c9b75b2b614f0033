"""All the parts of a safety plan as tables, with a note for each one that cannot be had."""

import numpy as np
import pandas as pd

from crashsev.data.dataset import Dataset
from crashsev.data.loaded import LoadedData
from crashsev.io import text
from crashsev.io.text import Table
from crashsev.safety import corridors, sites
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.study_area import NoPlaces, StudyArea
from crashsev.safety.trends import trends
from crashsev.schema import national
from crashsev.schema.coordinates import around
from crashsev.schema.meanings import Meaning
from crashsev.schema.points import MAX_LATITUDE
from crashsev.schema.privacy import common_rows
from crashsev.support.errors import joined

_NEARLY_ALL, _MOST_NAMES = 0.95, 3  # An area is named by so few names, if they hold so many rows.


def plan(source: LoadedData, table: Table, roads: CentreLines | None) -> dict[str, pd.DataFrame]:
    """`table` has the source's rows, with all their columns."""
    tables, about_trends = trends(source, table)
    notes = [("area", area_name(source.data, table)), *(("trends", note) for note in about_trends)]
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


def area_name(data: Dataset, table: Table) -> str:
    """As it is declared, or as the records name it, or else by its coordinates. It may be blank."""
    d, found = data.declaration, []
    if d.area:
        return d.area
    format = national.named(d.format)
    for name in d.columns(table, Meaning.AREA):
        column = text.relabel(table[name], lambda code: format.area_names.get(code, code))
        is_named = text.matching(column, r"^\pL\D+$")[text.codes(column)] & common_rows(
            column, data.groups
        )
        shares = pd.Series(column.filter(is_named).to_pylist()).value_counts() / len(data)
        needed = int((shares.cumsum() < _NEARLY_ALL).sum()) + 1
        if needed <= min(_MOST_NAMES, len(shares)):
            found.append([one.title() if one.isupper() else one for one in shares.index[:needed]])
    if found:
        return joined(sorted(found, key=len)[0])
    is_in_degrees = data.latitude is not None and (np.abs(data.latitude) <= MAX_LATITUDE).any()
    if is_in_degrees and data.latitude is not None and data.longitude is not None:
        return f"the area around {around(data.latitude, data.longitude)}"
    return ""
