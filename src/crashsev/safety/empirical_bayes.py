"""The KSI crashes to expect at a place, a corridor or a scheme. docs/sites.md has the method.

Places are picked for their bad record, part of which is chance. So the records are cut into
periods, and each in turn shows what became of the places that the other periods would have picked.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import gammaincinv, softmax

PARTS = 5  # So that a trial picks on most of the records, as the real list does on all.
# Until the records say otherwise, true KSI shares differ between places by about a quarter. The
# usual share then counts as this many KSI crashes against a place's own.
PRIOR_KSI = 16
_SPREADS = np.linspace(0.005, 0.6, 40)  # The squared relative spreads of shares that are tried.
_CRASHES_PER_KNOT = 300  # Held-out ones. So many fix a point of the curve to about 6%.


class Trial(NamedTuple):
    """Places that were picked without one part: their counts without it, and that part's.

    `size` is each one's, as a multiple of the usual place's. `activity` is for the usual size.
    """

    size: np.ndarray
    activity: np.ndarray
    crashes: np.ndarray
    ksi: np.ndarray
    held_crashes: np.ndarray
    held_ksi: np.ndarray


class Expected(NamedTuple):
    """KSI crashes in a period like that of the records, and their squared relative error."""

    mean: np.ndarray
    dispersion: np.ndarray

    def interval(self) -> np.ndarray:
        """Of a gamma distribution: the lows, and the highs."""
        return gammaincinv(1 / self.dispersion, [[0.025], [0.975]]) * self.mean * self.dispersion


@dataclass(frozen=True)
class Estimator:
    """At each knot of `activity`, the `crashes` that came in truth, and their KSI `share`.

    That share counts as `prior_ksi` KSI crashes against a place's own.
    """

    activity: np.ndarray
    crashes: np.ndarray
    share: np.ndarray
    prior_ksi: float

    @classmethod
    def fit(cls, trials: Iterable[Trial], overall: float) -> Self:
        """`overall` is the KSI share of all the crashes."""
        every = Trial(*np.concatenate(list(trials), axis=1))
        knot = _knots(every)
        sizes, before, after, severe = (
            np.bincount(knot, own)
            for own in (every.size, every.activity * every.size, every.held_crashes, every.held_ksi)
        )
        # The busier a place, the slower its traffic, so the share is a line through the knots.
        level = np.log((before + 1e-9) / sizes)
        level -= np.average(level, weights=after + 1)
        prior = PRIOR_KSI / overall
        mean = (severe.sum() + PRIOR_KSI) / (after.sum() + prior)
        slope = (severe - mean * after) @ level / (mean * (after @ level**2 + 4 * prior))
        share = (mean * np.exp(slope * level)).clip(max=1)
        expected = isotonic_regression(PARTS * (after + 0.5) / sizes, weights=sizes).x
        activity = before / sizes * PARTS / (PARTS - 1)
        return cls(activity, expected, share, 1 / _spread(every, share[knot]))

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
        usual = np.interp(activity, self.activity, self.share)
        share = shrunk_share(crashes, ksi, usual, self.prior_ksi)
        return Expected(expected * share, 1 / (expected + 1) + (1 - share) / (ksi + self.prior_ksi))


def shrunk_share(
    crashes: np.ndarray, ksi: np.ndarray, usual: np.ndarray | float, prior_ksi: float = PRIOR_KSI
) -> np.ndarray:
    return (ksi + prior_ksi) / (crashes + prior_ksi / usual)


def _knots(places: Trial) -> np.ndarray:
    """Each place's, from the least active, such that each knot has enough held-out crashes."""
    order, total = np.argsort(-places.activity, kind="stable"), places.held_crashes.sum()
    knot, held = np.empty(len(order), int), places.held_crashes[order]
    knot[order] = (held.cumsum() - held) * max(1, total // _CRASHES_PER_KNOT) // (total + 1)
    return np.unique(-knot, return_inverse=True)[1]


def _spread(places: Trial, usual: np.ndarray) -> float:
    """The shares' squared spread: its posterior mean, by how well it foretells held-out KSI."""
    shares = (shrunk_share(places.crashes, places.ksi, usual, 1 / one) for one in _SPREADS)
    fits = np.array([places.held_ksi @ np.log(p) - places.held_crashes @ p for p in shares])
    # Halved, as each pair of parts meets twice. The prior is exponential.
    return float(softmax(fits / 2 / (1 - usual.mean()).clip(0.1) - PRIOR_KSI * _SPREADS) @ _SPREADS)
