"""One row is one crash, unless there is evidence otherwise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crashsev.support.errors import InputError
from helpers import cli, opened, town

PLACE = ["latitude", "longitude", "road"]


def people(rows, seed=0):
    """One to three rows for each crash, with ages of their own, in no order."""
    rng = np.random.default_rng(seed)
    rows = rows.loc[rows.index.repeat(rng.integers(1, 4, len(rows)))]
    rows = rows.assign(age=rng.integers(17, 90, len(rows))).sample(frac=1, random_state=seed)
    return rows.rename(columns={"severity": "casualty severity"})


@settings(max_examples=12)
@given(st.sets(st.sampled_from(["date", "time", "road", "latitude"])), st.booleans())
def test_a_shared_point_day_or_road_merges_no_crashes(dropped, is_sorted):
    rows = town(300).drop(columns=["crash_id", *dropped])
    rows = rows.assign(month=rows.index // 25 + 1, municipality=rows.index // 3 + 100)
    assert opened(rows if is_sorted else rows.sample(frac=1, random_state=0)).data.n_crashes == 300


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: rows.drop(columns=["date", "time", *PLACE]),
        lambda rows: rows.rename(columns={"crash_id": "eset"}).drop(columns=PLACE),
        lambda rows: rows.drop(columns="crash_id"),
        lambda rows: rows.drop(columns=["crash_id", "latitude"]),
        lambda rows: rows.assign(crash_id=np.arange(len(rows))),
        lambda rows: rows.assign(crash_id=rows["crash_id"].where(rows["crash_id"] % 30 > 0)),
    ],
)
def test_a_crash_s_people_count_as_one_crash_and_stay_together(change):
    rows = people(town(400))
    source = opened(change(rows))
    data = source.data
    assert data.n_crashes == 400
    assert (rows.assign(group=data.groups).groupby("crash_id")["group"].nunique() == 1).all()
    assert source.counted()[1].startswith("400 crashes, told apart by")
    assert f"{len(rows):,} people" in source.counted()[1]


def test_two_crashes_with_ids_of_their_own_stay_two_at_one_time_and_place():
    rows = town(400)
    twin = rows[:3].assign(crash_id=[1, 2, 3], age=50)
    assert opened(pd.concat([rows, twin])).data.n_crashes == 403


def test_ids_that_start_again_count_with_their_year():
    years = [town(200, year, (year, year)).assign(year=year) for year in (2020, 2021)]
    data = opened(pd.concat(years).drop(columns="date")).data
    assert (data.n_crashes, data.counted_by) == (400, ("crash_id", "year"))


def test_repeated_rows_are_reported_and_their_crashes_count_once():
    rows = town(400)
    source = opened(pd.concat([rows, rows[:7]]))
    assert source.data.n_crashes == 400
    assert source.counted()[-1].startswith("7 rows repeat an earlier row")


def test_copies_that_are_kept_on_one_side_still_count_apart():
    rows = town(300).drop(columns="time")
    data = opened(pd.concat([rows, rows.assign(crash_id=rows["crash_id"] + 1000)])).data
    assert (data.n_crashes, len(set(data.groups)) <= 300) == (600, True)


def test_each_command_says_what_it_counted(fitted, tmp_path):
    file, model, printed = fitted
    crashes = f"{pd.read_csv(file)['crash_id'].nunique():,} crashes"
    said = [printed, cli("sites", file, "--out", tmp_path / "s.csv")]
    said += [cli("init", file, "--out", tmp_path / "d.yaml")]
    said += [cli("predict", model, file, "--out", tmp_path / "p.csv")]
    assert all(crashes in one and "told apart by 'crash_id'" in one for one in said)


@pytest.mark.parametrize(
    ("path", "options", "crashes", "ksi"),
    [
        ("albany/crashes_2014-2018.zip", {}, 3115, 73),
        ("albany/crashes_2019-2023.zip", {}, 2757, 107),
        ("more/barcelona_2018.csv.gz", {}, 4993, 122),
        ("more/berlin_2019.csv.gz", {}, 13_390, 2016),
        ("more/finland_2019.csv.gz", {}, 5099, 65),
        ("more/porto_alegre.csv.gz", {}, 4153, 23),
        ("more/seoul.csv.gz", {"encoding": "cp949"}, 3752, 721),
        ("more/france_seine_maritime_2019_2023.zip", {}, 3561, 1522),
    ],
)
def test_other_authorities_files_are_counted_rightly(path, options, crashes, ksi, mirror):
    data = opened(mirror / path, **options).data
    assert (data.n_crashes, len(set(data.crash[data.is_ksi]))) == (crashes, ksi)


@pytest.mark.parametrize("dropped", [[], ["date"], ["date", "time"]])
def test_a_number_that_several_forces_use_merges_none_of_their_crashes(dropped):
    rows = town(300).drop(columns=dropped).assign(crash_id=lambda r: r.index % 280)
    rows["latitude"] += rows.index * 1e-5
    assert opened(rows).data.n_crashes == 300


def test_two_columns_may_together_be_the_crash_s_id():
    rows = town(300).drop(columns=["date", "time"])
    rows = rows.assign(force=rows.index // 100, crash_id=rows.index % 100)
    data = opened(rows, meaning={"force": "crash_id", "crash_id": "crash_id"}).data
    assert (data.n_crashes, set(data.counted_by)) == (300, {"force", "crash_id"})


def test_people_whose_crash_is_only_on_its_first_row_are_not_dropped():
    rows = people(town(300)).sort_index()
    rows = rows.astype(str).assign(weather=np.resize(["Fine", "Rain"], len(rows)))
    rows.loc[rows.index.duplicated(), rows.columns.drop(["age", "casualty severity"])] = ""
    with pytest.raises(InputError, match="fill them down"):
        opened(rows)


def test_a_vehicle_s_own_year_does_not_part_its_crash():
    rows = people(town(300))
    assert opened(rows.assign(year=2000 + np.arange(len(rows)) % 19)).data.n_crashes == 300


def test_a_street_or_town_that_differs_within_a_crash_is_not_the_crash_s():
    rows = people(town(300)).drop(columns="road")
    own = np.arange(len(rows))
    d = opened(rows.assign(address=[f"Lane {i % 90}" for i in own], town=own % 7)).data.declaration
    assert (d.meanings["address"], "town" in d.meanings) == ("personal", False)


def test_crashes_that_share_only_a_junction_may_be_parted_by_a_split():
    data = opened(town().drop(columns=["crash_id", "date", "time"])).data
    assert not data.declaration.moment
    assert len(set(data.groups)) > 800
