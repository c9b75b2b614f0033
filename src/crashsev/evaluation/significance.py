"""Paired tests over seeds or splits."""

import numpy as np
from scipy import stats


@np.errstate(invalid="ignore", divide="ignore")
def paired(a: np.ndarray, b: np.ndarray) -> dict[str, float]:
    """Cohen's d both ways: over the differences' spread, and over the samples' pooled spread."""
    differences = a - b
    mean, spread = differences.mean(), differences.std(ddof=1)
    t = mean / spread * np.sqrt(len(a)) if mean else 0.0
    return {
        "difference": mean,
        "t": t,
        "p": 2 * stats.t.sf(abs(t), len(a) - 1),
        "d_paired": mean / spread,
        "d_pooled": mean / np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2),
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction for having made all these tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def seed_margin(values: np.ndarray) -> float:
    """The change that 19 in 20 reseedings stay within."""
    return float(stats.t.ppf(0.975, len(values) - 1) * np.sqrt(2) * values.std(ddof=1))
