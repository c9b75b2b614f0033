"""No text that belongs to a few crashes reaches any output, whatever its column is called."""

import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

import crashsev
from crashsev.io.columns import RARE, Categories
from crashsev.schema.privacy import MIN_CRASHES, pooled
from helpers import QUICK_FIT, cli, opened, town

SECRET = re.compile(rb"(?i)zq[a-z]{3}x")
FORMS = ["Mr Zq{}x of Elm Close was drunk", "Zq{}x", "AB12 ZQ{}X", "7 Zq{}x Road"]
HEADERS = [
    "VAR_9",
    "details",
    "street",
    "area",
    "vehicle_type",
    "cause",
    "light",
    "age",
    "severity",
]


def opened_up(content):
    """Its bytes, and those of whatever it holds."""
    yield content
    if content[:2] == b"PK":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from opened_up(archive.read(name))
    elif content[:2] == b"\x1f\x8b":
        yield from opened_up(gzip.decompress(content))
    yield content.replace(b"\0", b"")  # NumPy's strings have four bytes to a letter.


def with_secrets(header, form, share, rows_per_crash, has_id):
    rows, rng = town(500), np.random.default_rng(0)
    words = ["".join(chr(97 + n // 26**place % 26) for place in range(3)) for n in range(len(rows))]
    usual = rows.get(header, "No further details")
    share = min(share, 0.02) if header in ("severity", "age") else share
    rows[header] = np.where(rng.random(len(rows)) < share, list(map(form.format, words)), usual)
    rows = rows.loc[rows.index.repeat(rows_per_crash)]
    return rows if has_id else rows.drop(columns="crash_id")


@settings(max_examples=2)
@given(
    st.sampled_from(HEADERS),
    st.sampled_from(FORMS),
    st.sampled_from([0.05, 0.75, 1]),
    st.sampled_from([1, 2, 6]),
    st.booleans(),
)
@example("VAR_9", FORMS[0], 0.75, 1, True)
@example("VAR_9", FORMS[2], 1, 2, False)
@example("street", FORMS[3], 0.75, 6, True)
@example("severity", FORMS[1], 1, 1, True)
@example("age", FORMS[0], 1, 6, True)
def test_planted_strings_reach_no_output(tmp_path_factory, header, form, share, copies, has_id):
    folder = tmp_path_factory.mktemp("secrets")
    with_secrets(header, form, share, copies, has_id).to_csv(
        source := folder / "in.csv", index=False
    )
    out = folder / "out"
    said = ["--order", "Slight", "--order", "Serious", "--order", "Fatal"]
    printed = [
        cli("fit", source, "--out", out, *said, *QUICK_FIT),
        cli("predict", out, source, "--out", out / "predictions.xlsx", "--explain"),
        cli("sites", source, *said, "--out", out / "places.csv.gz"),
        cli("init", source, *said, "--out", out / "draft.yaml"),
    ]
    outputs = {path.name: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    outputs = {name: own for name, own in outputs.items() if not name.endswith(".png")}
    outputs["report.html"] = re.sub(rb"base64,[^\"]+", b"", outputs["report.html"])
    outputs["printed"] = "".join(printed).encode()
    found = [name for name, own in outputs.items() if any(map(SECRET.search, opened_up(own)))]
    assert found == []


def test_the_search_sees_inside_a_saved_model(tmp_path):
    rows = town(300).assign(VAR_9=["Zqaaax", "Zqbbbx"] * 150)
    crashsev.fit(rows, settings={"best.candidates": ["ridge"], "classical.models": []}).model.save(
        tmp_path
    )
    assert any(map(SECRET.search, opened_up((tmp_path / "model.zip").read_bytes())))


@given(st.integers(0, 1000))
def test_a_level_is_kept_just_if_enough_crashes_have_it(seed):
    rng = np.random.default_rng(seed)
    crash, codes = rng.integers(60, size=150), rng.zipf(1.5, 150) % 20
    found = pooled(Categories(codes, labels := tuple("abcdefghijklmnopqrst")), crash)
    is_common = pd.Series(crash).groupby(codes).transform("nunique") >= MIN_CRASHES
    expected = np.where(is_common, np.array(labels)[codes], RARE)
    assert np.array(found.labels)[found.codes].tolist() == expected.tolist()


def test_a_linked_table_s_names_do_not_become_columns():
    crashes = town(120)
    people = crashes[["crash_id"]].loc[crashes.index.repeat(3)].assign(VAR_9="Driver")
    people.loc[people.index < 3, "VAR_9"] = "Zqaaax"
    tables = {"crashes": crashes, "people": people}
    assert "Zqaaax" not in repr(crashsev.audit(tables)) + str(opened(tables).data.declaration)


def test_a_phone_number_in_each_of_a_crash_s_rows_is_no_input():
    rows = town(400).assign(VAR_9=np.random.default_rng(0).integers(7e9, 8e9, 400))
    assert "VAR_9" not in opened(rows.loc[rows.index.repeat(2)]).data.inputs


def test_a_declared_personal_column_is_no_input_unless_it_is_kept(tmp_path):
    officers = [f"Officer {a}{b}" for a in "ABCDEF" for b in "abcde"]
    town(600).assign(officer_name=officers * 20).to_csv(tmp_path / "a.csv", index=False)
    declared = (
        "files: [{path: a.csv}]\ntarget: severity\norder: [Slight, Serious, Fatal]\nksi: Serious\n"
        "inputs: {light: category, officer_name: category}\n"
    )
    for extra, inputs in (("", ["light"]), ("keep: [officer_name]", ["light", "officer_name"])):
        (tmp_path / "d.yaml").write_text(declared + extra)
        assert list(opened(tmp_path / "d.yaml").data.inputs) == inputs


def test_a_column_that_only_happens_to_tell_rows_apart_is_not_copied(tmp_path):
    rows = town(400).rename(columns={"crash_id": "Report number"}).loc[np.arange(400).repeat(2)]
    rows.assign(VAR_9=[f"ZQX{n:04}" for n in range(800)]).to_csv(tmp_path / "a.csv", index=False)
    cli("fit", tmp_path / "a.csv", "--out", tmp_path / "m", *QUICK_FIT)
    cli("predict", tmp_path / "m", tmp_path / "a.csv", "--out", tmp_path / "p.csv", "--explain")
    written = (tmp_path / "p.csv").read_text()
    assert "Report number" in written
    assert not re.search(r"ZQX|52\.3\d\d", written)


def test_no_single_crash_s_point_is_given(tmp_path):
    rows, rng = town(400), np.random.default_rng(0)
    rows["latitude"], rows["longitude"] = rng.uniform([52, -2], [53, -1], (400, 2)).round(5).T
    rows.to_csv(tmp_path / "a.csv", index=False)
    cli("fit", tmp_path / "a.csv", "--out", tmp_path / "m", *QUICK_FIT)
    written = "".join(
        p.read_text() for p in (tmp_path / "m").rglob("*") if p.suffix in (".csv", ".html")
    )
    assert "no place has 3 crashes" in written
    assert not {f"{x:.5f}" for x in rows["latitude"]} & set(re.findall(r"\b52\.\d{5}", written))
    assert "no place has 3" in cli("sites", tmp_path / "a.csv", "--out", tmp_path / "s.csv", code=1)
