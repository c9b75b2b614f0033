"""When crashes happened, however that is written, and the time that the records cover."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crashsev
from crashsev.data import periods
from crashsev.pipeline.explaining import describe
from crashsev.support.errors import InputError, Question
from helpers import cli, opened, town


def with_moments(n=300):
    rows = town(n)
    return rows, pd.to_datetime(rows.pop("date") + " " + rows.pop("time"))


def hours(data):
    return next(values for name, values in data.inputs.items() if name.endswith("(hour)")).tolist()


@pytest.mark.parametrize(
    "spell",
    [
        lambda at: at.dt.strftime("%Y%m%d %H:%M"),
        lambda at: at.dt.strftime("%Y%m%d%H%M"),
        lambda at: at.dt.strftime("%Y %b %d %I:%M:%S %p"),
        lambda at: at.astype("datetime64[ms]").astype(int),
        lambda at: at.astype("datetime64[s]").astype(int),
        lambda at: [f"{x.year}년 {x.month}월 {x.day}일 {x.hour}시" for x in at],
        lambda at: [f"{x.year}年{x.month}月{x.day}日 {x.hour}時{x.minute:02}分" for x in at],
        lambda at: [f"{x:%Y-%m-%d} {'오후' if x.hour > 11 else '오전'} {x:%I:%M}" for x in at],
        lambda at: at.dt.strftime("%d de %b de %Y %H:%M").str.replace("Jan", "enero"),
    ],
)
def test_a_date_and_its_hour_are_read_in_any_spelling(spell):
    rows, moments = with_moments()
    data = opened(rows.assign(crash_date=spell(moments))).data
    assert data.date.tolist() == moments.dt.date.tolist()
    assert hours(data) == moments.dt.hour.tolist()


@pytest.mark.parametrize("month", [lambda at: at.dt.month, lambda at: at.dt.month_name()])
def test_a_date_may_be_split_over_columns(month):
    rows, moments = with_moments()
    rows = rows.assign(Jahr=moments.dt.year, Monat=month(moments), Tag=moments.dt.day)
    data = opened(rows).data
    assert data.date.tolist() == moments.dt.date.tolist()
    assert data.declaration.is_dated


@pytest.mark.parametrize(
    "spell",
    [lambda at: at.dt.strftime("%Y-%m-%dT%H:%M:%SZ"), lambda at: at.dt.as_unit("ms").astype(int)],
)
def test_times_in_utc_are_asked_about_and_then_read_as_local_ones(spell):
    rows, moments = with_moments(1500)
    rows["date"] = spell(moments.dt.tz_localize("America/Denver").dt.tz_convert("UTC"))
    with pytest.raises(Question, match="--timezone AREA/CITY"):
        opened(rows)
    data = opened(rows, timezone="America/Denver").data
    assert (hours(data), data.date.tolist()) == (moments.dt.hour.tolist(), moments.dt.date.tolist())


def test_a_model_reads_later_files_in_its_own_time_zone():
    rows, moments = with_moments(600)
    local = moments.dt.tz_localize("Asia/Tokyo")
    settings = {"best.candidates": ["ridge"], "classical.models": [], "split.test_size": 0.2}
    in_utc = rows.assign(date=local.dt.tz_convert("UTC").astype(str))
    model = crashsev.fit(in_utc, timezone="Asia/Tokyo", settings=settings).model
    expected = model.predict_proba(rows.assign(date=moments.astype(str)))
    np.testing.assert_array_equal(model.predict_proba(in_utc), expected)


def test_a_plain_date_at_midnight_in_utc_is_not_moved():
    rows = town(200)
    data = opened(rows.assign(date=rows["date"] + "T00:00:00Z"), timezone="America/Denver").data
    assert data.date.astype(str).tolist() == rows["date"].tolist()


def test_dates_in_another_calendar_are_asked_about():
    rows = town(200)
    rows["date"] = [f"{int(day[:4]) + 543}{day[4:]}" for day in rows["date"]]
    with pytest.raises(Question, match="another calendar"):
        opened(rows)


@pytest.mark.parametrize(
    ("since", "until", "first", "last"),
    [(2020, None, "2020-01-01", "2099"), ("2019-03", "2020-02", "2019-03-01", "2020-02-29")],
)
def test_since_and_until_include_their_own_days(since, until, first, last):
    rows = town()
    assert (
        len(opened(rows, since=since, until=until).data) == rows["date"].between(first, last).sum()
    )


def test_since_needs_dates_as_fine_as_itself():
    rows = town(300)
    rows["year"] = rows.pop("date").str[:4]
    assert len(opened(rows, until=2019).data) == (rows["year"] == "2019").sum()
    for given_, message in (("2020-06", "only the year"), ("June", "no date such as")):
        with pytest.raises(InputError, match=message):
            opened(rows, since=given_)


@given(st.integers(0, 10**6), st.integers(150, 2000), st.integers(300, 5000), st.integers(0, 5))
def test_the_span_is_that_of_the_dates_whatever_strays_there_are(seed, days, n, strays):
    rng = np.random.default_rng(seed)
    first = np.datetime64("2015-01-01") + rng.integers(365)
    typos = np.datetime64("2001-01-01") + rng.integers(4000, size=strays)
    dates = np.concatenate([first + rng.integers(days, size=n), typos, [np.datetime64("NaT", "D")]])
    years = sum(periods.years_covered(periods.covered(dates)).values())
    assert years == pytest.approx(days / 365.25, rel=0.06)


def test_a_year_that_the_records_skip_is_not_counted():
    rows = town(years=(2017, 2021))
    dates = rows.loc[~rows["date"].str.startswith("2019"), "date"].to_numpy("datetime64[D]")
    assert periods.years_covered(periods.covered(dates)) == {2017: 1, 2018: 1, 2020: 1, 2021: 1}


def two_areas():
    rows = town(2400, years=(2018, 2021))
    rows["district"] = np.where(rows["longitude"] < -1.42, "West", "East")
    return rows, (rows["district"] == "West") & (rows["date"] < "2020")


def test_an_area_s_missing_years_are_named_and_allowed_for(tmp_path):
    rows, early = two_areas()
    rates = []
    for name, kept in (("whole", rows), ("part", rows[~early])):
        kept.to_csv(tmp_path / "a.csv", index=False)
        printed = cli("sites", tmp_path / "a.csv", "--out", tmp_path / f"{name}.csv")
        rates.append(pd.read_csv(tmp_path / f"{name}.csv").loc[0, "expected_ksi_per_year"])
    assert "'West' in 'district' has no records for 2018, 2019" in printed
    assert rates[1] == pytest.approx(rates[0], rel=0.25)
    years = describe(opened(rows[~early]))["years"]
    assert years["rows"].sum() == (rows["district"] == "East").sum()
    kinds = {finding.kind for finding in crashsev.audit(rows[~early]).findings}
    assert ("missing_area" in kinds, "recoding" in kinds) == (True, False)


def test_an_area_that_changes_its_name_is_not_missing():
    rows, early = two_areas()
    source = opened(rows.assign(district=rows["district"].mask(early, "Old West")))
    assert not periods.gaps(source.data, source.every_column())


def by_year(folder, change):
    for year in (2020, 2021):
        rows = town(200, year, (year, year)).assign(
            crash_id=lambda r, y=year: r["crash_id"] + y * 999
        )
        (change(rows) if year == 2021 else rows).to_csv(
            folder / f"{'ab'[year % 2]}{year}.csv", index=False
        )
    return folder


@pytest.mark.parametrize(
    "renamed", [["date"], ["severity"], ["date", "light", "speed_limit", "road"]]
)
def test_a_column_that_is_renamed_between_years_is_one_column(tmp_path_factory, renamed):
    names = {"date": "Crash Date", "light": "lighting", "speed_limit": "posted speed"}
    names |= {"severity": "crash severity", "road": "street name"}
    folder = tmp_path_factory.mktemp("years")
    expected = opened(by_year(folder, lambda rows: rows)).records.table
    source = opened(
        by_year(folder, lambda rows: rows.rename(columns={n: names[n] for n in renamed}))
    )
    assert {n: c.to_pylist() for n, c in source.records.table.items()} == {
        n: c.to_pylist() for n, c in expected.items()
    }


def test_a_renamed_column_of_no_known_meaning_is_named_beside_the_other(tmp_path):
    folder = by_year(tmp_path, lambda rows: rows.rename(columns={"light": "feny"}))
    assert "'light', 'feny'" in opened(folder).records.counts.notes[0]
    assert "feny" not in opened(folder, meaning={"feny": "light"}).data.inputs


@pytest.mark.parametrize("top", ["70+", ">70", "70 or more", "70 이상"])
def test_a_top_code_and_a_unit_in_the_singular_are_numbers(top):
    rows = town(300)
    lanes = 1 + rows.index % 3
    spelt = rows.assign(lanes=[f"{n} lane{'s' * (n > 1)}" for n in lanes])
    data = opened(spelt.assign(age=rows["age"].astype(str).mask(rows["age"] >= 70, top))).data
    assert data.inputs["age"].tolist() == rows["age"].clip(upper=70).tolist()
    assert data.inputs["lanes"].tolist() == lanes.tolist()
