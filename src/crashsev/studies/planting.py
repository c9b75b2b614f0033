"""Leaks of known kinds and strengths, to plant among a data set's columns."""

from collections.abc import Iterator

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import UNKNOWN, Categories, Values


def planted(rows: Dataset, seed: int) -> Iterator[tuple[str, float, Values]]:
    """Each one's kind, its strength and its values."""
    rng, n, k = np.random.default_rng(seed), len(rows), rows.n_classes

    def chance(share: float | np.ndarray) -> np.ndarray:
        return rng.random(n) < share

    def levels(codes: np.ndarray, count: int) -> Categories:
        return Categories(codes, (UNKNOWN, *(f"level {i}" for i in range(1, count))))

    for share in (0.2, 0.5, 0.9):
        filled = np.where(rows.is_ksi & chance(share), rng.normal(size=n), np.nan)
        yield "filled in for this share of KSI rows only", share, filled
    for share in (0.2, 0.5, 0.9):
        codes = np.where(rows.is_ksi & chance(share), 4, rng.integers(1, 4, n))
        yield "a level for this share of KSI rows only", share, levels(codes, 5)
    for share in (0.75, 0.85, 0.95):
        codes = np.where(chance(share), rows.y, rng.permutation(rows.y)) + 1
        yield "a copy of the target in this share of rows", share, levels(codes, k + 1)
    for gap in (2, 3, 4):
        score = gap * (rows.is_ksi + rows.y / k) + rng.normal(size=n)
        yield "an injury score, this many deviations higher for KSI", gap, score
    for share in (0.01, 0.05, 0.2):
        codes = chance(np.where(rows.is_ksi, 0.98, share)) * rng.integers(1, 30, n)
        yield "a hospital for 98% of KSI rows and this share of others", share, levels(codes, 30)
