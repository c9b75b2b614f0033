"""`crashsev predict`: files of raw rows in, a table of probabilities out, a batch at a time."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from crashsev.data.assembling import conform
from crashsev.evaluation.levels import unit_of
from crashsev.io import exports, ownership
from crashsev.io.columns import UNKNOWN, Categories, Inputs, n_rows
from crashsev.io.files import replacing
from crashsev.io.headers import find_header, headers_of
from crashsev.io.ownership import check_out
from crashsev.models.saved_model import MODEL_FILE, Model, Scored, load_model
from crashsev.reporting import wording
from crashsev.schema import national
from crashsev.schema.exposure import NO_OTHER, OTHER, lone_vehicle
from crashsev.schema.keys import distinct_keys, key_of
from crashsev.schema.meanings import COORDINATES, Meaning
from crashsev.schema.points import MAX_LATITUDE, locate
from crashsev.schema.privacy import may_be_about_a_person
from crashsev.support.errors import InputError, amount, counted, quoted
from crashsev.support.parallel import one_ahead

_REASONS = 3


def predict(
    folder: Path, given: dict, out: Path, keep: Sequence[str], explain: bool, force: bool
) -> None:
    """`given` has the files, and how to read them."""
    write, model = exports.writer_for(out), load_model(folder)
    mapped = out.suffix.lower() == ".geojson"
    if mapped and not model.declaration.coordinates:
        raise InputError("GeoJSON needs coordinates, and the model's data had none")
    sources = [*given["rows"], *given["parties"].values(), folder / MODEL_FILE]
    check_out(out, sources, force)
    rows, notes, written = model.new_rows(**given), list[str](), 0
    d, crashes = model.declaration, list[pa.Array]()

    def tables() -> Iterator[pa.Table]:
        nonlocal written
        extra = [*d.key, *d.group, *keep, *((d.coordinates or ()) if mapped else ())]
        for batch in model.score(rows, notes, extra):
            check_out(out, rows.paths, force=True)
            written += len(batch.scored)
            if d.row != "crash" and (
                key := list(conform(d, batch.assembled, [], d.group).values())
            ):
                crashes.append(distinct_keys(key_of(key)))
            yield _table(model, batch, keep, explain, mapped)

    with replacing(out) as scratch:
        write(scratch, one_ahead(tables()))
        ownership.claim(out.parent, {out.name: scratch})
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
    print(f"{counted(written)} written to {out}, one for each {d.row}", end="")
    n_crashes = len(pa.concat_arrays(crashes).unique()) if crashes else 0
    print(f", of {amount(n_crashes, 'crash')} told apart by {quoted(d.group)}" * bool(crashes))


def _table(
    model: Model, batch: Scored, keep: Sequence[str], explain: bool, mapped: bool
) -> pa.Table:
    d, p = model.declaration, batch.probabilities
    columns = {
        "predicted": pa.array(model.classes).take(model.ensemble.decide(p)),
        "p_ksi": p[:, d.first_ksi :].sum(1).round(8),
        **{f"p_{name}": column.round(8) for name, column in zip(model.classes, p.T)},
    }
    table = pa.table(columns | (_reasons(model, batch.inputs) if explain else {}))
    if not batch.scored.all():  # A row with no score keeps its place, with blanks.
        table = table.take(pa.array(np.cumsum(batch.scored) - 1, mask=~batch.scored))
    field = national.named(d.format).field
    own = (name for name in d.key or d.group if not may_be_about_a_person(name, d.meaning(name)))
    key = filter(None, (find_header(batch.raw, field(name)) for name in own))
    for name in dict.fromkeys([*key, *headers_of(batch.raw, map(field, keep))]):
        title = f"{name} (input)" if name in table.column_names else name
        table = table.append_column(title, batch.raw[name].dictionary_decode())
    if mapped and d.coordinates:
        north, east = locate(conform(d, batch.assembled, d.coordinates), d.coordinates, d.crs)
        if (np.abs(north) > MAX_LATITUDE).any():
            raise InputError(
                "GeoJSON needs latitudes and longitudes, but these are projected: fit with --crs"
            )
        table = table.append_column(exports.LATITUDE, pa.array(north, from_pandas=True))
        table = table.append_column(exports.LONGITUDE, pa.array(east, from_pandas=True))
    return table


def _reasons(model: Model, inputs: Inputs) -> dict[str, pa.Array]:
    """Each row's largest SHAP values in words, such as `Speed limit: 60 (raises the risk)`."""
    if not n_rows(inputs):
        return {
            f"reason_{n + 1}": pa.array([], pa.string()) for n in range(min(_REASONS, len(inputs)))
        }
    shap_values = model.ensemble.contributions(inputs, model.declaration.first_ksi)
    if not shap_values:
        raise InputError("--explain needs a model with boosted trees or an ordered logit in it")
    alone = lone_vehicle(inputs, national.named(model.declaration.format))
    fields, matrix = list(shap_values), np.column_stack(list(shap_values.values()))
    strongest = np.argsort(-np.abs(matrix), axis=1, kind="stable")[:, :_REASONS]

    def reason(row: int, index: int) -> str:
        name, shap = fields[index], matrix[row, index]
        effect = "raises" if shap > 0 else "lowers"
        is_absent = name.startswith(OTHER) and alone[row]
        value = NO_OTHER.lower() if is_absent else _value(model, inputs, name, row)
        return f"{wording.field(name)}: {value} ({effect} the risk)" if shap else ""

    return {
        f"reason_{place}": pa.array(
            [reason(*cell) for cell in enumerate(column.tolist())], pa.string()
        )
        for place, column in enumerate(strongest.T, 1)
    }


def _value(model: Model, inputs: Inputs, name: str, row: int) -> str:
    if isinstance(values := inputs[name], Categories):
        label = values.labels[values.codes[row]]
        return label if label == UNKNOWN or model.ensemble.knows(name, label) else "a rare level"
    if np.isnan(values[row]):
        return UNKNOWN
    if model.declaration.meaning(name) in (*COORDINATES, Meaning.MILEPOST):
        return "this place"
    return f"{values[row]:g} {unit_of(name, model.declaration)}".strip()
