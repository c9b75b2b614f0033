"""Where to look first: the ranked places, and a check of the ranking on later crashes."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from crashsev.safety import ranking
from crashsev.safety.crashes import street_map
from crashsev.safety.naming import Overrepresentation
from crashsev.safety.network import NEAR, REACH, NamedPoints
from crashsev.safety.study_area import NoPlaces, StudyArea

TOP, RADIUS = 20, 100  # Places, and metres: a junction with its approaches.
UNTESTED = "The records are too few, or too brief, to test the ranking on their own later years."
_RIVALS = {"past_ksi": "past KSI crashes", "all_crashes": "crashes of any kind"}


def sites(area: StudyArea, top: int = TOP, radius: float = RADIUS) -> pd.DataFrame:
    """Without years, the rates are blank."""
    data, crashes = area.data, area.crashes
    assert data.latitude is not None and data.longitude is not None
    if (ranked := ranking.rank(ranking.Counts.of(crashes, radius), top)).empty:
        raise NoPlaces(
            f"no place has {ranking.LEAST_AT_A_PLACE} crashes within {radius:g} m, and one with "
            "fewer would point to somebody's own crash",
            "Give more years, or a larger --radius.",
        )
    centres = crashes.points[ranked["centre"]]
    members = [
        np.array(own)
        for own in KDTree(crashes.points).query_ball_point(centres, radius, return_sorted=True)
    ]
    north, east = (
        values[crashes.row[ranked["centre"]]] for values in (data.latitude, data.longitude)
    )
    named = area.named_points
    per_year = ranked[["expected", "low", "high"]].to_numpy().T / crashes.years
    found = {
        "rank": ranked.index + 1,
        "latitude": north if crashes.in_degrees else np.nan,
        "longitude": east if crashes.in_degrees else np.nan,
        "name": [_name(area, named, own) for own in members],
        "crashes": ranked["crashes"],
        "ksi": ranked["ksi"],
        **dict(zip(("expected_ksi_per_year", "per_year_low", "per_year_high"), per_year.round(4))),
        "expected_ksi": ranked["expected"].round(3),
        "stands_out": list(map(Overrepresentation(data, crashes, len(members)), members)),
    }
    if crashes.in_degrees:
        return pd.DataFrame(found | {"map": list(map(street_map, north, east))})
    return pd.DataFrame(found | {"easting": east, "northing": north})


def _name(area: StudyArea, named: NamedPoints, members: np.ndarray) -> str:
    """By the two centre lines that most of these crashes are on, or else by their own fields."""
    points = area.crashes.points[members]
    drawn = (
        Counter(name for at in points for name in named.near(at, REACH))
        if area.roads
        else Counter()
    )
    nearest = next(iter(named.near(points.mean(0), NEAR)), "")
    return area.names(
        area.crashes.row[members], [name for name, _ in drawn.most_common(2)], nearest
    )


def check(area: StudyArea, top: int = TOP, radius: float = RADIUS) -> pd.DataFrame:
    """One row on what followed at the places of the file's earlier years, if it has enough."""
    if not (halves := area.earlier_and_later()):
        return pd.DataFrame()
    cut, earlier, later = halves
    counts = ranking.Counts.of(earlier, radius)
    if (ranked := ranking.rank(counts, top)).empty:
        return pd.DataFrame()
    ours = ranking.later_ksi(counts, ranked["centre"].to_numpy(), later)
    own, ksi, _ = counts.total
    found = {
        "from_year": cut,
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
        return UNTESTED
    (row,) = checked.to_dict("records")
    said = [
        f"As a test, another list was made from the crashes before {row['from_year']} alone. Its "
        f"{row['places']} places had {row['observed']:,} KSI crashes from {row['from_year']} on, "
        f"where {row['expected']:,.0f} were expected."
    ]
    for name, what in _RIVALS.items():
        lead = row["observed"] - row[f"by_{name}"]
        verdict = "which is clearly " + ("fewer" if lead > 0 else "more")
        if abs(lead) <= 1.96 * row[f"error_of_lead_over_{name}"]:
            verdict = "which is not clearly different"
        said.append(f"The places with the most {what} had {row[f'by_{name}']:,.1f}, {verdict}.")
    return " ".join([*said, "Those two figures are averages over the ways to break ties."])
