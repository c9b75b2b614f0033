"""The high-injury network: named stretches of road, and a check of them on later crashes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely

from crashsev.safety.crashes import Crashes, as_coordinates, street_map
from crashsev.safety.empirical_bayes import Expected
from crashsev.safety.naming import UNNAMED
from crashsev.safety.network import LEAST_PIECES, NEAR, PIECE_METRES, REACH, NamedPoints, Network
from crashsev.safety.ranking import LEAST_AT_A_PLACE
from crashsev.safety.selection import OnRoads, choose
from crashsev.safety.sites import UNTESTED
from crashsev.safety.study_area import NoPlaces, StudyArea
from crashsev.schema.keys import first_by

KM = 20  # Of corridors in all, unless the user asks for another length.
LEAST_KM = LEAST_PIECES * PIECE_METRES / 1000
# How far from a corridor's end a side road may be, in metres, to name that end.
_SIDE_ROADS = {"": 120, "near ": NEAR}


@dataclass(frozen=True)
class Corridors:
    """Each is the pieces from `first` up to `end`. Each crash has one `of_crash`, or -1."""

    network: Network
    first: np.ndarray
    end: np.ndarray
    of_crash: np.ndarray
    expected: Expected

    @classmethod
    def of(cls, network: Network, crashes: Crashes, km: float) -> Self | None:
        """In their order along the network."""
        if not len(network):
            return None
        on = OnRoads.of(network, crashes)
        activity = on.activity(among := np.full(len(crashes), True))
        if not (steps := list(choose(network, on.score(among), 1000 * km))):
            return None
        pieces = np.sort(np.concatenate(steps))
        is_first = (np.diff(pieces, prepend=-2) > 1) | (
            np.diff(network.route[pieces], prepend=-1) > 0
        )
        corridor = np.full(len(network), -1)
        corridor[pieces] = own = is_first.cumsum() - 1
        # Where two corridors meet, a crash counts for the road that it was given to.
        crash, piece = (one[corridor[on.touching[1]] >= 0] for one in on.touching)
        pair = first_by(crash, len(crashes), network.route[piece] != network.route[on.piece[crash]])
        of_crash = np.append(corridor[piece], -1)[pair]
        every, ksi, recorded = (
            np.bincount(of_crash + 1, w, own[-1] + 2)[1:]
            for w in (None, crashes.is_ksi, crashes.recorded)
        )
        # A short list has too few crashes to fit on, and would give a corridor a second estimate.
        estimator, sizes = on.estimator(1000 * max(km, KM)), np.bincount(own)
        at_each = np.bincount(own, estimator.crashes_at(activity[pieces]))
        mean, dispersion = estimator.with_own_share(
            at_each, np.bincount(own, activity[pieces]) / sizes, every, ksi
        )
        if not (kept := np.flatnonzero(every >= LEAST_AT_A_PLACE)).size:
            return None
        number = np.full(len(every) + 1, -1)
        number[kept] = np.arange(len(kept))
        first = pieces[is_first][kept]
        expected = Expected(mean[kept] * every[kept] / recorded[kept], dispersion[kept])
        return cls(network, first, first + sizes[kept], number[of_crash], expected)

    @property
    def pieces(self) -> np.ndarray:
        return np.concatenate(list(map(np.arange, self.first, self.end)))

    @property
    def metres(self) -> np.ndarray:
        along = np.append(0, self.network.metres.cumsum())
        return along[self.end] - along[self.first]

    def hold(self, crashes: Crashes) -> np.ndarray:
        """For each of these crashes, whether it is within reach of one."""
        return OnRoads.of(self.network, crashes).held(self.pieces)


def corridors(area: StudyArea, km: float = KM, lines_of: StudyArea | None = None) -> pd.DataFrame:
    """Without centre lines, the roads are traced through the crashes `lines_of` a fuller area."""
    crashes, named = area.crashes, (lines_of or area).named_points
    if not len(named.points):
        raise NoPlaces(
            "the records do not name their roads",
            "Give the roads' centre lines with --roads FILE, or name the column of road names with "
            "--meaning COLUMN=road.",
        )
    if not (found := Corridors.of(network := Network.through(named), crashes, km)):
        raise NoPlaces(
            f"no named road has {LEAST_AT_A_PLACE} crashes along {LEAST_KM:g} km or more",
            "Give more years, or the roads' centre lines with --roads FILE." * (not area.roads),
        )
    lines = list(map(network.line, found.first, found.end))
    members = [np.flatnonzero(found.of_crash == at) for at in range(len(lines))]
    roads = [network.names[route] for route in network.route[found.first]]
    names = [
        ", ".join(filter(None, [_name(road, line, named), area.names.area(crashes.row[own])]))
        for road, line, own in zip(roads, lines, members)
    ]
    low, high = found.expected.interval() / crashes.years
    per_year = found.expected.mean / crashes.years
    table = pd.DataFrame(
        {
            "name": names,
            "length_m": found.metres.round().astype(int),
            "crashes": list(map(len, members)),
            "ksi": (ksi := np.array([crashes.is_ksi[own].sum() for own in members])),
            "expected_ksi_per_year": per_year.round(4),
            "per_year_low": low.round(4),
            "per_year_high": high.round(4),
            "expected_ksi_per_km_year": (1000 * per_year / found.metres).round(4),
            "expected_ksi": found.expected.mean.round(3),
            "share_of_ksi": (ksi / crashes.is_ksi.sum()).round(6),
        }
    )
    table = pd.concat([table, pd.DataFrame(map(_placed, lines))], axis=1)
    table = table.iloc[np.argsort(-found.expected.mean / found.metres, kind="stable")]
    table.insert(0, "rank", np.arange(len(table)) + 1)
    return table.reset_index(drop=True)


def _name(road: str, line: np.ndarray, named: NamedPoints) -> str:
    """The road, and the side road or else the coordinates at each end."""
    ends = list[str]()
    for point in line[[0, -1]]:
        north, east = (one[0] for one in as_coordinates(point[None]))
        place = (
            f"({north:.4f}, {east:.4f})" if len(point) == 3 else f"({east:.0f} E, {north:.0f} N)"
        )
        sides = (
            word + name
            for word, metres in _SIDE_ROADS.items()
            for name in named.near(point, metres)
            if name not in (road, *(end.removeprefix("near ") for end in ends))
        )
        ends.append(next(sides, place))
    return f"{road or UNNAMED} from {ends[0]} to {ends[1]}"


def _placed(line: np.ndarray) -> dict[str, object]:
    """Its ends, a link to its middle, and its line as well-known text."""
    in_degrees = line.shape[1] == 3
    north, east = np.round(as_coordinates(line), 6 if in_degrees else 1)
    axes = ("latitude", "longitude") if in_degrees else ("northing", "easting")
    found: dict[str, object] = {
        f"{end}_{axis}": values[at]
        for end, at in (("from", 0), ("to", -1))
        for axis, values in zip(axes, (north, east))
    }
    if in_degrees:
        found["map"] = street_map(north[len(line) // 2], east[len(line) // 2])
    return found | {"geometry": shapely.LineString(np.column_stack([east, north])).wkt}


def check(area: StudyArea, km: float = KM, lines_of: StudyArea | None = None) -> pd.DataFrame:
    """One row on what followed on the corridors of the file's earlier years, if it has enough."""
    if not (halves := area.earlier_and_later()):
        return pd.DataFrame()
    cut, earlier, later = halves
    network = Network.through((lines_of or area).named_before(cut))
    if not (found := Corridors.of(network, earlier, km)):
        return pd.DataFrame()
    row = {
        "from_year": cut,
        "km": found.metres.sum() / 1000,
        "expected": found.expected.mean.sum() * later.years / earlier.years,
        "observed": int(found.hold(later)[later.is_ksi].sum()),
        "later_ksi": int(later.is_ksi.sum()),
    }
    return pd.DataFrame([row])


def in_words(table: pd.DataFrame, checked: pd.DataFrame, km: float = KM) -> str:
    found = float(table["length_m"].sum() / 1000)
    why_short = f", as other stretches have under {LEAST_AT_A_PLACE} crashes or no road name"
    said = (
        f"The corridors are {found:,.1f} km long in all{why_short * (km - found > LEAST_KM)}. "
        f"Within {REACH} m of them were {table['ksi'].sum():,} KSI crashes, or "
        f"{table['share_of_ksi'].sum():.0%} of those that have coordinates."
    )
    if checked.empty:
        return f"{said} {UNTESTED}"
    (row,) = checked.to_dict("records")
    return (
        f"{said} They were chosen with those crashes in view, so a test shows better what to "
        f"expect: {row['km']:,.1f} km chosen on the crashes before {row['from_year']} held "
        f"{row['observed']:,} of the {row['later_ksi']:,} KSI crashes from {row['from_year']} on "
        f"({row['observed'] / row['later_ksi']:.0%})."
    )
