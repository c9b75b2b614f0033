"""Describing a crash by its most exposed casualty and the vehicles, for a format that says how.

Casualties are ranked by how exposed their kind of road user is, then by age, and never by their
order in the file, which can follow how badly they were hurt.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from crashsev.io import text
from crashsev.io.columns import UNKNOWN, Categories, Inputs, n_rows
from crashsev.io.numbers import parse_rows
from crashsev.io.text import Table, Text
from crashsev.schema.declaration import Kind
from crashsev.schema.keys import distinct_keys, find, first_by, key_of
from crashsev.schema.national import Format

PARTIES = ("vehicles", "casualties")
OTHER, NO_OTHER = "other_vehicle", "No other vehicle"
_BEYOND_ANY_AGE = 1000  # So exposure ranks before age, and an unknown age ranks last.


def kinds(format: Format) -> dict[str, Kind]:
    """The columns that it makes."""
    if (spec := format.exposure) is None:
        return {}
    fields = spec.of_casualty | {
        f"{whose}_{name}": field
        for whose in ("vehicle", OTHER)
        for name, field in spec.of_vehicle.items()
    }
    numbers: dict[str, Kind] = dict.fromkeys(
        [*spec.counts, "oldest_casualty", "youngest_casualty"], "number"
    )
    return {name: format.kinds[field] for name, field in fields.items()} | numbers


def fields(format: Format, party: str) -> list[str]:
    """Those that it reads from this table."""
    assert format.exposure
    own = format.exposure.of_vehicle if party == "vehicles" else format.exposure.of_casualty
    return [*format.tables["vehicles"].key, *own.values()]


def describe(format: Format, vehicles: Table, casualties: Table) -> tuple[pa.Array, Table]:
    """The crashes that have any party, and a row for each."""
    spec, (crash_id, reference) = format.exposure, format.tables["vehicles"].key
    assert spec
    keys = key_of([vehicles[crash_id]]), key_of([casualties[crash_id]])
    crashes = distinct_keys(*keys)
    n, (vehicle_crash, casualty_crash) = len(crashes), (find(key, crashes) for key in keys)
    age = parse_rows(casualties[spec.age])
    exposure = _rank(casualties[spec.road_user], spec.most_exposed_first)
    casualty = first_by(casualty_crash, n, exposure * _BEYOND_ANY_AGE - np.nan_to_num(age))

    own_reference = np.append(parse_rows(casualties[reference]), np.nan)[casualty]
    is_own = parse_rows(vehicles[reference]) == own_reference[vehicle_crash]
    weight = _rank(vehicles[spec.vehicle], spec.heaviest_first)
    own = first_by(np.where(is_own, vehicle_crash, -1), n, weight)
    other = first_by(np.where(is_own, -1, vehicle_crash), n, weight)

    table = {name: text.pick(casualties[f], casualty) for name, f in spec.of_casualty.items()}
    for whose, rows in (("vehicle", own), (OTHER, other)):
        table |= {
            f"{whose}_{name}": text.pick(vehicles[f], rows) for name, f in spec.of_vehicle.items()
        }
    for name, (field, pattern) in spec.counts.items():
        counted = text.matching(casualties[field], pattern)[text.codes(casualties[field])]
        count = np.bincount(casualty_crash + 1, counted, n + 1)[1:]
        table[name] = text.from_numbers(np.where(casualty < 0, np.nan, count))
    for name, order in (("oldest_casualty", -age), ("youngest_casualty", age)):
        rows = first_by(casualty_crash, n, np.nan_to_num(order, nan=_BEYOND_ANY_AGE))
        table[name] = text.pick(casualties[spec.age], rows)
    return crashes, table


def lone_vehicle(inputs: Inputs, format: Format) -> np.ndarray:
    """The crashes of which nothing at all is known of another vehicle, if any input could tell."""
    blanks = [
        np.array([label == UNKNOWN for label in values.labels])[values.codes]
        for name, values in inputs.items()
        if format.exposure and name.startswith(OTHER) and isinstance(values, Categories)
    ]
    return np.all(blanks, axis=0) if blanks else np.zeros(n_rows(inputs), bool)


def _rank(column: Text, patterns: Sequence[str]) -> np.ndarray:
    def first_match(level: str) -> int:
        ranks = (i for i, pattern in enumerate(patterns) if re.search(pattern, level.lower()))
        return next(ranks, len(patterns))

    return np.array([first_match(level) for level in text.levels(column)])[text.codes(column)]
