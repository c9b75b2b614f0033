"""The manual's commands and examples. test_pipeline.py runs those that need DVC."""

import json
import re
import runpy
import shlex
import shutil
import subprocess

import pytest

from crashsev.io.files import parse_yaml
from crashsev.schema.declaration import Declaration
from helpers import ROOT, cli, code_blocks, frame, readme_commands

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.slow
def test_the_commands_and_then_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame(2000).to_csv("crashes.csv", index=False)
    lines = [*readme_commands(), *code_blocks("docs/your-data.md", "sh")[0].splitlines()]
    commands = [tuple(shlex.split(line, comments=True)) for line in lines]
    for program, *arguments in dict.fromkeys(commands):
        if program == "crashsev" and "compare" not in arguments:
            cli(*arguments)
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 2001
    for example in code_blocks("docs/python.md", "python"):
        exec(example, {})
    assert (tmp_path / "model/model.zip").is_file()


def test_the_example_declaration_is_valid():
    (example,) = code_blocks("docs/declaration.md", "yaml")
    declaration = Declaration.parse(parse_yaml(example, "docs"), "docs")
    assert declaration.dft.areas == ["Leeds"]
    assert declaration.borrowed.dft.areas == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def in_git(name):
    """As git holds it, since an experiment changes the workspace's figures."""
    shown = subprocess.run(["git", "show", f":{name}"], cwd=ROOT, capture_output=True, text=True)
    return shown.stdout or (ROOT / name).read_text()


def study(name):
    return json.loads(in_git(f"metrics/studies/{name}.json"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_of_figures_are_those_of_the_metrics(page):
    filled = runpy.run_path(str(ROOT / "docs/figures.py"))["filled"]
    assert filled(page.read_text(), in_git) == page.read_text(), "run `make docs`"


@pytest.mark.parametrize("name", ["README.md", "docs/models.md", "docs/papers.md"])
def test_no_score_is_typed_by_hand(name):
    prose = re.sub(r"<!-- figures.*?<!-- end -->", "", (ROOT / name).read_text(), flags=re.S)
    assert re.findall(r"\b0\.\d{3}\b", prose) == []


def test_what_the_prose_claims_is_what_the_studies_show():
    for forms in study("fair_trial")["differences"].values():
        for form, controls in forms.items():
            for found in controls[f"adam_matched_to_{form}"].values():
                assert found["p_holm"] > 0.05
    chosen = study("fair_trial")["choices"]["addis"]
    assert max(chosen, key=lambda name: chosen[name]["macro_f1"]) == "vote_macro_f1"
    paper = study("dbs_adam")
    assert paper["as_published"]["experiment_4"]["accuracy"] > 0.9
    assert paper["leak_free"]["experiment_4"]["ksi_auc"] < 0.54
    linked = study("leaderboard")["differences"]["york_linked"]["best_local"]
    assert linked["best_unjoined"]["ksi_auc"]["p_holm"] < 0.05
    assert linked["ridge"]["ksi_auc"]["p_holm"] > 0.05
    for name, models in study("leaderboard")["differences"].items():
        lead = models.get("best_local", models["best"])["lightgbm"]["ksi_auc"]
        assert lead["difference"] < 0.003 if name == "gb_linked" else lead["p_holm"] > 0.05
    assert study("countries")["mean"]["catboost"]["p"] > 0.05


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/analyst.md", "docs/researcher.md", "docs/logit.md"])
def test_a_guide_prints_what_it_shows(page, mirror, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CRASHSEV_MIRROR", str(mirror))
    shutil.copytree(mirror / "york/2005-2016", "crashes")
    (tmp_path / "schemes.csv").write_text("".join(code_blocks(page, "csv")))
    commands = (block.replace("\\\n", "") for block in code_blocks(page, "sh"))
    printed = [cli(*shlex.split(one)[1:]) for one in commands]
    for example in code_blocks(page, "python"):
        exec(example, {})
    printed = " ".join(" ".join([*printed, capsys.readouterr().out]).split())
    shown = (line for block in code_blocks(page, "text") for line in block.splitlines())
    assert [line for line in shown if " ".join(line.split()) not in printed] == []
