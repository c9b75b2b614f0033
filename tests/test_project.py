"""That the project's files agree with its code."""

import re
import subprocess
import sys

import pytest

from crashsev.fingerprint import imported
from crashsev.io.files import read_yaml
from crashsev.settings.params import Params, read_params
from crashsev.settings.sections import Settings
from crashsev.studies.plans.studies import Studies
from crashsev.support.errors import InputError
from crashsev.support.validation import dotted, expanded, overlay
from helpers import ROOT, Project, code_blocks
from mutations import MUTATIONS


def params(**changes):
    content = overlay(read_yaml(ROOT / "params.yaml"), expanded(changes))
    return Params.parse(content, "params.yaml")


def test_only_the_studies_can_leak():
    stages = read_yaml(ROOT / "dvc.yaml")["stages"].keys() - {"code"}
    used = imported(
        ["crashsev", "crashsev.cli.app", *(f"crashsev.stages.{name}" for name in stages)]
    )
    assert "crashsev.models.stacking" in used[0]
    assert not [name for name in used[0] if "studies" in name]


def test_every_setting_reaches_a_stage_through_its_params_or_a_method():
    stages = read_yaml(ROOT / "dvc.yaml")["stages"]
    followed = {
        key for name in stages.keys() - {"code"} for key in stages[name]["do"].get("params", [])
    }
    for kind in ("model", "resampler", "optimizer", "loss"):
        followed |= {key for m in Settings().methods(kind).values() for key in m.settings.values()}
    # In fingerprints, as test_fingerprint.py shows.
    followed |= {"select", "best", "seed", "resamplers", "max_rows", "classical.models"}
    keys = dotted(Settings().model_dump())
    assert [key for key in keys if not {key, key.partition(".")[0]} & followed] == []


def test_no_warning_is_silenced_wholesale():
    wholesale = r"""action="ignore"|simplefilter\("ignore|filterwarnings\("ignore"\)"""
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("tests/*/*.py"), *ROOT.glob("benchmarks/*.py")]
    assert [file.name for file in files if re.search(wholesale, file.read_text())] == []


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
        ({"lightgbm.num_leaves": 31}, "lightgbm.num_leaves is not a known key"),
        ({"best.resampler": "threshold"}, "set best.rule to balanced_accuracy"),
        ({"datasets.york.resampler": "smot"}, "the resampler of york must be"),
        ({"classical.models": ["adam"]}, "classical.models must be 'random_tree'"),
    ],
)
def test_bad_params_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        params(**change)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("rumc.shuffle", True, "studies.rumc.shuffle is not a known key"),
        ("rumc.common.lightgbm.num_leaves", 3, "lightgbm.num_leaves is not a known key"),
        ("rumc.common.seed", 3, "the study sets it"),
        ("rumc.common.bilstm.lr", 0.1, "would have no effect"),
        ("rumc.common.run", ["york", "addis"], "one data set"),
        ("rumc.common.classical.models", ["logistic"], "search.k would have no effect"),
        ("dbs_adam.variants.experiment_1.optimizer", "x", "'adam', 'dbs_adam'"),
        ("dbs_adam.variants.experiment_1.resamplers", ["none", "smote"], "one resampler"),
        ("dbs_adam.variants.experiment_1.model", "knn", "no effect|the study sets it"),
        ("dbs_adam.variants.experiment_3.dbs_adam.alpha", 0.1, "would have no effect"),
        ("dbs_adam.common.best.folds", 3, "would have no effect"),
        ("dbs_adam.common.split.score", "validation", "the study sets it"),
        ("rumc.common.select.keep", 3, "would have no effect"),
        ("rumc.common.split.validation_size", 0.3, "would have no effect"),
        ("rumc.common.split.by", "date", "only one by date"),
        ("leak_ladder.common.run", ["gb_linked"], "only one by date"),
        ("fair_trial.seeds", [1, 1], "listed twice"),
        ("comparison.common.model", "knn", "every variant sets it"),
        ("comparison.variants.best.borrow", False, "would have no effect"),
        ("dbs_adam.sweep_seeds", 9, "more than there are seeds"),
        ("fair_trial.common.optimizer", "sgd", "the study sets it"),
        ("fair_trial.common.run", ["adis"], "Did you mean 'addis'"),
        ("leak_ladder.common.model", "knn", "the study sets it"),
        ("leak_ladder.common.classical.k", 3, "would have no effect"),
        ("leaderboard.common.resamplers", ["smote"], "the study sets it"),
        ("leaderboard.common.classical.models", ["knn"], "would have no effect"),
        ("leaderboard.splits.gb_linked", 3, "only one by date"),
        ("comparison.baseline", "lightgbn", "Did you mean 'lightgbm'"),
        ("comparison.splits", 1, "an interval needs repeated splits"),
        ("comparison.variants.best.split.test_size", 0.5, "the study sets it"),
        ("comparison.variants.best.resamplers", ["smote"], "would have no effect"),
        ("comparison.variants.best.inputs", ["speed"], "Did you mean 'speed_limit'"),
        ("comparison.variants.lightgbm.optimizer", "sgd", "would have no effect"),
        ("comparison.variants.lightgbm.custom.a.base", "knn", "the study sets it"),
    ],
)
def test_a_key_that_a_study_cannot_honour_is_refused(key, value, message):
    with pytest.raises(InputError, match=message):
        Studies.of(params(**{f"studies.{key}": value}))


@pytest.mark.parametrize(("classes", "resampler"), [(2, "undersample"), (3, "smote_enn")])
def test_paper_is_a_paper_s_resampler_on_a_user_s_data_too(classes, resampler):
    own = {"simulate": {}, "target": "t", "order": list("abc")[:classes], "ksi": "b"}
    found = params(**{"datasets.mine": own | {"inputs": {"x": "number"}}})
    assert found.treatments(found.datasets["mine"].paper) == ["none", resampler]


def test_help_and_validation_load_no_heavy_library():
    script = "import sys, crashsev.cli.app, crashsev.pipeline.stages.code; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "sklearn", "pandas", "matplotlib", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("code", "slow"),
    [
        (
            "import crashsev.pipeline.stages.evaluate, crashsev.pipeline.stages.report",
            {"sklearn", "scipy.stats"},
        ),
        ("import crashsev, torch; crashsev.DBSAdam([torch.ones(1)])", {"torch._dynamo"}),
    ],
)
def test_an_experiment_loads_no_slow_module_that_it_does_not_use(code, slow):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not slow & set(loaded)


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: mutation.broken)
def test_each_mutation_still_has_its_line_to_break(mutation):
    assert mutation.old in (ROOT / "src/crashsev" / mutation.file).read_text()


def test_the_table_of_experiments_can_be_read(tmp_path):
    project = Project(tmp_path)
    subprocess.run(
        ["git", "checkout-index", "--all", f"--prefix={tmp_path}/"], cwd=ROOT, check=True
    )
    project.run("git init --quiet")
    project.commit()
    columns = project.run("dvc exp show --csv").splitlines()[0].split(",")
    assert len(columns) < 450
    models = [re.search(r"(\w+)\.\w+\.ksi_auc", name) for name in columns]
    assert [found[1] for found in models if found][:3] == ["best", "bilstm", "bilstm"]
    listing = project.run(code_blocks("docs/experiments.md", "sh")[1])
    assert listing.count("ksi_auc") == 2
    assert max(map(len, listing.splitlines())) <= 120
