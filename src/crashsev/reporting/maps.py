"""The map of where the model expects too few KSI. It shows cells, never single crashes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from crashsev.data.dataset import Dataset
from crashsev.reporting.style import BLUE, VERMILION, as_png
from crashsev.safety.ranking import LEAST_AT_A_PLACE
from crashsev.schema.points import MAX_LATITUDE

MIN_CELL_ROWS = 10  # With fewer, a cell's colour is chance.
_USUAL_CELL_ROWS = 9  # If they were spread evenly. They cluster, so the cells in use have more.
# The least and the most cells along a side: enough to make a map, and large enough to see.
_CELLS, _OUTLINE_CELLS = (5, 40), (20, 160)
_MARKED = 2  # Standard errors above what is expected, from which a cell gets a cross.
# The box is measured without this share of the points at each side, which may be misplaced. It then
# takes in those that lie within so many of its widths from its middle.
_STRAYS, _REACH = 0.01, 0.8
_EXCESS = LinearSegmentedColormap.from_list("excess", [BLUE, "#f0f0f0", VERMILION])


@dataclass
class Area:
    """The box that holds all but the strays, and how to keep its shape true."""

    box: np.ndarray
    aspect: float
    in_degrees: bool

    @classmethod
    def around(cls, rows: Dataset) -> Self | None:
        if rows.latitude is None or rows.longitude is None:
            return None
        points = np.column_stack([rows.longitude, rows.latitude]).astype(float)
        points = points[np.isfinite(points).all(1) & points.any(1)]
        if len(points) < 2 * MIN_CELL_ROWS:
            return None
        low, high = np.quantile(points, [_STRAYS, 1 - _STRAYS], axis=0)
        if not (high > low).all():
            return None
        near = points[(np.abs(points - (low + high) / 2) <= _REACH * (high - low)).all(1)]
        in_degrees = bool(np.abs(near[:, 1]).max() < MAX_LATITUDE)
        aspect = 1 / np.cos(np.radians(np.median(near[:, 1]))) if in_degrees else 1.0
        return cls(np.column_stack([near.min(0), near.max(0)]), aspect, in_degrees)

    def tally(self, rows: Dataset, cells: int, weights: np.ndarray | None = None) -> np.ndarray:
        """Sums in square cells, `cells` of them along the longer side."""
        assert rows.latitude is not None and rows.longitude is not None
        sides = np.ptp(self.box, axis=1) * [1, self.aspect]
        shape = np.maximum(1, np.round(cells * sides / sides.max())).astype(int).tolist()
        return np.histogram2d(rows.longitude, rows.latitude, shape, self.box, weights=weights)[0].T

    def draw(self, axes: Axes, cells: np.ndarray, **colours: Any) -> AxesImage:
        extent = tuple(self.box.ravel())
        return axes.imshow(
            cells,
            origin="lower",
            extent=extent,
            aspect=self.aspect,
            interpolation="nearest",
            **colours,
        )

    def canvas(self, title: str) -> tuple[Figure, Axes]:
        figure = Figure(figsize=(4.6, 4.9))
        axes = figure.subplots()
        x, y = ("Longitude", "Latitude") if self.in_degrees else ("Easting", "Northing")
        axes.set(title=title, xlabel=x, ylabel=y)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        return figure, axes


def one_for_each_crash(rows: Dataset) -> np.ndarray:
    """The place of each crash's first row."""
    return np.unique(rows.crash_or_group, return_index=True)[1]


def outline(area: Area, rows: Dataset) -> np.ndarray:
    """The small cells with enough crashes to be shown. They trace the main roads."""
    cells = int(np.clip(np.sqrt(len(rows)), *_OUTLINE_CELLS))
    return area.tally(rows[one_for_each_crash(rows)], cells) >= LEAST_AT_A_PLACE


@as_png
def excess(area: Area, rows: Dataset, test: Dataset, p_ksi: np.ndarray) -> Figure:
    """Observed less expected KSI, in standard errors. A group's rows count as one observation."""
    figure, axes = area.canvas("KSI against what the model expects")
    cells = int(np.clip(np.sqrt(len(test) / _USUAL_CELL_ROWS), *_CELLS))
    group_size = np.bincount(test.groups)[test.groups]
    weight = 1 if test.weight is None else test.weight
    variance = area.tally(test, cells, p_ksi * (1 - p_ksi) * group_size * weight**2)
    z = area.tally(test, cells, (test.is_ksi - p_ksi) * weight) / np.sqrt(variance + 1e-12)
    z[area.tally(test, cells) < MIN_CELL_ROWS] = np.nan
    image = area.draw(axes, z, cmap=_EXCESS, vmin=-3, vmax=3)
    roads = outline(area, rows)
    area.draw(axes, np.where(roads, 1, np.nan), cmap="Greys", vmin=0, vmax=1, alpha=0.18)
    row, column = np.nonzero(z >= _MARKED)
    x, y = (
        low + (at + 0.5) * (high - low) / n
        for (low, high), at, n in zip(area.box, (column, row), z.T.shape)
    )
    axes.plot(x, y, "k+")
    label = "Fewer ← standard errors from expected → more"
    figure.colorbar(image, location="bottom", shrink=0.7, label=label)
    return figure
