"""Where each table goes in a run's folder, whether the pipeline or `fit` writes it."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from crashsev.reporting.tables import latex, write_csv
from crashsev.support.files import write_text

_PLOTTED = ("roc", "precision_recall", "calibration", "training", "confusion")
_SCORED = ("scores", "per_class", "rules", "balance")
_TYPESET = ("coefficients", "cut_points", "marginal_effects", "fit_statistics")


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        home = folder / (
            "plots" if name in _PLOTTED else "tables" if name in _SCORED else "explanations"
        )
        if len(table.columns):
            write_csv(
                home / f"{name}.csv", table, exact=name in ("odds_ratios", "sites", *_TYPESET)
            )
            if name in _TYPESET:
                write_text(home / f"{name}.tex", latex(table, decimals=4))
