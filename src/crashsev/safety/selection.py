"""Choosing the stretches of a network with the most KSI crashes to expect per kilometre."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from crashsev.safety.crashes import Crashes
from crashsev.safety.empirical_bayes import PARTS, Estimator, Trial, shrunk_share
from crashsev.safety.network import LEAST_PIECES, PIECE_METRES, Network
from crashsev.schema.keys import first_by

_STRETCH = 10  # Pieces to each side. Crashes within a kilometre say much of a piece's own risk.
_CANDIDATES = 30  # Windows that are looked at, for each piece that is wanted.


@dataclass(frozen=True)
class OnRoads:
    """Crashes on a network. `piece` is each one's own, or -1.

    `touching` has each pair of a crash and a piece that it is within reach of.
    """

    network: Network
    crashes: Crashes
    piece: np.ndarray
    touching: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, network: Network, crashes: Crashes) -> Self:
        """A crash at a junction goes to the busier road, or its side roads would all rank high."""
        crash, piece, apart = network.touching(crashes.points)
        pair = np.unique(crash * len(network.names) + network.route[piece], return_inverse=True)[1]
        nearest = first_by(pair, pair.max(initial=-1) + 1, apart)
        busy = network.summed(np.bincount(piece[nearest], minlength=len(network)), LEAST_PIECES)
        chosen = first_by(
            crash[nearest], len(crashes), -busy[piece[nearest]] + 1e-3 * apart[nearest]
        )
        return cls(network, crashes, np.append(piece[nearest], -1)[chosen], (crash, piece))

    def tally(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.piece + 1, weights, len(self.network) + 1)[1:]

    def activity(self, among: np.ndarray) -> np.ndarray:
        """The mean of each piece's own crashes and of those per piece along its stretch of road."""
        own, summed = self.tally(among), self.network.summed
        return (own + summed(own, _STRETCH) / summed(np.ones(len(own)), _STRETCH)) / 2

    def score(self, among: np.ndarray) -> np.ndarray:
        """Each piece's activity, times its stretch's KSI share, shrunk towards the area's."""
        every, ksi = (
            self.network.summed(self.tally(one), _STRETCH)
            for one in (among, among & self.crashes.is_ksi)
        )
        return self.activity(among) * shrunk_share(every, ksi, self.crashes.ksi_share)

    def held(self, pieces: np.ndarray) -> np.ndarray:
        """For each crash, whether it is within reach of one of these pieces."""
        crash, piece = self.touching
        return np.bincount(crash, np.isin(piece, pieces), len(self.crashes)) > 0

    def estimator(self, metres: float) -> Estimator:
        """Its usual place is one piece. Each part makes its own choice of this length."""
        parts = self.crashes.parts(PARTS)

        def trial(part: int) -> Trial:
            activity, is_held_out = self.activity(parts != part), parts == part
            steps = list(choose(self.network, self.score(~is_held_out), metres))
            sides = ~is_held_out, is_held_out
            counts = (
                self.tally(side & which) for side in sides for which in (True, self.crashes.is_ksi)
            )
            size, busy, *sums = (
                np.array([own[step].sum() for step in steps], float)
                for own in (np.ones(len(activity)), activity, *counts)
            )
            return Trial(size, busy / size, *sums)

        return Estimator.fit(map(trial, range(PARTS)), self.crashes.ksi_share)


def choose(network: Network, score: np.ndarray, metres: float) -> Iterator[np.ndarray]:
    """Step by step, the new pieces of the window that adds the most score per new metre.

    A window is as long as the shortest corridor. One that overlaps a corridor extends it.
    """
    route, width, is_free = network.route, LEAST_PIECES, np.ones(len(network), bool)
    starts = np.flatnonzero(route[: 1 - width] == route[width - 1 :])
    whole = np.convolve(score, np.ones(width), "valid")[starts] if len(starts) else np.empty(0)
    best = np.argsort(-whole, kind="stable")[: int(_CANDIDATES * metres / PIECE_METRES)]
    can_start = np.isin(np.arange(len(network)), starts)

    def entry(start: int) -> tuple[float, int]:
        new = start + np.flatnonzero(is_free[start : start + width])
        return -float(score[new].sum() / network.metres[new].sum().clip(1)), start

    lengths = np.convolve(network.metres, np.ones(width), "valid")[starts[best]]
    queue = list(zip((-whole[best] / lengths).tolist(), starts[best].tolist()))
    heapq.heapify(queue)
    shortest = network.metres.min()
    while queue and metres >= shortest and (first := heapq.heappop(queue))[0] < 0:
        start = first[1]
        new = start + np.flatnonzero(is_free[start : start + width])
        # An entry that is out of date has a newer one in the queue.
        if not math.isclose(entry(start)[0], first[0]) or network.metres[new].sum() > metres:
            continue
        is_free[new], metres = False, metres - network.metres[new].sum()
        yield new
        for other in range(max(0, start - width + 1), min(start + width, len(network))):
            if can_start[other]:
                heapq.heappush(queue, entry(other))
