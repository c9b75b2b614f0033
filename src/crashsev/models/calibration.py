"""Blending and calibrating in one step, fitted on predictions for real, unseen rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crashsev.data.dataset import Sample
from crashsev.support.errors import warn_unconverged
from crashsev.support.validation import State, Vector

_FLOOR = 1e-4  # Trees and neighbours give probabilities of exactly 0.
# How hard the weights are shrunk towards one another, and their sum towards 1, in log-likelihood.
_TO_EQUAL, _TO_ONE = 30.0, 5.0
_LEAST = 1e-3  # Members that show no skill on a few rows still rank them.


@dataclass
class Calibrator:
    """A logarithmic opinion pool: `softmax(sum of weight * log p + bias)`.

    The weights choose among the members and set the sharpness. The biases restore the classes'
    real shares, which resampling distorts.
    """

    class Saved(State):
        weights: Vector
        biases: Vector

    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(cls, members: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None) -> Self:
        """members: (members, rows, classes)."""
        from scipy.optimize import minimize

        m, n, k = members.shape
        logs, truth = _log(members), np.eye(k)[y]
        # Scaled to the number of rows that would tell as much, which the penalty is set against.
        w = np.ones(n) if weight is None else weight * weight.sum() / (weight @ weight)

        def cost(params: np.ndarray) -> tuple[float, np.ndarray]:
            weights, biases = params[:m], params[m:]
            p = cls(weights, biases)._apply(logs)
            shrinkage = _TO_EQUAL * (weights - weights.mean()) + _TO_ONE * (weights.mean() - 1 / m)
            penalty_gradient = np.concatenate([shrinkage, 0.01 * biases])
            penalty = penalty_gradient @ np.concatenate([weights - 1 / m, biases]) / 2
            error = (p - truth) * w[:, None]
            slope = (
                np.concatenate([np.einsum("mnk,nk->m", logs, error), error.sum(0)])
                + penalty_gradient
            )
            return (penalty - (w * np.log(p[np.arange(n), y])).sum()) / n, slope / n

        start = np.concatenate([np.full(m, 1 / m), np.zeros(k)])
        bounds = [(_LEAST, None)] * m + [(None, None)] * k
        best = minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-8})
        if not best.success:
            warn_unconverged(f"the calibration did not converge: {best.message}")
        return cls(best.x[:m], best.x[m:])

    @property
    def n_classes(self) -> int:
        return len(self.biases)

    def __call__(self, members: np.ndarray) -> np.ndarray:
        return self._apply(_log(members))

    def _apply(self, logs: np.ndarray) -> np.ndarray:
        scores = np.einsum("m,mnk->nk", self.weights, logs) + self.biases
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)


@dataclass
class NestedCalibrator:
    """One pool for whether a row is KSI, and one for its class within each side.

    So a member that ranks KSI well gets its weight there, however it does on the other classes.
    """

    class Saved(State):
        ksi: Calibrator
        within: list[Calibrator]

    ksi: Calibrator
    within: list[Calibrator]

    @classmethod
    def fit(cls, members: np.ndarray, rows: Sample) -> Self:
        totals, shares = _by_side(members, rows.first_ksi)
        side, within = (rows.y >= rows.first_ksi).astype(int), []
        for own, chosen, first in zip(shares, (side == 0, side == 1), (0, rows.first_ksi)):
            if own.shape[2] == 1 or not chosen.any():
                within.append(Calibrator(np.zeros(len(members)), np.zeros(own.shape[2])))
            else:
                weight = None if rows.weight is None else rows.weight[chosen]
                within.append(Calibrator.fit(own[:, chosen], rows.y[chosen] - first, weight))
        return cls(Calibrator.fit(totals, side, rows.weight), within)

    @property
    def weights(self) -> np.ndarray:
        return self.ksi.weights

    @property
    def n_classes(self) -> int:
        return sum(pool.n_classes for pool in self.within)

    def __call__(self, members: np.ndarray) -> np.ndarray:
        totals, shares = _by_side(members, self.within[0].n_classes)
        sides = self.ksi(totals).T[..., None]
        return np.hstack([p * pool(own) for p, pool, own in zip(sides, self.within, shares)])


def _by_side(members: np.ndarray, first_ksi: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The probability of each side of KSI, and of each class given its side."""
    sides = np.split(members, [first_ksi], axis=2)
    totals = [side.sum(2, keepdims=True) for side in sides]
    return np.concatenate(totals, 2), [side / (t + 1e-12) for side, t in zip(sides, totals)]


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + _FLOOR)
