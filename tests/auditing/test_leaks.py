"""The screen, copies and oversampled files."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE, RandomOverSampler

import crashsev
from crashsev.auditing.association import Table, binned, of_auc
from crashsev.auditing.leaks import screen
from crashsev.data.loading import load
from crashsev.evaluation.metrics import auc
from crashsev.io.columns import Categories
from crashsev.schema.options import DataOptions
from crashsev.studies.fits.simulations import drops_an_honest_column
from crashsev.support.errors import InputError
from helpers import frame, opened, town

QUICK = {"best.candidates": ["lightgbm"], "best.folds": 2, "classical.models": []}


def single(rows, seed=0):
    """One row per crash, with no id, date or place."""
    crashes = frame(2 * rows, seed).drop_duplicates("crash_id").reset_index(drop=True)
    width = np.random.default_rng(seed).uniform(3, 9, len(crashes)).round(1)
    return crashes.drop(columns=["crash_id", "date", "time", "latitude", "longitude"]).assign(
        w=width
    )


def noise(rows):
    crashes = single(rows)
    return crashes.assign(severity=np.random.default_rng(1).permutation(crashes["severity"]))


def alone(data, values):
    declaration = data.declaration.model_copy(update={"inputs": {"x": "category"}})
    return screen(replace(data, inputs={"x": values}, declaration=declaration))


@settings(max_examples=12)
@given(st.sampled_from([300, 1000, 5000]), st.integers(0, 10**5))
def test_honest_columns_stay_at_any_size(rows, seed):
    assert not drops_an_honest_column(rows, seed)["dropped"]


def held_back(rows, **options):
    return screen(opened(rows, **options).data)


def with_column(name, make, n=2500, seed=0):
    """`make` is given a generator, and whether each crash is KSI."""
    rows = town(n, seed)
    return rows.assign(
        **{name: make(np.random.default_rng(seed + 1), rows["severity"] != "Slight")}
    )


def flag(severe, others, labels=("Yes", "No")):
    return lambda rng, ksi: np.where(rng.random(len(ksi)) < np.where(ksi, severe, others), *labels)


def test_a_moderate_column_in_a_small_file_is_seldom_held_back(crashes):
    rng = np.random.default_rng(0)
    few = crashes[np.unique(crashes.groups, return_index=True)[1][:400]]
    columns = (rng.random(400) < np.where(few.is_ksi, 0.35, 0.2) for _ in range(200))
    assert sum(bool(alone(few, Categories(x.astype(int), ("a", "b")))) for x in columns) <= 6


@pytest.mark.parametrize(
    ("header", "is_held"),
    [
        ("VAR_9", True),
        ("alcohol", True),
        ("crash_type", False),
        ("road_user", False),
        ("light", False),
    ],
)
def test_a_strong_column_stays_only_if_it_is_known_at_the_crash(header, is_held):
    rows = with_column(header, flag(0.9, 0.05, ("Kind one", "Kind two")))
    assert list(held_back(rows)) == [header] * is_held


def test_the_user_s_word_keeps_a_column_and_the_score_on_each_side_is_printed(capsys):
    rows = with_column("VAR_9", flag(0.9, 0.05), n=900)
    assert not held_back(rows, meaning={"VAR_9": "crash_type"})
    settings = QUICK | {"split.test_size": 0.2}
    assert "VAR_9" in crashsev.fit(rows, input="VAR_9", settings=settings).model.inputs
    assert "VAR_9" not in crashsev.fit(rows, settings=settings, verbose=True).model.inputs
    said = re.search(
        r"is (\S+) without what was held back, and (\S+) with it.*--input", capsys.readouterr().out
    )
    assert float(said[1]) < 0.7 < 0.88 < float(said[2])


def test_labels_that_name_road_users_keep_a_column_whatever_its_header():
    assert not held_back(with_column("VAR_9", flag(0.9, 0.05, ("Motorrad", "Pkw"))))


@pytest.mark.parametrize(("header", "size"), [("x17", 3000), ("y2", 3)])
def test_a_header_that_only_looks_like_a_coordinate_does_not_shield_a_leak(header, size):
    rows = with_column(header, lambda rng, ksi: (size * (5 + rng.normal(2 * ksi))).round(2))
    assert list(held_back(rows)) == [header]


def test_an_unrecognised_copy_of_a_road_user_field_stays():
    rows = with_column("road_user", flag(0.6, 0.1, ("Pedestrian", "Driver")))
    assert not held_back(rows.assign(VAR_9=rows["road_user"].str[0] + "x"))


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("age", lambda values: 41, "default or imputed"),
        ("age", lambda values: values.round(-1), "rounded to 10"),
        ("age", lambda values: np.nan, "blank"),
        ("latitude", lambda values: values.round(2), "rounded to 0.01"),
        ("light", lambda values: "Not recorded", "blank or unknown"),
        ("speed_limit", lambda values: 0, "is 0"),
        ("speed_limit", lambda values: 30, "default"),
        ("road", lambda values: "Police station", "default"),
    ],
)
def test_recording_that_goes_with_slight_crashes_is_a_leak(name, spoil, cause):
    rows, rng = town(2500), np.random.default_rng(1)
    rows["latitude"] += rng.normal(0, 0.003, len(rows)).round(5)
    is_chosen = rng.random(len(rows)) < 0.7
    for chosen, is_leak in ((is_chosen, False), (is_chosen & (rows["severity"] == "Slight"), True)):
        found = held_back(rows.assign(**{name: rows[name].mask(chosen, spoil(rows[name]))}))
        assert {n: cause in why for n, why in found.items()} == ({name: True} if is_leak else {})


def test_a_default_that_every_slight_crash_has_is_a_leak():
    rows = town(2500)
    assert list(
        held_back(rows.assign(light=rows["light"].mask(rows["severity"] == "Slight", "Daylight")))
    ) == ["light"]


def test_blanks_that_only_say_there_was_no_pedestrian_are_no_leak():
    rows = with_column("pedestrian_action", flag(0.4, 0.08, ("Crossing", "")))
    rows.loc[(rows["pedestrian_action"] != "") & (rows.index % 2 == 0), "pedestrian_action"] = (
        "Walking"
    )
    assert not held_back(rows)


@pytest.mark.parametrize(("columns", "is_held"), [(1, False), (7, True)])
def test_moderate_columns_are_held_back_if_together_they_are_strong(columns, is_held):
    rows, rng = town(3000), np.random.default_rng(1)
    names = [f"VAR_{n}" for n in range(columns)]
    rows[names] = (
        rng.normal(size=(3000, columns)) + 0.55 * (rows[["severity"]] != "Slight").to_numpy()
    ).round(2)
    rows["VAR_99"] = rng.normal(size=3000).round(2)
    found = set(held_back(rows))
    assert found <= set(names)
    assert len(found) == 7 * is_held


def test_a_score_s_information_value_is_its_squared_distance():
    data = opened(town(20_000)).data
    score = (np.random.default_rng(0).normal(size=len(data)) + 0.8 * data.is_ksi).astype("f")
    assert Table.of(binned(score, data), data).association(1).value == pytest.approx(0.64, abs=0.06)
    assert of_auc(auc(data.is_ksi, score)) == pytest.approx(0.64, abs=0.06)


def test_a_leak_spread_over_many_small_levels_is_found(crashes):
    codes = np.random.default_rng(0).integers(100, size=len(crashes)) + 100 * crashes.is_ksi
    assert "certain levels" in alone(crashes, Categories(codes, tuple(map(str, range(200)))))["x"]


def test_names_that_only_sound_like_outcomes_or_ids_stay():
    rows, rng = single(1000), np.random.default_rng(0)
    innocent = ["Adjusted speed limit", "Distance to hospital", "Deprivation index", "Gravier"]
    guilty = ["ISS", "Alcohol test result", "Krankenhaus", "Report type"]
    rows[innocent + guilty] = rng.integers(1, 90, (len(rows), 8))
    rows["DTV"] = rng.choice(60_000, len(rows), replace=False) + 200
    rows["Vorgang"] = rng.permutation(len(rows))
    rows["Ort"] = [f"Weg {n}" for n in rng.zipf(1.1, len(rows))]
    data = load(rows, DataOptions()).data
    assert screen(data).keys() == set(guilty)
    assert {*innocent, "DTV", "Ort"} <= data.inputs.keys()
    assert "Vorgang" not in data.inputs


def test_that_a_pedestrian_is_always_injured_is_no_leak():
    rows, chance = single(3000), np.random.default_rng(1).random
    unhurt = (rows["severity"] == "Slight") & (chance(len(rows)) < 0.6)
    rows.loc[unhurt & (rows["road_user"] != "Pedestrian"), "severity"] = "No injury"
    rows["n"] = ((rows["severity"] != "No injury") & (chance(len(rows)) < 0.3)).astype(int)
    assert list(screen(load(rows, DataOptions()).data)) == ["n"]


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_copies_stay_together_whatever_their_ids(jitter):
    rows = noise(800)
    doubled = pd.concat([rows] * 3, ignore_index=True)
    doubled["w"] += np.random.default_rng(0).normal(0, jitter, len(doubled))
    doubled.insert(0, "crash_id", doubled.index)
    groups = load(doubled, DataOptions()).data.groups.reshape(3, -1)
    assert (groups == groups[0]).all(0).mean() > 0.95
    assert len(set(groups[0])) > 0.95 * len(rows)
    assert crashsev.fit(doubled, settings=QUICK).metrics["best"]["none"]["ksi_auc"] < 0.58


@pytest.mark.parametrize("sampler", [RandomOverSampler, SMOTE])
@pytest.mark.parametrize("with_ids", [False, True])
def test_an_oversampled_file_is_refused_and_the_audit_says_why(sampler, with_ids):
    rows = noise(1500)
    coded = rows.drop(columns="severity").apply(lambda column: pd.factorize(column, sort=True)[0])
    X, y = sampler(random_state=0).fit_resample(coded, rows["severity"])
    grown = X.assign(severity=y, **{"crash_id": X.index} if with_ids else {})
    with pytest.raises(InputError, match="resampled already"):
        crashsev.fit(grown)
    assert "resampled" in crashsev.audit(grown).table["kind"].tolist()


def test_an_undersampled_file_is_no_leak():
    rows = single(3000).replace({"Fatal": "Serious"})
    even = rows.groupby("severity").head((rows["severity"] == "Serious").sum())
    assert crashsev.fit(even, settings=QUICK).metrics["best"]["none"]["ksi_auc"] > 0.6
