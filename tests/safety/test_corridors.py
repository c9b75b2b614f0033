import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer

import crashsev
from helpers import cli, grid_town

TO_METRES = Transformer.from_crs(4326, 32630, always_xy=True).transform


def in_metres(shapes):
    return shapely.transform(shapes, lambda xy: np.column_stack(TO_METRES(*xy.T)))


def saved(folder, rows, roads):
    rows.to_csv(folder / "a.csv", index=False)
    (folder / "r.geojson").write_text(json.dumps(roads))
    return folder / "a.csv", folder / "r.geojson"


@pytest.mark.parametrize("has_lines", [True, False])
def test_the_planted_corridor_comes_first_and_is_named_by_its_ends(has_lines, tmp_path):
    rows, roads = grid_town()
    lines = saved(tmp_path, rows, roads)[1] if has_lines else None
    result = crashsev.corridors(rows, km=1.55, roads=lines)
    first = result.table.iloc[0]
    assert first["name"] in [f"Street 3 from Avenue {a} to Avenue {b}" for a, b in ("25", "52")]
    assert first["length_m"] == pytest.approx(1500, abs=210)
    # A tenth of 400 crashes a year, and the usual share of the rest. A fifth are KSI.
    assert first["per_year_low"] < 0.2 * (40 + 360 * 1.5 / 90) < first["per_year_high"]
    assert "chosen on the crashes before 2019 held" in result.summary


@settings(max_examples=5)
@given(st.integers(0, 99), st.sampled_from([0.6, 3, 12]), st.booleans())
def test_they_are_continuous_ranked_and_truly_counted(tmp_path_factory, seed, km, has_lines):
    rows, roads = grid_town(seed, years=1, crashes=1200)
    path = saved(tmp_path_factory.mktemp("c"), rows, roads)[1]
    found = crashsev.corridors(rows, km=km, roads=path if has_lines else None).table
    lines = in_metres(shapely.from_wkt(found["geometry"]))
    assert set(shapely.get_type_id(lines)) == {shapely.GeometryType.LINESTRING}
    assert shapely.length(lines) == pytest.approx(found["length_m"], rel=0.006)
    assert km - 0.5 < found["length_m"].sum() / 1000 <= km + 0.01
    assert found["expected_ksi_per_km_year"].is_monotonic_decreasing
    points = in_metres(shapely.points(rows[["longitude", "latitude"]]))
    metres = shapely.distance(points, shapely.union_all(lines))
    for name, own in (("crashes", metres), ("ksi", metres[rows["severity"] != "Slight"])):
        assert (own < 29.7).sum() <= found[name].sum() <= (own < 30.3).sum()


def test_stretches_that_were_only_unlucky_are_not_overstated():
    said = []
    for seed in range(4):
        rows = grid_town(seed, crashes=900)[0].query(
            "road_user != 'Cyclist' and street != 'Street 3'"
        )
        found = crashsev.corridors(rows, km=5).table
        due = (rows["severity"] != "Slight").sum() * found["length_m"].sum() / (19 * 4500)
        said.append([found["expected_ksi"].sum() / due, found["ksi"].sum() / due])
    expected, past = np.mean(said, axis=0)
    assert expected < 1.4 < 1.9 < past


def test_a_shorter_list_gives_a_corridor_the_same_estimate():
    rows = grid_town()[0]
    short, usual = (crashsev.corridors(rows, km=km).table for km in (10, 20))
    both = short.merge(usual, on="geometry")
    assert len(both) > 2
    assert both["expected_ksi_x"].tolist() == both["expected_ksi_y"].tolist()


def test_a_list_that_falls_short_of_its_length_says_why():
    rows, why = grid_town()[0], "as other stretches have under 3 crashes or no road name"
    assert why in crashsev.corridors(rows, km=200).summary
    assert why not in crashsev.corridors(rows, km=3).summary


@pytest.mark.parametrize(("road", "side_roads"), [("A19", 9), ("A19", 30), ("101", 30)])
def test_one_highway_s_file_has_corridors_along_it(road, side_roads):
    rows = grid_town()[0].query("street == 'Street 3'")
    nearest = pd.cut(rows["longitude"], side_roads, labels=False)
    rows = rows.assign(street=road, **{"cross street": nearest.map("Lane {}".format)})
    first = crashsev.corridors(rows, km=1.55).table.iloc[0]
    assert re.fullmatch(rf"(Road )?{road} from Lane \d+ to Lane \d+", first["name"])
    assert first["length_m"] == pytest.approx(1500, abs=210)


def test_only_gives_one_mode_s_network():
    found = crashsev.corridors(grid_town()[0], km=3, only={"road_user": "Cyclist"}).table
    assert found["name"].str.match("Avenue 7|Street 3").all()
    assert found["name"].str.startswith("Avenue 7").any()


def test_one_mode_may_lack_a_class_and_lines_may_miss_some_crashes(tmp_path):
    rows, roads = grid_town()
    rows.loc[(rows["road_user"] == "Cyclist") & (rows["severity"] == "Fatal"), "severity"] = (
        "Serious"
    )
    roads["features"] = roads["features"][90:]  # The avenues.
    result = crashsev.corridors(
        rows, roads=saved(tmp_path, rows, roads)[1], only={"road_user": "Cyclist"}
    )
    assert result.table["name"][0].startswith("Avenue 7")
    assert [
        note for note in result.notes if re.match(r"[2-4]\d% of the crashes are over 60 m", note)
    ]


def test_a_junction_in_one_cell_names_two_roads_and_a_slip_names_none():
    rows = grid_town()[0]
    expected = crashsev.corridors(rows, km=3).table["name"]
    both = rows["street"] + (" / " + rows.pop("cross street")).replace(" / ", "")
    slips = both[rows.index % 300 == 0].index
    both[slips] = rows["street"][slips] + " / Faraway Road"
    assert set(crashsev.corridors(rows.assign(street=both), km=3).table["name"]) == set(expected)


def test_every_export_holds_the_same_rows_and_text_stays_text(tmp_path):
    rows, roads = grid_town()
    roads = json.loads(json.dumps(roads).replace("Street 3", "=1+1<b>"))
    source, lines = saved(tmp_path, rows, roads)
    for name in ("c.csv", "c.xlsx", "c.geojson"):
        cli("corridors", source, "--roads", lines, "--km", 3, "--out", tmp_path / name)
    table, sheet = (
        pd.read_csv(tmp_path / "c.csv"),
        openpyxl.load_workbook(tmp_path / "c.xlsx").active,
    )
    features = json.loads((tmp_path / "c.geojson").read_text())["features"]
    assert table["name"][0].startswith("'=1+1<b> from")
    assert (sheet["B2"].data_type, sheet["B2"].value) == ("s", features[0]["properties"]["name"])
    links = [cell.hyperlink for row in sheet for cell in row if cell.hyperlink]
    assert [f"{one.target}#{one.location}" for one in links] == table["map"].tolist()
    assert [shapely.geometry.shape(one["geometry"]).wkt for one in features] == list(
        table["geometry"]
    )
    assert "being read" in cli(
        "corridors", source, "--roads", lines, "--out", lines, "--force", code=1
    )


def test_projected_lines_in_a_package_give_the_same_corridors_and_name_places(tmp_path):
    rows, roads = grid_town()
    rows, path = rows.drop(columns=["street", "cross street"]), saved(tmp_path, rows, roads)[1]
    _, _, shapes, fields = pyogrio.raw.read(path)
    shapes = shapely.to_wkb(in_metres(shapely.from_wkb(shapes)))
    about = {"geometry_type": "LineString", "crs": "EPSG:32630"}
    pyogrio.raw.write(package := tmp_path / "r.gpkg", shapes, fields, ["ROAD_NAME"], **about)
    expected, found = (
        crashsev.corridors(rows, km=1.55, roads=one).table for one in (path, package)
    )
    assert found["ksi"].tolist() == pytest.approx(expected["ksi"].tolist(), abs=2)
    assert crashsev.sites(rows, roads=package).table["name"][0].startswith("Street 3")
    with pytest.raises(ValueError, match=r"do not name their roads.*--roads FILE"):
        crashsev.corridors(rows)


def a_point(roads):
    roads["features"][4]["geometry"] = {"type": "Point", "coordinates": [-1, 53]}


def off_the_earth(roads):
    roads["features"][6]["geometry"]["coordinates"][0] = [450_000, 350_000]


def elsewhere(roads):
    for feature in roads["features"]:
        feature["geometry"]["coordinates"] = [xy[::-1] for xy in feature["geometry"]["coordinates"]]


def unnamed(roads):
    for feature in roads["features"]:
        feature["properties"] = {"VAR_1": feature["properties"]["name"]}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (a_point, "row 5 is a Point"),
        (off_the_earth, "row 7 has the point (450000, 350000)"),
        (elsewhere, "hardly any crash is on a line"),
        (unnamed, "--road-name COLUMN. Those that are not blank are 'VAR_1'"),
        (lambda roads: roads["features"].clear(), "has no"),
    ],
)
def test_a_bad_roads_file_gets_its_row_and_its_cause(spoil, message, tmp_path):
    rows, roads = grid_town(crashes=300)
    spoil(roads)
    source, lines = saved(tmp_path, rows, roads)
    assert message in cli(
        "corridors", source, "--roads", lines, "--out", tmp_path / "c.csv", code=1
    )
    assert not (tmp_path / "c.csv").exists()


def test_a_name_that_few_crashes_have_names_no_corridor():
    rows = grid_town()[0]
    rows["cross street"] = [f"{n} Zqx Close" for n in range(len(rows))]
    assert "Zqx" not in crashsev.corridors(rows).table.to_csv()
