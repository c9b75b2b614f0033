"""A run's tables as files: kept for a later stage, or published in the report's folder."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from crashsev.io.files import BYTE_ORDER_MARK, read_json, write_json, write_text
from crashsev.reporting import wording
from crashsev.reporting.tables import as_csv, latex, p_value

_PLOTTED = ("roc", "precision_recall", "calibration", "training", "confusion")
_SCORED = ("scores", "per_class", "rules", "balance")
_TYPESET = ("coefficients", "cut_points", "marginal_effects", "fit_statistics")
_EXACT = ("odds_ratios", "sites", "shap", *_TYPESET)  # Four decimals would be too few.


def save_tables(path: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Keep tables exactly, for a later stage."""
    exact = {
        name: table.astype(object).where(table.notna(), None) for name, table in tables.items()
    }
    write_json(path, {name: table.to_dict("list") for name, table in exact.items()})


def load_tables(path: Path) -> dict[str, pd.DataFrame]:
    return {name: pd.DataFrame(columns) for name, columns in read_json(path).items()}


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        if not len(table.columns):
            continue
        home = folder / (
            "plots" if name in _PLOTTED else "tables" if name in _SCORED else "explanations"
        )
        # DVC would take the mark for part of the first column's name.
        mark = "" if name in _PLOTTED else BYTE_ORDER_MARK
        write_text(home / f"{name}.csv", mark + as_csv(table, exact=name in _EXACT))
        if name in _TYPESET:
            write_text(home / f"{name}.tex", latex(_for_a_paper(table), decimals=4))


def _for_a_paper(table: pd.DataFrame) -> pd.DataFrame:
    shown: dict[str, Callable] = {"field": wording.field, "p": p_value}
    labelled = table.assign(**{n: table[n].map(show) for n, show in shown.items() if n in table})
    return labelled.rename(columns=wording.heading)
