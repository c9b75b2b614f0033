import json
import sqlite3
import threading
import zipfile
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import pytest
import shapely
from pyproj import CRS, Transformer

from crashsev.io import archives
from crashsev.io.files import read_yaml
from crashsev.io.folders import tables_in
from crashsev.io.reader import Reader, read_table
from crashsev.support.errors import InputError
from helpers import QUICK_FIT, cells, cli, frame, run_stages

pytestmark = pytest.mark.filterwarnings("ignore:'crs' was not provided")
SUFFIXES = [".geojson", ".gpkg", ".shp"]
POINT, LINE = "POINT (1 2)", "LINESTRING (0 0, 1 1)"


def layer(path, shapes, columns=None, crs="EPSG:4326", kind="Unknown", **options):
    table = pa.table(columns or {"n": range(len(shapes))})
    wkb = pa.array(shapely.to_wkb(shapely.from_wkt(shapes)), pa.binary())
    about = {"geometry_name": "shape", "geometry_type": kind, "crs": crs}
    pyogrio.write_arrow(table.append_column("shape", wkb), path, **about, **options)
    return path


def zipped(target, *files):
    """Move the files, and any others of their names, into a zip."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for part in {part for file in files for part in file.parent.glob(f"{file.stem}.*")} - {
            target
        }:
            archive.write(part, part.name)
            part.unlink()
    return target


def geojson(path, point=(1, 2), properties=({"a": 1},), encoding="utf-8", **members):
    geometry = {"type": "Point", "coordinates": point}
    features = [{"type": "Feature", "geometry": geometry, "properties": one} for one in properties]
    content = {"type": "FeatureCollection", **members, "features": features}
    path.write_text(json.dumps(content, ensure_ascii=False), encoding)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("crs", ["EPSG:27700", "EPSG:3857", "EPSG:4258", "EPSG:3035"])
def test_points_become_latitude_and_longitude(crs, suffix, tmp_path):
    x, y = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(-1.08, 53.96)
    found = cells(read_table(layer(tmp_path / f"a{suffix}", [f"POINT ({x} {y})", None], crs=crs)))
    assert list(found) == ["n", "latitude", "longitude"]
    place = [float(found[name][0]) for name in ("latitude", "longitude")]
    np.testing.assert_allclose(place, [53.96, -1.08], atol=1e-6)
    assert found["latitude"][1] == found["longitude"][1] == ""


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", ["POINT Z (1 2 3)", "MULTIPOINT ((1 2))"])
def test_other_kinds_of_single_point(shape, suffix, tmp_path):
    found = cells(read_table(layer(tmp_path / f"a{suffix}", [shape])))
    assert found == {"n": ["0"], "latitude": ["2"], "longitude": ["1"]}


def test_a_few_other_shapes_among_points_are_blank_and_counted(tmp_path):
    path = layer(tmp_path / "a.gpkg", [POINT, POINT, "POINT EMPTY", "MULTIPOINT (1 2, 3 4)", LINE])
    assert cells((reader := Reader()).table(path))["latitude"] == ["2", "2", "", "", ""]
    assert "In 2 rows of a.gpkg" in reader.notes[0]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_with_no_stated_system_the_numbers_stand(suffix, tmp_path):
    path = layer(tmp_path / f"a{suffix}", ["POINT (460000 451000.5)"], crs=None)
    assert cells(read_table(path)) == {"n": ["0"], "x": ["460000"], "y": ["451000.5"]}


@pytest.mark.parametrize(
    ("own", "crs", "added"),
    [
        ("LATITUDE", "EPSG:4326", ["geometry latitude", "geometry longitude"]),
        ("Y", None, ["geometry x", "geometry y"]),
    ],
)
def test_an_attribute_keeps_its_name(own, crs, added, tmp_path):
    assert list(read_table(layer(tmp_path / "a.shp", [POINT], {own: [5]}, crs))) == [own, *added]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [LINE, "POLYGON ((0 0, 0 1, 1 1, 0 0))"])
def test_roads_are_refused_alone_and_skipped_among_tables(shape, suffix, tmp_path):
    roads = layer(tmp_path / f"roads{suffix}", [shape])
    for source in (roads, tmp_path):
        with pytest.raises(InputError, match="lines or polygons"):
            read_table(*tables_in([source]))
    zipped(tmp_path / "wards.zip", layer(tmp_path / f"wards{suffix}", [shape]))
    crashes = zipped(tmp_path / "crashes.zip", layer(tmp_path / "data.shp", [POINT]))
    assert tables_in([tmp_path]) == [crashes]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_zip_of_several_shapefiles(is_nested, tmp_path):
    shapes = {"2020": "POINT (1 2)", "2021": "POINT (1 3)", "roads": LINE}
    files = [layer(tmp_path / f"{name}.shp", [shape]) for name, shape in shapes.items()]
    if is_nested:
        files = [zipped(file.with_suffix(".zip"), file) for file in files]
    paths = tables_in([zipped(tmp_path / "all.zip", *files)])
    assert [cells(read_table(path))["latitude"] for path in paths] == [["2"], ["3"]]
    assert len(set(map(archives.sha256, paths))) == 2


def test_a_geopackage_s_layers_are_like_sheets(tmp_path):
    path = tmp_path / "a.gpkg"
    layer(path, [LINE] * 9, layer="roads")
    layer(path, [POINT], {"camera": [1]}, layer="cameras")
    own_key = {"layer_options": {"FID": "ref"}}
    layer(path, [POINT] * 2, {"ref": [7, 9], "n": [0, 0]}, layer="2020", **own_key)
    layer(path, [POINT], {"ref": [4], "n": [0]}, layer="2021", **own_key)
    pyogrio.write_arrow(pa.table({"code": range(99)}), path, layer="codes")
    assert cells((reader := Reader()).table(path))["ref"] == ["7", "9", "4"]
    assert "not 'roads', 'cameras', 'codes'" in reader.notes[0]
    pyogrio.write_arrow(pa.table({"code": [3]}), tmp_path / "b.gpkg")
    assert cells(read_table(tmp_path / "b.gpkg")) == {"code": ["3"]}


def test_geojson_values_stay_as_typed(tmp_path):
    rows = [{"age": 31, "at": "2020/01/02", "tags": [1]}, {"age": "n/a", "at": None, "tags": []}]
    found = cells(read_table(geojson(tmp_path / "a.geojson", properties=rows)))
    assert (found["age"], found["at"]) == (["31", "n/a"], ["2020/01/02", ""])


@pytest.mark.parametrize("suffix", [".shp", ".geojson"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp1251"])
def test_an_unstated_encoding_is_treated_as_a_text_file_s(encoding, suffix, tmp_path):
    word, path = "Легковой" if encoding == "cp1251" else "Não – 5€", tmp_path / f"a{suffix}"
    if suffix == ".shp":
        layer(path, [POINT], {"a": [word]}, encoding=encoding)
        assert cells(read_table(path))["a"] == [word]
        path.with_suffix(".cpg").unlink()
    else:
        geojson(path, properties=[{"a": word}], encoding=encoding)
    assert (cells((plain := Reader()).table(path))["a"] == [word]) == (encoding != "cp1251")
    assert bool(plain.notes) == (encoding != "utf-8")
    for reader in (Reader(encoding), Reader(code_page=encoding)):
        assert cells(reader.table(path))["a"] == [word]


def test_a_coordinate_system_may_be_named_in_a_code_page(tmp_path):
    system = CRS("+proj=merc +datum=WGS84").to_wkt("WKT1_ESRI").replace("unknown", "Système", 1)
    (tmp_path / "a.prj").write_text(system, "cp1252")
    path = layer(tmp_path / "a.shp", ["POINT (0 0)"], crs=None)
    assert cells(read_table(path))["latitude"] == ["0"]


def test_a_shapefile_is_all_its_parts(tmp_path):
    first, second = (layer(tmp_path / f"{n}.shp", [POINT], {"n": [n]}) for n in (1, 2))
    assert archives.sha256(first) != archives.sha256(second)
    with pytest.raises(InputError, match=r"Give the \.shp"):
        read_table(first.with_suffix(".dbf"))
    first.with_suffix(".dbf").unlink()
    with pytest.raises(InputError, match=r"lacks its \.dbf"):
        read_table(first)


@pytest.fixture
def server():
    """A local address, and the requests that it has had."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}/a", asked
        running.shutdown()


@pytest.mark.parametrize(("kind", "key"), [("link", "href"), ("URL", "url"), ("name", "name")])
def test_a_coordinate_system_is_never_downloaded(kind, key, server, tmp_path):
    url, asked = server
    path = geojson(tmp_path / "a.geojson", crs={"type": kind, "properties": {key: url}})
    with suppress(InputError) if kind == "name" else pytest.raises(InputError, match="followed"):
        read_table(path)
    assert not asked


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_another_driver_s_file_is_not_opened_under_a_supported_suffix(suffix, tmp_path):
    other = geojson(tmp_path / "other.geojson")
    path = layer(tmp_path / f"a{suffix}", [POINT])
    inner = f'<OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    virtual = f"<OGRVRTDataSource>{inner}</OGRVRTDataSource>"
    for content in (virtual, json.dumps({"type": "Feature", "note": virtual.replace('"', "'")})):
        path.write_text(content)
        with suppress(InputError):
            assert "a" not in read_table(path)


def test_a_table_or_a_coordinate_system_cannot_name_another_file(tmp_path):
    path, other = layer(tmp_path / "a.gpkg", [POINT]), tmp_path / "other.csv"
    table = f"CREATE VIRTUAL TABLE t USING VirtualText('{other}', 'UTF-8')"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        database.execute("INSERT INTO sqlite_master VALUES ('table', 't', 't', 0, ?)", [table])
    grid = CRS(f"+proj=longlat +ellps=airy +nadgrids={other}").to_wkt()
    (tmp_path / "c.prj").write_text(grid)
    shapefile = layer(tmp_path / "c.shp", [POINT], crs=None)
    for source in (path, layer(tmp_path / "b.gpkg", [POINT], crs=grid), shapefile):
        with pytest.raises(InputError, match="not followed"):
            read_table(source)


def test_the_commands_and_the_pipeline_take_a_zipped_shapefile(tmp_path):
    rows = frame(3000).query("latitude != ''")
    shapes = [f"POINT ({x} {y})" for x, y in zip(rows["longitude"], rows["latitude"])]
    columns = {name[:10]: rows[name].tolist() for name in rows if not name.endswith("itude")}
    source = zipped(tmp_path / "a.zip", layer(tmp_path / "a.shp", shapes, columns))
    cli("fit", source, "--out", tmp_path / "model", *QUICK_FIT)
    cli("predict", tmp_path / "model", source, "--out", tmp_path / "p.csv")
    cli("sites", source, "--out", tmp_path / "s.csv")
    assert len(pd.read_csv(tmp_path / "p.csv")) == len(rows)
    assert pd.read_csv(tmp_path / "s.csv")["latitude"].notna().all()
    declared = {"datasets": {"own": read_yaml(tmp_path / "model/dataset.yaml")}, "run": ["own"]}
    run_stages(tmp_path, declared, ["fetch", "clean"])
    assert len(pd.read_parquet(tmp_path / "data/own/clean/raw.parquet")) == len(rows)
