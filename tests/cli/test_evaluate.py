import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from crashsev import load_model
from crashsev.evaluation.metrics import HEADLINE
from helpers import cli, frame


@pytest.fixture
def evaluate(fitted, tmp_path):
    def evaluate(rows, *options, code=0):
        rows.to_csv(tmp_path / "later.csv", index=False)
        return cli("evaluate", fitted[1], tmp_path / "later.csv", *options, code=code)

    return evaluate


def test_it_sets_what_was_observed_against_what_was_expected(evaluate, fitted):
    rows = frame(4000, seed=5)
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
    assert "more than chance explains" in evaluate(rows)


def test_it_says_when_it_is_given_the_training_file(fitted):
    assert "its scores are too good" in cli("evaluate", fitted[1], fitted[0])


def test_it_knows_the_rows_that_it_was_fitted_on_in_another_file(evaluate, fitted, tmp_path):
    later, known = frame(3000, seed=5), pd.read_csv(fitted[0])
    resaved = pd.concat([later, known]).sample(frac=1, random_state=0)
    assert "too good" in evaluate(resaved.assign(light=resaved["light"].str.upper()))
    assert "too good" not in evaluate(later, "--recalibrate", tmp_path / "new")
    assert "too good" in cli("evaluate", tmp_path / "new", tmp_path / "later.csv")


def test_recalibrating_without_a_fatal_crash_keeps_their_share_of_ksi(evaluate, fitted, tmp_path):
    rows = frame(2000, seed=5).replace({"Fatal": "Serious"})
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
    assert message in evaluate(
        change(frame(1000, seed=5)), "--recalibrate", tmp_path / "new", code=1
    )
    assert not (tmp_path / "new").exists()


def test_the_model_itself_is_not_replaced(evaluate, fitted):
    assert "another model" in evaluate(frame(1000, seed=5), "--recalibrate", fitted[1], code=1)
