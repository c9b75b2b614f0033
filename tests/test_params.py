"""What params.yaml may hold, and what checking it costs."""

import subprocess
import sys

import pytest

from crashsev.io.files import read_yaml
from crashsev.settings.params import Params, read_params
from crashsev.studies.stages import planned
from crashsev.support.errors import InputError
from crashsev.support.validation import expanded, overlay
from helpers import ROOT


def params(**changes):
    content = overlay(read_yaml(ROOT / "params.yaml"), expanded(changes))
    return Params.parse(content, "params.yaml")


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
        ({"bilstm.network": "adam"}, "bilstm.network must be 'paper'"),
        ({"custom.a.base": "bilstm", "classical.models": ["a"]}, "has a stage of its own"),
        ({"classical.models": ["adam"]}, "classical.models must be 'random_tree'"),
    ],
)
def test_bad_params_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        params(**change)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("rumk.splits", 3, "studies.rumk is not a known key"),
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
def test_a_key_that_a_study_cannot_honour_is_refused(key, value, message, monkeypatch):
    monkeypatch.chdir(ROOT)
    with pytest.raises(InputError, match=message):
        planned(params(**{f"studies.{key}": value}), key.partition(".")[0].replace("rumk", "rumc"))


@pytest.mark.parametrize(("classes", "resampler"), [(2, "undersample"), (3, "smote_enn")])
def test_paper_is_a_paper_s_resampler_on_a_user_s_data_too(classes, resampler):
    own = {"simulate": {}, "target": "t", "order": list("abc")[:classes], "ksi": "b"}
    found = params(**{"datasets.mine": own | {"inputs": {"x": "number"}}})
    assert found.treatments(found.datasets["mine"].paper) == ["none", resampler]


def test_help_and_validation_load_no_heavy_library():
    script = "import sys, crashsev.cli.app, crashsev.pipeline.checking; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "sklearn", "pandas", "matplotlib", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("code", "slow"),
    [
        (
            "import crashsev.pipeline.scoring, crashsev.pipeline.publishing",
            {"sklearn", "scipy.stats"},
        ),
        ("import crashsev, torch; crashsev.DBSAdam([torch.ones(1)])", {"torch._dynamo"}),
    ],
)
def test_an_experiment_loads_no_slow_module_that_it_does_not_use(code, slow):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not slow & set(loaded)
