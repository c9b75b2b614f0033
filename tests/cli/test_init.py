"""`crashsev init`, and the options that say what columns mean."""

import numpy as np
import pandas as pd
import pytest

import crashsev
from crashsev.io.files import read_yaml, write_yaml
from crashsev.support.errors import InputError
from helpers import cli, opened, town

QUICK = {"best.candidates": ["ridge"], "classical.models": [], "split.test_size": 0.2}


def init(rows, folder, *options):
    rows.to_csv(folder / "a.csv", index=False)
    printed = cli("init", folder / "a.csv", "--out", folder / "dataset.yaml", *options)
    return folder / "dataset.yaml", printed


def edit(path, old, new):
    content = path.read_text("utf-8")
    assert old in content
    path.write_text(content.replace(old, new), "utf-8")


@pytest.mark.parametrize(
    "change",
    [
        lambda r: r,
        lambda r: r.rename(columns={"latitude": "longitude", "longitude": "latitude"}),
        lambda r: r.assign(crash_id=r.index, updated=r["date"].max()).loc[r.index.repeat(2)],
        lambda r: r.assign(
            killed=(s := r.pop("severity")).eq("Fatal") * 1, injured=s.ne("Slight") * 1
        ),
        lambda r: r.rename(columns={"light": 'a: "b" #c\nd', "age": "No"}),
    ],
)
def test_the_declaration_gives_what_the_files_themselves_give(change, tmp_path):
    path, _ = init(change(town(300)), tmp_path, "--since", "2019-06")
    direct = opened(tmp_path / "a.csv", since="2019-06").data
    again = opened(path).data
    assert again.declaration == direct.declaration
    assert (again.y.tolist(), again.groups.tolist()) == (direct.y.tolist(), direct.groups.tolist())
    assert sorted(one.name for one in tmp_path.glob("[!.]*")) == ["a.csv", "dataset.yaml"]


def test_open_questions_are_comments_and_one_edit_answers_them(tmp_path):
    rows = (
        town(300).replace({"Slight": 7, "Serious": 1, "Fatal": 4}).rename(columns={"road": "utca"})
    )
    path, printed = init(rows, tmp_path)
    assert "To be answered" in printed
    assert "# QUESTION: The order of the classes in 'severity'" in path.read_text()
    assert '"light": light  # its header says so, and its values agree' in path.read_text()
    assert "--order CLASS" in cli("sites", path, "--out", tmp_path / "s.csv", code=1)
    edit(path, "order:\nksi:", "order: [7, 1, 4]\nksi: 1")
    edit(path, '"utca": other', '"utca": road')
    cli("sites", path, "--out", tmp_path / "s.csv")
    assert pd.read_csv(tmp_path / "s.csv")["name"].str.startswith("Street").all()
    assert "has been edited" in cli("init", tmp_path / "a.csv", "--out", path, code=1)


def test_the_leak_screen_still_runs_on_it_and_input_overrules_the_screen(tmp_path):
    rows = town()
    rows = rows.assign(
        urlap=np.where(rows["severity"] == "Slight", "a", "b"), damage=rows["age"] % 3
    )
    path, _ = init(rows, tmp_path)
    assert not {"urlap", "damage"} & set(crashsev.fit(path, settings=QUICK).model.inputs)
    kept = crashsev.fit(path, input=["urlap", "damage"], settings=QUICK)
    assert {"urlap", "damage"} <= set(kept.model.inputs)
    assert "'urlap' should not be an input" in repr(kept)


def test_a_meaning_changes_a_whole_declaration_too(fitted, tmp_path):
    content = read_yaml(fitted[1] / "dataset.yaml")
    content["meanings"]["weather"] = "after_crash"
    write_yaml(tmp_path / "d.yaml", content)
    assert "weather" not in opened(tmp_path / "d.yaml").data.inputs
    assert "weather" in opened(tmp_path / "d.yaml", input="weather").data.inputs
    assert "light" not in opened("simulated", meaning={"Light": "personal"}).data.inputs
    assert opened("simulated", since=2020, until=2020).data.year.tolist()[:2] == [2020] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"meaning": {"light": "lite"}}, "Did you mean 'light'"),
        ({"meaning": {"lite": "light"}}, "no column 'lite'"),
        ({"timezone": "Europe/Pariss"}, "Did you mean 'Europe/Paris'"),
        ({"since": 2030}, "no row is dated from 2030"),
        ({"input": "crash_id"}, "cannot be one"),
        ({"meaning": {"light": "date"}}, "'light' does not hold"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        opened(town(200), **options)


@pytest.mark.parametrize("command", ["init", "fit", "sites", "audit"])
def test_every_command_that_takes_a_source_has_the_options(command):
    shown = cli(command, "--help")
    assert all(f"--{one}" in shown for one in ("meaning", "input", "since", "until", "timezone"))


def test_a_target_from_counts_follows_an_edit_of_the_meanings(tmp_path):
    rows = town(300)
    severity = rows.pop("severity")
    rows = rows.assign(
        injured=1, sulyos=(severity == "Serious") * 1, killed=(severity == "Fatal") * 1
    )
    path, _ = init(rows, tmp_path)
    edit(path, '"sulyos": other', '"sulyos": seriously_injured')
    assert opened(path).data.is_ksi.tolist() == (severity != "Slight").tolist()


def test_a_built_in_data_set_is_written_whole(tmp_path):
    cli("init", "simulated", "--out", tmp_path / "d.yaml", "--until", 2016)
    assert read_yaml(tmp_path / "d.yaml")["meanings"]["driver_age"] == "driver_age"
    assert set(opened(tmp_path / "d.yaml").data.year) == {2015, 2016}
