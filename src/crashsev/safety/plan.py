"""All the parts of a safety plan as tables, with a note for each one that cannot be had."""

import pandas as pd

from crashsev.data.loaded import LoadedData
from crashsev.io.text import Table
from crashsev.safety import corridors, sites
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.study_area import NoPlaces, StudyArea
from crashsev.safety.title import title
from crashsev.safety.trends import trends
from crashsev.safety.years import Years

_OF_PLACES = ("sites", "sites_check", "sites_cautions", "corridors", "corridors_check")


def plan(
    source: LoadedData, table: Table, years: Years, roads: CentreLines | None
) -> dict[str, pd.DataFrame]:
    """`table` has the source's rows, with all their columns."""
    tables, about_trends = trends(source, table, years)
    notes = [("title", title(source.data, table)), *(("trends", note) for note in about_trends)]
    tables |= {name: pd.DataFrame() for name in _OF_PLACES}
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
