import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crashsev
from crashsev.data import cleaning, deriving
from crashsev.io.frames import from_frame
from crashsev.io.headers import everything
from crashsev.models import marks, storage
from crashsev.models.seen import Seen, find_seen
from crashsev.schema.declaration import Declaration

SEEDS = st.integers(0, 10_000)
FEW = {"surface": "category", "lanes": "number"}
SOME = FEW | {"age": "number"}
MANY = SOME | {"engine": "number", "mileage": "number"}
ID, DATE = {"group": ["ref"]}, {"date": "day"}
MOMENT, PLACE = DATE | {"moment": ["day", "clock"]}, {"coordinates": ("lat", "lon")}


def crashes(seed, start, days=365, n=400):
    """Their ids count from 1."""
    rng = np.random.default_rng([seed, int(start.replace("-", ""))])
    columns = {
        "ref": np.arange(1, n + 1),
        "day": np.datetime64(start) + np.sort(rng.integers(days, size=n)),
        "clock": [f"{m // 60:02}:{m % 60:02}" for m in rng.integers(1440, size=n)],
        "lat": rng.normal(48, 0.1, n).round(5),
        "lon": rng.normal(11, 0.1, n).round(5),
        "surface": rng.choice(["Dry", "Wet", "Ice"], n),
        "lanes": rng.integers(1, 4, n),
        "age": rng.integers(18, 90, n),
        "engine": rng.integers(900, 3000, n),
        "mileage": rng.integers(100_000, size=n),
        "harm": rng.choice(["Minor", "Severe"], n),
    }
    return pd.DataFrame({name: np.asarray(values).astype(str) for name, values in columns.items()})


def typed(rows, inputs, keys):
    about = {"target": "harm", "order": ["Minor", "Severe"], "ksi": "Severe", "inputs": inputs}
    d = Declaration.parse(about | keys, "test")
    records = cleaning.clean(d, {"crashes": [from_frame(rows, everything)]})
    return deriving.typed(records), records.table


def overlap(train, parts, keys, inputs=FEW, keys_now=None):
    now = typed(pd.concat(parts), inputs, keys if keys_now is None else keys_now)
    return find_seen([Seen.of(*typed(train, inputs, keys))], *now, all_inputs=True)


def first(n, found):
    return found.seen.tolist() == [row < n for row in range(len(found.seen))]


@pytest.mark.parametrize(
    "keys", [ID | DATE, {"group": ["ref", "day"]} | DATE, MOMENT | PLACE, MOMENT, DATE | PLACE]
)
@settings(max_examples=3)
@given(SEEDS)
def test_corrected_rows_are_seen_and_later_ones_with_their_ids_and_inputs_are_not(keys, seed):
    train = pd.concat([crashes(seed, "2020-01-01"), known := crashes(seed, "2021-01-01")])
    known = known.assign(harm="Severe", surface=known["surface"].str.upper())
    known.loc[::10, "lanes"] = "7"
    found = overlap(train, [known[::-1], crashes(seed, "2022-01-01")], keys)
    assert first(400, found)
    assert not list(found.notes())


def test_a_row_is_seen_by_its_id_or_by_its_place_and_so_is_the_rest_of_its_crash():
    train = crashes(0, "2021-01-01")
    known = train.copy()
    known.loc[::10, "day"] = known["day"].str[:8] + "15"
    known.loc[1::10, "lat"] = "47.5"
    known.loc[2::10, "ref"] = "new" + known["ref"]
    passengers = known[2::10].assign(lat="", lanes="9")
    assert overlap(train, [known, passengers], ID | MOMENT | PLACE).seen.all()


@settings(max_examples=4)
@given(SEEDS)
def test_ids_that_start_again_within_the_year_are_other_crashes(seed):
    train, new = crashes(seed, "2021-01-01", days=181), crashes(seed, "2021-07-01", days=180)
    assert first(400, overlap(train, [train, new], ID | DATE))


@pytest.mark.parametrize("keys", [{}, ID])
@pytest.mark.parametrize("inputs", [FEW, SOME])
@settings(max_examples=6)
@given(SEEDS, st.sampled_from([30, 400, 3000]))
def test_equal_inputs_alone_drop_no_new_crash_and_raise_no_alarm(keys, inputs, seed, n):
    found = overlap(crashes(seed, "2021-01-01"), [crashes(seed, "2022-01-01", n=n)], keys, inputs)
    assert not found.seen.any()
    assert not found.too_good


def test_with_nothing_to_tell_rows_apart_all_are_kept_and_it_says_so():
    train = crashes(0, "2021-01-01")
    found = overlap(train, [train[100:], crashes(0, "2022-01-01", n=100)], {}, SOME)
    assert not found.seen.any()
    assert found.in_doubt[:300].all()
    doubt, too_good = found.notes()
    assert "could not be told" in doubt
    assert "too good" in too_good


@pytest.mark.parametrize(("keys", "inputs"), [({}, MANY), (DATE, FEW)])
def test_inputs_that_are_telling_or_dated_are_enough(keys, inputs):
    train = crashes(0, "2021-01-01")
    found = overlap(train, [train[100:], crashes(0, "2022-01-01")], keys, inputs)
    assert first(300, found)
    assert "known by their inputs" in next(found.notes())


def test_ids_with_no_dates_count_if_their_inputs_bear_them_out():
    train = crashes(0, "2021-01-01")
    known, new = train.copy(), crashes(0, "2022-01-01")
    known.loc[::20, "lanes"] = "7"
    assert first(400, overlap(train, [known, new.assign(ref="9" + new["ref"] + "000")], ID))


def test_a_file_without_its_keys_is_in_doubt():
    train = crashes(0, "2021-01-01")
    assert overlap(train, [train], ID | DATE, keys_now={}).in_doubt.all()


def test_years_that_are_linked_one_by_one_are_seen_in_any_company():
    def tables(*years):
        found = {}
        for year in years:
            rows = crashes(0, f"{year}-01-01").rename(columns={"ref": "crash_id", "day": "date"})
            found[f"crashes {year}"] = rows[["crash_id", "date", "surface", "lanes", "harm"]]
            found[f"vehicles {year}"] = pd.concat([rows[["crash_id", "age", "engine"]]] * 2)
        return found

    quick = {"best.candidates": ["ridge"], "classical.models": []}
    order = ["Minor", "Severe"]
    model = crashsev.fit(tables(2020, 2021), target="harm", order=order, settings=quick).model
    for years, new in (((2021, 2022), 400), ((2022,), 400), ((2021, 2022, 2023), 800)):
        rows = {name: one.replace({"Dry": "Wet"}) for name, one in tables(*years).items()}
        assert len(model.unseen(model.new_rows(rows, {}, []), []).rows) == new


def test_the_marks_are_small_and_the_same_in_any_order_and_release(tmp_path):
    rows, keys = crashes(0, "2021-01-01", n=20_000), ID | MOMENT | PLACE
    for name, own in (("a", rows), ("b", rows[::-1])):
        storage.save(tmp_path / name, Seen.of(*typed(own, SOME, keys)))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (tmp_path / "a").stat().st_size < 16 * len(rows)
    fixed = {"day": "2021-03-04", "clock": "05:06", "lat": "48.1", "lon": "11.2", "lanes": "2"}
    pair = rows[:2].assign(**fixed, surface="Dry", harm=["Minor", "Severe"])
    made = vars(marks.Marks.of(*typed(pair, FEW, keys)))
    released = [241423488937, 982965113540, 0, 907806724647, 888094578599, 687039635675]
    assert [int(one[0]) for one in made.values()] == released
