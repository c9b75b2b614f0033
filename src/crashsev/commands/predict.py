"""`crashsev predict`: a file of raw rows in, a CSV of probabilities out, a batch at a time."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from crashsev.datasets.dataset import UNKNOWN, Categories, Inputs, Values
from crashsev.predictor import MODEL_FILE, Model, Unknowns, load_model
from crashsev.reading import dates, text
from crashsev.reading.tables import read_batches
from crashsev.reporting import wording
from crashsev.support.errors import InputError
from crashsev.support.files import replacing, spreadsheet_safe

_REASONS = 3


def predict(
    folder: Path,
    file: Path,
    out: Path,
    parties: Mapping[str, Path | None],
    spelling: Mapping[str, Any],
    explain: bool,
) -> None:
    needed = (file, folder / MODEL_FILE, *filter(None, parties.values()))
    if out.exists() and any(path.exists() and out.samefile(path) for path in needed):
        raise InputError(f"--out {out} would overwrite a file that is being read")
    model = _spelt(load_model(folder), {k: v for k, v in spelling.items() if v is not None})
    linked, unknowns, rows = model.read(None, dict(parties), model.inputs), Unknowns(), 0
    with replacing(out) as scratch, scratch.open("wb") as sink:
        for batch in read_batches(file, model.wanted("crashes", model.inputs)):
            table = model.conform({"crashes": batch, **linked}, unknowns)
            model = _follow_dates(model, table, may_change=not rows)
            scored = _score(model, model.derive(table, unknowns), explain)
            pa.csv.write_csv(scored, sink, pa.csv.WriteOptions(include_header=not rows))
            rows += len(scored)
    for message in unknowns.messages():
        print(f"warning: {message}", file=sys.stderr)
    print(f"{rows:,} rows written to {out}")


def _spelt(model: Model, spelling: Mapping[str, Any]) -> Model:
    return replace(model, declaration=model.declaration.changed(spelling, "option"))


def _follow_dates(model: Model, table: text.Table, may_change: bool) -> Model:
    """Hold the whole file to the order of day and month that its first batch shows."""
    d = model.declaration
    dated = [name for name, kind in d.inputs.items() if kind in ("date", "datetime")]
    shown = {dates.shows_day_first(dates.date_part(table[name]), name) for name in dated} - {None}
    if not shown or d.day_first in shown:
        return model
    if not may_change and d.day_first is not None:
        raise InputError(
            "later rows put day and month in another order. Give --day-first or --month-first."
        )
    return _spelt(model, {"day_first": shown.pop()})


def _score(model: Model, inputs: Inputs, explain: bool) -> pa.Table:
    first_ksi, p = model.declaration.first_ksi, model.ensemble.predict_proba(inputs)
    names = [spreadsheet_safe(name) for name in model.classes]
    columns = {
        "predicted": pa.array(names).take(model.ensemble.decide(p)),
        "p_ksi": p[:, first_ksi:].sum(1).round(8),
        **{f"p_{name}": column.round(8) for name, column in zip(model.classes, p.T)},
    }
    return pa.table(columns | (_reasons(model, inputs) if explain else {}))


def _reasons(model: Model, inputs: Inputs) -> dict[str, list[str]]:
    """Each row's strongest pulls on its risk, such as `Speed limit: 60 (raises the risk)`."""
    pulls = model.ensemble.contributions(inputs, model.declaration.first_ksi)
    if not pulls:
        raise InputError("--explain needs a model with boosted trees or an ordered logit in it")
    fields, matrix = list(pulls), np.column_stack(list(pulls.values()))
    strongest = np.argsort(-np.abs(matrix), axis=1, kind="stable")[:, :_REASONS]

    def reason(row: int, index: int) -> str:
        name, pull = fields[index], matrix[row, index]
        effect = "raises" if pull > 0 else "lowers"
        said = f"{wording.field(name)}: {_value(inputs[name], row)} ({effect} the risk)"
        return spreadsheet_safe(said) if pull else ""

    return {
        f"reason_{place}": [reason(row, index) for row, index in enumerate(column.tolist())]
        for place, column in enumerate(strongest.T, 1)
    }


def _value(values: Values, row: int) -> str:
    if isinstance(values, Categories):
        return values.labels[values.codes[row]]
    return UNKNOWN if np.isnan(values[row]) else f"{values[row]:g}"
