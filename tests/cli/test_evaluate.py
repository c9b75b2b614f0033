import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from crashsev import load_model
from crashsev.evaluation.metrics import HEADLINE
from crashsev.models import overlap
from helpers import QUICK_FIT, ROOT, cli, frame


def later(rows, seed=5):
    """Crashes with ids that the fitted model does not know."""
    made = frame(rows, seed)
    return made.assign(crash_id=f"{seed}-" + made["crash_id"])


@pytest.fixture
def evaluate(fitted, tmp_path):
    def evaluate(rows, *options, code=0):
        rows.to_csv(tmp_path / "later.csv", index=False)
        return cli("evaluate", fitted[1], tmp_path / "later.csv", *options, code=code)

    return evaluate


def test_it_sets_what_was_observed_against_what_was_expected(evaluate, fitted):
    rows = later(4000)
    found = json.loads(evaluate(rows, "--json"))
    is_ksi, p_ksi = (
        rows["severity"] != "Slight",
        1 - load_model(fitted[1]).predict_proba(rows)[:, 0],
    )
    assert list(found)[:10] == [*HEADLINE, "ksi_observed", "ksi_expected"]
    assert found["ksi_observed"] == is_ksi.sum()
    assert found["ksi_expected"] == pytest.approx(p_ksi.sum(), abs=0.06)
    assert found["ksi_auc"] == pytest.approx(roc_auc_score(is_ksi, p_ksi), abs=1e-4)
    rows.loc[::4, "severity"] = "Serious"
    assert "% more than expected. Chance does not explain it" in evaluate(rows)


def test_the_training_file_leaves_no_row(fitted):
    assert "no row is left: the model has seen all 3,000" in cli(
        "evaluate", fitted[1], fitted[0], code=1
    )


def test_a_rolling_file_gives_the_figures_of_its_new_rows_however_it_is_saved(
    evaluate, fitted, tmp_path
):
    new, known = later(1000), pd.read_csv(fitted[0], dtype=str)[500:]
    known.loc[::7, "severity"], known.loc[::5, "weather"] = "Serious", "Fog"
    rolling = pd.concat([known.sample(frac=1, random_state=0), new])
    rolling["date"] = pd.to_datetime(rolling["date"]).dt.strftime("%d/%m/%Y")
    rolling["light"] = rolling["light"].str.upper()
    rolling.rename(columns=str.upper).iloc[:, ::-1].to_csv(tmp_path / "r.csv", sep=";", index=False)
    found = json.loads(cli("evaluate", fitted[1], tmp_path / "r.csv", "--json"))
    assert found == json.loads(evaluate(new, "--json")) | {"rows_left_out": 2500}
    assert evaluate(rolling).startswith("Left out 2,500 rows")


def test_recalibrating_leaves_out_seen_rows_and_remembers_the_others(evaluate, fitted, tmp_path):
    new, model = later(1000), load_model(fitted[1])
    with pytest.warns(UserWarning, match="left out 3,000 rows"):
        rolled = model.recalibrate({"old": frame(3000), "new": new})
    rolled.save(tmp_path / "rolled")
    evaluate(new, "--recalibrate", tmp_path / "new")
    assert len({(tmp_path / one / "model.zip").read_bytes() for one in ("rolled", "new")}) == 1
    assert "no row is left" in cli("evaluate", tmp_path / "new", tmp_path / "later.csv", code=1)


def test_rows_that_were_held_out_are_scored(tmp_path):
    frame(1000).to_csv(file := tmp_path / "all.csv", index=False)
    cli("fit", file, "--out", tmp_path / "model", *QUICK_FIT)
    found = json.loads(cli("evaluate", tmp_path / "model", file, "--json"))
    assert found["rows"] == 1000 - found["rows_left_out"] == pytest.approx(200, abs=10)


def test_each_file_is_checked_by_itself_and_without_its_seen_rows(fitted, tmp_path):
    later(1000).to_csv(good := tmp_path / "good.csv", index=False)
    bad = pd.concat([frame(3000), later(200, seed=6).assign(light="")])
    bad.to_csv(tmp_path / "bad.csv", index=False)
    refusal = cli("evaluate", fitted[1], good, tmp_path / "bad.csv", code=1)
    assert "bad.csv: 'light' is blank, new or unreadable in 100%" in refusal
    assert "good.csv" not in refusal


def test_a_model_of_format_2_keeps_its_warning(tmp_path):
    model, known = load_model(ROOT / "tests/formats/v2/default"), frame(500)
    hashes = overlap._hashes(model.unseen(model.new_rows(known, {}, []), []).rows)
    replace(model, sketches=[np.unique(hashes)[:100].tolist()]).save(tmp_path)
    known.to_csv(tmp_path / "known.csv", index=False)
    later(500).to_csv(tmp_path / "later.csv", index=False)
    printed = cli("evaluate", tmp_path, tmp_path / "known.csv")
    assert "too good" in printed
    assert "Of 500 rows" in printed
    assert "warning" not in cli("evaluate", tmp_path, tmp_path / "later.csv")


def test_recalibrating_without_a_fatal_crash_keeps_their_share_of_ksi(evaluate, fitted, tmp_path):
    rows = later(2000).replace({"Fatal": "Serious"})
    rows.loc[::5, "severity"] = "Serious"
    evaluate(rows, "--recalibrate", tmp_path / "new")
    old, new = (load_model(f).predict_proba(rows).mean(0) for f in (fitted[1], tmp_path / "new"))
    assert new[0] == pytest.approx(np.mean(rows["severity"] == "Slight"), abs=0.005)
    assert new[2] / new[1] == pytest.approx(old[2] / old[1], rel=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.replace({"Serious": "Serious injury"}), "holds 'Serious injury'"),
        (lambda rows: rows[:60], "needs at least 20 KSI crashes"),
        (lambda rows: rows.drop(columns="severity"), "no column 'severity'"),
        (lambda rows: rows.assign(severity=""), "no row has a class"),
        (lambda rows: rows.assign(driver_age=""), "--unknown 'driver_age'"),
    ],
)
def test_rows_that_would_spoil_the_model_are_refused(change, message, evaluate, tmp_path):
    assert message in evaluate(change(later(1000)), "--recalibrate", tmp_path / "new", code=1)
    assert not (tmp_path / "new").exists()


def test_the_model_itself_is_not_replaced(evaluate, fitted):
    assert "another model" in evaluate(later(1000), "--recalibrate", fitted[1], code=1)
