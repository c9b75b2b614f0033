"""South Australia's three tables beside the one with the target, as `crashsev fit` scores them."""

import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import crashsev
from crashsev.data.sources import mirror_folder
from crashsev.evaluation import metrics
from crashsev.evaluation.intervals import CROSS_VALIDATION
from crashsev.models.predictions import Run

EXTENT = ["By Private", "Treated at Hospital", "Admitted to Hospital", "Fatal"]
# Police may record these more fully after an injury.
OF_THE_DRIVER = ["Sex", "Age", "Lic State", "Licence Class", "Licence Type", "Postcode"]
OF_THE_VEHICLE = ["Veh Reg State", "Veh Year", "Towing", "Number Occupants"]


def scored(source, **options):
    """The rows and `best`'s run, in the file's order, so that two fits can be paired."""
    found = crashsev.fit(source, **options, settings={"classical.models": []}).predictions
    assert found.cross_validated
    order, run = np.argsort(found.row), found.runs["best", "none"]
    rows = replace(found, y=found.y[order], groups=found.groups[order])
    return rows, Run(run.probabilities[order], run.predicted[order])


def compare(title, alone, linked):
    rows, runs = alone[0], (alone[1], linked[1])
    before, after = (metrics.score(rows, run)["ksi_auc"] for run in runs)
    gaps = np.diff([metrics.bootstrapped(rows, run)["ksi_auc"] for run in runs], axis=0)
    gain, reach = after - before, 1.96 * CROSS_VALIDATION * gaps.std()
    interval = f"{gain - reach:+.3f} to {gain + reach:+.3f}"
    print(f"| {title} | {before:.3f} | {after:.3f} | {gain:+.3f} ({interval}) |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(mirror_folder() / "other/south_australia_2019.zip").extractall(folder)
        crashes, casualties = (
            next(Path(folder).glob(f"*{name}*")) for name in ("Crash", "Casualty")
        )
        alone, excluded = (
            scored(crashes),
            [f"Units: {name}" for name in OF_THE_DRIVER + OF_THE_VEHICLE],
        )
        compare("Per crash", alone, scored(folder))
        compare(
            "Per crash, by the units' types and movements alone",
            alone,
            scored(folder, exclude=excluded),
        )
        own = {"target": "Injury Extent", "order": EXTENT}
        compare("Per casualty", scored(casualties, **own), scored(folder, **own))
