"""That the project's files agree with its code."""

import ast
import subprocess
import sys

import pytest

from crashsev.params import Params, read_params
from crashsev.support.errors import InputError
from crashsev.support.files import read_yaml
from crashsev.support.schema import overlay
from helpers import ROOT

SOURCE = ROOT / "src"
STAGES = [
    stage.get("do", stage)
    for file in ("dvc.yaml", "studies/dvc.yaml")
    for stage in read_yaml(ROOT / file)["stages"].values()
]


def imported(path, found):
    """The project's modules that this one imports, at any depth, even inside functions."""
    if path.is_file() and path not in found:
        found.add(path)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("crashsev"):
                for module in (node.module, *(f"{node.module}.{name.name}" for name in node.names)):
                    imported(SOURCE / f"{module.replace('.', '/')}.py", found)
    return found


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage["cmd"])
def test_a_stage_depends_on_all_the_code_that_it_imports(stage):
    _, launcher, name, argument = stage["cmd"].split()
    used = imported(SOURCE / f"crashsev/stages/{name}.py", imported(ROOT / launcher, set()))
    imported(SOURCE / f"crashsev/studies/{argument}.py", used)
    listed = [ROOT / dependency for dependency in stage["deps"]]
    assert {path for path in used if not any(map(path.is_relative_to, listed))} == set()


def test_only_the_studies_can_leak():
    for stage in STAGES:
        if "study" not in stage["cmd"]:
            assert not [
                dependency for dependency in stage["deps"] if "crashsev/studies" in dependency
            ]
    assert not [
        path for path in imported(SOURCE / "crashsev/cli.py", set()) if "studies" in path.parts
    ]


def test_a_rate_as_dvc_writes_it_is_a_number(tmp_path):
    (tmp_path / "params.yaml").write_text(
        "{run: [a], datasets: {a: {base: york}}, bilstm: {lr: 1e-5}}"
    )
    assert read_params(tmp_path / "params.yaml").bilstm.lr == 1e-5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resamplers": ["smot"]}, "'smote', 'smote_nc'"),
        ({"bilstm": {"drop_out": 0.1}}, "bilstm.drop_out is not a known key"),
        ({"run": ["adis"]}, "Did you mean 'addis'"),
        ({"run": ["addis"], "split": {"by": "date"}}, "addis has no dates"),
        ({"protocol": "as_published"}, "protocol is not a known key"),
        (
            {"studies": {"dbs_adam": {"variants": {"experiment_1": {"optimizer": "x"}}}}},
            "'adam', 'dbs_adam'",
        ),
    ],
)
def test_bad_params_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        Params.parse(overlay(read_yaml(ROOT / "params.yaml"), change), "params.yaml")


def test_help_and_validation_load_no_heavy_library():
    script = "import sys, crashsev.cli, crashsev.params; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "sklearn", "pandas", "matplotlib", "scipy"} & set(loaded)
