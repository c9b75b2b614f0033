import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashsev.io import text
from crashsev.io.dates import parse_dates, parse_hours
from crashsev.io.frames import from_frame
from crashsev.io.numbers import parse_numbers
from crashsev.schema import spelling
from crashsev.schema.declaration import Notation
from crashsev.support.errors import InputError
from helpers import cells, table

PARSERS = {
    "number": lambda column: parse_numbers(column)[text.codes(column)],
    "date": parse_dates,
    "time": parse_hours,
    "datetime": parse_hours,
}


def read(kind, values, usual=None, **options):
    rows, kinds = table(x=values), {"x": kind}
    forms = spelling.look(rows, kinds, Notation(**options), {"x": Notation(**usual or {})})
    return PARSERS[kind](spelling.rewrite(rows, kinds, forms)["x"])


@pytest.mark.parametrize(
    ("spelt", "meant"),
    [
        (["1.5", "-2", "1e3"], [1.5, -2, 1000]),
        (["1,5", "0,5", "2,250", ""], [1.5, 0.5, 2.25, np.nan]),
        (["1.234,5", "7,5", "2.000"], [1234.5, 7.5, 2000]),
        (["1,234.5", "7.5", "2,000"], [1234.5, 7.5, 2000]),
        (["1,234,567", "7,654,321", "2,000"], [1234567, 7654321, 2000]),
        (["1.250", "2.500", "0.5", "3,5"], [1.25, 2.5, 0.5, 3.5]),
        (["30 mph", "40MPH", "(5)", "6-", "£7", "８"], [30, 40, -5, -6, 7, 8]),
        (["30 mph"] * 19 + ["48 km/h"], [30] * 19 + [np.nan]),
        (["1st", "2nd", "3"], [np.nan, np.nan, 3]),
        (["1 234", "−5", "N/A", "inf", "<Null>"], [1234, -5, np.nan, np.nan, np.nan]),
    ],
)
def test_numbers_are_read_by_what_their_own_column_shows(spelt, meant):
    np.testing.assert_equal(read("number", spelt), meant)


def test_an_ambiguous_comma_is_refused_until_it_is_settled():
    with pytest.raises(InputError, match=r"'x' holds '1,796'.*--decimal"):
        read("number", ["1,796", "125"])
    assert read("number", ["1,796", "125"], usual={"decimal": ","})[0] == 1.796


@pytest.mark.parametrize("mark", ".,")
def test_marks_for_thousands_are_asked_about_or_follow_the_training_file(mark):
    meant = [28_145, 6_944, 12_000, 866, 207, 930]
    spelt = [f"{value:,}".replace(",", mark) for value in meant]
    with pytest.raises(InputError, match="--decimal"):
        read("number", spelt)
    assert read("number", spelt, decimal=",."[mark == ","]).tolist() == meant
    usual = spelling.look(table(x=meant), {"x": "number"}, Notation(), {})["x"]
    assert read("number", spelt[:1], usual.model_dump()).tolist() == meant[:1]


def test_points_are_asked_about_beside_a_column_of_decimal_commas():
    rows = table(traffic=["28.145"] * 20, width=[f"{n},5" for n in range(20)])
    with pytest.raises(InputError, match=r"'traffic' holds '28\.145'"):
        spelling.look(rows, dict.fromkeys(rows, "number"), Notation(), {})


@pytest.mark.parametrize(
    "spelt",
    ["3-mrt-2022", "3. März 2022", "3 de marzo de 2022", "3 mars 2022", "2022年03月03日 10時05分"],
)
def test_other_languages_dates_are_read(spelt):
    assert str(read("date", [spelt])[0]) == "2022-03-03"


@given(st.lists(st.sampled_from(["0,5", "0.5", "1.234,5", "1,234.5", "x"]), max_size=30))
def test_an_option_always_wins(others):
    assert read("number", ["1,796", *others], {"decimal": ","}, decimal=".")[0] == 1796
    assert read("number", ["1,796", *others], {"decimal": "."}, decimal=",")[0] == 1.796
    dates = ["01/02/2024", *(["25/03/2024"] * len(others))]
    assert str(read("date", dates, {"day_first": True}, day_first=False)[0]) == "2024-01-02"


FAULTS = ["3,5", "0.5", "1.234,5", "13/01/2020", "01/13/2020", "2359", "0.75", "7 kg", "?!", ""]
COLUMNS = {
    "number": [["1.250", "2.500"], ["1,250", "2,5"], ["1,250", "2.5"], ["1.250", "2,5"], ["3 m"]],
    "date": [["01/02/2020"], ["01/02/2020", "25/02/2020"], ["01/02/2020", "02/25/2020"]],
    "time": [["10", "17"], ["10", "1745"], ["0.25", "0.5"], ["10:15"]],
}


@pytest.mark.parametrize("kind", COLUMNS)
@given(st.data(), st.sampled_from(FAULTS), st.sampled_from([None, True]))
def test_one_faulty_cell_changes_no_other_row(kind, data, fault, usual):
    values = data.draw(st.sampled_from(COLUMNS[kind])) * 15
    try:
        spoilt = read(kind, [*values, fault], {"day_first": usual})[:-1]
    except InputError as error:
        assert "--" in str(error)  # It asks.
    else:
        np.testing.assert_equal(spoilt, read(kind, values, {"day_first": usual}))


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
            "%d%b%Y",
            "%B %d, %Y",
            "%A %d %B %Y",
            "%m/%d/%Y %I:%M:%S %p",
            "%Y-%m-%dT%H:%M:%S+01:00",
        ]
    ),
)
def test_dates_are_read_however_they_are_spelt(dates, form):
    dates = [datetime.date(2020, 3, 25), datetime.date(2020, 4, 26), *dates]
    assert (
        read(
            "date", [date.strftime(form) for date in dates], day_first=not form.startswith("%m")
        ).tolist()
        == dates
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024"], r"'01/02/2024'.*--day-first"),
        (["01/02/2024"] * 30 + ["13/02/2024"], "may be day first or month first"),
        (["13/02/2024", "02/13/2024"], "mixes day-first"),
        ([f"21/03/{day:02}" for day in range(1, 29)], "year seems to come first"),
    ],
)
def test_dates_that_could_run_either_way_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        read("date", values)


@pytest.mark.parametrize(
    ("kind", "meant"),
    [
        (
            "time",
            {"17:02:00": 17, "5:30 PM": 17, "12:10 am": 0, "03:30:00:PM": 15, "58:00.0": np.nan},
        ),
        ("time", {"2335": 23, "55": 0, "9.35": 9, "10": 0, "1200": 12, "": np.nan}),
        ("time", {"2\xa0335": 23, "1,645": 16, "1.723": 17, "55": 0}),
        ("time", {"08:02 Uhr": 8, "17時58分": 17, "5:30 p.m.": 17}),
        ("time", {"10": 10, "0": 0, "23": 23}),
        ("time", {"0.4423611111111111": 10, "0.5": 12, "0.041666666666666664": 1, "0": 0}),
        ("datetime", {"2019-05-23 08:40:00.000": 8, "43549.61319": 14, "12Dec2021:10:37:00": 10}),
    ],
)
def test_hours_are_read_and_a_time_that_lost_its_hour_is_missing(kind, meant):
    np.testing.assert_equal(read(kind, list(meant)), list(meant.values()))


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
