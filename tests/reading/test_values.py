import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashsev.reading.dates import parse_dates, parse_hours
from crashsev.reading.frames import from_frame
from crashsev.reading.numbers import parse_numbers
from crashsev.reading.text import from_cells
from crashsev.support.errors import InputError
from helpers import cells


@pytest.mark.parametrize(
    ("spelt", "meant"),
    [
        (["1.5", "-2", "1e3"], [1.5, -2, 1000]),
        (["1,5", "2,250", ""], [1.5, 2.25, np.nan]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["30 mph", "40MPH", "(5)", "6-", "£7", "８"], [30, 40, -5, -6, 7, 8]),
        (["1st", "2nd", "3"], [np.nan, np.nan, 3]),
        (["1 234", "−5", "N/A", "inf"], [1234, -5, np.nan, np.nan]),
    ],
)
def test_numbers_are_read_by_what_their_own_column_shows(spelt, meant):
    for hint in (None, ".", ","):
        np.testing.assert_equal(parse_numbers(from_cells(spelt), "n", hint), meant)


def test_an_ambiguous_comma_is_refused_until_it_is_settled():
    column = from_cells(["1,796", "125"])
    with pytest.raises(InputError, match=r"'engine' holds '1,796'.*--decimal"):
        parse_numbers(column, "engine")
    assert parse_numbers(column, "engine", ".")[0] == 1796
    assert parse_numbers(column, "engine", ",")[0] == 1.796


@given(
    dates=st.lists(st.dates(datetime.date(1979, 1, 1), datetime.date(2040, 1, 1)), max_size=8),
    form=st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%y",
            "%d-%b-%y",
            "%B %d, %Y",
            "%A %d %B %Y",
            "%m/%d/%Y %I:%M:%S %p",
            "%Y-%m-%dT%H:%M:%S+01:00",
        ]
    ),
)
def test_dates_are_read_however_they_are_spelt(dates, form):
    dates = [datetime.date(2020, 3, 25), *dates]
    assert parse_dates(from_cells(date.strftime(form) for date in dates), "d").tolist() == dates


def test_dates_that_could_run_either_way_are_refused_until_settled():
    column = from_cells(["01/02/2024"])
    with pytest.raises(InputError, match=r"'01/02/2024'.*--day-first"):
        parse_dates(column, "d")
    assert parse_dates(column, "d", day_first=True)[0] == np.datetime64("2024-02-01")
    with pytest.raises(InputError, match="mixes day-first"):
        parse_dates(from_cells(["13/02/2024", "02/13/2024"]), "d")


def test_hours_are_read_and_a_time_that_lost_its_hour_is_missing():
    meant = {"17:02:00": 17, "5:30 PM": 17, "12:10 am": 0, "2335": 23, "55": 0, "9.35": 9}
    meant |= {"2019-05-23 08:40:00.000": 8, "58:00.0": np.nan, "15:00.0": np.nan, "": np.nan}
    np.testing.assert_equal(parse_hours(from_cells(meant)), list(meant.values()))


@pytest.mark.parametrize("copies", [1, 50])
def test_a_data_frame_of_any_types_reads_as_text(copies):
    frame = pd.DataFrame(
        {"n": [3.0, np.nan], "s": [" a ", None], "d": pd.to_datetime(["2020-01-02", None])}
    )
    found = cells(from_frame(pd.concat([frame] * copies), lambda _: True))
    assert found == {
        "n": ["3", ""] * copies,
        "s": ["a", ""] * copies,
        "d": ["2020-01-02 00:00:00", ""] * copies,
    }
