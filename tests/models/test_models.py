import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from statsmodels.miscmodels.ordinal_model import OrderedModel

import crashsev
from crashsev import BiLSTMClassifier, logit
from crashsev.models.boosting import Boosting
from crashsev.models.knn import TiedNeighbours
from crashsev.models.ordered_logit import OrderedLogit
from helpers import town


@parametrize_with_checks(
    [BiLSTMClassifier(units=(16,), dense=8, lr=0.02, max_epochs=12, dropout=0.1)]
)
def test_the_bilstm_passes_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "bad",
    [
        {"optimizer": "adma"},
        {"loss": "hinge"},
        {"merge": "mean"},
        {"dropout": 1},
        {"batch_size": 0},
    ],
)
def test_the_bilstm_quotes_a_bad_argument(bad):
    ((name, value),) = bad.items()
    with pytest.raises(ValueError, match=f"{name} (must be .* got|is) {value!r}"):
        BiLSTMClassifier(**bad).fit(np.eye(4), [0, 1, 0, 1])


def test_the_bilstm_learns_from_the_order_of_a_sequence_and_ignores_padding():
    X = np.random.default_rng(0).normal(size=(400, 3, 1))
    X[::2, 2] = np.nan
    y = X[:, 0, 0] > X[:, 1, 0]
    model = BiLSTMClassifier((8,), dense=0, dropout=0, lr=0.03, max_epochs=8, random_state=0).fit(
        X, y
    )
    assert model.score(X, y) > 0.9
    np.testing.assert_allclose(model.predict_proba(X[::2]), model.predict_proba(X[::2, :2]))


def test_all_tied_neighbours_vote_and_a_tied_vote_goes_to_the_severe_class():
    X = np.array([[0.0], [0], [0], [2], [2], [10]], np.float32)
    model = TiedNeighbours().fit(X, np.array([0, 0, 1, 0, 1, 0]))
    queries = np.array([[0.0], [1], [2], [9]], np.float32)
    np.testing.assert_allclose(model.predict_proba(queries)[:, 1], [1 / 3, 2 / 5, 1 / 2, 0])
    assert model.predict(queries).tolist() == [0, 0, 1, 0]


def test_a_differing_category_is_as_far_as_a_number_s_whole_range():
    X = np.array([[1, 0, 50], [0, 1, 0]], np.float32)
    model = TiedNeighbours(one_hot=np.array([True, True, False])).fit(X, np.array([0, 1]))
    assert model.predict_proba(np.array([[1, 0, 0]], np.float32)).tolist() == [[0.5, 0.5]]


@pytest.fixture(scope="module")
def ordinal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3))
    return (
        X,
        np.digitize(X @ [1, -0.5, 0] + rng.logistic(size=800), [0, 1, 2.5]),
        np.arange(800) // 2,
    )


def test_the_ordered_logit_and_its_clustered_errors_equal_statsmodels(ordinal):
    X, y, groups = ordinal
    ours = OrderedLogit(penalty=0).fit(X, y)
    model = OrderedModel(y, X, distr="logit")
    theirs = model.fit(method="newton", disp=False, cov_type="cluster", cov_kwds={"groups": groups})
    np.testing.assert_allclose(ours.coef_, theirs.params[:3], atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict(X), atol=1e-4)
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(y=pd.Categorical(y, ordered=True), id=groups)
    errors = logit(frame, "y ~ a + b + c", kind="ordered", groups="id").bse
    np.testing.assert_allclose(errors[:3], theirs.bse[:3], rtol=1e-4)


@pytest.mark.parametrize("model", [OrderedLogit(), Boosting(rounds=20)])
def test_shap_values_add_up_to_the_log_odds(model, ordinal):
    X, y, _ = ordinal
    p = model.fit(X, y > 1).predict_proba(X)
    assert (
        np.ptp(np.log(p[:, 1] / p[:, 0]) - model.contributions(X, np.array([False, True])).sum(1))
        < 1e-6
    )


def test_a_wide_ordered_logit_finds_the_same_peak(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 150)).astype(np.float32)
    y = np.digitize(X[:, 0] + rng.logistic(size=200), [0, 2])
    solved = OrderedLogit(3).fit(X, y)
    monkeypatch.setattr("crashsev.models.cumulative._WIDE", 10)
    assert OrderedLogit(3).fit(X, y).coef_ == pytest.approx(solved.coef_, abs=1e-4)


def test_on_a_large_file_best_is_fitted_once_and_still_tells_the_classes_apart(
    monkeypatch, tmp_path
):
    monkeypatch.setattr("crashsev.models.stacking.FITTED_ONCE", 3000)
    monkeypatch.setattr("crashsev.models.stacking.ENOUGH_OUT_OF_FOLD", 1000)
    rows = town(6000)
    is_ksi = rows["severity"] != "Slight"
    is_fatal = np.random.default_rng(1).random(6000) < np.where(rows["speed_limit"] == 40, 0.9, 0.1)
    rows.loc[is_ksi, "severity"] = np.where(is_fatal[is_ksi], "Fatal", "Serious")
    result = crashsev.fit(rows)
    assert list(result.metrics) == ["best", "majority"]
    assert list(result.card.members) == ["ksi_boost"]
    result.model.save(tmp_path)
    p = crashsev.load_model(tmp_path).predict_proba(rows)
    assert p == pytest.approx(result.model.predict_proba(rows))
    assert p[:, 1:].sum(1).mean() == pytest.approx(is_ksi.mean(), abs=0.025)
    assert ((p[:, 2] > p[:, 1]) == (rows["speed_limit"] == 40)).all()


def test_with_many_ksi_rows_the_trees_within_that_side_learn_an_interaction(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(6000, 5)).astype(np.float32)
    is_ksi, is_deadly = rng.random(6000) < 0.5, X[:, :4].all(1)
    y = is_ksi * (1 + (rng.random(6000) < np.where(is_deadly, 0.9, 0.05)))
    monkeypatch.setattr("crashsev.models.boosting._MANY_WITHIN", 2000)
    model = Boosting(ksi_only=True, nested=True).fit(X, y)
    p = model.predict_proba(X)
    assert model.within_[0].params["extra_trees"]
    assert ((p[:, 2] > p[:, 1]) == is_deadly).all()
