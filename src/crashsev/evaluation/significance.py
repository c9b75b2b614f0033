"""Paired tests over seeds, splits or resamples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from crashsev.evaluation.metrics import LOWER_IS_BETTER, interval

LEVEL = 0.05


class Difference(NamedTuple):
    """With its 95% interval, and the two-sided p-value of there being none."""

    difference: float
    low: float
    high: float
    p: float


def corrected(differences: np.ndarray, test_per_train: float) -> Difference:
    """Nadeau and Bengio's (2003) t-test over repeated splits.

    Splits share training rows, so their mean varies more than independent ones' would: by the ratio
    of test rows to training rows, however many splits there are.
    """
    n, mean = len(differences), float(differences.mean())
    return _t_test(mean, differences.std(ddof=1) * np.sqrt(1 / n + test_per_train), n - 1)


def welch(difference: float, variances: Sequence[float], freedoms: Sequence[int]) -> Difference:
    """For a difference whose variance is the sum of these, each with its degrees of freedom."""
    total, uncertainty = sum(variances), sum(v**2 / n for v, n in zip(variances, freedoms))
    return _t_test(difference, np.sqrt(total), total**2 / uncertainty if uncertainty else 1)


def _t_test(difference: float, error: float, freedom: float) -> Difference:
    reach = scipy.stats.t.isf(LEVEL / 2, freedom) * error
    p = 2 * scipy.stats.t.sf(_size(difference, error), freedom)
    return Difference(difference, difference - reach, difference + reach, p)


def resampled(difference: float, resamples: np.ndarray) -> Difference:
    """On one set of test rows, from the difference in each bootstrap resample."""
    p = 2 * scipy.stats.norm.sf(_size(difference, float(np.nanstd(resamples))))
    return Difference(difference, *interval(resamples), p)


def _size(difference: float, error: float) -> float:
    if error:
        return abs(difference) / error
    return np.inf if difference else 0.0


def direction(metric: str, difference: float) -> str:
    return "better" if (difference < 0) == (metric in LOWER_IS_BETTER) else "worse"


@np.errstate(invalid="ignore", divide="ignore")
def paired(a: np.ndarray, b: np.ndarray) -> dict[str, float]:
    """Cohen's d both ways: over the differences' spread, and over the samples' pooled spread."""
    differences = a - b
    mean, spread = differences.mean(), differences.std(ddof=1)
    t = mean / spread * np.sqrt(len(a)) if mean else 0.0
    return {
        "difference": mean,
        "t": t,
        "p": 2 * scipy.stats.t.sf(abs(t), len(a) - 1),
        "d_paired": mean / spread,
        "d_pooled": mean / np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2),
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction for having made all these tests."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def seed_margin(values: np.ndarray) -> float:
    """The change that 19 in 20 reseedings stay within."""
    return float(scipy.stats.t.ppf(0.975, len(values) - 1) * np.sqrt(2) * values.std(ddof=1))


def seed_variance(margin: float, seeds: int) -> float:
    """The variance of one seed's score, from its `seed_margin`."""
    return float((margin / scipy.stats.t.ppf(0.975, seeds - 1)) ** 2 / 2)
