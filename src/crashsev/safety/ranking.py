"""Ranking places by the KSI crashes to expect there next. docs/sites.md has the method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import gammaincinv

from crashsev.safety.crashes import Crashes

# A place with fewer crashes is not listed, as its point would be that of somebody's crash.
LEAST_AT_A_PLACE = 3
_TIE_BREAKS = 100
# Beyond a place's radius: out to how many radii, and the weight of a crash there.
_RINGS = {2.5: 0.1, 6.0: 0.02}
# As how many crashes the surroundings' KSI share counts at a place, and the file's in those.
_PLACE_PRIOR, _AREA_PRIOR = 100, 300
_PARTS, _FITTED_PLACES = 5, 60
# Held-out KSI crashes at which their own number counts as much as the share expects.
_KSI_PRIOR = 10
_HALF_LIFE_MONTHS = 18
_MOST_CENTRES = 20_000


@dataclass
class Counts:
    """Crashes around each possible centre: `within[part of the file, all or KSI, ring, centre]`."""

    centres: np.ndarray
    part: np.ndarray  # Of each centre's own crash.
    within: np.ndarray
    crashes: Crashes
    radius: float

    @classmethod
    def of(cls, crashes: Crashes, radius: float) -> Self:
        """The parts are periods, so that what does not last is not expected to come again."""
        centres, rng = _centres(crashes.points, radius), np.random.default_rng(0)
        order = np.lexsort((rng.random(len(crashes)), crashes.month))
        # An area that lacks some years is cut by itself, so that each part has its share of it.
        alike = (order[crashes.recorded[order] == one] for one in np.unique(crashes.recorded))
        cuts = zip(*(np.array_split(own, _PARTS) for own in alike))
        within = np.zeros((_PARTS, 2, 1 + len(_RINGS), len(centres)))
        parts = np.empty(len(crashes), int)
        for part, own in enumerate(map(np.concatenate, cuts)):
            parts[own] = part
            for kind, chosen in enumerate((own, own[crashes.is_ksi[own]])):
                tree = KDTree(crashes.points[chosen])
                for ring, reach in enumerate((1, *_RINGS)):
                    around = crashes.points[centres], reach * radius
                    within[part, kind, ring] = tree.query_ball_point(*around, return_length=True)
        return cls(centres, parts[centres], within, crashes, radius)

    def apart(self, score: np.ndarray, top: int, seed: int = 0) -> np.ndarray:
        """The highest-scoring centres whose circles do not overlap. Ties fall at random."""
        possible = np.flatnonzero(score > -np.inf)
        left = score[possible] + 1e-9 * np.random.default_rng(seed).random(len(possible))
        points, chosen = self.crashes.points[self.centres[possible]], list[int]()
        while len(chosen) < top and left.max(initial=-np.inf) > -np.inf:
            chosen.append(best := int(left.argmax()))
            left[((points - points[best]) ** 2).sum(1) <= (2 * self.radius) ** 2] = -np.inf
        return possible[chosen]

    def where_listed(self, score: np.ndarray) -> np.ndarray:
        """The score of each place that may be listed, and -inf for the others."""
        return np.where(self.within[:, 0, 0].sum(0) >= LEAST_AT_A_PLACE, score, -np.inf)


def rank(counts: Counts, top: int) -> pd.DataFrame:
    """The top places: each one's `centre`, counts, and KSI crashes to expect in as long again."""
    total = counts.within.sum(0)
    share = _ksi_share(total, counts.crashes)
    expected = _shrunk(counts, activity(total) * share) * _lately(counts.crashes)
    expected /= counts.crashes.recorded[counts.centres]
    chosen = counts.apart(counts.where_listed(expected), top)
    # A gamma distribution, with the relative variances of the crashes and of their KSI share added.
    dispersion = 1 / (expected / share + 1) + (1 - share) / (share * (total[0, 0] + _PLACE_PRIOR))
    low, high = (
        gammaincinv(1 / dispersion[chosen], [[0.025], [0.975]]) * (expected * dispersion)[chosen]
    )
    found = {"crashes": total[0, 0, chosen].astype(int), "ksi": total[1, 0, chosen].astype(int)}
    bounds = {"expected": expected[chosen], "low": low, "high": high}
    return pd.DataFrame({"centre": counts.centres[chosen], **found, **bounds})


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


def activity(within: np.ndarray) -> np.ndarray:
    """The crashes at each centre, with some weight for those around it."""
    return np.array([1, *_RINGS.values()]) @ np.diff(within[0], axis=0, prepend=0)


def _ksi_share(within: np.ndarray, crashes: Crashes) -> np.ndarray:
    (own, *_, area), (own_ksi, *_, area_ksi) = within
    overall = (crashes.is_ksi.sum() + 0.5) / (len(crashes) + 1)
    around = (area_ksi - own_ksi + _AREA_PRIOR * overall) / (area - own + _AREA_PRIOR)
    return (own_ksi + _PLACE_PRIOR * around) / (own + _PLACE_PRIOR)


def _shrunk(counts: Counts, score: np.ndarray) -> np.ndarray:
    """The KSI crashes to expect, by what each part held at the other parts' top places.

    Picking places by their counts overstates them. Picking them again measures by how much.
    """
    total, picks = counts.within.sum(0), []
    for part, own in enumerate(counts.within):
        share = _ksi_share(total - own, counts.crashes)
        before = activity(total - own) * share * _PARTS / (_PARTS - 1)
        chosen = counts.apart(np.where(counts.part == part, -np.inf, before), _FITTED_PLACES)
        picks.append([before[chosen], (own[0, 0] * share)[chosen], own[1, 0, chosen]])
    before, after, ksi = np.concatenate(picks, axis=1)
    level = (ksi.sum() + _KSI_PRIOR) / (after.sum() + _KSI_PRIOR)
    slope = _PARTS * np.cov(before, after)[0, 1] / (before.var(ddof=1) + 1e-12)
    # It lies between next to no use of the counts and taking them as they are.
    line = _PARTS * after.mean() + np.clip(slope, 0.05, 1) * (score - before.mean())
    return level * np.maximum(line, 0.05 * score)


def _lately(crashes: Crashes) -> float:
    """The recent rate of KSI crashes over the whole file's, by whole years, for the seasons."""
    crashes = crashes[crashes.recorded == 1]
    ages = (np.nanmax(crashes.month, initial=0) - crashes.month) // 12
    ages, severe = ages[~np.isnan(ages)].astype(int), crashes.is_ksi[~np.isnan(ages)]
    rows, ksi = np.bincount(ages), np.bincount(ages, severe)
    whole = np.flatnonzero(rows > 0.6 * rows.max(initial=0))
    if len(whole) < 2 or not ksi[whole].any():
        return 1.0
    return float(
        np.average(ksi[whole], weights=0.5 ** (12 * whole / _HALF_LIFE_MONTHS)) / ksi[whole].mean()
    )


def _centres(points: np.ndarray, radius: float) -> np.ndarray:
    """A crash from each small cell, and in a large file only where crashes are thickest."""

    def cells(side: float) -> tuple[np.ndarray, ...]:
        keys = np.floor(points / side).astype(np.int64) @ (2**21) ** np.arange(points.shape[1])
        return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]

    first, (_, cell, sizes) = cells(radius / 10)[0], cells(2 * radius)
    return first[np.argsort(-sizes[cell[first]], kind="stable")[:_MOST_CENTRES]]
