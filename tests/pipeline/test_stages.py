"""That dvc.yaml tells DVC all that each stage reads."""

import os
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

from crashsev.io.files import read_json, read_yaml
from crashsev.models.storage import STORED
from crashsev.pipeline.stage import MODULES
from crashsev.settings.methods import built_in
from crashsev.settings.params import read_params
from crashsev.settings.sections import Settings
from crashsev.support.validation import dotted
from helpers import ROOT, Project, run_stages

STAGES = {name: one.get("do", one) for name, one in read_yaml(ROOT / "dvc.yaml")["stages"].items()}
STUDIES = read_yaml(ROOT / "studies/dvc.yaml")["stages"]
EVERYTHING = [method.builder for method in built_in().values()]
# The classes that a stage imports by name.
NAMED = {
    "resample": [method.builder for method in built_in("resampler").values()],
    "train_classical": [m.builder for m in built_in("model").values() if not m.can("network")],
    "train_bilstm": EVERYTHING,
    "train_best": EVERYTHING,
    "explain": STORED.values(),
}


@pytest.fixture(scope="module")
def imported():
    """The source files that these modules or classes import, even inside a function."""
    graph = grimp.build_graph("crashsev", cache_dir=None)

    def files(modules, classes=()):
        homes = (name.replace(":", ".").rpartition(".")[0] for name in filter(None, classes))
        start = {*modules, "crashsev.pipeline.stage", *(m for m in homes if m in graph.modules)}
        found = start.union(*map(graph.find_upstream_modules, start))
        paths = (Path("src", *name.split(".")).with_suffix(".py") for name in found)
        return {path for path in paths if (ROOT / path).is_file()} | {Path("src/stage.py")}

    return files


def watched(stage, path):
    return any(Path(path).is_relative_to(dep) for dep in stage["deps"])


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_s_deps_are_what_it_imports(name, imported):
    stage, files = STAGES[name], imported([MODULES[name]], NAMED.get(name, ()))
    assert [file for file in files if not watched(stage, file)] == []
    code = [dep for dep in stage["deps"] if dep.startswith("src/crashsev") and ".yaml" not in dep]
    assert [dep for dep in code if not any(file.is_relative_to(dep) for file in files)] == []
    assert "constraints.txt" in stage["deps"]


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_s_deps_hold_what_it_imports(name, imported):
    files = imported([MODULES["study"], f"crashsev.studies.{name}"], EVERYTHING)
    assert [file for file in files if not watched(STUDIES[name], file)] == []


@pytest.mark.parametrize(
    ("edited", "retrained"),
    [
        ("crashsev/reporting/templates/report.html", []),
        ("crashsev/reporting/page.py", []),
        ("crashsev/pipeline/publishing.py", []),
        ("crashsev/evaluation/metrics.py", []),
        ("crashsev/nn/dbs_adam.py", ["train_bilstm", "train_best"]),
        ("crashsev/nn/methods.yaml", ["train_bilstm", "train_best"]),
        ("custom/README.md", ["resample", "train_classical", "train_bilstm", "train_best"]),
    ],
)
def test_an_edit_retrains_only_the_models_that_can_use_it(edited, retrained):
    assert (ROOT / "src" / edited).is_file()
    rerun = [name for name, stage in STAGES.items() if watched(stage, f"src/{edited}")]
    assert [name for name in rerun if name.startswith(("train", "resample"))] == retrained


def test_every_setting_is_in_params_yaml_and_is_read_by_some_stage():
    declared = {key for stage in STAGES.values() for key in stage.get("params", [])}
    assert Settings.model_fields.keys() <= declared
    assert dotted(Settings().model_dump()).keys() <= dotted(read_yaml(ROOT / "params.yaml")).keys()


def test_a_stage_cannot_read_a_setting_that_it_does_not_declare():
    whole = read_params(ROOT / "params.yaml")
    params = whole.restricted_to(["seed", "split.score", "datasets.york"])
    assert (params.seed, params.split.score) == (whole.seed, whole.split.score)
    assert list(params.datasets) == ["york"]
    for key in ("optimizer", "split.seed", "custom"):
        with pytest.raises(AttributeError):
            params.value(key)
    assert whole.optimizer


def test_a_stage_whose_params_lack_a_setting_fails_and_does_not_take_a_default(
    tmp_path, monkeypatch
):
    def without_the_optimiser(path):
        content = read_yaml(path)
        content["stages"]["train_bilstm"]["do"]["params"].remove("optimizer")
        return content

    monkeypatch.setattr("crashsev.pipeline.stage.read_yaml", without_the_optimiser)
    with pytest.raises(AttributeError, match="optimizer"):
        run_stages(tmp_path, Project.QUICK, [*list(STAGES)[1:6], "train_bilstm"])


def test_validation_scores_share_no_key_with_test_scores(tmp_path):
    keys = []
    for rows in ("test", "validation"):
        run_stages(tmp_path / rows, Project.QUICK | {"split": {"score": rows}}, list(STAGES)[1:10])
        files = (tmp_path / rows).glob("metrics/**/*.json")
        keys.append({key for file in files for key in dotted(read_json(file))})
    assert {"best.none.ksi_auc", "bilstm.simulated_auc"} <= keys[0]
    assert {"validation.best.none.ksi_auc", "bilstm.simulated_validation_auc"} <= keys[1]
    assert not keys[0] & keys[1]


TRAIN = """
from crashsev.support import process
process.pin_instruction_set()
import hashlib, numpy as np, crashsev
rng = np.random.default_rng(0)
X, y = np.exp(rng.random((200, 200)) @ rng.random((200, 200)) / 50), rng.integers(3, size=200)
model = crashsev.BiLSTMClassifier(optimizer="dbs_adam", max_epochs=2, random_state=0).fit(X, y)
print(hashlib.md5(X.tobytes() + model.predict_proba(X).tobytes()).hexdigest())
"""
OLD_PROCESSOR = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "DNNL_MAX_CPU_ISA": "SSE41",
    "MKL_CBWR": "SSE4_2",
    "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
    "OPENBLAS_CORETYPE": "Nehalem",
    "NPY_ENABLE_CPU_FEATURES": "X86_V2",
}


@pytest.mark.slow
def test_a_network_has_the_same_weights_whichever_instruction_set_is_asked_for():
    if not (Path("/proc/cpuinfo").is_file() and "avx2" in Path("/proc/cpuinfo").read_text()):
        pytest.skip("this is not an x86-64 processor with AVX2")
    usual, old = (
        subprocess.check_output([sys.executable, "-c", TRAIN], env=os.environ | asked)
        for asked in ({}, OLD_PROCESSOR)
    )
    assert usual == old
