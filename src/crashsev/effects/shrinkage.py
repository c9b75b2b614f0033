"""Estimates that stay true to size when the largest are picked out.

The largest of many estimates is large partly by chance. So each is replaced by its posterior,
under a prior that is learned from them all: some effects are 0, and the others are normal.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

# The priors that are averaged over: the share of effects that are 0, and the spread of the others.
_NULL_SHARES = np.linspace(0.05, 0.95, 10)
_SPREADS = np.geomspace(0.1, 2, 12)  # In log-odds.
_HALVINGS = 40


class Shrunk(NamedTuple):
    """Posterior means, with 95% intervals."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def shrink(estimates: np.ndarray, errors: np.ndarray) -> Shrunk:
    spreads = np.append(0, _SPREADS)
    variance = errors[:, None] ** 2 + spreads**2
    likelihood = softmax(-(estimates[:, None] ** 2 / variance + np.log(variance)) / 2, axis=1)
    # (null shares, spreads, terms)
    null = _NULL_SHARES[:, None, None] * likelihood[:, 0]
    either = null + (1 - _NULL_SHARES[:, None, None]) * likelihood[:, 1:].T + 1e-300
    prior = softmax(np.log(either).sum(2))
    weights = (prior[:, :, None] * (1 - null / either)).sum(0).T
    kept = (spreads**2 / variance)[:, 1:]
    means, deviations = kept * estimates[:, None], np.sqrt(kept) * errors[:, None]

    def quantile(share: float) -> np.ndarray:
        high = np.abs(estimates) + 5 * errors
        low = -high
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            below = (weights * ndtr((middle[:, None] - means) / deviations)).sum(1)
            is_low = below + (1 - weights.sum(1)) * (middle >= 0) < share
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        return high.round(8)

    return Shrunk((weights * means).sum(1), quantile(0.025), quantile(0.975))
