"""Great Britain's STATS19 records: one set of names and labels for every header style.

stats19_codes.csv holds the Department for Transport's codes (Open Government Licence). Where the
2024 codes mean the same as older ones they share a label. Codes for "missing" have none.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from crashsev.reading import text
from crashsev.reading.text import Table, Text, header_key, label_key
from crashsev.support.errors import InputError, nearest, quoted

ID = "accident_index"
SEVERITIES = ("accident_severity", "casualty_severity")
AREAS = (
    "local_authority_highway",
    "local_authority_highway_current",
    "local_authority_ons_district",
)
NUMBERS = (
    "number_of_vehicles",
    "number_of_casualties",
    "speed_limit",
    "age_of_casualty",
    "age_of_driver",
    "age_of_vehicle",
    "engine_capacity_cc",
)
# Fields that number or name a record, a road or a small area.
REFERENCES = (
    ID,
    "accident_reference",
    "vehicle_reference",
    "casualty_reference",
    "first_road_number",
    "second_road_number",
    "local_authority_district",
    "lsoa_of_accident_location",
    "lsoa_of_casualty",
    "lsoa_of_driver",
    *AREAS,
)
_OTHERS = (
    "accident_year",
    "date",
    "time",
    "latitude",
    "longitude",
    "location_easting_osgr",
    "location_northing_osgr",
    "pedestrian_crossing",
)
_ALIASES = {
    "accindex": ID,
    "accidentrefno": "accident_reference",
    "firstpoofimpact": "first_point_of_impact",
    "pedestrianroadmaenanceworker": "pedestrian_road_maintenance_worker",
    "wasvehiclelefthanddrive": "vehicle_left_hand_drive",
}
_CROSSINGS = ("pedestrian_crossing_human_control", "pedestrian_crossing_physical_facilities")
_HISTORIC = "_historic"
_MISSING = re.compile(r"-1|null|data missing.*|unknown \(self rep.*")
# Fields that other countries' files do not have under these names.
_SIGNATURE = {
    ID,
    "police_force",
    "first_road_class",
    "second_road_class",
    "junction_detail",
    "urban_or_rural_area",
    "casualty_reference",
    "car_passenger",
    "bus_or_coach_passenger",
}


@cache
def code_book() -> dict[str, dict[str, str]]:
    book: dict[str, dict[str, str]] = {}
    with Path(__file__).with_name("stats19_codes.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            book.setdefault(row["field"], {})[row["code"]] = row["label"]
    return book


@lru_cache(maxsize=2**12)
def field_name(header: str) -> str:
    """The field that a header stands for, or the header itself if it is not one of STATS19's."""
    key = header_key(header).replace("collision", "accident")
    key = key.replace("1st", "first").replace("2nd", "second")
    fields = (*code_book(), *NUMBERS, *REFERENCES, *_OTHERS)
    names = {header_key(field): field for field in fields if field != "area"} | _ALIASES
    if key.endswith("historic") and (current := key.removesuffix("historic")) in names:
        return names[current] + _HISTORIC
    return names.get(key, header)


def is_stats19(headers: Iterable[str]) -> bool:
    return len(_SIGNATURE.intersection(map(field_name, headers))) >= 3


def among(fields: Collection[str]) -> Callable[[str], bool]:
    """A test for the headers that these fields are read from."""
    keys = {header_key(field_name(field)) for field in fields}
    if keys & set(map(header_key, _CROSSINGS)):
        keys.add("pedestriancrossing")
    return lambda header: header_key(field_name(header).removesuffix(_HISTORIC)) in keys


def rename(table: Table) -> Table:
    return {field_name(header): column for header, column in table.items()}


def decode(table: Table) -> tuple[Table, list[str]]:
    """The table under one set of names, with labels for codes, and notes on unknown codes."""
    table = rename(table)
    if "pedestrian_crossing" in table:  # Since 2024 it stands for both older fields.
        table = dict.fromkeys(_CROSSINGS, table.pop("pedestrian_crossing")) | table
    decoded: Table = {}
    notes = []
    for name, column in sorted(table.items(), key=lambda item: item[0].endswith(_HISTORIC)):
        field = name.removesuffix(_HISTORIC)
        if field in code_book() or field in NUMBERS:
            column = text.relabel(column, _labeller(field))
        if field in decoded:  # The older coding is finer, so it wins where it is filled in.
            column = text.where(text.blank(column), decoded[field], column)
        decoded[field] = column
        if field in code_book() and (unknown := _unknown_codes(column)):
            notes.append(f"{field} has codes that the code book lacks: {quoted(unknown)}")
    return decoded, notes


def label(field: str, value: str) -> str:
    """The label for a code, or for another spelling of that label."""
    return _labeller(field)(value)


def in_areas(table: Table, areas: Iterable[str]) -> np.ndarray:
    """Which rows lie in these local authorities, given by ONS code or by name."""
    names = {name.casefold(): name for name in code_book()["area"].values()}
    wanted = set()
    for area in areas:
        if re.fullmatch(r"[A-Za-z]\d{8}", area):
            wanted.add(area.casefold())
        elif area.casefold() not in names:
            raise InputError(f"{area!r} is no local authority. {nearest(area, names.values())}")
    asked = {area.casefold() for area in areas}
    for code, name in code_book()["area"].items():
        if {code.casefold(), name.casefold()} & asked:
            wanted |= {code.casefold(), name.casefold()}
    inside = np.zeros(text.n_rows(table), bool)
    for column in (table[field] for field in AREAS if field in table):
        known = np.array([level.casefold() in wanted for level in text.levels(column)])
        inside |= known[text.codes(column)]
    return inside


@cache
def _labeller(field: str) -> Callable[[str], str]:
    book = code_book().get(field, {})
    known = {label_key(label): label for label in book.values()} | book
    if field == "speed_limit":
        known["99"] = ""

    @lru_cache(maxsize=2**12)
    def label(value: str) -> str:
        key = label_key(value)
        if key in known:
            return known[key]
        if _MISSING.fullmatch(key):
            return ""
        return f"Code {key}" if book and key.isdigit() else value

    return label


def _unknown_codes(column: Text) -> list[str]:
    return [level[5:] for level in text.levels(column) if level.startswith("Code ")]
