import numpy as np
import pandas as pd
import pytest

import crashsev
from crashsev.studies.before_after import town, trial
from helpers import cli, grid_town

SCHEMES = pd.DataFrame(
    {
        "name": ["=Signals", "Refuge"],
        "latitude": [53.02059, 53.02059],
        "longitude": [-0.99577, -0.98082],
        "opened": ["2018-03-25", "2017-06-01"],
    }
)


@pytest.fixture(scope="module")
def rows():
    return grid_town()[0]


def metres_from(scheme, rows):
    north, east = (rows[axis] - scheme[axis] for axis in ("latitude", "longitude"))
    return np.hypot(north, east * np.cos(np.radians(scheme["latitude"]))) * 111_195


@pytest.mark.slow
def test_places_picked_for_a_bad_record_show_no_effect_and_a_halving_is_found():
    trials = pd.DataFrame(trial(*town(seed), "past KSI", seed) for seed in range(500, 516)).mean()
    assert trials["naive_placebo"] < 0.7
    assert trials["placebo"] == pytest.approx(1, abs=0.12)
    assert trials["halving"] == pytest.approx(0.5, abs=0.07)
    assert trials["holds_1"] > 0.8


def test_the_counts_are_those_of_plain_pandas(rows):
    found = crashsev.before_after(rows, SCHEMES).table
    for (_, scheme), own in zip(SCHEMES.iterrows(), found.itertuples()):
        near = rows[(metres_from(scheme, rows) <= 100) & (rows["severity"] != "Slight")]
        is_before = near["date"] < scheme["opened"]
        assert (own.ksi_before, own.ksi_after) == (is_before.sum(), (~is_before).sum())
        years = (pd.Timestamp(scheme["opened"]) - pd.Timestamp("2015")).days / 365.25
        naive = own.ksi_after / (6 - years) / (own.ksi_before / years)
        assert own.naive_ratio == pytest.approx(naive, rel=0.01)
        assert own.ratio_low < own.ratio < own.ratio_high
    assert found["name"].tolist() == ["=Signals", "Refuge", "All"]
    assert found["expected_after"][:2].sum() == pytest.approx(found["expected_after"][2], abs=0.002)
    assert set(found["verdict"][:2]) == {"too few crashes to tell"}


def test_a_fall_in_the_whole_area_is_not_put_down_to_the_schemes(rows):
    is_lost = (rows["date"] >= "2018") & (np.random.default_rng(0).random(len(rows)) < 0.5)
    schemes = SCHEMES.assign(opened="2018-01-01")
    whole, halved = (
        crashsev.before_after(one, schemes).table.iloc[-1] for one in (rows, rows[~is_lost])
    )
    assert halved["expected_after"] / whole["expected_after"] == pytest.approx(0.5, abs=0.08)


def test_a_year_that_may_be_on_either_side_is_left_out(rows):
    by_year = rows.assign(year=rows["date"].str[:4]).drop(columns="date")
    for crashes, opened in ((rows, "2018"), (by_year, "2018-05-01")):
        found = crashsev.before_after(crashes, SCHEMES.assign(opened=opened)).table.iloc[0]
        assert (found["years_before"], found["years_after"]) == pytest.approx((3, 2), abs=0.01)


def test_a_month_is_left_out_however_it_is_spelt(rows):
    found = crashsev.before_after(rows, SCHEMES.assign(opened=["April 2018", "2018-04"])).table
    assert found[["years_before", "years_after"]][:2].to_numpy().tolist() == [[3.25, 2.67]] * 2


def test_schemes_that_overlap_or_lie_outside_the_data_are_named(rows, tmp_path):
    others = [
        ["Twin", 53.02059, -0.9951, "2018-03-25"],
        ["Swapped", -0.99, 53.02, "2018-01-01"],
        ["Old", 53.03, -0.98, "2001-01-01"],
        ["New", 53.04, -0.98, "2030-01-01"],
    ]
    rows.to_csv(tmp_path / "a.csv", index=False)
    pd.concat([SCHEMES, pd.DataFrame(others, columns=SCHEMES.columns)]).to_csv(tmp_path / "s.csv")
    command = "before-after", tmp_path / "a.csv", "--schemes", tmp_path / "s.csv", "--out"
    printed, found = (
        cli(*command, tmp_path / "o.csv"),
        pd.read_csv(tmp_path / "o.csv", index_col="name"),
    )
    for said in (
        "Twin: It overlaps '=Signals'",
        "Swapped: It lies outside the data. Its latitude and longitude",
        "Old: It opened outside",
    ):
        assert said in printed
    assert found["ratio"][["Swapped", "Old", "New"]].isna().all()
    either = np.minimum(
        *(metres_from({"latitude": 53.02059, "longitude": x}, rows) for x in (-0.99577, -0.9951))
    )
    counted = found.loc[["'=Signals", "Twin"], ["crashes_before", "crashes_after"]].sum(axis=None)
    assert counted == (either <= 100).sum()
    cli(*command, tmp_path / "o.geojson")
    cli(*command, tmp_path / "o.xlsx")
    assert "being read" in cli(*command, tmp_path / "s.csv", "--force", code=1)
    nothing = crashsev.before_after(rows, SCHEMES.assign(opened="2030"))
    assert nothing.summary.startswith("No scheme could be assessed")


def test_a_schemes_file_as_people_save_it_gives_the_same_result(rows, tmp_path):
    typed = SCHEMES.assign(opened=["25/03/2018", "01/06/2017"]).set_axis(
        ["Scheme Name", "Lat", "LONG", "Date opened"], axis=1
    )
    (path := tmp_path / "s.csv").write_text(
        "Our schemes\n\n" + typed.to_csv(sep=";", decimal=",", index=False)
    )
    expected = crashsev.before_after(rows, SCHEMES).table
    pd.testing.assert_frame_equal(crashsev.before_after(rows, path, day_first=True).table, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"latitude": [53.02, 530.2]}, r"row 2 of the schemes \('Refuge'\): latitude is '530.2'"),
        ({"longitude": ["", -1]}, r"row 1 .*longitude is blank"),
        ({"opened": ["2018-01-01", "spring"]}, r"row 2 .*opened is 'spring'"),
        ({"opened": ["01/02/2018", "03/04/2017"]}, "--day-first"),
        ({"opened": ["2010-11", "2018"]}, "row 1 .*a month or a financial year"),
        (SCHEMES.iloc[0].to_dict(), "row 2 .*an earlier row is the same scheme"),
        ({"name": ["A", "all"]}, "row 2 .*kept for the row of totals"),
    ],
)
def test_a_bad_schemes_file_gets_its_row_and_its_cause(change, message, rows):
    with pytest.raises(ValueError, match=message):
        crashsev.before_after(rows, SCHEMES.assign(**change))
    with pytest.raises(ValueError, match="It lacks 'opened'"):
        crashsev.before_after(rows, SCHEMES.drop(columns="opened"))
