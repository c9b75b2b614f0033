import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from scipy.spatial.distance import pdist

from crashsev.safety import ranking
from crashsev.safety.crashes import Crashes
from crashsev.safety.sites import check_in_words
from helpers import cli


def town(seed=0, years=6, latitude=53.0):
    """400 junctions, each with a steady rate of its own. A fifth of all crashes are KSI."""
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.7, 1.5, 400)
    junction = np.repeat(np.arange(400), rng.poisson(rates * years))
    n, (across, up) = len(junction), np.divmod(junction, 20)
    metres = np.array([across, up]) * 900 + rng.normal(0, 10, (2, n))
    rows = {
        "crash_id": np.arange(n),
        "date": pd.Timestamp("2015-01-01")
        + pd.to_timedelta(rng.integers(365 * years, size=n), "D"),
        "latitude": (latitude + metres[1] / 111_200).round(6),
        "longitude": (metres[0] / 111_200 / np.cos(np.radians(latitude)) - 1).round(6),
        "street": [f"Street {i}" for i in across],
        "cross street": [f"Avenue {i}" for i in up],
        "light": np.where(
            rng.random(n) < np.where(junction == rates.argmax(), 0.9, 0.2), "Dark", "Day"
        ),
        "severity": np.where(rng.random(n) < 0.2, "Serious", "Slight"),
    }
    return pd.DataFrame(rows), 0.2 * rates


def sites(rows, folder, *options, out="s.csv", code=0):
    rows.to_csv(folder / "a.csv", index=False)
    printed = cli("sites", folder / "a.csv", "--out", folder / out, *options, code=code)
    return printed if code or out != "s.csv" else (pd.read_csv(folder / out), printed)


def junctions(found):
    numbers = (
        found["name"].str.extract(rf"{road} (\d+)")[0].astype(int) for road in ("Street", "Avenue")
    )
    return 20 * next(numbers) + next(numbers)


def test_the_worst_places_are_found_named_and_not_overstated(tmp_path):
    said, true, held = [], [], []
    for seed in range(6):
        rows, rates = town(seed)
        found, printed = sites(rows, tmp_path)
        own = rates[junctions(found)]
        assert own.sum() > 0.9 * np.sort(rates)[-20:].sum()
        assert "Dark" in found["stands_out"][junctions(found) == rates.argmax()].item()
        said, true = [*said, found["expected_ksi_per_year"].sum()], [*true, own.sum()]
        held += list((found["per_year_low"] < own) & (own < found["per_year_high"]))
    assert sum(said) == pytest.approx(sum(true), rel=0.12)
    assert np.mean(held) > 0.9
    assert "before 2019 alone" in printed
    assert "no traffic counts" in printed


@settings(max_examples=6)
@given(st.sampled_from([-35.0, 0.5, 69.0]), st.sampled_from([15, 100, 700]))
def test_places_never_overlap_and_their_counts_are_true(tmp_path_factory, latitude, radius):
    rows, _ = town(latitude=latitude, years=2)
    found, _ = sites(rows, tmp_path_factory.mktemp("s"), "--radius", radius, "--top", 12)
    metres = Geod(a=6_371_000, f=0).inv
    centres = found[["longitude", "latitude"]].to_numpy()
    assert pdist(centres, lambda a, b: metres(*a, *b)[2]).min() > 2 * radius
    assert found["rank"].tolist() == list(range(1, 13))
    for site, centre in zip(found.itertuples(), centres):
        near = (
            metres(*np.tile(centre, (len(rows), 1)).T, rows["longitude"], rows["latitude"])[2]
            <= radius
        )
        assert (site.crashes, site.ksi) == (near.sum(), (rows["severity"][near] == "Serious").sum())


def test_a_crash_counts_once_however_many_people_it_has(tmp_path):
    rows, _ = town()
    people = pd.concat([rows, rows.assign(severity="Slight")]).sort_index(kind="stable")
    pd.testing.assert_frame_equal(sites(people, tmp_path)[0], sites(rows, tmp_path)[0])


def test_projected_coordinates_get_links_once_their_system_is_named(tmp_path):
    rows, _ = town()
    expected, _ = sites(rows, tmp_path)
    to_grid = Transformer.from_crs(4326, 27700, always_xy=True).transform
    rows["easting"], rows["northing"] = np.round(
        to_grid(rows.pop("longitude"), rows.pop("latitude")), 2
    )
    assert sites(rows, tmp_path)[0]["latitude"].isna().all()
    assert "--crs" in sites(rows, tmp_path, out="s.geojson", code=1)
    assert "not a coordinate system" in sites(rows, tmp_path, "--crs", "mine", code=1)
    sites(rows, tmp_path, "--crs", "EPSG:27700", out="s.geojson")
    first = json.loads((tmp_path / "s.geojson").read_text())["features"][0]
    place = expected.loc[0, ["longitude", "latitude"]].tolist()
    assert first["geometry"]["coordinates"] == pytest.approx(place, abs=2e-4)
    assert first["properties"]["map"].startswith("https://www.openstreetmap.org/?mlat=53.")


@pytest.mark.parametrize(
    ("roads", "name"),
    [
        (["B 101", "A7"], "(B 101|A7).*, post 12"),
        (["Mill Lane", "Quay"], "Mill|Quay"),
        ("AB", "Unidentified road"),
    ],
)
def test_a_few_roads_name_places_and_letters_for_their_kinds_do_not(roads, name, tmp_path):
    rows = town()[0].filter(["date", "latitude", "longitude", "severity", "light"])
    is_north = rows["latitude"] > rows["latitude"].median()
    rows = rows.assign(Straße=np.where(is_north, *roads), Kilometer=120 + is_north)
    assert sites(rows, tmp_path)[0]["name"].str.match(name).all()


def test_a_spreadsheet_holds_the_same_table_even_without_dates(tmp_path):
    rows = town()[0].drop(columns="date")
    found, printed = sites(rows, tmp_path)
    assert "no date or year" in printed
    sites(rows, tmp_path, out="s.xlsx")
    pd.testing.assert_frame_equal(pd.read_excel(tmp_path / "s.xlsx", engine="openpyxl"), found)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.drop(columns="latitude"), [], "no usable coordinates"),
        (lambda rows: rows[::100], [], "needs 50 crashes"),
        (lambda rows: rows, ["--radius", 0], "--radius must be"),
    ],
)
def test_what_cannot_be_ranked_is_refused(change, options, message, tmp_path):
    assert message in sites(change(town()[0]), tmp_path, *options, code=1)
    assert "being read" in sites(town()[0], tmp_path, out="a.csv", code=1)


@pytest.mark.parametrize("field", ["street", "km", "Kilometer"])
def test_a_default_point_is_no_place(field, tmp_path):
    rows = town()[0].assign(**{} if field == "street" else {field: 5})
    lost = rows.index % 20 == 0
    rows.loc[lost, ["latitude", "longitude"]] = 53.004, -0.994
    if field != "street":
        rows.loc[lost, field] = np.arange(lost.sum())
    found, printed = sites(rows, tmp_path)
    assert 53.004 not in found["latitude"].tolist()
    assert f"Left out: {lost.sum()} rows at a default point" in printed


def test_not_even_force_replaces_a_file_of_the_folder_that_is_read(tmp_path):
    town()[0].to_csv(file := tmp_path / "a.csv", index=False)
    before = file.read_bytes()
    assert "being read" in cli("sites", tmp_path, "--out", file, "--force", code=1)
    assert file.read_bytes() == before


def test_conditions_that_are_dealt_at_random_stand_out_nowhere(tmp_path):
    rows, rng = town()[0], np.random.default_rng(0)
    for name in ("light", "weather", "surface", "crash_type", "road_user", "vehicle_type"):
        rows[name] = rng.choice([f"{name} {letter}" for letter in "abcdefgh"], len(rows))
    assert sites(rows, tmp_path, "--top", 60)[0]["stands_out"].isna().all()


def test_the_back_test_averages_over_ties_and_says_when_a_lead_is_noise():
    def crashes(places, is_ksi):
        points, n = np.column_stack([1000.0 * places, 0 * places]), len(places)
        days, rows = np.zeros(n, "datetime64[D]"), np.arange(n)
        return Crashes(points, np.full(n, is_ksi), days, np.ones(n), rows, rows, 0, 0)

    counts = ranking.Counts.of(crashes(np.arange(10).repeat(3), True), 100)
    later = crashes(np.zeros(20), True)  # All at one of ten places that tie.
    held = ranking.later_ksi_by(counts, counts.total[1], 3, later)
    assert held.sum() == pytest.approx(6, abs=2)
    row = {"from_year": 2019, "places": 3, "expected": 9, "observed": 20}
    row |= {"by_past_ksi": 6, "by_all_crashes": 17}
    row |= {"error_of_lead_over_past_ksi": 4, "error_of_lead_over_all_crashes": 4}
    said = check_in_words(pd.DataFrame([row]))
    assert "6.0, which is clearly fewer" in said
    assert "17.0, which is not clearly different" in said
