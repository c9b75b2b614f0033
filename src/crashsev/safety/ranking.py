"""Ranking circles by the KSI crashes to expect there next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from crashsev.safety.crashes import Crashes
from crashsev.safety.empirical_bayes import PARTS, Estimator, Expected, Trial

# A place with fewer crashes is not listed, as its point would be that of somebody's crash.
LEAST_AT_A_PLACE = 3
_TIE_BREAKS = 100  # A ranking by counts has many ties, so one way of breaking them is luck.
# Out to how many radii, and the weight of a crash there.
_RINGS = {1.0: 1.0, 2.5: 0.1, 6.0: 0.02}
_FITTED_PLACES = 1000  # The estimator is fitted on the busiest, as no longer list can be asked for.
_MOST_CENTRES = 20_000  # This bounds the time that a large file takes.


def counts_around(points: np.ndarray, crashes: Crashes, radius: float) -> np.ndarray:
    """For each point: the crashes within the radius, the KSI ones among them, and its activity.

    Its activity is its crashes, with some weight for those around it.
    """
    every, severe = KDTree(crashes.points), KDTree(crashes.points[crashes.is_ksi])
    within = [
        every.query_ball_point(points, radii * radius, return_length=True) for radii in _RINGS
    ]
    ksi = severe.query_ball_point(points, radius, return_length=True)
    return np.array([within[0], ksi, _activity(np.array(within))])


def earlier_around(
    points: np.ndarray, crashes: Crashes, radius: float, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's crashes and activity, counting only the crashes ahead of its own end."""
    tree = KDTree(crashes.points)
    rings = (tree.query_ball_point(points, radii * radius) for radii in _RINGS)
    within = np.array(
        [[np.sum(np.array(near) < end) for near, end in zip(ring, ends)] for ring in rings]
    )
    return within[0], _activity(within)


def _activity(within: np.ndarray) -> np.ndarray:
    return np.array([*_RINGS.values()]) @ np.diff(within, axis=0, prepend=0)


@dataclass
class Counts:
    """`by_part` has `counts_around` each possible centre, for each part of the records."""

    centres: np.ndarray
    part: np.ndarray  # Of each centre's own crash.
    by_part: np.ndarray
    crashes: Crashes
    radius: float

    @classmethod
    def of(cls, crashes: Crashes, radius: float) -> Self:
        centres, parts = _centres(crashes.points, radius), crashes.parts(PARTS)
        around = crashes.points[centres]
        by_part = [counts_around(around, crashes[parts == part], radius) for part in range(PARTS)]
        return cls(centres, parts[centres], np.array(by_part), crashes, radius)

    @cached_property
    def total(self) -> np.ndarray:
        return self.by_part.sum(0)

    @cached_property
    def estimator(self) -> Estimator:
        def trial(part: int) -> Trial:
            crashes, ksi, activity = self.total - self.by_part[part]
            chosen = self.apart(np.where(self.part == part, -np.inf, activity), _FITTED_PLACES)
            own = np.ones(len(ksi)), activity, crashes, ksi, *self.by_part[part, :2]
            return Trial(*(values[chosen] for values in own))

        return Estimator.fit(map(trial, range(PARTS)), self.crashes.ksi_share)

    def apart(self, score: np.ndarray, top: int, seed: int = 0) -> np.ndarray:
        """The highest-scoring centres whose circles do not overlap. Ties fall at random."""
        possible = np.flatnonzero(score > -np.inf)
        jittered = score[possible] + 1e-9 * np.random.default_rng(seed).random(len(possible))
        is_free, chosen = np.ones(len(score), bool), list[int]()
        for best in possible[np.argsort(-jittered)].tolist():
            if len(chosen) == top:
                break
            if is_free[best]:
                chosen.append(best)
                is_free[self._overlapping(best)] = False
        return np.array(chosen, int)

    def where_listed(self, score: np.ndarray) -> np.ndarray:
        """The score of each place that may be listed, and -inf for the others."""
        return np.where(self.total[0] >= LEAST_AT_A_PLACE, score, -np.inf)

    @cached_property
    def _overlapping(self) -> Callable[[int], np.ndarray]:
        """For a centre, those whose circles overlap its own."""
        tree = KDTree(points := self.crashes.points[self.centres])
        return cache(lambda at: np.array(tree.query_ball_point(points[at], 2 * self.radius)))


def rank(counts: Counts, top: int) -> pd.DataFrame:
    """The top places: each one's `centre`, counts, and KSI crashes to expect in as long again."""
    crashes, ksi, activity = counts.total
    found = counts.estimator(activity, crashes, ksi)
    found = found._replace(mean=found.mean / counts.crashes.recorded[counts.centres])
    chosen = counts.apart(counts.where_listed(found.mean), top)
    low, high = Expected(*(own[chosen] for own in found)).interval()
    own = {"crashes": crashes[chosen].astype(int), "ksi": ksi[chosen].astype(int)}
    bounds = {"expected": found.mean[chosen], "low": low, "high": high}
    return pd.DataFrame({"centre": counts.centres[chosen], **own, **bounds})


def later_ksi(counts: Counts, centres: np.ndarray, later: Crashes) -> np.ndarray:
    """For each of these KSI crashes, 1 if it is within the radius of one of the earlier ones."""
    return _within(
        KDTree(later.points[later.is_ksi]), counts.crashes.points[centres], counts.radius
    )


def later_ksi_by(counts: Counts, score: np.ndarray, top: int, later: Crashes) -> np.ndarray:
    """The same for the places that another ranking picks, averaged over the ways to break ties."""
    score, tree = counts.where_listed(score), KDTree(later.points[later.is_ksi])
    # Another tie-break may take a few places more to fill the list, but not twice as many.
    score[score < score[counts.apart(score, 2 * top)].min(initial=np.inf)] = -np.inf
    picks = (counts.centres[counts.apart(score, top, seed)] for seed in range(_TIE_BREAKS))
    return np.mean([_within(tree, counts.crashes.points[one], counts.radius) for one in picks], 0)


def _within(tree: KDTree, points: np.ndarray, radius: float) -> np.ndarray:
    found = np.zeros(tree.n)
    found[[at for near in tree.query_ball_point(points, radius) for at in near]] = 1
    return found


def _centres(points: np.ndarray, radius: float) -> np.ndarray:
    """A crash from each small cell, and in a large file only where crashes are thickest."""

    def cells(side: float) -> tuple[np.ndarray, ...]:
        keys = np.floor(points / side).astype(np.int64) @ (2**21) ** np.arange(points.shape[1])
        return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]

    first, (_, cell, sizes) = cells(radius / 10)[0], cells(2 * radius)
    return first[np.argsort(-sizes[cell[first]], kind="stable")[:_MOST_CENTRES]]
