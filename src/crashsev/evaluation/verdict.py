"""What a set of scores allows anybody to say."""

from typing import NamedTuple

import numpy as np

from crashsev.datasets.dataset import Dataset
from crashsev.evaluation.predictions import Predictions, Run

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


def observed_and_expected(rows: Dataset, p_ksi: np.ndarray) -> Expected:
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    # A crash's rows share their luck, so their surprises are summed before they are squared.
    reach = 1.96 * float(np.linalg.norm(np.bincount(rows.groups, weight * (rows.is_ksi - p_ksi))))
    expected = float(weight @ p_ksi)
    return Expected(
        float(weight @ rows.is_ksi), expected, max(0, expected - reach), expected + reach
    )
