"""The KSI crashes to expect at a place, a corridor or a scheme. docs/sites.md has the method.

Places are picked for their bad record, part of which is chance. So the records are cut into
periods, and each in turn shows what became of the places that the other periods would have picked.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import gammaincinv

PARTS = 5
# A KSI share counts as this many KSI crashes against a place's own, as shares differ by about 25%.
PRIOR_KSI = 16
_CRASHES_PER_KNOT = 300  # Held-out ones. So many fix a point of the curve to about 6%.


class Trial(NamedTuple):
    """Places that were picked without one part: their activity, and that part's crashes there.

    `size` is each one's, as a share of the usual place's.
    """

    activity: np.ndarray
    crashes: np.ndarray
    ksi: np.ndarray
    size: np.ndarray


class Expected(NamedTuple):
    """KSI crashes in a period like that of the records, and their squared relative error."""

    mean: np.ndarray
    dispersion: np.ndarray

    def interval(self) -> np.ndarray:
        """Of a gamma distribution: the lows, and the highs."""
        return gammaincinv(1 / self.dispersion, [[0.025], [0.975]]) * self.mean * self.dispersion


@dataclass(frozen=True)
class Estimator:
    """At each knot of `activity`, the `crashes` that came in truth, and their KSI `share`."""

    activity: np.ndarray
    crashes: np.ndarray
    share: np.ndarray

    @classmethod
    def fit(cls, trials: Iterable[Trial], overall: float) -> Self:
        """`overall` is the KSI share of all the crashes."""
        activity, crashes, ksi, size = np.concatenate(list(trials), axis=1)
        order = np.argsort(-activity, kind="stable")
        knots = max(1, crashes.sum() // _CRASHES_PER_KNOT)
        knot = np.empty(len(order), int)
        knot[order] = (crashes[order].cumsum() - crashes[order]) * knots // (crashes.sum() + 1)
        knot = np.unique(-knot, return_inverse=True)[1]
        before, after, severe, sizes = (
            np.bincount(knot, x) for x in (activity * size, crashes, ksi, size)
        )
        # The busier a place, the slower its traffic, so the share is a line through the knots.
        level = np.log((before + 1e-9) / sizes)
        level -= np.average(level, weights=after + 1)
        prior = PRIOR_KSI / overall
        mean = (severe.sum() + PRIOR_KSI) / (after.sum() + prior)
        slope = (severe - mean * after) @ level / (mean * (after @ level**2 + 4 * prior))
        expected = isotonic_regression(PARTS * (after + 0.5) / sizes, weights=sizes).x
        return cls(
            before / sizes * PARTS / (PARTS - 1),
            expected,
            (mean * np.exp(slope * level)).clip(max=1),
        )

    def crashes_at(self, activity: np.ndarray) -> np.ndarray:
        """Straight between the knots, and in proportion beyond them."""
        within = activity.clip(self.activity[0], self.activity[-1])
        return np.interp(activity, self.activity, self.crashes) * activity / within

    def __call__(self, activity: np.ndarray, crashes: np.ndarray, ksi: np.ndarray) -> Expected:
        """For places of the usual size, with these crashes and KSI crashes of their own."""
        return self.with_own_share(self.crashes_at(activity), activity, crashes, ksi)

    def with_own_share(
        self, expected: np.ndarray, activity: np.ndarray, crashes: np.ndarray, ksi: np.ndarray
    ) -> Expected:
        """Given the crashes of all severities that are `expected`."""
        prior = PRIOR_KSI / np.interp(activity, self.activity, self.share)
        share = (ksi + PRIOR_KSI) / (crashes + prior)
        return Expected(expected * share, 1 / (expected + 1) + (1 - share) / (ksi + PRIOR_KSI))
