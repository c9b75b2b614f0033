"""Whether the BiLSTM gains from a real sequence, a step for each of a crash's vehicles."""

from functools import partial
from typing import Any

import numpy as np

from crashsev.datasets import linking, stats19
from crashsev.datasets.cleaning import read_tables
from crashsev.datasets.dataset import Dataset, Inputs
from crashsev.datasets.deriving import derive
from crashsev.datasets.sources import download_folder, fetch
from crashsev.reading import text
from crashsev.studies import differences
from crashsev.studies.fits.sequences import fit_network
from crashsev.studies.study import Study


def run(study: Study, name: str, splits: int, unjoined: list[str] | None) -> dict[str, Any]:
    joined = study.plans.leaderboard.sequence_network(study.params, name)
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
    study.table("sequences", title, tests.rename(columns={"dataset": "inputs"}))
    return differences.as_metrics(tests)


def _vehicles(study: Study, data: Dataset) -> tuple[Inputs, np.ndarray]:
    """Each vehicle's inputs and its crash's row, in order of crash and then of the file."""
    declaration = data.declaration
    tables = read_tables(declaration, fetch(declaration, study.mirror, download_folder()))
    ids, (vehicles, _) = tables["crashes"][stats19.ID], stats19.decode(tables["vehicles"])
    assert len(ids) == len(data), "sequences need a data set that drops no crash"
    row_of = np.full(len(ids.dictionary) + 1, -1)
    row_of[text.codes(ids)] = np.arange(len(ids))
    crash = row_of[linking.crash_of(vehicles[stats19.ID], ids)]
    order = np.argsort(crash, kind="stable")[(crash < 0).sum() :]
    kinds = {
        f: "number" if f in stats19.NUMBERS else "category" for f in linking.OF_VEHICLE.values()
    }
    return derive(
        text.take(vehicles, order), declaration.model_copy(update={"inputs": kinds})
    ), crash[order]
