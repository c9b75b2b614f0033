"""Whether the BiLSTM gains from a real sequence, a step for each of a crash's vehicles."""

from functools import partial
from typing import Any

import numpy as np

from crashsev.data.cleaning import assembler_for, read_tables
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import derive
from crashsev.data.sources import download_folder, fetch
from crashsev.io import text
from crashsev.io.columns import Inputs
from crashsev.io.reader import Reader
from crashsev.schema import exposure, national
from crashsev.schema.keys import distinct_keys, find, first_by, key_of
from crashsev.studies import differences
from crashsev.studies.fits.variant import Variant
from crashsev.studies.fits.vehicles import fit_network
from crashsev.studies.study import Study


def run(study: Study, joined: Variant, splits: int, unjoined: list[str] | None) -> dict[str, Any]:
    name = joined.dataset
    variants = {"the 17 inputs": joined.changed({"inputs": unjoined}), "the joined inputs": joined}
    steps = {"one step": None, "a step per vehicle": _vehicles(study, study.data(name))}
    jobs = {
        (inputs, label, i): partial(fit_network, *study.rows_for(variant.seeded(i, i)), vehicles)
        for inputs, variant in variants.items()
        for label, vehicles in steps.items()
        for i in range(splits)
    }
    outcomes = study.runner.run("The BiLSTM over vehicles", jobs)
    pairs = [(inputs, "a step per vehicle", "one step") for inputs in variants]
    tests = differences.test(outcomes, pairs, ["ksi_auc"])
    title = f"The BiLSTM over a crash's vehicles, on {name}"
    table = tests.rename(columns={"dataset": "inputs"})
    study.table("sequences", title, table, differences.readable(table))
    return differences.as_metrics(tests)


def _vehicles(study: Study, data: Dataset) -> tuple[Inputs, np.ndarray]:
    """Each vehicle's inputs and its crash's row, in order of crash and then of the file."""
    d = data.declaration
    format, paths = national.named(d.format), fetch(d, study.mirror, download_folder())
    tables = read_tables(assembler_for(d), paths, Reader())
    crashes, vehicles = (format.decode(text.stack(tables[n]), {}) for n in ("crashes", "vehicles"))
    ids, own = (key_of([table[str(format.crash_id)]]) for table in (crashes, vehicles))
    assert len(ids) == len(data), "sequences need a data set that drops no crash"
    keys = distinct_keys(ids)
    crash = np.append(first_by(find(ids, keys), len(keys), data.row), -1)[find(own, keys)]
    order = np.argsort(crash, kind="stable")[(crash < 0).sum() :]
    kinds = {name: format.kinds[name] for name in exposure.fields(format, "vehicles")[2:]}
    return derive(text.take(vehicles, order), d.model_copy(update={"inputs": kinds})), crash[order]
