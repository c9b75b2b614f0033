import codecs
import gzip
import json
import os
import subprocess
import sys
import warnings

import pandas as pd
import pyarrow as pa
import pytest

from crashsev.io.exports import LATITUDE, LONGITUDE, writer_for
from crashsev.io.files import write_text
from crashsev.io.reader import read_table
from crashsev.pipeline.output import publishing
from crashsev.reporting.table_files import write_tables
from crashsev.support.errors import noting_warnings
from helpers import ROOT, cells

YEARS = {"years": ["1970–1986"], "n": ["1"]}
HELD_UP = """
import sys, pathlib
from crashsev.io.files import replacing
from crashsev.pipeline.output import publishing
out = pathlib.Path(sys.argv[1])
with publishing(out, False) as folder, replacing(out / "p.csv") as file:
    (folder / "report.md").write_text("report")
    file.write_text("rows")
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a"])
def test_exported_text_has_one_byte_order_mark(name, tmp_path):
    writer_for(path := tmp_path / name)(path, [pa.table(YEARS)] * 2)
    content = gzip.decompress(path.read_bytes()) if name.endswith("gz") else path.read_bytes()
    assert content.startswith(codecs.BOM_UTF8)
    assert cells(read_table(path)) == {name: 2 * column for name, column in YEARS.items()}


def test_a_report_s_tables_have_the_mark_but_dvc_s_plots_do_not(tmp_path):
    write_tables(tmp_path, dict.fromkeys(["scores", "odds_ratios", "roc"], pd.DataFrame(YEARS)))
    marked = {p.stem for p in tmp_path.rglob("*.csv") if p.read_bytes().startswith(codecs.BOM_UTF8)}
    assert marked == {"scores", "odds_ratios"}
    assert (tmp_path / "plots/roc.csv").read_text("utf-8").startswith("years,")


@pytest.mark.parametrize("is_killed", [True, False])
def test_a_later_run_clears_only_a_dead_run_s_scratch(is_killed, tmp_path):
    mine = {"notes.part", ".crashsev-mine.part", ".a.csv.part"}
    for name in mine:
        (tmp_path / name).mkdir()
        (tmp_path / name / "notes").touch()
    script, pipes = [sys.executable, "-c", HELD_UP, tmp_path], subprocess.PIPE
    with subprocess.Popen(script, cwd=ROOT / "src", stdin=pipes, stdout=pipes) as process:
        assert process.stdout.readline().strip() == b"held"
        if is_killed:
            process.kill()
            process.wait()
        with publishing(tmp_path, force=False) as folder:
            write_text(folder / "metrics.json", "{}")
        assert len(list(tmp_path.glob("*.part"))) == len(mine) + 2 * (not is_killed)
    assert {path.name for path in tmp_path.glob("*.part")} == mine
    assert (tmp_path / "p.csv").exists() == (tmp_path / "report.md").exists() != is_killed


def test_an_empty_scratch_folder_is_cleared_once_no_run_can_be_starting_in_it(tmp_path):
    (empty := tmp_path / ".crashsev-abcd1234.part").mkdir()
    write_text(tmp_path / "a", "")
    assert empty.exists()
    os.utime(empty, (0, 0))
    write_text(tmp_path / "a", "")
    assert not empty.exists()


def test_a_library_s_notice_of_change_is_no_warning_about_a_model():
    with pytest.warns() as shown, noting_warnings("ridge: ") as notes:
        for category in (FutureWarning, DeprecationWarning, UserWarning):
            warnings.warn(category.__name__, category, stacklevel=1)
    assert notes == [str(one.message) for one in shown] == ["ridge: UserWarning"]


@pytest.mark.parametrize("rows", [0, 2])
def test_geojson_is_valid_with_any_number_of_rows(rows, tmp_path):
    table = pa.table({"n": [1, 2], LATITUDE: [54.0, 54.0], LONGITUDE: [-1.0, -1.0]})
    writer_for(path := tmp_path / "a.geojson")(path, [table[:rows]])
    features = json.loads(path.read_text())["features"]
    assert [one["geometry"]["coordinates"] for one in features] == [[-1, 54]] * rows
