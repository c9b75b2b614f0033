import csv
import gzip
import io
import re
import zipfile
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashsev.io import delimited, layout, limits, text
from crashsev.io.dates import parse_hours
from crashsev.io.headers import everything
from crashsev.io.reader import Reader, read_table, write_table
from crashsev.support.errors import InputError
from helpers import cells

CLEAN = {
    "id": ["2019010128300", "200501E000123", "007"],
    "causa": ["Condução, à noite", "None", "Colisão"],
    "note": ["NA", "na", ""],
}


def saved(separator=",", newline="\n"):
    return pd.DataFrame(CLEAN).to_csv(index=False, sep=separator, lineterminator=newline)


SAVED_AS = {
    "plain": saved().encode(),
    "semicolons": saved(";").encode(),
    "tabs": saved("\t").encode(),
    "bars": saved("|").encode(),
    "windows": saved(";", "\r\n").encode("cp1252"),
    "old mac": saved(",", "\r").encode(),
    "byte order mark": saved().encode("utf-8-sig"),
    "utf-16": saved("\t", "\r\n").encode("utf-16"),
    "title": ("Crashes, 2020\n\n" + saved()).encode(),
    "spreadsheet title": ("Crashes,,\n,,\n" + saved()).encode(),
    "sep line": ("sep=;\n" + saved(";")).encode(),
    "blank rows": saved().replace("\n", "\n\n,,\n  \n").encode(),
    "padding": saved(";").replace(";", " ; ").encode(),
    "trailing separator": saved().replace("\n", ",\n").replace(",\n", "\n", 1).encode(),
    "spaces before quotes": pd.DataFrame(CLEAN)
    .to_csv(index=False, quoting=csv.QUOTE_ALL)
    .replace('","', '", "')
    .encode(),
    "no last newline": saved().rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form, tmp_path):
    (tmp_path / "a.csv").write_bytes(SAVED_AS[form])
    assert cells(read_table(tmp_path / "a.csv")) == CLEAN
    assert cells(text.stack(list(Reader().batches(tmp_path / "a.csv")))) == CLEAN


def test_archives_spreadsheets_and_parquet_read_alike(tmp_path):
    frame = pd.DataFrame(CLEAN)
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(SAVED_AS["plain"]))
    with zipfile.ZipFile(tmp_path / "a.ZIP", "w") as archive:
        archive.writestr("data/a.csv", SAVED_AS["windows"])
        archive.writestr("__MACOSX/._a.csv", b"\0")
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"About": ["Read me"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Crashes"
    for path in tmp_path.iterdir():
        assert cells(read_table(path)) == CLEAN, path.name


def test_an_accent_far_down_the_file_settles_the_encoding(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "_BLOCK_BYTES", 4096)
    (tmp_path / "a.csv").write_bytes(("a,b\n" + "x,y\n" * 5000 + "x,Não\n").encode("cp1252"))
    assert cells(read_table(tmp_path / "a.csv"))["b"][-1] == "Não"


def test_a_column_of_ids_reads_the_same_whether_or_not_it_is_coded(tmp_path):
    ids = [f" A{i % 19_000} " for i in range(20_000)]
    pd.DataFrame({"id": ids, "x": "y"}).to_csv(tmp_path / "a.csv", index=False)
    coded, lazy = read_table(tmp_path / "a.csv"), read_table(tmp_path / "a.csv", "id".__eq__)
    assert cells(lazy)["id"] == cells(coded)["id"]
    assert text.identities(lazy["id"]).tolist() == text.identities(coded["id"]).tolist()


def test_a_written_table_does_not_depend_on_repeated_levels(tmp_path):
    repeated = text.relabel(text.from_cells("abAb"), str.lower)
    for name, column in (("repeated", repeated), ("plain", text.from_cells("abab"))):
        write_table(tmp_path / name, {"x": column})
    assert (tmp_path / "repeated").read_bytes() == (tmp_path / "plain").read_bytes()


def test_a_row_is_kept_if_only_unwanted_columns_are_filled(tmp_path):
    (tmp_path / "a.csv").write_text("id,a,b\n1,x,y\n2,,\n")
    assert cells(read_table(tmp_path / "a.csv", lambda name: name == "a")) == {"a": ["x", ""]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.csv", b"a,a\n1,2\n", "more than one column named 'a'"),
        ("a.csv", b"a,b\n1,2\n1,2\n1,2,3\n", "line 4: there are 3 cells, where other rows have 2"),
        ("a.zip", b"not a zip", "cannot be read"),
        ("a.xlsx", b"not a book", "cannot be read"),
        ("a.parquet", b"not parquet", "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_UNZIPPED_BYTES", "bytes")],
)
def test_limits_are_enforced(limit, unit, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", saved())
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=f"past the limit of 2 {unit}"):
        read_table(tmp_path / "a.zip")


@given(
    rows=st.lists(
        st.lists(st.text('aZé−ብ9 ,;\t"|\n', max_size=8), min_size=3, max_size=3),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_writes_is_read_back(rows, separator, encoding, tmp_path_factory):
    rows = [[f"row{i}", *row] for i, row in enumerate(rows)]
    content = io.StringIO()
    csv.writer(content, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([list("wxyz"), *rows])
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    path.write_bytes(content.getvalue().encode(encoding))
    expected = {name: [cell.strip() for cell in column] for name, column in zip("wxyz", zip(*rows))}
    try:
        assert cells(read_table(path)) == expected
    except InputError as error:  # Two lines that each look like a whole row may well be two rows.
        assert "stray quote" in str(error)
        assert any("\n" in row and row.count(separator) >= 3 for row in map("".join, rows))


@given(
    faults=st.dictionaries(
        st.tuples(st.integers(1, 39), st.integers(0, 2)),
        st.sampled_from(['"hit kerb', '6" kerb', '"', '"a" b"', "x,y", '"two\nlines"']),
        max_size=3,
    ),
    streaming=st.booleans(),
    only_ids=st.booleans(),
)
def test_no_row_is_lost_to_a_stray_quote(faults, streaming, only_ids, tmp_path_factory):
    rows = [[faults.get((i, j), f"cell {j}") for j in range(3)] for i in range(40)]
    lines = ["id,a,b,c", *(",".join([f"row{i}", *row]) for i, row in enumerate(rows))]
    path = tmp_path_factory.mktemp("quotes") / "a.csv"
    path.write_text("\n".join(lines) + "\n")
    wanted = "id".__eq__ if only_ids else everything
    try:
        with patch.object(delimited, "_BLOCK_BYTES", 2048):
            pieces = (
                list(Reader().batches(path, wanted)) if streaming else [read_table(path, wanted)]
            )
    except InputError as error:
        assert re.search(r"line \d+: ", str(error))
        assert set(faults.values()) - {'6" kerb', '"two\nlines"'}
    else:
        assert cells(text.stack(pieces))["id"] == [f"row{i}" for i in range(40)]


def test_another_code_page_is_pointed_to_and_can_be_named(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("a,b\nЛегковой,1\n".encode("cp1251"))
    (reader := Reader()).table(path)
    assert "--encoding" in reader.notes[0]
    assert cells(Reader("cp1251").table(path))["a"] == ["Легковой"]
    path.write_text("a,b\nЛегковой,1\n", "utf-8")
    assert cells(Reader(code_page="cp1251").table(path))["a"] == ["Легковой"]


def test_a_spreadsheet_s_midnight_keeps_its_hour(tmp_path):
    moments = pd.to_datetime(["2020-01-02 00:00", "2020-01-02 09:30"])
    pd.DataFrame({"at": moments, "x": 1}).to_excel(tmp_path / "a.xlsx", index=False)
    assert parse_hours(read_table(tmp_path / "a.xlsx")["at"]).tolist() == [0, 9]


@pytest.mark.parametrize("size", [200_000, 3_000_000])
@pytest.mark.parametrize("row", [0, 5000])
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_a_huge_cell_is_refused_wherever_it_is(size, row, name, tmp_path):
    table = pd.DataFrame({"id": range(6000), "note": "short"})
    table.loc[row, "note"] = "x" * size
    (table.to_parquet if name.endswith("parquet") else table.to_csv)(tmp_path / name, index=False)
    with pytest.raises(InputError, match=r"past the limit of (128 kB|1,048,576 bytes in one line)"):
        read_table(tmp_path / name)


def test_a_nan_in_parquet_is_a_blank(tmp_path):
    codes = [2019010128300.0, float("nan"), None, 0.5]
    pq.write_table(pa.table({"row": range(4), "code": codes}), path := tmp_path / "a.parquet")
    assert cells(read_table(path))["code"] == ["2019010128300", "", "", "0.5"]
