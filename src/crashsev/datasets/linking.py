"""Summarising STATS19's vehicle and casualty tables into columns of the crash.

No severity field is read. Casualties are ranked by how exposed their kind of road user is, then by
age, and never by their order in the file, which can follow how badly they were hurt.
"""

import re

import numpy as np
import pyarrow.compute as pc

from crashsev.datasets.grouping import mangled_levels
from crashsev.datasets.stats19 import ID
from crashsev.reading import text
from crashsev.reading.numbers import parse_numbers
from crashsev.reading.text import Table, Text

# Of the most exposed casualty.
_OF_CASUALTY = {
    "road_user": "casualty_type",
    "road_user_role": "casualty_class",
    "road_user_age": "age_of_casualty",
    "road_user_sex": "sex_of_casualty",
    "pedestrian_location": "pedestrian_location",
    "pedestrian_movement": "pedestrian_movement",
}
# Of that casualty's vehicle (for a pedestrian, the one that hit them) and of the heaviest other.
OF_VEHICLE = {
    "type": "vehicle_type",
    "manoeuvre": "vehicle_manoeuvre",
    "impact": "first_point_of_impact",
    "skidding": "skidding_and_overturning",
    "leaving_road": "vehicle_leaving_carriageway",
    "hit_on_road": "hit_object_in_carriageway",
    "hit_off_road": "hit_object_off_carriageway",
    "junction_position": "junction_location",
    "driver_age": "age_of_driver",
    "driver_sex": "sex_of_driver",
    "engine_cc": "engine_capacity_cc",
    "age": "age_of_vehicle",
}
_MOST_EXPOSED_FIRST = ("pedestrian", "motorcycle", "^cyclist|horse|mobility", "^car|taxi")
_HEAVIEST_FIRST = (r"^goods|agricultural", "bus|tram", "van", "^car|taxi", "motorcycle")

FIELDS = {
    "vehicles": (ID, "vehicle_reference", *OF_VEHICLE.values()),
    "casualties": (ID, "vehicle_reference", *_OF_CASUALTY.values()),
}
_COUNTS = {
    "pedestrians_hurt": ("casualty_class", "pedestrian"),
    "passengers_hurt": ("casualty_class", "passenger"),
    "cyclists_hurt": ("casualty_type", "^cyclist"),
    "motorcyclists_hurt": ("casualty_type", "motorcycle"),
}
COLUMNS = (
    *_OF_CASUALTY,
    *(f"{whose}_{name}" for whose in ("vehicle", "other_vehicle") for name in OF_VEHICLE),
    *_COUNTS,
    "oldest_casualty",
    "youngest_casualty",
)


def link(ids: Text, vehicles: Table, casualties: Table) -> tuple[Table, np.ndarray]:
    """`COLUMNS` for the crashes with these ids, and which of them lack vehicles or casualties."""
    n = len(ids.dictionary) + 1  # One more, to gather the parties of no known crash.
    vehicle_crash, casualty_crash = crash_of(vehicles[ID], ids), crash_of(casualties[ID], ids)
    age = _numbers(casualties["age_of_casualty"])
    exposure = _rank(casualties["casualty_type"], _MOST_EXPOSED_FIRST)
    casualty_vehicle = _numbers(casualties["vehicle_reference"])
    casualty = _first_by(casualty_crash, n, exposure * 1000 - np.nan_to_num(age))

    own_reference = np.append(casualty_vehicle, np.nan)[casualty]
    is_own = _numbers(vehicles["vehicle_reference"]) == own_reference[vehicle_crash]
    weight = _rank(vehicles["vehicle_type"], _HEAVIEST_FIRST)
    own = _first_by(np.where(is_own, vehicle_crash, n - 1), n, weight)
    other = _first_by(np.where(is_own, n - 1, vehicle_crash), n, weight)

    summary = {name: _pick(casualties[field], casualty) for name, field in _OF_CASUALTY.items()}
    for whose, rows in (("vehicle", own), ("other_vehicle", other)):
        summary |= {f"{whose}_{name}": _pick(vehicles[f], rows) for name, f in OF_VEHICLE.items()}
    for name, (field, pattern) in _COUNTS.items():
        counted = text.matching(casualties[field], pattern)[text.codes(casualties[field])]
        count = np.bincount(casualty_crash, counted, n)
        summary[name] = text.from_numbers(np.where(casualty < 0, np.nan, count))
    for name, order in (("oldest_casualty", -age), ("youngest_casualty", age)):
        rows = _first_by(casualty_crash, n, np.nan_to_num(order, nan=999))
        summary[name] = _pick(casualties["age_of_casualty"], rows)
    crash = crash_of(ids, ids)
    return text.take(summary, crash), ((casualty < 0) | (np.maximum(own, other) < 0))[crash]


def crash_of(party_ids: Text, ids: Text) -> np.ndarray:
    """Each party's crash, as a level of `ids`. Unknown, blank and mangled ids get one more."""
    unknown = len(ids.dictionary)
    found = pc.index_in(pc.utf8_upper(party_ids.dictionary), pc.utf8_upper(ids.dictionary))
    unusable = mangled_levels(party_ids) | text.blank_levels(party_ids)
    return np.where(unusable, unknown, found.fill_null(unknown).to_numpy())[text.codes(party_ids)]


def _numbers(column: Text) -> np.ndarray:
    return parse_numbers(column, "a linked number", ".")[text.codes(column)]


def _rank(column: Text, patterns: tuple[str, ...]) -> np.ndarray:
    def first_match(level: str) -> int:
        ranks = (i for i, pattern in enumerate(patterns) if re.search(pattern, level.lower()))
        return next(ranks, len(patterns))

    return np.array([first_match(level) for level in text.levels(column)])[text.codes(column)]


def _first_by(crash: np.ndarray, n: int, priority: np.ndarray) -> np.ndarray:
    """For each crash, the row of its party with the lowest priority, or -1."""
    first = np.full(n, -1)
    order = np.lexsort((priority, crash))
    crashes, starts = np.unique(crash[order], return_index=True)
    first[crashes] = order[starts]
    first[n - 1] = -1
    return first


def _pick(column: Text, rows: np.ndarray) -> Text:
    """These rows of the column, and a blank for row -1."""
    blank = len(column.dictionary)
    return text.text(np.append(text.codes(column), blank)[rows], [*text.levels(column), ""])
