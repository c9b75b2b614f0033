"""The crashes that sites, corridors and schemes are judged on, with the roads that they lie on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.data.loaded import LoadedData
from crashsev.data.places import DEFAULT_POINT
from crashsev.evaluation.intervals import ENOUGH_CRASHES
from crashsev.io import text
from crashsev.io.text import Table
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.crashes import Crashes
from crashsev.safety.naming import PlaceNames
from crashsev.safety.network import BESIDE, NamedPoints
from crashsev.support.errors import InputError, counted

LEAST_CRASHES, LEAST_KSI = 50, 10  # With fewer, each held-out part has next to none.
NO_EXPOSURE = (
    "There are no traffic counts behind this: it shows where harm is most, which may only be where "
    "traffic is most."
)
PROJECTED = "the coordinates are projected. Name their system with --crs EPSG:CODE"
_SOME_OFF = 0.1  # So many crashes may be in car parks, or be badly placed.
_LEAST_YEARS, _EARLIER = 1.9, 5 / 8  # Of a test on later years: five are to judge three.


def can_rank(crashes: Crashes) -> bool:
    return len(crashes) >= LEAST_CRASHES and crashes.is_ksi.sum() >= LEAST_KSI


class NoPlaces(InputError):
    """The records cannot support a ranking. A report gives the `reason` without the advice."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"{reason}. {advice}".strip())
        self.reason = reason


@dataclass
class StudyArea:
    """`table` has the data's rows, with all their columns. `roads` are a user's centre lines."""

    data: Dataset
    table: Table
    crashes: Crashes
    roads: NamedPoints | None = None

    @classmethod
    def of(cls, source: LoadedData, table: Table, radius: float) -> Self:
        """Or an error that says why there is none. `radius` is that of a place."""
        if source.data.weight is not None:
            raise NoPlaces("a survey's sample cannot count the crashes at any one place")
        if (crashes := Crashes.of(source.data, table, radius)) is None:
            found = (f"{note}." for note in source.records.counts.notes)
            advice = (
                "If two of its columns hold them, name those with --meaning COLUMN=latitude and "
                "--meaning COLUMN=longitude, or with northing and easting."
            )
            raise NoPlaces("the data has no usable coordinates", " ".join([*found, advice]))
        if crashes.too_coarse and not can_rank(crashes):
            raise NoPlaces(
                f"the coordinates of {counted(crashes.too_coarse)} are rounded too coarsely for "
                f"places of {radius:g} m radius",
                "Give finer ones, or a larger --radius.",
            )
        if not can_rank(crashes):
            raise NoPlaces(
                f"judging places needs {LEAST_CRASHES} crashes with coordinates, of which "
                f"{LEAST_KSI} are KSI, but there are {len(crashes):,} and {crashes.is_ksi.sum()}"
            )
        return cls(source.data, table, crashes)

    def with_roads(self, roads: CentreLines | None) -> Self:
        return replace(self, roads=roads.beside(self.crashes)) if roads else self

    @cached_property
    def names(self) -> PlaceNames:
        assert self.data.crash is not None
        return PlaceNames(self.table, self.data.declaration, self.data.crash)

    @cached_property
    def named_points(self) -> NamedPoints:
        """The centre lines, or else the crashes, once for each road that they name."""
        return self.named_before(np.inf)

    def named_before(self, year: float) -> NamedPoints:
        if self.roads:
            return self.roads
        crashes = self.crashes[~(self.crashes.year >= year)]
        columns = self.names.roads_of(crashes.row)
        names = text.stack([{"": own} for own in columns])[""] if columns else text.blanks(0)
        return NamedPoints.of(np.tile(crashes.points, (len(columns), 1)), names, are_drawn=False)

    def earlier_and_later(self) -> tuple[int, Crashes, Crashes] | None:
        """A year, and the crashes before it and from it, if both are enough to test a ranking."""
        crashes = self.crashes[self.crashes.recorded == 1]
        if not crashes.years >= _LEAST_YEARS:
            return None
        years = crashes.year
        starts = np.unique(years[~np.isnan(years)])[1:]
        cut = int(min(starts, key=lambda year: abs(np.mean(years < year) - _EARLIER)))
        earlier, later = crashes[years < cut], crashes[years >= cut]
        return (cut, earlier, later) if can_rank(earlier) and can_rank(later) else None

    def cautions(self) -> list[str]:
        found, crashes = [], self.crashes
        if rows := crashes.at_default_points:
            found.append(f"Left out: {counted(rows)} at {DEFAULT_POINT}.")
        if rows := crashes.too_coarse:
            found.append(
                f"Left out: {counted(rows)} with coordinates too coarse for so small a place."
            )
        if (crashes.recorded < 1).any():
            found.append(
                "Where an area's records are missing for some years, its rates are over the others."
            )
        if self.roads and (off := 1 - self.roads.are_beside(crashes.points).mean()) > _SOME_OFF:
            found.append(
                f"{off:.0%} of the crashes are over {BESIDE} m from every centre line, so no "
                "corridor can hold them. Check that the lines cover the whole area."
            )
        if (ksi := crashes.is_ksi.sum()) < ENOUGH_CRASHES:
            found.append(f"With only {ksi} KSI crashes, this rests mostly on the slight ones.")
        return found
