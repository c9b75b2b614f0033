"""Tables as CSV, Markdown and JSON. Text from a user's file stays text in each."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from crashsev.support.files import read_json, spreadsheet_safe, write_json, write_text

_MARKUP = re.compile(r"[\\`*\[\]<>|&#!~$@]|(?<![^\W_])_|_(?![^\W_])")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    safe = table.map(lambda cell: spreadsheet_safe(cell) if isinstance(cell, str) else cell)
    safe.columns = [spreadsheet_safe(str(name)) for name in table.columns]
    write_text(path, safe.round(4).to_csv(index=False, lineterminator="\n"))


def write_csvs(folder: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        if len(table.columns):
            write_csv(folder / f"{name}.csv", table)


def plain(cell: object) -> str:
    """One line of Markdown that shows `cell` as typed."""
    return _MARKUP.sub(lambda mark: "\\" + mark[0], " ".join(str(cell).split()))


def markdown(table: pd.DataFrame, decimals: int = 3) -> str:
    def show(cell: object) -> str:
        if pd.isna(cell):
            return ""
        return f"{cell:.{decimals}f}" if isinstance(cell, float) else plain(cell)

    rows = [map(plain, table.columns), ["---"] * table.shape[1]]
    rows += [map(show, row) for row in table.itertuples(index=False)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def save_tables(path: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Keep tables exactly, for a later stage."""
    exact = {
        name: table.astype(object).where(table.notna(), None) for name, table in tables.items()
    }
    write_json(path, {name: table.to_dict("list") for name, table in exact.items()})


def load_tables(path: Path) -> dict[str, pd.DataFrame]:
    return {name: pd.DataFrame(columns) for name, columns in read_json(path).items()}
