"""What the leak screen makes of a real source's own columns, and of columns planted in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from crashsev.auditing.leaks import screen
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import derive
from crashsev.io import text
from crashsev.io.columns import Row
from crashsev.preprocessing.splitting import at_most
from crashsev.schema import national
from crashsev.schema.columns import BY_HEADER, Column, recognise
from crashsev.schema.declaration import Kind
from crashsev.studies.fits import planted_columns

_PLANTED_ROWS = 10_000  # The screen runs once for each scenario, so a large source is sampled.


def of_real_columns(data: Dataset, leaks: Sequence[str]) -> list[Row]:
    """With their meanings, and again as if no header had been recognised."""
    d = data.declaration
    unnamed = replace(data, declaration=d.model_copy(update={"meanings": {}, "format": "plain"}))
    return [
        {"set": name, "column": made.source if (made := d.column(column)).column else column}
        | {"leak": column.startswith(tuple(leaks)), "held_back": column in found}
        for name, rows in (("real", data), ("real, with no header recognised", unnamed))
        for found in [d.with_siblings(screen(rows))]
        for column in d.inputs
    ]


def of_planted_columns(data: Dataset, seed: int) -> list[Row]:
    """Each scenario of leaks is planted in turn, beside its share of the honest columns."""
    d, rng = data.declaration, np.random.default_rng(seed)
    rows = at_most(data[np.unique(data.groups, return_index=True)[1]], _PLANTED_ROWS, seed)
    leaks, honest = (
        make(rows.y, d.first_ksi, rng) for make in (planted_columns.leaks, planted_columns.honest)
    )
    found = []
    for turn, leaking in enumerate(leaks):
        beside = {name: cells for one in honest[turn :: len(leaks)] for name, cells in one.items()}
        for name, is_held in _screened(rows, leaking | beside):
            found.append({"set": "planted", "column": name, "leak": name in leaking})
            found[-1]["held_back"] = is_held
    return found


def _screened(rows: Dataset, cells: planted_columns.Columns) -> Iterator[tuple[str, bool]]:
    """Whether each is no input, once it is recognised as a file's column would be."""
    d, table = rows.declaration, {name: text.from_cells(own) for name, own in cells.items()}
    columns = recognise(table, national.named("plain"), {})
    # Under names of their own, as the source may have such a column already.
    kinds = {f"+{name}": one.kind for name, one in columns.items() if _may_be_input(one)}
    meanings = d.meanings | {f"+{name}": one.meaning for name, one in columns.items()}
    added = d.model_copy(update={"inputs": kinds, "meanings": meanings})
    inputs = rows.inputs | derive({f"+{name}": own for name, own in table.items()}, added)
    both = added.model_copy(update={"inputs": d.inputs | kinds})
    found = screen(replace(rows, inputs=inputs, declaration=both))
    return ((name, f"+{name}" in found or f"+{name}" not in kinds) for name in cells)


def _may_be_input(column: Column) -> bool:
    """A draft leaves out any date but the crash's own."""
    is_later = column.kind in ("date", "datetime") and column.evidence != BY_HEADER
    return column.kind in get_args(Kind) and not is_later
