"""Whether probabilities of KSI mean what they say."""

import numpy as np
from scipy.special import logit

from crashsev.models.cumulative import Design, maximise, relative

BINS = 10


def _bins(p_ksi: np.ndarray) -> np.ndarray:
    edges = np.quantile(p_ksi, np.arange(1, BINS) / BINS)
    return np.unique(edges.searchsorted(p_ksi), return_inverse=True)[1]


def calibration_curve(
    is_ksi: np.ndarray, p_ksi: np.ndarray, weight: np.ndarray | None = None
) -> tuple[np.ndarray, ...]:
    """Mean probability, observed share and rows, in ten bins of about equal size."""
    bins = _bins(p_ksi)
    rows, w = np.bincount(bins, weight), 1 if weight is None else weight
    return np.bincount(bins, w * p_ksi) / rows, np.bincount(bins, w * is_ksi) / rows, rows


def calibration(
    is_ksi: np.ndarray, p_ksi: np.ndarray, weight: np.ndarray | None = None
) -> dict[str, float]:
    """A slope below 1 means over-confidence. A model that always says the same has none."""
    said, observed, rows = calibration_curve(is_ksi, p_ksi, weight)
    log_odds, slope = logit(p_ksi.clip(1e-6, 1 - 1e-6))[:, None], np.nan
    if np.ptp(log_odds) > 1e-9 and is_ksi.any() and not is_ksi.all():
        logit_of = Design(log_odds, is_ksi.astype(int), relative(weight, len(is_ksi)))
        slope = maximise(logit_of.start(), logit_of, penalty=1e-6)[0]
    return {
        "ksi_brier": float(np.average((p_ksi - is_ksi) ** 2, weights=weight)),
        "ksi_calibration_error": float(rows @ np.abs(said - observed) / rows.sum()),
        "ksi_calibration_slope": float(slope),
    }


def error_by_chance(
    is_ksi: np.ndarray, p_ksi: np.ndarray, groups: np.ndarray, weight: np.ndarray | None = None
) -> float:
    """The calibration error that a perfect model would show on these rows, on average."""
    w = np.ones(len(is_ksi)) if weight is None else weight
    said, observed, _ = calibration_curve(is_ksi, p_ksi, weight)
    bins = _bins(p_ksi)
    # A crash's rows are correlated, so their residuals are summed before they are squared.
    cells, cell = np.unique(groups.astype(int) * BINS + bins, return_inverse=True)
    residuals = np.bincount(cell, w * (is_ksi - p_ksi - (observed - said)[bins]))
    spreads = np.sqrt(np.bincount(cells % BINS, residuals**2))
    return float(np.sqrt(2 / np.pi) * spreads.sum() / w.sum())
