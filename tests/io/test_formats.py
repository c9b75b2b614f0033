"""One table in every format, and formats that cannot be read."""

import datetime
import gzip
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
import pyreadstat
import pytest
import shapely

from crashsev.io import gis, labelled, limits, text
from crashsev.io.dates import parse_dates, parse_hours
from crashsev.io.folders import tables_in
from crashsev.io.reader import Reader, read_table
from crashsev.support.errors import InputError
from helpers import ROOT, cells

SUFFIXES = [".geojson", ".json", ".gpkg", ".shp", ".dta", ".sav", ".zsav"]


def crashes(seed, rows=60):
    random = np.random.default_rng(seed)
    days = np.datetime64("1955-01-01") + random.integers(0, 30_000, rows)
    return pd.DataFrame(
        {
            "ref": 2019010128300.0 + 100 * np.arange(rows),
            "code": random.choice(["007", "12", "1e3"], rows),
            "cause": random.choice(["Colisão, à noite", "None", 'A "B"', "ብ−", ""], rows),
            "speed": random.choice([30, 47.5, 0.1, -2, np.nan], rows),
            "day": days.tolist(),
            "latitude": random.uniform(53, 54, rows).round(6),
            "longitude": random.uniform(-2, -1, rows).round(6),
        }
    )


def save(frame, path):
    if path.suffix == ".dta":
        pyreadstat.write_dta(frame, str(path))
    elif path.suffix in (".sav", ".zsav"):
        pyreadstat.write_sav(frame, str(path), compress=path.suffix == ".zsav")
    else:
        points = shapely.points(frame["longitude"], frame["latitude"])
        table = pa.Table.from_pandas(frame.drop(columns=["latitude", "longitude"]))
        table = table.append_column("geometry", pa.array(shapely.to_wkb(points)))
        driver = "GeoJSON" if path.suffix == ".json" else None
        about = {"geometry_name": "geometry", "geometry_type": "Point", "crs": "EPSG:4326"}
        pyogrio.write_arrow(table, path, driver=driver, **about)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("seed", range(4))
def test_a_table_reads_the_same_in_every_format(seed, suffix, tmp_path, monkeypatch):
    frame = crashes(seed, rows=[1, 25, 50, 61][seed])
    frame.to_csv(tmp_path / "a.csv", index=False, float_format="%.15g")
    expected = cells(read_table(tmp_path / "a.csv"))
    (folder := tmp_path / "saved").mkdir()
    save(frame, folder / f"a{suffix}")
    folder = folder.rename(tmp_path / "what a name! #1")  # pyogrio would take it for an address.
    path = folder / f"a{suffix}"
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, f"data/{file.name.upper()}")
    for module in (gis, labelled):
        monkeypatch.setattr(module, "_BATCH_ROWS", 25)
    assert tables_in([folder]) == [path]
    for source in (path, tmp_path / "a.zip"):
        assert cells(read_table(source)) == expected
        batches = list(Reader().batches(source, "cause".__eq__))
        assert len(batches) == -(-len(frame) // 25)
        assert cells(text.stack(batches)) == {"cause": expected["cause"]}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("unit", ["rows", "columns"])
def test_the_limits_hold(suffix, unit, tmp_path, monkeypatch):
    path = save(crashes(0), tmp_path / f"a{suffix}")
    monkeypatch.setattr(limits, f"MAX_{unit.upper()}", 2)
    with pytest.raises(InputError, match=f"past the limit of 2 {unit}"):
        read_table(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.9])
def test_a_file_that_was_cut_short_is_refused(suffix, kept, tmp_path):
    path = save(crashes(0, 500), tmp_path / f"a{suffix}")
    for part in (
        [path.with_suffix(s) for s in (".shp", ".shx", ".dbf")] if suffix == ".shp" else [path]
    ):
        whole = part.read_bytes()
        part.write_bytes(whole[: int(kept * len(whole))])
        with pytest.raises(InputError, match=r"damaged|not GeoJSON"):
            read_table(path)
        part.write_bytes(whole)


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_labels_stand_for_codes_but_a_quantity_keeps_its_numbers(write, tmp_path):
    path = tmp_path / f"a.{write.__name__[-3:]}"
    ages = [0, 97, 998, 999, *range(20, 36)]
    frame = pd.DataFrame({"severity": [1, 2, 3, np.nan] * 5, "age": ages, "limit": [30, 99] * 10})
    labels = {
        "severity": {1: "Fatal", 2: "Grave à vie"},
        "age": {0: "Infant", 97: "97 or older", 998: "Refused", 999: "Unknown"},
        "limit": {99: "Unknown"},
    }
    write(frame, str(path), variable_value_labels=labels)
    found = cells(read_table(path))
    assert found["severity"][:4] == ["Fatal", "Grave à vie", "3", ""]
    assert found["age"][:5] == ["0", "97", "", "", "20"]
    assert found["limit"][:2] == ["30", "Unknown"]


def test_user_missing_values_are_blank(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "x": [1, 9]})
    about = {"variable_value_labels": {"x": {1: "Dry", 9: "Not asked"}}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), missing_ranges={"x": [9]}, **about)
    about = {"variable_value_labels": {"x": {1: "Dry", "a": "Not asked"}}}
    frame["x"] = [1, "a"]
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), missing_user_values={"x": ["a"]}, **about)
    for path in tmp_path.iterdir():
        assert cells(read_table(path))["x"] == ["Dry", ""]


@pytest.mark.parametrize("suffix", [".dta", ".sav", ".gpkg", ".geojson"])
def test_moments_and_times_keep_their_day_and_hour(suffix, tmp_path):
    frame = crashes(0, 3).assign(at=pd.to_datetime(["2020-01-02 00:00", "1959-05-06 23:30", None]))
    if suffix in (".dta", ".sav"):  # The others have no type for a time of day.
        frame["time"] = [datetime.time(0), datetime.time(23, 30), None]
    found = read_table(save(frame, tmp_path / f"a{suffix}"))
    assert parse_dates(found["at"]).astype(str).tolist() == ["2020-01-02", "1959-05-06", "NaT"]
    for name in {"at", "time"} & set(frame):
        np.testing.assert_array_equal(parse_hours(found[name]), [0, 23, np.nan])


def test_an_old_stata_file_with_single_precision_and_its_own_date_format(tmp_path):
    frame = pd.DataFrame({"x": np.float32([0.1]), "day": [21_916], "town": ["ÿ"]})
    frame.to_stata(path := tmp_path / "a.dta", write_index=False, version=114)
    path.write_bytes(path.read_bytes().replace(b"%12.0g" + bytes(7), b"%tdDD/NN/CCYY"))
    assert cells(read_table(path)) == {"x": ["0.1"], "day": ["2020-01-02"], "town": ["ÿ"]}
    for reader in (Reader("cp1251"), Reader(code_page="cp1251")):
        assert cells(reader.table(path))["town"] == ["я"]
    with pytest.raises(InputError, match="--encoding"):
        Reader("utf-8").table(path)


NOISE = np.random.default_rng(0).bytes(5000)
RECORDS = json.dumps([{"a": i, "b": "x"} for i in range(2000)]).encode()


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("a.json", RECORDS, "JSON that is not GeoJSON"),
        ("a.txt", RECORDS, "JSON"),
        ("a.PDF", NOISE, "a PDF document"),
        ("a", b"%PDF-1.7\n" + NOISE, "a PDF document"),
        ("a.docx", NOISE, "a word processor's"),
        ("a.accdb", NOISE, "an Access database"),
        ("a.sas7bdat", NOISE, "a SAS file"),
        ("a.rds", NOISE, "an R data file"),
        ("a.kml", b"<kml/>", "a KML file"),
        ("a.csv", b"<!DOCTYPE html><p>Not found", "a web page"),
        ("a.dat", b'<?xml version="1.0"?><a/>', "an XML file"),
        ("a.7z", NOISE, "an archive"),
        ("a.tar.gz", gzip.compress(NOISE), "an archive"),
        ("a.sqlite", NOISE, "a database"),
        ("a.dbf", NOISE, "a dBase table"),
        ("a.gdb/a1.gdbtable", NOISE, "an Esri geodatabase"),
        ("a.xyz", NOISE, "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsupported_format_is_named(name, content, called, tmp_path):
    (path := tmp_path / "in" / name).parent.mkdir(parents=True)
    path.write_bytes(content)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, name)
    has_suffix = path.suffix not in ("", ".xyz", ".dat")
    for source in [path, path.parent, tmp_path / "a.zip"] if has_suffix else [path]:
        with pytest.raises(InputError, match=f"is {called}.*not a supported format.*GeoPackage"):
            read_table(*tables_in([source]))


@pytest.mark.parametrize("name", ["a.txt", "a.dat", "a", "a.2020", "a.tab"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_is_read_under_any_other_suffix(name, encoding, tmp_path):
    (tmp_path / name).write_text("[id]\t<b>\n1\tЛегковой\n", encoding)
    assert cells(read_table(tmp_path / name)) == {"[id]": ["1"], "<b>": ["Легковой"]}


def test_a_folder_s_notes_and_second_formats_are_no_tables(tmp_path):
    crashes(0).to_csv(tmp_path / "a.csv")
    for name in ("a.dta", "a.shp", "b.sav"):
        save(crashes(0), tmp_path / name)
    (tmp_path / "about.json").write_text('{"title": "Crashes"}')
    (tmp_path / "guide.pdf").write_bytes(NOISE)
    assert [path.name for path in tables_in([tmp_path])] == ["a.csv", "b.sav"]


def test_text_is_read_without_the_other_formats_libraries(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    script = (
        "import sys, pathlib; from crashsev.io import folders, reader;"
        "reader.read_table(*folders.tables_in([pathlib.Path(sys.argv[1])]));"
        "assert not {'pyogrio', 'shapely', 'pyproj', 'pyreadstat'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT / "src", check=True)
