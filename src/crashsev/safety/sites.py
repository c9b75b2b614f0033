"""Where to look first: the ranked places, and a check of the ranking on later crashes."""

import numpy as np
import pandas as pd

from crashsev.data.dataset import Dataset
from crashsev.data.places import DEFAULT_POINT
from crashsev.evaluation.intervals import ENOUGH_CRASHES
from crashsev.io.text import Table
from crashsev.safety import ranking
from crashsev.safety.crashes import Crashes
from crashsev.safety.naming import Overrepresentation, PlaceNames
from crashsev.support.errors import counted

TOP, RADIUS = 20, 100
LEAST_CRASHES, LEAST_KSI = 50, 10
NO_EXPOSURE = (
    "There are no traffic counts behind this: it shows where harm is most, which may only be where "
    "traffic is most."
)
_LEAST_YEARS, _EARLIER = 1.9, 5 / 8
_STREET_MAP = "https://www.openstreetmap.org/?mlat={0:.5f}&mlon={1:.5f}#map=18/{0:.5f}/{1:.5f}"


def can_rank(crashes: Crashes) -> bool:
    return len(crashes) >= LEAST_CRASHES and crashes.is_ksi.sum() >= LEAST_KSI


def cautions(crashes: Crashes) -> list[str]:
    found = []
    if rows := crashes.at_default_points:
        found.append(f"Left out: {counted(rows)} at {DEFAULT_POINT}.")
    if rows := crashes.too_coarse:
        found.append(f"Left out: {counted(rows)} with coordinates too coarse for so small a place.")
    if (crashes.recorded < 1).any():
        found.append(
            "Where an area's records are missing for some years, its rates are over the others."
        )
    if (ksi := crashes.is_ksi.sum()) < ENOUGH_CRASHES:
        found.append(f"With only {ksi} KSI crashes, this is little more than a ranking by crashes.")
    return found


def sites(
    data: Dataset, table: Table, crashes: Crashes, top: int = TOP, radius: float = RADIUS
) -> pd.DataFrame:
    """`table` has the data's rows, with all their columns. Without years, rates are blank."""
    assert data.latitude is not None and data.longitude is not None
    ranked = ranking.rank(ranking.Counts.of(crashes, radius), top)
    members = [
        np.flatnonzero(((crashes.points - centre) ** 2).sum(1) <= radius**2)
        for centre in crashes.points[ranked["centre"]]
    ]
    name, spot = PlaceNames(table, data.declaration), Overrepresentation(data, crashes)
    north, east = (
        values[crashes.row[ranked["centre"]]] for values in (data.latitude, data.longitude)
    )
    per_year = ranked[["expected", "low", "high"]].to_numpy().T / crashes.years
    found = {
        "rank": ranked.index + 1,
        "latitude": north if crashes.in_degrees else np.nan,
        "longitude": east if crashes.in_degrees else np.nan,
        "name": [name(crashes.row[own]) for own in members],
        "crashes": ranked["crashes"],
        "ksi": ranked["ksi"],
        **dict(zip(("expected_ksi_per_year", "per_year_low", "per_year_high"), per_year.round(4))),
        "expected_ksi": ranked["expected"].round(3),
        "stands_out": list(map(spot, members)),
    }
    if crashes.in_degrees:
        return pd.DataFrame(found | {"map": list(map(_STREET_MAP.format, north, east))})
    return pd.DataFrame(found | {"easting": east, "northing": north})


def check(crashes: Crashes, top: int = TOP, radius: float = RADIUS) -> pd.DataFrame:
    """One row on what followed at the places of the file's earlier years, if it has enough."""
    crashes = crashes[crashes.recorded == 1]
    if not crashes.years >= _LEAST_YEARS:
        return pd.DataFrame()
    years = crashes.month // 12
    starts = np.unique(years[~np.isnan(years)])[1:]
    cut = min(starts, key=lambda year: abs(np.mean(years < year) - _EARLIER))
    earlier, later = crashes[years < cut], crashes[years >= cut]
    if not (can_rank(earlier) and can_rank(later)):
        return pd.DataFrame()
    counts = ranking.Counts.of(earlier, radius)
    ranked, (own, ksi) = ranking.rank(counts, top), counts.within.sum(0)[:, 0]
    found = {
        "from_year": 1970 + int(cut),
        "places": len(ranked),
        "expected": ranked["expected"].sum() * later.years / earlier.years,
        "observed": ranking.later_ksi(counts, ranked["centre"].to_numpy(), later),
        "by_past_ksi": ranking.later_ksi(counts, ranking.top_by(counts, ksi, top), later),
        "by_all_crashes": ranking.later_ksi(counts, ranking.top_by(counts, own, top), later),
    }
    return pd.DataFrame([found])


def check_in_words(checked: pd.DataFrame) -> str:
    for row in checked.itertuples():
        return (
            f"Ranked on the crashes before {row.from_year} alone, the top {row.places} places then "
            f"had {row.observed:,} KSI crashes, where {row.expected:,.0f} were expected. Those "
            f"with the most past KSI crashes had {row.by_past_ksi:,}, and those with the most "
            f"crashes of any kind {row.by_all_crashes:,}."
        )
    return "The records are too few, or too brief, to test the ranking on their own later years."
