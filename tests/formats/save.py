"""Save the fixtures in the current format, if it has none: `python tests/formats/save.py`.

Those of the last format are saved again, with the predictions that they had. `recalibrated` is
fitted anew, so that it holds whatever this format has added.
"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

import crashsev
from crashsev.data.simulated import generate
from crashsev.models import storage
from crashsev.schema.declaration import Simulation

HERE = Path(__file__).parent


def save_fixtures(folder: Path) -> bool:
    """Whether it saved them. A folder that exists is left alone."""
    if folder.exists():
        return False
    last = HERE / f"v{storage.FORMAT_VERSION - 1}"
    for old in last.glob("*/"):
        if old.name != "recalibrated":
            crashsev.load_model(old).save(folder / old.name)
            shutil.copy(old / "expected.csv", folder / old.name)
    storage.save(folder / "prepared.zip", *storage.load(last / "prepared.zip"))
    save_recalibrated(folder / "recalibrated")
    return True


def save_recalibrated(folder: Path) -> None:
    table = generate(Simulation(rows=1500))
    rows = pd.DataFrame({name: column.to_pylist() for name, column in table.items()})
    is_recent = rows["date"] >= "2020"
    settings = {"best.candidates": ["ridge"], "classical.models": [], "split.test_size": 0.2}
    with tempfile.TemporaryDirectory() as scratch:
        rows[~is_recent].to_csv(file := Path(scratch, "crashes.csv"), index=False)
        model = crashsev.fit(file, settings=settings).model.recalibrate(rows[is_recent])
    model.save(folder)
    columns = [f"p_{name}" for name in model.classes]
    expected = pd.DataFrame(model.predict_proba(HERE / "rows.csv").round(8), columns=columns)
    expected.insert(0, "predicted", model.predict(HERE / "rows.csv"))
    expected.to_csv(folder / "expected.csv", index=False)


if __name__ == "__main__":
    current = HERE / f"v{storage.FORMAT_VERSION}"
    print(f"Saved {current}" if save_fixtures(current) else f"{current} is there already")
