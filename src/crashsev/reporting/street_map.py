"""What the map draws. It needs no network: squares with crashes in them outline the roads."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import shapely

from crashsev.data.dataset import Dataset
from crashsev.io.columns import Row
from crashsev.reporting.maps import Area, one_for_each_crash
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.crashes import EARTH_METRES
from crashsev.safety.ranking import LEAST_AT_A_PLACE
from crashsev.safety.sites import RADIUS

_LEAST_CELL_METRES = 60  # A smaller square would point to somebody's door.
_MOST_CELLS = 20_000  # More would make the page slow.
_SHOWN_SHARE = 0.6  # Of the crashes. Squares that hold fewer do not outline the roads.
_SHADES = (LEAST_AT_A_PLACE, 6, 15)  # The least crashes in a square of each shade.
Points = list[list[float]]  # Each is north and then east, as Leaflet has them.


@dataclass(frozen=True)
class StreetMap:
    """`cells` has the middles of squares `cell` metres wide, for each shade, lightest first."""

    in_degrees: bool
    extent: Points
    cell: float
    cells: list[Points]
    roads: list[Points]
    corridors: list[Row]
    places: list[Row]

    @classmethod
    def of(
        cls, rows: Dataset, roads: CentreLines | None, corridors: list[Row], sites: list[Row]
    ) -> Self | None:
        if not (area := Area.around(rows)) or rows.latitude is None or rows.longitude is None:
            return None
        box, digits = area.box[::-1], 5 if area.in_degrees else 0
        metres = np.array([1, 1 / area.aspect]) * (
            np.radians(EARTH_METRES) if area.in_degrees else 1
        )
        points = np.column_stack([rows.latitude, rows.longitude])[one_for_each_crash(rows)]
        inside = (np.abs(points - box.mean(1)) <= np.ptp(box, axis=1)).all(1)
        cell, cells, counts = _cells(points[inside] * metres)
        middles = ((np.column_stack([cells.real, cells.imag]) + 0.5) * cell / metres).round(digits)
        shade = np.searchsorted(_SHADES, counts, side="right") - 1
        axes = ("latitude", "longitude") if area.in_degrees else ("northing", "easting")
        lines = (
            shapely.get_coordinates(shapely.from_wkt(one["geometry"]))[:, ::-1] for one in corridors
        )
        return cls(
            area.in_degrees,
            box.T.round(digits - 2).tolist(),
            cell,
            [middles[shade == one].tolist() for one in range(len(_SHADES))],
            [
                line.round(digits).tolist()
                for line in (roads.to_draw(area.in_degrees) if roads else [])
            ],
            [
                _pin(one, line[len(line) // 2].tolist()) | {"line": line.tolist()}
                for one, line in zip(corridors, lines)
            ],
            [_pin(site, [site[axis] for axis in axes]) for site in sites],
        )

    def top(self, n: int) -> Self:
        return replace(self, corridors=self.corridors[:n], places=self.places[:n])

    def as_dict(self) -> dict[str, Any]:
        """For map.js. It opens on the corridors and places, if there are some."""
        marked = [point for one in self.corridors for point in one["line"]]
        marked += [one["at"] for one in self.places]
        bounds = np.quantile(marked, [0, 1], axis=0) if len(marked) > 2 else np.array(self.extent)
        margin = 0.05 * np.ptp(bounds, axis=0) * [[-1], [1]]
        return vars(self) | {"bounds": (bounds + margin).tolist(), "radius": RADIUS}


def _cells(points: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The smallest squares that show most of the crashes, though none may show a single one."""
    for cell in _LEAST_CELL_METRES * 2 ** np.arange(16):
        cells, counts = np.unique(np.floor(points / cell) @ [1, 1j], return_counts=True)
        is_shown = counts >= LEAST_AT_A_PLACE
        if is_shown.sum() <= _MOST_CELLS and counts[is_shown].sum() >= _SHOWN_SHARE * len(points):
            break
    return float(cell), cells[is_shown], counts[is_shown]


def _pin(row: Row, at: list[float]) -> Row:
    about = f"{row['crashes']:,} crashes, {row['ksi']:,} of them KSI."
    return {
        "rank": row["rank"],
        "name": row["name"],
        "about": about,
        "at": at,
    }
