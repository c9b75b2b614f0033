"""docs/your-methods.md, as a reader would follow it."""

import re

import pytest

from crashsev.io.files import parse_yaml, read_yaml, write_yaml
from crashsev.pipeline.checking import check_custom
from crashsev.settings.sections import Settings
from helpers import Project, code_blocks

PAGE = "docs/your-methods.md"


@pytest.mark.slow
def test_all_five_kinds_come_from_one_file_and_end_in_a_significance_table(tmp_path):
    added = parse_yaml(code_blocks(PAGE, "yaml")[0], PAGE)
    york = {"datasets": {"york": {"base": "simulated", "simulate": {"rows": 3000}}}}
    project = Project.create(tmp_path, Project.QUICK | york)
    (tmp_path / "src/custom/mine.py").write_text(code_blocks(PAGE, "python")[0])
    params = read_yaml(tmp_path / "params.yaml")
    small = {"splits": 2, "common": {"bilstm": {"max_epochs": 2}}}
    params["studies"]["comparison"] = added["studies"]["comparison"] | small
    write_yaml(tmp_path / "params.yaml", params | {"custom": added["custom"]})
    project.run("git add src/custom")
    report = tmp_path / "reports/york/report.html"

    _, ranking, table = map(project.run, code_blocks(PAGE, "sh")[0].splitlines())
    assert "| lasso | halve | ksi_auc |" in ranking
    assert "Lasso logit, halve" in report.read_text()
    assert "trained by sign, with brier" in report.read_text()
    for variant in ("lasso", "halved", "signed", "brier", "mlp"):
        row = rf"\| {variant} +\| lightgbm \| ksi_auc .* to .*(better|worse|no detectable)"
        assert re.search(row, table)

    project.run(code_blocks(PAGE, "sh")[1])
    assert "`bilstm` is your network mlp" in project.run("crashsev compare --against mlp")
    assert "Small MLP: trained by DBS-Adam" in report.read_text()
    assert "bilstm,none,train,2," in (tmp_path / "reports/york/plots/training.csv").read_text()


def test_the_examples_from_libraries_are_valid():
    settings = Settings.parse(parse_yaml(code_blocks(PAGE, "yaml")[1], PAGE), PAGE)
    check_custom(settings)
    assert len(settings.custom) == 6
