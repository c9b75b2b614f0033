import json
import os
import shutil
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from crashsev import load_model
from crashsev.cli.predict import _reasons
from crashsev.io import delimited
from crashsev.support.errors import InputError
from helpers import QUICK_FIT, ROOT, cli, frame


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
    assert list(whole) == ["predicted", "p_ksi", "p_Slight", "p_Serious", "p_Fatal", "crash_id"]
    np.testing.assert_allclose(whole["p_ksi"], 1 - whole["p_Slight"], atol=1e-7)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    backwards, _ = predict(rows.drop(columns=["severity", "crash_id"]).iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(backwards[::-1].reset_index(drop=True), whole.iloc[:, :5])

    model = load_model(fitted[1])
    typed = rows.astype({"speed_limit": float, "vehicles": int, "date": "datetime64[s]"})
    np.testing.assert_allclose(model.predict_proba(typed), whole.iloc[:, 2:5], atol=1e-7)
    np.testing.assert_allclose(model.predict_proba(typed[7:8]), whole.iloc[7:8, 2:5], atol=1e-7)
    assert model.predict(typed).tolist() == whole["predicted"].tolist()


def test_new_and_unreadable_values_are_scored_as_unknown_and_counted(predict, fitted):
    odd, blank = frame(100), frame(100)
    odd.loc[:19, ["light", "speed_limit"]] = "Eclipse", "fast"
    blank.loc[:19, ["light", "speed_limit"]] = ""
    scored, printed = predict(odd)
    pd.testing.assert_frame_equal(scored, predict(blank)[0])
    assert "light: 20 rows" in printed
    assert "'fast'" in printed
    with pytest.warns(UserWarning, match="light: 20 rows|speed_limit: 20 rows"):
        load_model(fitted[1]).predict(odd)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("driver_age", lambda _: "", "blank, new or unreadable in 100%"),
        ("light", lambda values: "Code " + values.str[:4], "'Code Dayl'"),
        ("date", lambda _: "soon", "'soon'"),
        ("driver_age", lambda values: values + "0", "mostly far outside its training range"),
        ("speed_limit", lambda v: (v.astype(int) * 8 // 5).astype(str) + " km/h", "is in km/h"),
    ],
)
def test_a_column_unlike_its_training_one_is_refused_by_name(column, change, message, predict):
    rows = frame(200, seed=1)
    rows[column] = change(rows[column])
    refusal = predict(rows, code=1)
    assert message in refusal
    assert refusal.endswith(f"--unknown {column!r}")
    without, _ = predict(rows.drop(columns=column), "--unknown", column)
    pd.testing.assert_frame_equal(predict(rows, "--unknown", column)[0], without)


@pytest.fixture
def predict_files(fitted, tmp_path):
    def predict_files(code=0, **files):
        paths = [tmp_path / f"{name}.csv" for name in files]
        for path, rows in zip(paths, files.values()):
            rows.to_csv(path, index=False)
        return cli("predict", fitted[1], *paths, "--out", tmp_path / "p.csv", code=code)

    return predict_files


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(area=""), "'area' is blank"),
        (lambda rows: rows.assign(speed_limit="110 km/h"), "'speed_limit' is in km/h"),
        (lambda rows: rows.drop(columns="area"), "there is no column 'area'"),
        (lambda rows: rows[["crash_id"]].reindex(columns=rows.columns), "no row can be scored"),
        (lambda rows: rows.assign(date=["01/02/2020"] * 99 + ["03/25/2020"]), ""),
    ],
)
def test_a_bad_file_is_refused_by_name_beside_a_good_one(change, message, predict_files):
    refusal = predict_files(good=frame(1000, seed=1), bad=change(frame(100, seed=2)), code=1)
    assert f"bad.csv: {message}" in refusal
    assert "good.csv:" not in refusal


def test_files_too_small_to_judge_are_judged_together(predict_files):
    rows = frame(100).assign(area="")
    days = {f"day{n}": rows[n * 5 : n * 5 + 5] for n in range(6)}
    assert "the files together: 'area' is blank" in predict_files(**days, code=1)


@pytest.mark.parametrize(
    ("column", "value", "every", "message"),
    [
        ("weather", "", 3, "weather: blank in 3"),
        ("driver_age", "", 3, "driver_age: blank in 3"),
        ("vehicle_type", "Car", 1, "vehicle_type: 'Car' in 100%"),
        ("driver_age", "30", 2, "driver_age: '30' in 5"),
        ("time", "00:00", 1, "time (hour): '0' in 100%"),
    ],
)
def test_a_rise_in_one_file_is_a_warning_that_names_it(
    column, value, every, message, predict_files
):
    odd = frame(400, seed=2)
    odd.loc[::every, column] = value
    warning, written = predict_files(good=frame(2000, seed=1), odd=odd).splitlines()
    assert f"odd.csv: {message}" in warning
    assert written.startswith("2,400 rows")


def test_a_dict_of_frames_is_stacked_and_each_is_checked(fitted):
    model, rows = load_model(fitted[1]), frame(300, seed=1)
    years = {"2023": rows[:200], "2024": rows[200:]}
    np.testing.assert_allclose(model.predict_proba(years), model.predict_proba(rows))
    with pytest.raises(InputError, match=r"^2024: 'light' is blank"):
        model.predict(years | {"2024": rows[200:].assign(light="")})
    with pytest.raises(InputError, match="no data frame"):
        model.predict({})


def test_a_dict_of_linked_frames_is_told_apart_by_its_headers():
    model = load_model(ROOT / "tests/formats/v2/linked")
    paths = sorted((ROOT / "tests/formats/linked_rows").iterdir())
    frames = {f"table {n}": pd.read_csv(path) for n, path in enumerate(paths)}
    np.testing.assert_allclose(model.predict_proba(frames), model.predict_proba(paths))


@pytest.mark.parametrize(
    "cells",
    [
        {"crash_id": "Total", "vehicles": "99"},
        {
            "date": "dd/mm/yyyy",
            "time": "24hr",
            "speed_limit": "mph",
            "light": "-",
            "area": "[code]",
        },
    ],
)
def test_a_row_of_totals_or_units_keeps_its_place_and_has_no_score(cells, predict):
    rows = frame(100)[:50]
    rows.loc[20] = ""
    rows.loc[20, list(cells)] = list(cells.values())
    scored, printed = predict(rows, "--explain")
    assert scored["p_ksi"].isna().tolist() == [i == 20 for i in range(50)]
    assert "no score for 1 row: totals" in printed


@pytest.mark.parametrize("code", ["999", "-1"])
def test_a_code_for_unknown_that_training_never_had_is_missing(code, predict):
    rows = frame(100)
    coded, printed = predict(rows.replace({"vehicles": {"1": code}}))
    pd.testing.assert_frame_equal(coded, predict(rows.replace({"vehicles": {"1": ""}}))[0])
    assert f"scored as unknown ('{code}')" in printed


def test_a_reason_says_that_there_was_no_other_vehicle(tmp_path):
    rows = ROOT / "tests/formats/linked_rows"
    vehicles = pd.read_csv(rows / "vehicles.csv").query("vehicle_reference == 1")
    vehicles.to_csv(tmp_path / "vehicles.csv", index=False)
    model = load_model(ROOT / "tests/formats/v2/linked")
    given = model.new_rows(
        [rows / "crashes.csv", rows / "casualties.csv", tmp_path / "vehicles.csv"], {}, []
    )
    inputs = next(model.score(given, [])).inputs
    names = ("other_vehicle_type", "other_vehicle_age")
    pulls = {name: np.ones(len(inputs[name])) for name in names}
    with patch.object(type(model.ensemble), "contributions", return_value=pulls):
        reasons = {column[0].as_py() for column in _reasons(model, inputs).values()}
    assert reasons == {
        f"Other vehicle {field}: no other vehicle (raises the risk)" for field in ("type", "age")
    }


def test_a_missing_column_is_named_without_a_false_list_of_the_others(predict):
    refusal = predict(frame(100).drop(columns="light"), code=1)
    assert refusal.endswith("rows.csv: there is no column 'light'.")


@pytest.mark.parametrize("suffix", [".csv.gz", ".xlsx", ".parquet", ".geojson"])
def test_the_output_is_what_its_name_says(suffix, predict, fitted, tmp_path):
    rows = frame(100)[:50].assign(note="=1+1", predicted="{=2}")
    kept = ["--keep", "Note", "--keep", "predicted"]
    expected, _ = predict(rows, *kept)
    assert list(expected)[-3:] == ["crash_id", "note", "predicted (input)"]
    cli("predict", fitted[1], tmp_path / "rows.csv", "--out", out := tmp_path / f"p{suffix}", *kept)
    if suffix == ".geojson":
        features = json.loads(out.read_text())["features"]
        found = pd.DataFrame(feature["properties"] for feature in features)
        place = rows.loc[0, ["longitude", "latitude"]].astype(float).tolist()
        assert features[0]["geometry"]["coordinates"] == place
    else:
        readers = {".xlsx": partial(pd.read_excel, engine="openpyxl"), ".parquet": pd.read_parquet}
        found = readers.get(suffix, pd.read_csv)(out)
    np.testing.assert_allclose(found["p_ksi"], expected["p_ksi"])
    assert found["note"][0] == ("'=1+1" if suffix == ".csv.gz" else "=1+1")
    assert found["predicted (input)"][0] == "{=2}"
    assert "should end in" in cli(
        "predict", fitted[1], fitted[0], "--out", tmp_path / "p.xls", code=1
    )


def test_only_an_unedited_output_of_ours_is_replaced_unless_forced(predict, tmp_path):
    rows, out = frame(100)[:50], tmp_path / "p.csv"
    predict(rows)
    assert len(predict(rows[:20])[0]) == 20
    out.write_text(edited := out.read_text() + "my note\n")
    assert "--force" in predict(rows, code=1)
    assert out.read_text() == edited
    assert len(predict(rows, "--force")[0]) == 50


def test_saving_replaces_another_model_only_if_forced(fitted, tmp_path):
    folder, model = shutil.copytree(fitted[1], tmp_path / "model"), load_model(fitted[1])
    model.save(folder)
    other = model.recalibrate(frame(1000, seed=3).drop(columns="crash_id"))
    with pytest.raises(InputError, match="holds another model"):
        other.save(folder)
    other.save(folder, force=True)
    assert load_model(folder).ensemble.members == other.ensemble.members


def test_a_missing_column_is_named_and_the_old_output_stays(predict, tmp_path):
    (tmp_path / "p.csv").write_text("old")
    assert "no column 'weather'" in predict(frame(100).drop(columns="weather"), "--force", code=1)
    assert (tmp_path / "p.csv").read_text() == "old"


def test_the_input_is_never_overwritten(fitted):
    assert "would overwrite" in cli("predict", fitted[1], fitted[0], "--out", fitted[0], code=1)


def test_a_pipe_or_device_is_never_replaced(fitted, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a file" in cli("predict", fitted[1], fitted[0], "--out", tmp_path / "pipe", code=1)


@pytest.mark.parametrize("block", [4096, 9000, 2**22])
def test_a_row_s_result_does_not_depend_on_where_a_batch_ends(block, predict, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block)
    rows = frame(300)
    expected, _ = predict(rows.assign(date=["2020-02-01"] * 280 + ["2020-03-25"] * 20))
    for late in ("01/02/2020", "25/03/2020"), ("02/01/2020", "03/25/2020"):
        scored, _ = predict(rows.assign(date=[late[0]] * 280 + [late[1]] * 20))
        pd.testing.assert_frame_equal(scored, expected)
    typo = rows.assign(date=["01/02/2020"] * 299 + ["03/25/2020"])
    assert "--day-first" in predict(typo, code=1)
    pd.testing.assert_frame_equal(predict(typo, "--day-first")[0][:280], expected[:280])


def test_explain_gives_the_strongest_reasons_in_real_words(predict):
    scored, _ = predict(frame(100).assign(road_user="Motorcyclist"), "--explain")
    assert list(scored)[-4:-1] == ["reason_1", "reason_2", "reason_3"]
    assert scored["reason_1"].mode()[0] == "Road user: Motorcyclist (raises the risk)"


def test_recalibrating_follows_a_change_in_recording(fitted):
    rows = frame(8000, seed=2).drop(columns="crash_id")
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


@pytest.mark.slow
def test_a_model_of_linked_tables_takes_all_three(mirror, tmp_path):
    (tmp_path / "local.yaml").write_text("{base: york_linked, borrow: null}")
    cli("fit", tmp_path / "local.yaml", "--out", tmp_path, *QUICK_FIT)
    folder = mirror / "york/2005-2016"
    command = ["predict", tmp_path, folder / "accidents.csv", "--out", tmp_path / "p.csv"]
    assert "needs the tables of 'vehicles', 'casualties'" in cli(*command, code=1)
    assert "5,709 rows" in cli(
        *command, "--vehicles", folder / "vehicles.csv", "--casualties", folder / "casualties.csv"
    )
