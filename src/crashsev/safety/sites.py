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
_RIVALS = {"past_ksi": "past KSI crashes", "all_crashes": "crashes of any kind"}
_LEAST_YEARS, _EARLIER = 1.9, 5 / 8
_STREET_MAP = "https://www.openstreetmap.org/?mlat={0:.5f}&mlon={1:.5f}#map=18/{0:.5f}/{1:.5f}"


def can_rank(crashes: Crashes) -> bool:
    return len(crashes) >= LEAST_CRASHES and crashes.is_ksi.sum() >= LEAST_KSI


def why_none(radius: float = RADIUS) -> str:
    return (
        f"No place has {ranking.LEAST_AT_A_PLACE} crashes within {radius:g} m. One with fewer is "
        "not listed, as it would point to somebody's own crash."
    )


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
    assert data.latitude is not None and data.longitude is not None and data.crash is not None
    ranked = ranking.rank(ranking.Counts.of(crashes, radius), top)
    members = [
        np.flatnonzero(((crashes.points - centre) ** 2).sum(1) <= radius**2)
        for centre in crashes.points[ranked["centre"]]
    ]
    name, spot = (
        PlaceNames(table, data.declaration, data.crash),
        Overrepresentation(data, crashes, len(members)),
    )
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
    if ranked.empty:
        return pd.DataFrame()
    ours = ranking.later_ksi(counts, ranked["centre"].to_numpy(), later)
    found = {
        "from_year": 1970 + int(cut),
        "places": len(ranked),
        "expected": ranked["expected"].sum() * later.years / earlier.years,
        "observed": int(ours.sum()),
    }
    for name, score in zip(_RIVALS, (ksi, own)):
        theirs = ranking.later_ksi_by(counts, score, len(ranked), later)
        # Only the crashes that one list holds and the other does not can tell them apart.
        found |= {
            f"by_{name}": theirs.sum(),
            f"error_of_lead_over_{name}": np.linalg.norm(ours - theirs),
        }
    return pd.DataFrame([found])


def check_in_words(checked: pd.DataFrame) -> str:
    if checked.empty:
        return (
            "The records are too few, or too brief, to test the ranking on their own later years."
        )
    (row,) = checked.to_dict("records")
    said = [
        f"Ranked on the crashes before {row['from_year']} alone, the top {row['places']} places "
        f"then had {row['observed']:,} KSI crashes, where {row['expected']:,.0f} were expected."
    ]
    for name, what in _RIVALS.items():
        lead = row["observed"] - row[f"by_{name}"]
        verdict = "which is clearly " + ("fewer" if lead > 0 else "more")
        if abs(lead) <= 1.96 * row[f"error_of_lead_over_{name}"]:
            verdict = "a difference that may be noise"
        said.append(f"The places with the most {what} had {row[f'by_{name}']:,.1f}, {verdict}.")
    return " ".join([*said, "Those two figures are averages over the ways to break ties."])
