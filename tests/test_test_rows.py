"""Test rows shape nothing. Each arm runs from a file, so it makes its own split."""

import json
import zipfile
from contextlib import chdir

import numpy as np
import pytest

import crashsev
from crashsev.io.archives import sha256
from crashsev.models.predictions import Predictions
from crashsev.pipeline.stage import StageFiles
from crashsev.preprocessing.splitting import split
from crashsev.schema.declaration import builtin
from crashsev.settings.methods import built_in
from crashsev.settings.sections import Split
from helpers import SMALL_NETWORK, frame, run_stages, simulate

ROWS = 2000
SETTINGS = SMALL_NETWORK | {
    "resamplers": ["smote_enn"],
    "select": {"method": "anova", "keep": 9},
    "classical": {"models": [name for name in built_in("model") if name != "bilstm"], "trees": 5},
    "best": {"folds": 2},
}
RESULTS = ("evaluation/tables.json", "audit/findings.json")
RESULTS += ("explanation/tables.json", "explanation/card.json")
TRAINING = ("fetch", "clean", "encode", "split", "resample")
TRAINING += ("train_classical", "train_bilstm", "train_best")


def arms(by, every):
    """The rows; a copy in which every nth test row is altered; and which rows those are."""
    rows = frame(ROWS)
    altered, chosen = rows.copy(), split(simulate(ROWS), Split(by=by))[1][::every]
    altered.loc[chosen, ["speed_limit", "light"]] = "999", "New"
    if by == "date":  # A split by crash is stratified, so other labels would make another split.
        altered.loc[chosen, "severity"] = np.resize(["Fatal", "Serious", "Slight"], len(chosen))
    altered.loc[chosen, "weather"] = altered.loc[chosen, "severity"]  # A leak, in these rows alone.
    return rows, altered, chosen


def through_the_stages(rows, settings, folder, stages=TRAINING):
    folder.mkdir()
    rows.to_csv(file := folder / "rows.csv", index=False)
    declared = builtin("simulated").as_written() | {"simulate": None}
    declared["files"] = [{"path": str(file), "sha256": sha256(file)}]
    run_stages(folder, settings | {"run": ["own"], "datasets": {"own": declared}}, stages)
    with chdir(folder):
        return folder / StageFiles("own").model, Predictions.load(
            *StageFiles("own").predictions.values()
        )


def through_fit(rows, settings, folder):
    result = crashsev.fit(rows, settings=settings)
    result.model.save(folder)
    return folder, result.predictions


def fitted_state(folder):
    with zipfile.ZipFile(folder / "model.zip") as archive:
        state = {name: archive.read(name) for name in archive.namelist()}
    return state | {"about.json": json.loads(state["about.json"])["inputs"]}


@pytest.mark.parametrize("by", ["crash", "date"])
@pytest.mark.parametrize("run", [through_the_stages, through_fit])
def test_altering_the_test_rows_changes_no_model(run, by, tmp_path):
    rows, altered, chosen = arms(by, every=2)
    settings = SETTINGS | {"split": {"by": by, "test_size": 0.2}}
    model, before = run(rows, settings, tmp_path / "a")
    same_model, after = run(altered, settings, tmp_path / "b")
    assert fitted_state(model) == fitted_state(same_model)
    untouched = ~np.isin(before.row, chosen)
    assert before.row.tolist() == after.row.tolist()
    for name, one in before.runs.items():
        p, q = one.probabilities, after.runs[name].probabilities
        np.testing.assert_allclose(p[untouched], q[untouched], atol=1e-12, err_msg=str(name))
        assert (one.balanced == after.runs[name].balanced)[untouched].all()
        assert name[0] == "majority" or not np.allclose(p, q)


@pytest.mark.slow
def test_a_run_on_validation_rows_is_the_same_whatever_the_test_rows_hold(tmp_path):
    rows, altered, _ = arms("date", every=1)
    settings = SETTINGS | {"split": {"by": "date", "score": "validation"}}
    stages = (*TRAINING, "evaluate", "audit", "explain", "report")
    made = []
    for name, content in (("a", rows), ("b", altered)):
        through_the_stages(content, settings, tmp_path / name, stages)
        files = [tmp_path / name / "data/own" / result for result in RESULTS]
        made.append({file.parts[-2:]: file.read_bytes() for file in files})
        card = json.loads(made[-1].pop(("explanation", "card.json")))
        made[-1] |= {"card": card | {"data_sha256": None}}
        made[-1]["own.json"] = (tmp_path / name / "metrics/own.json").read_bytes()
    assert made[0] == made[1]
    assert json.loads(made[0]["own.json"])["scored_on"] == "validation"
    assert "the test rows were not used" in (tmp_path / "a/reports/own/report.html").read_text()

    results = [crashsev.fit(content, settings=settings) for content in (rows, altered)]
    assert results[0].metrics == results[1].metrics
    assert results[0].findings == results[1].findings
