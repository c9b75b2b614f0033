import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from crashsev.safety.trends import trends, yearly_change
from crashsev.safety.years import Years
from helpers import opened

YEARS = np.arange(2011, 2021)


def found(source, **options):
    loaded = opened(source, **options)
    table = loaded.every_column()
    tables, notes = trends(loaded, table, Years.of(loaded.data, table))
    return tables["trends"].set_index("group"), " ".join(notes)


def crashes(seed=0, n=6000):
    """As many in each year, in two areas."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2011-01-01", "2020-12-31")
    rows = {
        "crash_id": np.arange(n) + 100_000,
        "date": np.sort(rng.choice(days, n)).astype("datetime64[D]").astype(str),
        "district": rng.choice(["North", "South"], n),
        "light": rng.choice(["Daylight", "Dark"], n),
        "severity": rng.choice(["Slight", "Serious", "Fatal"], n, p=[0.7, 0.27, 0.03]),
    }
    return pd.DataFrame(rows)


def test_it_is_statsmodels_quasi_poisson_regression():
    counts = np.array([101, 161, 93, 95, 60, 62, 63, 51, 58, 75])
    model = sm.GLM(counts, sm.add_constant(YEARS - 2015), sm.families.Poisson())
    fit = model.fit(scale="X2", use_t=True)
    assert yearly_change(YEARS, counts) == pytest.approx(
        np.expm1([fit.params[1], *fit.conf_int()[1]])
    )


@pytest.mark.slow
@pytest.mark.parametrize("years", [3, 5, 10])
def test_the_interval_holds_the_truth_when_years_differ_by_more_than_chance(years):
    rng = np.random.default_rng(0)
    means = 200 * 0.95 ** np.arange(years) * rng.gamma(50, 1 / 50, (300, years))
    changes = [yearly_change(YEARS[:years], counts) for counts in rng.poisson(means)]
    assert np.mean([one.low > -0.05 or one.high < -0.05 for one in changes]) < 0.08
    assert years == 3 or not np.isnan(changes).any()


def test_linked_people_count_by_their_own_injury_mode_and_age():
    rows, rng = crashes(n=1500), np.random.default_rng(1)
    units = rows[["crash_id"]].loc[rows.index.repeat(2)].assign(unit_no=[1, 2] * len(rows))
    units["vehicle_type"] = rng.choice(["Car", "Motorcycle", "Bicycle"], len(units))
    people = units.assign(role="Driver", age=rng.integers(5, 90, len(units)))
    people["injury"] = np.column_stack([rows["severity"], ["Slight"] * len(rows)]).ravel()
    tables = {"crashes": rows, "vehicles": units, "people": people.drop(columns="vehicle_type")}
    table, _ = found(tables, target="severity", meaning={"role": "road_user"}, since=2013)
    ksi = people[(people["injury"] != "Slight") & (rows["date"] >= "2013")[people.index].to_numpy()]
    assert table["ksi"]["Motorcyclists"] == (ksi["vehicle_type"] == "Motorcycle").sum()
    assert table["ksi"]["65 and over"] == (ksi["age"] >= 65).sum()
    assert table.loc["All", ["unit", "ksi", "killed"]].tolist() == [
        "people",
        len(ksi),
        (ksi["injury"] == "Fatal").sum(),
    ]


def test_counts_of_people_are_added_up_once_for_each_crash():
    rows, rng = crashes(n=900).drop(columns="severity"), np.random.default_rng(1)
    rows[["killed", "seriously injured", "slightly injured"]] = rng.poisson([0.1, 0.4, 1], (900, 3))
    total = found(rows.loc[rows.index.repeat(2)])[0].loc["All"]
    assert (total["killed"], total["ksi"]) == (
        rows["killed"].sum(),
        rows[["killed", "seriously injured"]].sum(axis=None),
    )


def without_late_months(rows):
    return rows[rows["date"] < "2020-04"]


def without_an_area(rows):
    return rows[(rows["date"] < "2018") | (rows["district"] == "North")]


def recorded_more_severely(rows):
    is_moved = (rows["date"] >= "2016") & (rows["severity"] == "Slight") & (rows.index % 3 == 0)
    return rows.assign(severity=rows["severity"].mask(is_moved, "Serious"))


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (without_late_months, "leaves out 2020"),
        (without_an_area, "leave out South"),
        (recorded_more_severely, "In 2016 the share of crashes recorded as KSI changed"),
    ],
)
def test_what_only_changed_in_the_records_is_no_trend(change, note):
    table, notes = found(change(crashes()))
    assert table["low"]["All"] < 0 < table["high"]["All"]
    assert note in notes
    assert found(crashes())[1] == ""


def test_an_early_fall_does_not_hide_a_later_plateau():
    rows = crashes(n=9000)
    table, _ = found(rows[(rows["date"] < "2014") | (rows.index % 2 == 0)])
    assert table["high"]["All"] < 0
    assert table["low"]["Since 2016"] < 0 < table["high"]["Since 2016"]


def test_a_count_of_pedestrians_hurt_marks_a_crash_with_one():
    rows, rng = crashes(n=900).drop(columns="severity"), np.random.default_rng(1)
    rows[["persons killed", "persons injured"]] = rng.poisson([0.1, 1], (900, 2))
    rows["pedestrians killed"] = rows["persons killed"] * (rows.index % 3 == 0)
    assert found(rows)[0]["ksi"]["With a pedestrian"] == (rows["pedestrians killed"] > 0).sum()


def test_two_years_give_no_trend():
    table, notes = found(crashes(), since=2019)
    assert table["change"].isna().all()
    assert "needs 3 whole years, and the records have 2" in notes


def test_york_s_cyclists_rise_while_its_total_falls(mirror, monkeypatch):
    monkeypatch.setenv("CRASHSEV_MIRROR", str(mirror))
    table, _ = found(mirror / "york/2005-2016")
    people = pd.read_csv(mirror / "york/2005-2016/casualties.csv")
    ksi = people[people["Casualty_Severity"] < 3]
    assert table["ksi"][["All", "Cyclists"]].tolist() == [
        len(ksi),
        (ksi["Casualty_Type"] == 1).sum(),
    ]
    assert table["change"][["All", "Cyclists"]].tolist() == pytest.approx(
        [-0.068, 0.061], abs=0.001
    )
    assert table["high"]["All"] < 0 < table["low"]["Cyclists"]
