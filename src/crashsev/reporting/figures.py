"""The report's curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crashsev.models.predictions import RunName
from crashsev.reporting.style import BLUE, GREY, VERMILION, as_png


def _axes(title: str, x: str, y: str) -> tuple[Figure, Axes]:
    # Fitting the margins would draw it twice. matplotlib's type hints lack "none".
    figure = Figure(figsize=(4.4, 4.3), layout="none")  # type: ignore[arg-type]
    axes = figure.add_axes((0.175, 0.24, 0.775, 0.69))
    axes.set_title(title, y=1)  # As would finding a place for the title.
    axes.set(xlabel=x, ylabel=y, xlim=(0, 1), ylim=(0, 1.01))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return figure, axes


@as_png
def curves(
    table: pd.DataFrame,
    runs: Mapping[RunName, str],
    labels: Sequence[str],
    reference: tuple[str, float, float],
) -> Figure:
    """`table`'s third and fourth columns per run, the first in bold, over a dashed line."""
    figure, axes = _axes(*labels)
    for index, ((model, resampler), label) in enumerate(runs.items()):
        rows = table[(table["model"] == model) & (table["resampler"] == resampler)]
        width, layer = (1.0, 2) if index else (2.4, 3)
        x, y = rows.iloc[:, 2], rows.iloc[:, 3]
        axes.plot(x, y, linewidth=width, zorder=layer, label=label)
    name, start, end = reference
    axes.plot([0, 1], [start, end], "--", color=GREY, linewidth=1, label=name)
    figure.legend(loc="lower center", ncols=2, columnspacing=1, handlelength=1.4, fontsize=7.5)
    return figure


@as_png
def thresholds(is_ksi: np.ndarray, p_ksi: np.ndarray, weight: np.ndarray | None) -> Figure:
    title = "Moving the chosen model's threshold"
    figure, axes = _axes(title, "Flag a case when its risk is at least", "Share flagged")
    grid = np.linspace(0, min(1, np.quantile(p_ksi, 0.995) + 0.02), 100)
    sides = {"KSI found": (is_ksi, BLUE, "-"), "False alarms": (~is_ksi, VERMILION, "--")}
    for label, (rows, colour, line) in sides.items():
        step = np.searchsorted(grid, p_ksi[rows], side="right")
        counts = np.bincount(step, None if weight is None else weight[rows], len(grid) + 1)
        below = counts.cumsum()[:-1] / counts.sum()
        axes.plot(grid, 1 - below, line, color=colour, linewidth=2, label=label)
    axes.set_xlim(0, grid[-1])
    axes.grid(alpha=0.3)
    figure.legend(loc="lower center", ncols=2)
    return figure
