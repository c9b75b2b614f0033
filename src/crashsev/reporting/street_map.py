"""What the map draws. It needs no network: squares with crashes in them outline the roads."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import shapely

from crashsev.data.dataset import Dataset
from crashsev.io.columns import Row
from crashsev.reporting.maps import Area
from crashsev.safety.centre_lines import CentreLines
from crashsev.safety.crashes import EARTH_METRES
from crashsev.safety.sites import RADIUS

# In a smaller square, a single crash could be placed at somebody's door.
_LEAST_CELL_METRES, _MOST_CELLS = 80, 20_000
_SHADES = (1, 3, 10)  # The least rows in a cell of each shade.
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
        points = np.column_stack([rows.latitude, rows.longitude])
        points = points[(np.abs(points - box.mean(1)) <= np.ptp(box, axis=1)).all(1)] * metres
        cell, cells, counts = _LEAST_CELL_METRES / 2, np.empty(_MOST_CELLS + 1), np.empty(0, int)
        while len(cells) > _MOST_CELLS:
            cell *= 2
            cells, counts = np.unique(np.floor(points / cell) @ [1, 1j], return_counts=True)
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


def _pin(row: Row, at: list[float]) -> Row:
    about = f"{row['crashes']:,} crashes, {row['ksi']:,} of them KSI."
    return {
        "rank": row["rank"],
        "name": row["name"],
        "about": about,
        "at": at,
    }
