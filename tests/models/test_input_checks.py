import warnings

import numpy as np
import pandas as pd
import pytest

import crashsev
from crashsev.support.errors import InputError

QUICK = {"best.candidates": ["ridge"], "classical.models": [], "split.test_size": 0.2}


def year_of(year, n=1500):
    """Light follows the season, and rain and snow come in spells. A crash has up to three rows."""
    rng = np.random.default_rng(year)
    day = np.sort(rng.integers(365, size=n))
    winter = (1 + np.cos(2 * np.pi * day / 365)) / 2
    wet, cold = (np.repeat(rng.random(92), 4)[day] for _ in range(2))
    weather = np.where(
        wet > 0.1 + 0.4 * winter, "Dry", np.where(cold < winter - 0.5, "Snow", "Rain")
    )
    columns = {
        "crash_id": year * 10**5 + np.arange(n),
        "date": (np.datetime64(f"{year}-01-01") + day).astype(str),
        "light": np.where(rng.random(n) < 0.05 + 0.65 * winter, "Dark", "Daylight"),
        "weather": weather,
        "junction": rng.choice(["None", "Crossroads", "Roundabout", ""], n, p=[0.6, 0.2, 0.1, 0.1]),
        "speed_limit": rng.choice([30, 50, 80], n, p=[0.8, 0.15, 0.05]),
        "severity": rng.choice(["Slight", "Serious"], n, p=[0.8, 0.2]),
    }
    rows = pd.DataFrame(columns).iloc[np.repeat(np.arange(n), rng.integers(1, 4, n))]
    return rows.assign(rider_age=rng.integers(16, 80, len(rows))).reset_index(drop=True)


@pytest.fixture(scope="module", params=["dated", "undated", "half a year"])
def model(request):
    rows = pd.concat([year_of(2018), year_of(2019)])
    if request.param == "half a year":
        rows = rows[rows["date"].between("2019-04", "2019-10")]
    if request.param == "undated":
        rows = rows.drop(columns="date")
    return crashsev.fit(rows, settings=QUICK).model


def rises(model, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict_proba(rows)
    return [str(one.message) for one in caught if "against up to" in str(one.message)]


def test_honest_years_months_and_small_batches_raise_no_alarm(model):
    rng, batches = np.random.default_rng(0), []
    for rows in map(year_of, range(2020, 2024)):
        batches += [rows, *(month for _, month in rows.groupby(rows["date"].str[:7]))]
        batches += [rows.sample(size, random_state=rng) for size in (1, 20, 30, 50) * 5]
    batches = [rows.replace({"Snow": "Rain"}) for rows in batches]
    assert [alarm for rows in batches for alarm in rises(model, rows)] == []


@pytest.mark.parametrize("model", ["dated"], indirect=True)
def test_a_busy_day_or_week_of_one_weather_raises_no_alarm(model):
    rows = year_of(2020, n=20_000)
    days = [day for _, day in rows.groupby("date")][::5]
    weeks = [week for _, week in rows.groupby(rows.index // 800)]
    assert [alarm for rows in (*days, *weeks) for alarm in rises(model, rows)] == []


@pytest.mark.parametrize(
    ("column", "value", "share"),
    [("light", "", 0.35), ("junction", "None", 1), ("rider_age", 40, 1), ("light", "Dark", 1)],
)
def test_a_clear_rise_is_reported(model, column, value, share):
    rows = year_of(2020).sample(300, random_state=0)
    rows.loc[rows.index[: int(share * 300)], column] = value
    (alarm,) = rises(model, rows)
    assert alarm.startswith(f"{column}: {repr(str(value)) if value else 'blank'} in ")


def test_a_small_file_is_not_refused_for_blanks_that_may_be_chance():
    rows = year_of(2019)
    rows.loc[rows.index % 5 < 2, "light"] = ""
    model = crashsev.fit(rows, settings=QUICK).model
    week = year_of(2020)[:12].assign(light=[""] * 9 + ["Dark"] * 3, weather="Dry")
    assert len(model.predict(week)) == 12
    with pytest.raises(InputError, match="'light' is blank"):
        model.predict(week.assign(light=""))


def test_no_label_is_remembered(model):
    assert not any(word in repr(model.usual).lower() for word in ("crossroads", "daylight", "dry"))
