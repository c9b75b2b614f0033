import os

import numpy as np
import pandas as pd
import pytest

from crashsev import load_model
from crashsev.reading import delimited
from crashsev.support.errors import InputError
from helpers import cli, frame


@pytest.fixture
def predict(fitted, tmp_path):
    def predict(rows, *options, code=0):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        printed = cli(
            "predict",
            fitted[1],
            tmp_path / "rows.csv",
            "--out",
            tmp_path / "p.csv",
            *options,
            code=code,
        )
        return printed if code else (pd.read_csv(tmp_path / "p.csv"), printed)

    return predict


def test_each_row_gets_its_probabilities_in_order_however_it_is_batched(
    predict, fitted, monkeypatch
):
    rows = frame(1000, seed=1)
    whole, _ = predict(rows)
    assert list(whole) == ["predicted", "p_ksi", "p_Slight", "p_Serious", "p_Fatal"]
    np.testing.assert_allclose(whole["p_ksi"], 1 - whole["p_Slight"], atol=1e-7)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    backwards, _ = predict(rows.drop(columns=["severity", "crash_id"]).iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(backwards[::-1].reset_index(drop=True), whole)

    model = load_model(fitted[1])
    typed = rows.astype({"speed_limit": float, "vehicles": int, "date": "datetime64[s]"})
    np.testing.assert_allclose(model.predict_proba(typed), whole.iloc[:, 2:], atol=1e-7)
    np.testing.assert_allclose(model.predict_proba(typed[7:8]), whole.iloc[7:8, 2:], atol=1e-7)
    assert model.predict(typed).tolist() == whole["predicted"].tolist()


def test_new_and_unreadable_values_are_scored_as_unknown_and_counted(predict, fitted):
    rows = frame(100)
    odd, printed = predict(rows.assign(light="Eclipse", speed_limit="fast"))
    pd.testing.assert_frame_equal(odd, predict(rows.assign(light="", speed_limit=""))[0])
    assert "light: 100 rows" in printed
    assert "'fast'" in printed
    with pytest.warns(UserWarning, match="light: 100 rows"):
        load_model(fitted[1]).predict(rows.assign(light="Eclipse"))


def test_a_missing_column_is_named_and_the_old_output_stays(predict, tmp_path):
    (tmp_path / "p.csv").write_text("old")
    assert "no column 'weather'" in predict(frame(100).drop(columns="weather"), code=1)
    assert (tmp_path / "p.csv").read_text() == "old"


def test_the_input_is_never_overwritten(fitted):
    assert "would overwrite" in cli("predict", fitted[1], fitted[0], "--out", fitted[0], code=1)


def test_a_pipe_or_device_is_never_replaced(fitted, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a file" in cli("predict", fitted[1], fitted[0], "--out", tmp_path / "pipe", code=1)


def test_dates_keep_one_order_of_day_and_month_across_batches(predict, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    rows = frame(300)
    expected, _ = predict(rows.assign(date=["2020-03-25"] + ["2020-02-01"] * 299))
    pd.testing.assert_frame_equal(
        predict(rows.assign(date=["25/03/2020"] + ["01/02/2020"] * 299))[0], expected
    )
    late = rows.assign(date=["01/02/2020"] * 299 + ["25/03/2020"])
    assert "--day-first" in predict(late, code=1)
    assert "another order" in predict(late, "--month-first", code=1)


def test_explain_gives_the_strongest_reasons_in_real_words(predict):
    scored, _ = predict(frame(100).assign(road_user="Motorcyclist"), "--explain")
    assert list(scored)[-3:] == ["reason_1", "reason_2", "reason_3"]
    assert scored["reason_1"].mode()[0] == "Road user: Motorcyclist (raises the risk)"


def test_recalibrating_follows_a_change_in_recording(fitted):
    rows = frame(8000, seed=2)
    rows.loc[rows.index % 4 == 0, "severity"] = "Serious"
    model = load_model(fitted[1])
    updated = model.recalibrate(rows[:3000])
    before, after = (
        m.predict_proba(rows[3000:])[:, 0].mean() - (rows["severity"][3000:] == "Slight").mean()
        for m in (model, updated)
    )
    assert abs(after) < 0.03 < 0.15 < before
    with pytest.raises(InputError, match="rule should be one of"):
        model.predict(rows, rule="least_cost")


def test_a_model_of_linked_tables_takes_all_three(mirror, tmp_path):
    (tmp_path / "local.yaml").write_text("{base: york_linked, borrow: null}")
    cli("fit", tmp_path / "local.yaml", "--out", tmp_path)
    folder = mirror / "york/2005-2016"
    command = ["predict", tmp_path, folder / "accidents.csv", "--out", tmp_path / "p.csv"]
    assert "need the vehicle and casualty tables" in cli(*command, code=1)
    assert "5,709 rows" in cli(
        *command, "--vehicles", folder / "vehicles.csv", "--casualties", folder / "casualties.csv"
    )
