from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from imblearn.under_sampling import RandomUnderSampler
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from crashsev import BiLSTMClassifier, DBSAdam, Encoder, SeverityClassifier, load_dataset
from crashsev.models.best import fit_best
from crashsev.preprocessing import splitting
from crashsev.settings.sections import Settings
from crashsev.support.errors import InputError
from helpers import simulate

NAMES = np.array(["Slight", "Serious", "Fatal"])


@pytest.fixture(scope="module")
def data():
    X, y, groups = load_dataset("simulated")
    return X[:3000], y[:3000], groups[:3000]


@pytest.mark.filterwarnings("ignore:taking .* to run from least to most severe")
@parametrize_with_checks(
    [Encoder(), SeverityClassifier(["ridge", "logistic"], folds=2, rule="likeliest")]
)
def test_they_pass_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_the_classifier_is_the_pipeline_s_best():
    X, y, groups = load_dataset("simulated")
    data, model = simulate(8000), SeverityClassifier().fit(X, y, groups=groups)
    best = fit_best(data, Settings())
    np.testing.assert_array_equal(model.predict_proba(X), best.predict_proba(data.inputs))
    np.testing.assert_array_equal(model.predict(X), best.decide(model.predict_proba(X)))


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (lambda y: NAMES[y], {}),
        (lambda y: 3 - y, {"order": [3, 2, 1]}),
        (lambda y: pd.Series(pd.Categorical.from_codes(y, ["y", "z", "x"], ordered=True)), {}),
    ],
)
def test_labels_are_ordered_by_severity_and_columns_as_scikit_learn_expects(labels, options, data):
    X, y, groups = data
    plain = SeverityClassifier(["ridge"], rule="recall_floor").fit(X, y, groups)
    named = SeverityClassifier(["ridge"], rule="recall_floor", **options).fit(X, labels(y), groups)
    in_order = np.asarray(labels(np.arange(3)))
    assert named.classes_.tolist() == sorted(in_order)
    np.testing.assert_allclose(
        named.predict_proba(X), plain.predict_proba(X)[:, in_order.argsort()]
    )
    np.testing.assert_array_equal(named.predict(X), in_order[plain.predict(X)])


def test_an_order_that_has_to_be_assumed_is_named(data):
    X, y, _ = data
    with pytest.warns(UserWarning, match="'x', 'y', 'z' to run from least to most severe"):
        SeverityClassifier(["ridge"]).fit(X, np.array(list("xyz"))[y], groups=data[2])


def test_it_blends_estimators_and_samplers_and_leaves_them_unfitted(data):
    candidates, sampler = [GaussianNB(), LogisticRegression(), "ridge"], RandomUnderSampler()
    first, second = (SeverityClassifier(candidates, resampler=sampler).fit(*data) for _ in range(2))
    assert first.members_ == second.members_
    assert first.members_.keys() <= {"GaussianNB", "LogisticRegression", "ridge"}
    assert first.predict_proba(data[0]).mean(0) == pytest.approx(
        np.bincount(data[1]) / 3000, abs=0.02
    )
    assert not hasattr(candidates[0], "classes_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": ["rigde"]}, "'ridge'"),
        ({"rule": "least_cost"}, "costs must be"),
        ({"rule": "best"}, "'macro_f1'"),
        ({"order": [0, 1]}, "order lacks '2'"),
        ({"ksi": 0}, "ksi must be"),
        ({"resampler": "threshold"}, "balanced_accuracy"),
    ],
)
def test_bad_arguments_are_explained(options, message, data):
    with pytest.raises(InputError, match=message):
        SeverityClassifier(**options).fit(*data)


def test_both_work_in_pipelines_searches_and_cross_validation(data):
    X, y, groups = data
    pipeline = make_pipeline(Encoder(), LogisticRegression())
    plain = cross_val_score(pipeline, X, y > 0, groups=groups, cv=GroupKFold(3), scoring="roc_auc")
    with config_context(enable_metadata_routing=True):
        model = SeverityClassifier(["ridge"]).set_fit_request(groups=True)
        search = GridSearchCV(model, {"folds": [2, 3]}, cv=GroupKFold(3), scoring="roc_auc")
        search.fit(X, y > 0, groups=groups)
    assert search.best_score_ == pytest.approx(plain.mean(), abs=0.02)
    assert plain.mean() > 0.62


def test_the_encoder_types_columns_by_their_dtype_in_fit():
    X = pd.DataFrame(
        {
            "code": pd.Categorical([1, 2] * 3),
            "lit": [True, False] * 3,
            "age": pd.array([20, None, 40] * 2, "Int64"),
            "when": pd.to_datetime(["2020-01-06 08:00", "2020-03-03 18:30"] * 3),
        }
    )
    encoder = Encoder().set_output(transform="pandas").fit(X)
    later = X[:2].assign(code=[2.0, 7.0])
    assert encoder.transform(later).to_dict("list") == {
        "age": [-1, 0],
        "age (missing)": [0, 1],
        "code=1": [0, 0],
        "code=2": [1, 0],
        "lit=false": [0, 1],
        "lit=true": [1, 0],
        "when (hour)": [-1, 1],
        "when (month)": [-1, 1],
        "when (weekday)=monday": [1, 0],
        "when (weekday)=tuesday": [0, 1],
    }
    with pytest.raises(InputError, match="'age' held a number in fit"):
        encoder.transform(X.assign(age="old"))
    with pytest.raises(InputError, match="'when' holds dates as text"):
        encoder.fit(X.astype({"when": str}))


@pytest.mark.parametrize("steps", [(), (2,)])
@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": torch.optim.RAdam},
        {"optimizer": partial(torch.optim.SGD, momentum=0.9, lr=0.3)},
        {"optimizer": DBSAdam},
        {"loss": torch.nn.CrossEntropyLoss(label_smoothing=0.1)},
        {"loss": torch.nn.MultiMarginLoss},
        {"loss": torch.nn.functional.cross_entropy},
    ],
)
def test_the_network_takes_torch_s_own_objects(options, steps):
    X = np.random.default_rng(0).normal(size=(400, *steps, 3))
    y = X.reshape(400, -1)[:, 0] > 0
    small = {"dense": 0, "dropout": 0, "lr": 0.03, "max_epochs": 8, "random_state": 0}
    assert BiLSTMClassifier((8,), **small, **options).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("way", ["metadata routing", "a column"])
def test_a_search_hands_the_groups_on_to_the_inner_folds(way, data, monkeypatch):
    X, y, groups = data
    given, folds = [], splitting.folds
    monkeypatch.setattr(splitting, "folds", lambda y, g, *a: given.append(g) or folds(y, g, *a))
    model = SeverityClassifier(["ridge"], folds=2, group="crash" if way == "a column" else None)
    search = GridSearchCV(model, {"rule": ["likeliest"]}, cv=GroupKFold(2), error_score="raise")
    with config_context(enable_metadata_routing=way == "metadata routing"):
        search.fit(X.assign(crash=groups) if model.group else X, y, groups=groups)
    crashes = [len(np.unique(one)) for one in given]
    assert sum(crashes[:2]) == crashes[2] == len(np.unique(groups)) < len(y)
    assert list(search.best_estimator_.feature_names_in_) == list(X)


def test_rows_that_are_known_to_share_crashes_are_not_fitted_without_groups_in_silence(data):
    with pytest.warns(UserWarning, match="enable_metadata_routing"):
        SeverityClassifier(["ridge"], folds=2).fit(*data[:2])
