"""95% intervals for a model's scores on new crashes, and when the crashes are too few for any."""

from typing import NamedTuple

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.evaluation import metrics
from crashsev.models.predictions import Predictions, Run

# Folds train on one another's test rows, so their errors are not independent. In simulation, scores
# stray up to this many times as far as the bootstrap of the pooled rows says.
CROSS_VALIDATION = 1.4


def confidence_intervals(
    test: Predictions, run: Run, values: dict[str, float], resamples: metrics.Resamples
) -> dict[str, tuple[float, float]]:
    """Around these scores, by a bootstrap of whole crashes or of a survey's sampling units.

    There are none if the crashes are too few.
    """
    if too_few(test):
        return dict.fromkeys(values, (np.nan, np.nan))
    samples = metrics.resampled(test, run, resamples)
    if values.keys() & metrics.RISKIEST:
        samples |= metrics.in_the_riskiest(test, run, resamples)
    stretch, shifts, found = CROSS_VALIDATION if test.cross_validated else 1, _shifts(test, run), {}
    if test.psu is not None:  # Its units are few.
        stretch *= test.clusters.reach / 1.96
    for name, value in values.items():
        low, high = value + stretch * (np.array(metrics.interval(samples[name])) - value)
        shift = shifts.get(name, 0)
        least, most = -1 if name == "mcc" else 0, np.inf if name == "log_loss" else 1
        found[name] = max(least, float(low + min(shift, 0))), min(most, float(high + max(shift, 0)))
    # Where none is found, or all are, every resample agrees. The rule of three then holds.
    (low, high), reach = found["ksi_recall"], 3 / crashes_by_side(test)[0]
    found["ksi_recall"] = min(low, 1 - reach), max(high, reach)
    # With a class that is never found, every resample's G-mean is 0.
    return found | ({"g_mean": (np.nan, np.nan)} if never_found(test, run) else {})


def scores(test: Predictions, run: Run) -> dict[str, float]:
    """All that a report gives an interval."""
    riskiest = metrics.in_the_riskiest(test, run, metrics.Resamples.plain(len(test.y)))
    return metrics.score(test, run) | {name: float(share[0]) for name, share in riskiest.items()}


def _shifts(test: Predictions, run: Run) -> dict[str, float]:
    """How far the saved model's thresholds move each score from the folds', by the stated risks."""
    if run.saved is None:
        return {}
    weight, each = (
        np.ones(len(test.y)) if test.weight is None else test.weight,
        np.eye(len(test.classes)),
    )
    expected = [
        (run.probabilities.T * weight) @ each[called] for called in (run.predicted, run.saved)
    ]
    scores = metrics.of_decisions(np.array(expected), test.first_ksi)
    return {name: float(np.nan_to_num(saved - folds)) for name, (folds, saved) in scores.items()}


# A rule that flags this share of the other rows too has sorted next to nothing.
NEARLY_EVERYTHING = 0.75
# With fewer crashes on either side of KSI, no interval can be trusted.
ENOUGH_CRASHES = 30


def crashes_by_side(test: Predictions) -> tuple[int, int]:
    """The independent groups with a KSI row, and those with another."""
    severe, others = (len(np.unique(test.groups[side])) for side in (test.is_ksi, ~test.is_ksi))
    return severe, others


def too_few(test: Predictions) -> bool:
    return min(crashes_by_side(test)) < ENOUGH_CRASHES


def never_found(test: Predictions, run: Run) -> dict[str, int]:
    """The classes of which no row was called correctly, with their rows."""
    k = len(test.classes)
    rows, hits = np.bincount(test.y, None, k), np.bincount(test.y, test.y == run.predicted, k)
    return {name: int(n) for name, n, hit in zip(test.classes, rows, hits) if n and not hit}


class Expected(NamedTuple):
    """KSI rows: those observed, and those that the risks add up to, with a 95% interval."""

    observed: float
    expected: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.low <= self.observed <= self.high:
            return "within chance"
        way = "more" if self.observed > self.high else "fewer"
        return f"{abs(self.observed / self.expected - 1):.0%} {way} than expected"


def observed_and_expected(rows: Dataset, p_ksi: np.ndarray) -> Expected:
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    # A crash's rows are correlated, so their residuals are summed before they are squared.
    reach = rows.clusters.reach * rows.clusters.error_of_sum(weight * (rows.is_ksi - p_ksi))
    expected = float(weight @ p_ksi)
    return Expected(
        float(weight @ rows.is_ksi), expected, max(0, expected - reach), expected + reach
    )
