"""What every method must do, whether it is built in or the user's."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB

from crashsev.evaluation.metrics import auc
from crashsev.models import cumulative, storage
from crashsev.models.calibration import Calibrator
from crashsev.models.fitting import fit
from crashsev.models.side_by_side import run_models
from crashsev.pipeline.checking import check_custom
from crashsev.preprocessing.prepared import prepare_run
from crashsev.settings.methods import built_in
from crashsev.settings.sections import Settings
from helpers import SMALL_NETWORK, simulate

CUSTOM = {
    "model": {
        "bayes": {"class": "sklearn.naive_bayes.GaussianNB"},
        "svm": {"class": "sklearn.svm.LinearSVC"},
        "histogram": {
            "class": "sklearn.ensemble.HistGradientBoostingClassifier",
            "params": {"max_depth": 2, "max_iter": 20},
        },
        "bagged": {
            "class": "sklearn.ensemble.BaggingClassifier",
            "params": {"estimator": {"class": "sklearn.linear_model.RidgeClassifier"}},
        },
        "piped": {
            "class": "sklearn.pipeline.Pipeline",
            "params": {
                "steps": [
                    ["scale", {"class": "sklearn.preprocessing.StandardScaler"}],
                    ["bayes", {"class": "sklearn.naive_bayes.GaussianNB"}],
                ]
            },
        },
        "deep_boost": {"base": "lightgbm", "params": {"num_leaves": 15, "min_child_samples": 40}},
        "small_network": {"base": "bilstm", "params": {"patience": None, "optimizer": "radam"}},
    },
    "resampler": {
        "borderline": {"class": "imblearn.over_sampling.BorderlineSMOTE"},
        "near_smote": {"base": "smote", "params": {"neighbours": 2}},
    },
    "optimizer": {
        "radam": {"class": "torch.optim.RAdam"},
        "lbfgs": {"class": "torch.optim.LBFGS", "params": {"max_iter": 2, "lr": 0.05}},
        "quick_adam": {"base": "adam", "params": {"betas": [0.5, 0.9]}},
    },
    "loss": {
        "smoothed": {"class": "torch.nn.CrossEntropyLoss", "params": {"label_smoothing": 0.1}},
        "tilted": {"class": "torch.nn.CrossEntropyLoss", "params": {"weight": [1, 2, 3]}},
        "sharp": {"base": "focal", "params": {"gamma": 4}},
    },
}
SETTINGS = Settings(
    **SMALL_NETWORK,
    classical={"trees": 20},
    custom={name: entry for entries in CUSTOM.values() for name, entry in entries.items()},
)
TRAIN, TEST = simulate(3000), simulate(3000, seed=1)


def every(kind):
    return pytest.mark.parametrize("name", [*built_in(kind), *CUSTOM[kind]])


def run(model, resampler="none", train=TRAIN, **changes):
    settings = SETTINGS.changed(changes)
    rows = partial(prepare_run, train, settings, resampler)
    return run_models([model], rows, TEST, settings)[model, resampler]


def skill(one):
    return auc(TEST.is_ksi, 1 - one.probabilities[:, 0])


def recall(one):
    return (one.predicted[TEST.is_ksi] > 0).mean()


def test_the_user_s_methods_pass_the_checks_before_training():
    assert check_custom(SETTINGS) is None


@every("model")
def test_a_model_learns_repeats_itself_and_gives_probabilities(name):
    first, second = run(name), run(name)
    assert first.probabilities.shape == (len(TEST), 3)
    np.testing.assert_allclose(first.probabilities.sum(1), 1, atol=1e-5)
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    assert skill(first) > (0.51 if name in ("knn", "random_tree", "bagged") else 0.57)


@every("model")
def test_a_model_predicts_the_same_once_saved(name, tmp_path):
    prepared = prepare_run(TRAIN, SETTINGS, "none", tuning=True)
    model = fit(SETTINGS.method(name, "model"), prepared, built_in()["none"], 0)
    storage.save(tmp_path / "m.zip", model)
    X = prepared.validation[0]
    np.testing.assert_array_equal(storage.load(tmp_path / "m.zip")[0].predict(X), model.predict(X))


@pytest.mark.parametrize("treatment", ["class_weight", "threshold"])
@pytest.mark.parametrize("name", ["logistic", "ordered_logit", "lightgbm", "bilstm", "histogram"])
def test_weights_and_moved_thresholds_find_more_ksi(name, treatment):
    assert recall(run(name, treatment)) > recall(run(name)) + 0.1


def test_a_model_without_class_weight_is_weighted_by_its_rows():
    assert recall(run("bagged", "class_weight")) > recall(run("bagged")) + 0.1


@every("resampler")
def test_a_resampler_does_what_its_name_says(name):
    treated, plain = run("ordered_logit", name), run("ordered_logit")
    assert recall(treated) > recall(plain) + 0.2 or name == "none"
    assert treated.about["balance"]["before"] == np.bincount(TRAIN.y).tolist()
    np.testing.assert_array_equal(treated.predicted, run("ordered_logit", name).predicted)


@pytest.fixture(scope="module")
def default():
    return run("bilstm")


@pytest.mark.parametrize(
    ("key", "name"),
    [(kind, name) for kind in ("optimizer", "loss") for name in (*built_in(kind), *CUSTOM[kind])],
)
def test_an_optimiser_or_a_loss_trains_the_network_in_its_own_way(key, name, default):
    changes = {"optimizer": name} if key == "optimizer" else {"bilstm": {"loss": name}}
    trained = run("bilstm", **changes)
    losses = trained.about["losses"]
    assert losses["train"][-1] < losses["train"][0]
    assert np.isfinite(losses["validation"]).all()
    assert np.array_equal(trained.probabilities, default.probabilities) == (
        name in ("adam", "focal")
    )


def test_torch_s_own_adam_and_cross_entropy_train_as_the_written_out_ones_do():
    custom = {
        "their_adam": {"class": "torch.optim.Adam", "params": {"eps": 1e-7}},
        "their_loss": {"class": "torch.nn.CrossEntropyLoss"},
    }
    for resampler in ("none", "class_weight"):
        ours = run("bilstm", resampler, bilstm={"loss": "cross_entropy"})
        theirs = run(
            "bilstm",
            resampler,
            custom=custom,
            optimizer="their_adam",
            bilstm={"loss": "their_loss"},
        )
        np.testing.assert_allclose(theirs.probabilities, ours.probabilities, atol=1e-3)
        np.testing.assert_allclose(*(r.about["losses"]["validation"] for r in (ours, theirs)), 1e-3)


def test_a_user_s_model_cannot_harm_the_next_and_its_own_predict_decides():
    class Unruly(GaussianNB):
        def fit(self, X, y):
            super().fit(X, y)
            X[:], y[:] = 0, 0
            return self

        def predict(self, X):
            return np.full(len(X), 2)

    settings = SETTINGS.changed({"custom": {"unruly": {"class": Unruly}}})
    rows = partial(prepare_run, TRAIN, settings, "none")
    runs = run_models(["unruly", "ordered_logit"], rows, TEST, settings)
    assert set(runs["unruly", "none"].predicted) == {2}
    assert skill(runs["ordered_logit", "none"]) == skill(run("ordered_logit")) > 0.6


def test_a_base_s_params_replace_ours_under_any_alias():
    prepared = prepare_run(TRAIN, SETTINGS, "none", tuning=True)
    trees = fit(SETTINGS.method("deep_boost", "model"), prepared, built_in()["none"], 0).trees_
    assert "[num_leaves: 15]" in trees
    assert "[min_data_in_leaf: 40]" in trees


@pytest.mark.parametrize("resampler", ["none", "undersample", "smote_enn"])
@pytest.mark.parametrize("name", ["logistic", "ordered_logit", "ridge"])
@pytest.mark.parametrize("source", ["simulated", "york"])
def test_a_convex_model_does_not_depend_on_the_order_of_its_rows(source, name, resampler, request):
    data = TRAIN if source == "simulated" else request.getfixturevalue("real")(source)
    prepared = prepare_run(data, SETTINGS, resampler, tuning=True)
    order = np.random.default_rng(0).permutation(len(prepared.rows[1]))
    shuffled = replace(prepared, rows=tuple(part[order] for part in prepared.rows))
    model, none = SETTINGS.method(name, "model"), built_in()["none"]
    a, b = (fit(model, rows, none, 0) for rows in (prepared, shuffled))
    X = prepared.validation[0]
    np.testing.assert_allclose(a.predict_proba(X), b.predict_proba(X), atol=1e-7)


def test_the_calibrator_does_not_depend_on_the_order_of_its_rows():
    members = np.array([run(name).probabilities for name in ("ridge", "lightgbm")])
    a, b = Calibrator.fit(members, TEST.y), Calibrator.fit(members[:, ::-1], TEST.y[::-1])
    np.testing.assert_allclose(a(members), b(members), atol=1e-7)


@pytest.mark.parametrize("name", ["hasty", "ordered_logit"])
def test_a_fit_that_does_not_converge_says_so(name, monkeypatch):
    monkeypatch.setattr(cumulative, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match=f"^{name}: .*converge"):
        one = run(name, custom={"hasty": {"base": "logistic", "params": {"max_iter": 1}}})
    assert "converge" in one.about["warnings"][0]
