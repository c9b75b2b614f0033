"""Where crashes happened: put right, set aside and counted, or asked about."""

import numpy as np
import pandas as pd
import pytest
from pyproj import Transformer

from crashsev.support.errors import InputError, Question
from helpers import cli, opened, town


def projected(rows, crs):
    """Eastings and northings."""
    there = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    return np.round(there.transform(rows["longitude"], rows["latitude"]), 1)


def assert_placed(data, rows):
    np.testing.assert_allclose(data.latitude, rows["latitude"], atol=1e-4)
    np.testing.assert_allclose(data.longitude, rows["longitude"], atol=1e-4)


@pytest.mark.parametrize(
    "headers", [("XGCSWGS84", "YGCSWGS84"), ("POINT_X", "POINT_Y"), ("latitude", "longitude")]
)
def test_degrees_are_found_under_other_headers_and_put_right_if_swapped(headers):
    rows = town(200)
    assert_placed(
        opened(rows.rename(columns=dict(zip(["longitude", "latitude"], headers)))).data, rows
    )


@pytest.mark.parametrize(
    "headers", [("Coordenada_UTM_X", "Coordenada_UTM_Y"), ("Northing", "Easting")]
)
def test_a_sound_projected_pair_is_used_beside_spoilt_degrees(headers):
    rows = town(200)
    spoilt = rows.assign(**dict(zip(headers, projected(rows, "EPSG:32630"))))
    spoilt[["latitude", "longitude"]] = (rows[["latitude", "longitude"]] * 1e6).astype(int)
    assert_placed(data := opened(spoilt, crs="EPSG:32630").data, rows)
    assert "latitude" not in data.inputs


def test_where_x_may_be_the_northing_it_is_asked():
    rows = town(200).assign(longitude=lambda rows: rows["longitude"] + 22.4)
    east, north = projected(rows, "EPSG:2180")
    grid = rows.drop(columns=["latitude", "longitude"]).assign(X=north, Y=east)
    with pytest.raises(Question, match="--meaning COLUMN=northing"):
        opened(grid, crs="EPSG:2180")
    assert_placed(opened(grid, crs="EPSG:2180", meaning={"X": "northing"}).data, rows)


def test_a_system_that_puts_the_crashes_at_sea_is_refused():
    rows = town(200)
    east, north = projected(rows, "EPSG:32630")
    with pytest.raises(InputError, match="Check --crs"):
        opened(
            rows.drop(columns=["latitude", "longitude"]).assign(x=east, y=north), crs="EPSG:32626"
        )


@pytest.mark.parametrize("crs", [None, "EPSG:27700"])
def test_each_of_two_pairs_places_the_rows_that_the_other_lacks(crs):
    rows = town(400)
    both = rows.assign(**dict(zip(["easting", "northing"], projected(rows, "EPSG:27700"))))
    both.loc[::5, ["latitude", "longitude"]] = np.nan
    both.loc[1::5, ["easting", "northing"]] = np.nan
    assert_placed(opened(both, crs=crs).data, rows)


@pytest.mark.parametrize(
    ("point", "every", "dropped"),
    [((-1, -1), 50, ["road"]), ((1, 1), 9, []), ((52.35, -1.38), 20, [])],
)
def test_rows_at_a_default_point_are_set_aside_and_counted(point, every, dropped):
    rows = town().drop(columns=dropped)
    lost = rows.index % every == 0
    rows.loc[lost, ["latitude", "longitude"]] = point
    source = opened(rows)
    assert np.isnan(source.data.latitude).tolist() == lost.tolist()
    assert f"{lost.sum()} rows at a default point" in next(source.unplaced())


def test_a_geocoder_s_default_is_found_without_road_names():
    rows = town().drop(columns="road")
    rows["latitude"] += np.random.default_rng(0).normal(0, 1e-4, len(rows))
    rows.loc[::8, ["latitude", "longitude"]] = 52.3521, -1.3817
    assert np.isnan(opened(rows).data.latitude).sum() == len(rows[::8])


def test_the_busiest_junction_is_no_default_and_keeps_all_its_crashes(tmp_path):
    rows = town().drop(columns=["crash_id", "time", "road"])
    rows.to_csv(tmp_path / "a.csv", index=False)
    cli("sites", tmp_path / "a.csv", "--out", tmp_path / "s.csv")
    most = rows.groupby(["latitude", "longitude"]).size().max()
    assert pd.read_csv(tmp_path / "s.csv").loc[0, "crashes"] == most


def test_points_too_coarse_for_the_radius_are_refused_or_set_aside(tmp_path):
    rows, command = town(), ("sites", tmp_path / "a.csv", "--out", tmp_path / "s.csv")
    rounded = rows.drop(columns="road").round({"latitude": 2, "longitude": 2})
    rounded.to_csv(tmp_path / "a.csv", index=False)
    assert "too coarsely for places of 100 m" in cli(*command, code=1)
    assert "900 crashes over" in cli(*command, "--radius", 1000)
    pd.concat([rounded[:200], rows[200:]]).to_csv(tmp_path / "a.csv", index=False)
    assert "200 rows with coordinates too coarse" in cli(*command)


def test_a_home_address_names_no_place(tmp_path):
    town().rename(columns={"road": "home_street"}).to_csv(tmp_path / "a.csv", index=False)
    cli("sites", tmp_path / "a.csv", "--out", tmp_path / "s.csv")
    assert set(pd.read_csv(tmp_path / "s.csv")["name"]) == {"Unidentified road"}
