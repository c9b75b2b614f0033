"""The screen, copies and oversampled files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE, RandomOverSampler

import crashsev
from crashsev.auditing.leaks import screen
from crashsev.data.loading import load
from crashsev.io.columns import Categories
from crashsev.schema.options import DataOptions
from crashsev.studies.fits.simulations import drops_an_honest_column
from crashsev.studies.trust import planted
from crashsev.support.errors import InputError
from helpers import frame, simulate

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


@given(st.sampled_from([300, 1000, 5000]), st.integers(0, 10**5))
def test_honest_columns_stay_at_any_size(rows, seed):
    assert not drops_an_honest_column(rows, seed)["dropped"]


def test_a_column_at_the_honest_limit_is_dropped_at_most_once_in_100(crashes):
    rng = np.random.default_rng(0)
    rare = crashes[np.unique(crashes.groups, return_index=True)[1][:400]]
    columns = (rng.random(400) < np.where(rare.is_ksi, 0.25, 0.05) for _ in range(300))
    assert sum(bool(alone(rare, Categories(x.astype(int), ("a", "b")))) for x in columns) <= 3


def test_every_kind_of_planted_leak_is_found():
    data = simulate(8000)
    assert [(kind, size) for kind, size, x in planted(data, 0) if not alone(data, x)] == []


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
    rows, chance = single(3000), np.random.default_rng(0).random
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
