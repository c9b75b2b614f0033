"""A map that needs no network: cells with crashes in them outline the roads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crashsev.data.dataset import Dataset
from crashsev.reporting.maps import Area
from crashsev.safety.crashes import EARTH_METRES

_LEAST_CELL_METRES, _MOST_CELLS = 40, 30_000
_SHADES = (1, 3, 10)  # The least rows in a cell of each shade.
_ASPECT = 0.75


@dataclass
class StreetMap:
    """In cells of `cell` metres, east and south. `shades` are SVG paths, lightest first."""

    cell: float
    box: list[float]
    shades: list[str]
    places: list[tuple[float, float]]

    @classmethod
    def of(cls, rows: Dataset, sites: pd.DataFrame) -> Self | None:
        if not (area := Area.around(rows)) or rows.latitude is None or rows.longitude is None:
            return None
        scale = np.array([1 / area.aspect, -1]) * (
            np.radians(EARTH_METRES) if area.in_degrees else 1
        )
        points = np.column_stack([rows.longitude, rows.latitude])
        inside = (np.abs(points - area.box.mean(1)) <= np.ptp(area.box, axis=1)).all(1)
        metres, cell = (points[inside] - area.box.mean(1)) * scale, _LEAST_CELL_METRES / 2
        cells, counts = np.empty(_MOST_CELLS + 1), np.empty(0, int)
        while len(cells) > _MOST_CELLS:
            cell *= 2
            cells, counts = np.unique(np.round(metres / cell) @ [1, 1j], return_counts=True)
        shade = np.searchsorted(_SHADES, counts, side="right")
        paths = [
            "".join(f"M{z.real:.0f} {z.imag:.0f}h0" for z in cells[shade == i].tolist())
            for i in range(1, len(_SHADES) + 1)
        ]
        names = ["longitude", "latitude"] if area.in_degrees else ["easting", "northing"]
        places = (sites.reindex(columns=names).to_numpy(float) - area.box.mean(1)) * scale / cell
        reach = np.vstack([np.ptp(area.box, axis=1) * scale / cell / 2, places])
        width = 2.15 * (np.abs(reach).max(0) / [1, _ASPECT]).max()
        box = np.array([-0.5, -_ASPECT / 2, 1, _ASPECT]) * width
        return cls(cell, box.round(1).tolist(), paths, list(map(tuple, places.round(2).tolist())))

    @property
    def scale(self) -> tuple[str, float]:
        """A round distance, and its share of the map's width. map.js redraws it on a zoom."""
        metres = 10.0 ** np.floor(np.log10(self.box[2] * self.cell / 3))
        label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        return label, metres / self.cell / self.box[2]
