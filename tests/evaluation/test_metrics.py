import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from scipy import stats
from sklearn import metrics as sk
from statsmodels.stats.multitest import multipletests

from crashsev.evaluation import metrics
from crashsev.evaluation.reliability import calibration
from crashsev.evaluation.significance import holm, paired
from crashsev.models.predictions import Predictions, Run


def make(seed, n=300, copies=1):
    """Predictions with many tied scores. Each group is `copies` equal rows."""
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([4, 2, 1], 40)[rng.integers(40, size=n)]
    y = (rng.random((n, 1)) > p.cumsum(1)).sum(1)
    rows = np.repeat(np.arange(n), copies)
    return Predictions(list("abc"), 1, rows, y[rows], rows, {}), Run(p[rows], p[rows].argmax(1))


@settings(max_examples=15)
@given(st.integers(0, 999))
def test_each_metric_equals_scikit_learn_s(seed):
    test, run = make(seed)
    y, called, p_ksi = test.y, run.predicted, test.p_ksi(run)
    assert metrics.score(test, run) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(y, called),
            "balanced_accuracy": sk.balanced_accuracy_score(y, called),
            "macro_f1": sk.f1_score(y, called, average="macro"),
            "ksi_recall": sk.recall_score(y > 0, called > 0),
            "ksi_precision": sk.precision_score(y > 0, called > 0, zero_division=0),
            "false_alarm_rate": 1 - sk.recall_score(y == 0, called == 0),
            "ksi_auc": sk.roc_auc_score(y > 0, p_ksi),
            "ksi_average_precision": sk.average_precision_score(y > 0, p_ksi),
            "log_loss": sk.log_loss(y, run.probabilities),
            "g_mean": geometric_mean_score(y, called),
            "mcc": sk.matthews_corrcoef(y, called),
        }
    )


def test_the_class_report_gives_the_york_paper_s_rates_from_its_counts():
    _, ksi, weighted = metrics.per_class(np.array([[1077, 601], [132, 146]]), ["Slight", "KSI"])
    names = ("recall", "fpr", "tnr", "precision", "f1")
    assert [round(ksi[name], 3) for name in names] == [0.525, 0.358, 0.642, 0.195, 0.285]
    assert [round(weighted[name], 3) for name in names] == [0.625, 0.458, 0.542, 0.792, 0.681]


def interval(test, run, name):
    return metrics.interval(
        metrics.resampled(test, run, metrics.Resamples.bootstrap(test.clusters))[name]
    )


def test_repeating_a_crash_s_rows_does_not_narrow_its_interval():
    assert interval(*make(0, copies=5), "ksi_auc") == pytest.approx(interval(*make(0), "ksi_auc"))


@pytest.mark.parametrize("n", [1000, 30_000])
def test_an_interval_has_the_textbook_width(n):
    test, run = make(0, n)
    accuracy = metrics.score(test, run)["accuracy"]
    width = 2 * 1.96 * np.sqrt(accuracy * (1 - accuracy) / n)
    assert np.ptp(interval(test, run, "accuracy")) == pytest.approx(width, rel=0.1)


def test_calibration_shows_over_confidence():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1.5, 1, 50_000)
    happened = rng.logistic(size=len(log_odds)) < log_odds
    true, bold = (calibration(happened, 1 / (1 + np.exp(-k * log_odds))) for k in (1, 2))
    assert (true["ksi_calibration_slope"], bold["ksi_calibration_slope"]) == pytest.approx(
        (1, 0.5), abs=0.03
    )
    assert true["ksi_calibration_error"] < 0.01 < 0.05 < bold["ksi_calibration_error"]
    assert true["ksi_brier"] < bold["ksi_brier"]


def test_paired_tests_and_holm_equal_the_libraries():
    a, b, p = np.random.default_rng(0).random((3, 5))
    ours, theirs = paired(a, b), stats.ttest_rel(a, b)
    assert (ours["t"], ours["p"], ours["d_paired"] * 5**0.5) == pytest.approx(
        (theirs[0], theirs[1], theirs[0])
    )
    np.testing.assert_allclose(holm(p / 4), multipletests(p / 4, method="holm")[1])


@given(st.integers(0, 999))
def test_a_resample_scores_as_its_rows_repeated_would(seed):
    test, run = make(seed)
    weighting = metrics.Resamples.bootstrap(test.clusters, seed)
    found, times = metrics.resampled(test, run, weighting), weighting.draws[0][weighting.block]
    rows = test.is_ksi, test.p_ksi(run)
    assert found["ksi_auc"][0] == pytest.approx(sk.roc_auc_score(*rows, sample_weight=times))
    precision = sk.average_precision_score(*rows, sample_weight=times)
    assert found["ksi_average_precision"][0] == pytest.approx(precision)
