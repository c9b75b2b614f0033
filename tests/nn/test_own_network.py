"""A researcher's own `torch.nn.Module`, optimiser and model get all that the built-ins do."""

from functools import partial

import numpy as np
import pytest
import torch
from sklearn.naive_bayes import GaussianNB
from torch import nn

from crashsev import BiLSTMClassifier, DBSAdam
from crashsev.io.files import read_yaml
from crashsev.models.side_by_side import run_models
from crashsev.pipeline.checking import check_run
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.methods import built_in
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError
from crashsev.support.validation import overlay
from helpers import ROOT, Project, run_stages

RNG = np.random.default_rng(0)
X = RNG.normal(size=(321, 6)).astype(np.float32)  # The last batch would have one row.
Y = (X[:, 0] + 0.5 * RNG.normal(size=len(X)) > 0).astype(int)


class Net(nn.Module):
    def __init__(self, n_inputs, n_classes, width=16):
        super().__init__()
        hidden = nn.Linear(n_inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.2)
        self.layers = nn.Sequential(*hidden, nn.Linear(width, n_classes))
        self.unused = nn.Linear(2, 2)

    def forward(self, x):
        return self.layers(x)


class OneLogit(nn.Linear):
    def __init__(self, n_inputs, n_classes):
        super().__init__(n_inputs, 1)


class Probabilities(nn.Linear):
    def forward(self, x):
        return super().forward(x).softmax(1)


class Convolution(nn.Sequential):
    def __init__(self, n_inputs, n_classes):
        layers = nn.Unflatten(1, (1, -1)), nn.Conv1d(1, 2, 11), nn.Flatten()
        super().__init__(*layers, nn.Linear(2 * (n_inputs - 10), n_classes))


def fitted(**changes):
    settings = {"network": Net, "lr": 0.02, "max_epochs": 5, "patience": None, "random_state": 0}
    return BiLSTMClassifier(**settings | changes).fit(X, Y)


@pytest.mark.parametrize("optimizer", built_in("optimizer"))
def test_it_learns_under_each_optimiser(optimizer):
    model = fitted(
        optimizer=optimizer, loss="cross_entropy", lr=0.1 if optimizer == "sgd" else 0.02
    )
    assert model.score(X, Y) > 0.75
    assert model.train_loss_[-1] < model.train_loss_[0]


def test_its_seed_alone_decides_and_the_caller_s_generator_is_left_alone():
    state = torch.get_rng_state()
    first = fitted().predict_proba(X)
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(3)
    np.testing.assert_array_equal(first, fitted().predict_proba(X))
    assert not np.allclose(first, fitted(random_state=1).predict_proba(X))


def test_early_stopping_restores_the_best_epoch_s_weights_and_buffers():
    held = X[:60], 1 - Y[:60]  # Learning only makes these worse.
    settings = {"network": Net, "lr": 0.02, "random_state": 0}
    stopped = BiLSTMClassifier(**settings, patience=2).fit(X, Y, validation=held)
    assert len(stopped.validation_loss_) == stopped.best_epoch_ + 2 < 30
    short = BiLSTMClassifier(**settings, patience=None, max_epochs=stopped.best_epoch_).fit(X, Y)
    np.testing.assert_array_equal(stopped.predict_proba(X), short.predict_proba(X))


@pytest.mark.parametrize("changes", [{}, {"loss": nn.CrossEntropyLoss()}, {"network": None}])
def test_on_imbalanced_rows_early_stopping_watches_the_loss_that_is_trained(changes):
    rows = np.random.default_rng(1).normal(size=(1500, 6)).astype(np.float32)
    y = (rows[:, 0] + 2 * np.random.default_rng(2).normal(size=1500) > 2.8).astype(int)
    settings = {"network": Net, "units": [8], "max_epochs": 8, "lr": 0.01, "random_state": 0}
    settings |= changes
    usual, equal = (BiLSTMClassifier(**settings, monitor=m).fit(rows, y) for m in ("auto", "loss"))
    assert usual.validation_loss_[-1] == pytest.approx(usual.train_loss_[-1], rel=0.3)
    assert equal.validation_loss_[-1] > 1.3 * usual.validation_loss_[-1]


def test_where_training_balances_the_classes_so_does_early_stopping():
    keep = (Y == 0) | (np.arange(len(Y)) % 3 == 0)
    settings = {"network": Net, "class_weight": "balanced", "max_epochs": 3, "random_state": 0}
    usual, equal = (
        BiLSTMClassifier(**settings, monitor=m).fit(X[keep], Y[keep]) for m in ("auto", "loss")
    )
    assert usual.validation_loss_ == pytest.approx(equal.validation_loss_)


def test_the_report_names_the_network_that_was_trained_whatever_the_params_now_say(tmp_path):
    own = {"custom": {"net": {"class": "torch.nn.Linear", "label": "One layer"}}}
    stages = [name for name in read_yaml(ROOT / "dvc.yaml")["stages"] if name != "check"]
    trained = overlay(Project.QUICK | own, {"bilstm": {"network": "net"}})
    run_stages(tmp_path, trained, stages[:-1])
    run_stages(tmp_path, Project.QUICK | own, ["report"])
    page = (tmp_path / "reports/simulated/README.md").read_text()
    assert "One layer: trained by Adam" in page and "BiLSTM" not in page


def test_a_network_that_needs_many_columns_is_not_refused_on_the_few_made_up_ones():
    settings = Settings(
        custom={"x": {"class": Convolution}}, bilstm={"network": "x", "max_epochs": 1}
    )
    check_run(settings, ["none"])
    wide = np.tile(X, 3)
    assert settings.method("bilstm", "model").build().fit(wide, Y).predict(wide).shape == Y.shape


def test_dbs_adam_rates_its_batches_and_at_a_difficulty_of_one_is_adam():
    assert fitted(optimizer="dbs_adam").difficulty_.std() > 0.02
    flat = fitted(optimizer="dbs_adam", dbs={"d_min": 1.0})
    np.testing.assert_allclose(flat.predict_proba(X), fitted().predict_proba(X), atol=0.01)


@pytest.mark.parametrize("network", [None, Net])
def test_an_optimiser_whose_step_takes_the_loss_is_given_it(network):
    seen = []

    class Watching(torch.optim.SGD):
        def step(self, *, loss):
            seen.append(loss.item())
            super().step()

    class Subclass(DBSAdam):
        pass

    model = fitted(network=network, units=[4], optimizer=Watching, max_epochs=1)
    assert np.mean(seen) == pytest.approx(model.train_loss_[0])
    assert fitted(network=network, units=[4], optimizer=Subclass).difficulty_.std() > 0.02


def test_it_is_chosen_by_name_with_its_params_and_labels_the_run(crashes):
    custom = {"net": {"class": Net, "params": {"width": 4}, "label": "My network"}}
    settings = Settings(custom=custom, bilstm={"network": "net", "max_epochs": 2})
    check_run(settings, ["none"])
    model = settings.method("bilstm", "model").build().fit(X, Y)
    assert model.module_.layers[0].out_features == 4
    assert settings.candidate("bilstm").label == "My network"
    with pytest.raises(InputError, match="cannot be saved safely"):
        check_run(settings.changed({"best": {"candidates": ["bilstm"]}}), ["none"])


@pytest.mark.parametrize(
    ("entry", "key", "message"),
    [
        (OneLogit, "network", r"logits, \(rows, classes\)"),
        (Probabilities, "network", "leave out its last softmax"),
        (nn.CrossEntropyLoss, "network", "is a torch loss, but stands where a torch network"),
        (Net, "loss", "is a torch network, but stands where a torch loss"),
    ],
)
def test_a_module_of_the_wrong_kind_or_shape_is_refused_before_training(entry, key, message):
    with pytest.raises(InputError, match=message):
        check_run(Settings(custom={"x": {"class": entry}}, bilstm={key: "x"}), ["none"])


@pytest.mark.parametrize("resampler", ["none", "undersample", "smote_enn"])
def test_a_model_may_ask_for_the_columns_names_and_each_row_s_crash(resampler, crashes):
    given = {}

    class Asking(GaussianNB):
        def fit(self, X, y, groups, feature_names):
            given.update(X=X, y=y, groups=groups, names=feature_names)
            return super().fit(X, y)

    settings = Settings(custom={"asking": {"class": Asking}}, classical={"models": ["asking"]})
    check_run(settings, ["none"])
    run_models(["asking"], partial(prepare_run, crashes, settings, resampler), crashes, settings)
    real = given["groups"] >= 0
    assert real.all() == (resampler != "smote_enn") and real.sum() > 100
    first = np.unique(crashes.groups, return_index=True)[1][given["groups"][real]]
    light = crashes.inputs["light"]
    is_day = light.codes[first] == light.labels.index("Daylight")
    assert (given["X"][real, given["names"].index("light=daylight")] == is_day).all()
    assert (given["y"][real] == crashes.y[first]).all()
