"""The manual's commands and examples. test_pipeline.py runs those that need DVC."""

import json
import re
import shlex

import pytest

from crashsev.config import Settings
from crashsev.datasets.declaration import Declaration
from crashsev.support.files import parse_yaml
from helpers import ROOT, cli, code_blocks, frame, readme_commands

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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
    assert (tmp_path / "recalibrated/model.zip").is_file()


def test_the_example_declaration_is_valid():
    (example,) = code_blocks("docs/your-data.md", "yaml")
    declaration = Declaration.parse(parse_yaml(example, "docs"), "docs")
    assert declaration.dft.areas == ["Leeds"]
    assert declaration.lender.dft.areas == []


@pytest.mark.parametrize(("page", "schema"), [("pipeline", Settings), ("your-data", Declaration)])
def test_every_key_is_documented(page, schema):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [key for key in schema.model_fields if f"`{key}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_s_results_are_the_leaderboard_s():
    leaderboard = json.loads((ROOT / "metrics/studies/leaderboard.json").read_text())
    rows = re.findall(
        r"^\| `(\w+)`.*?\| `(\w+)` \|.*\*\*([\d.]+)\*\*", (ROOT / "README.md").read_text(), re.M
    )
    assert len(rows) >= 3
    for dataset, metric, shown in rows:
        assert float(shown) == pytest.approx(leaderboard[dataset]["best"][metric], abs=0.00051)
