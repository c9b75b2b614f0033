"""The likelihood of a cumulative logit, `P(y <= k) = sigmoid(z @ cuts_k - x @ coef)`, and its peak.

The params are `coef`, then the cuts for each column of Z. Without a Z, it is a column of ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from crashsev.support.errors import warn_unconverged
from crashsev.support.parallel import in_threads

_CHUNK_CELLS = 2**19
_MAX_STEPS = 50
_CONVERGED = 1e-4  # Twice the log-likelihood that Newton's next step would gain.
_LEAST_STEP = 1e-9


class Design(NamedTuple):
    """The last column of Z is ones."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    Z: np.ndarray | None = None

    def start(self) -> np.ndarray:
        """The params of the classes' shares alone."""
        shares = np.cumsum(np.bincount(self.y, self.weight))[:-1] / self.weight.sum()
        free = 0 if self.Z is None else self.Z.shape[1] - 1
        return np.concatenate([np.zeros(self.X.shape[1] + free * len(shares)), logit(shares)])

    def chunks(self) -> list[slice]:
        step = _CHUNK_CELLS // max(self.X.shape[1], 32)
        return [slice(start, start + step) for start in range(0, len(self.y), step)]

    def chunk(self, at: slice) -> "Design":
        """With its Z, and X in float64."""
        Z = np.ones((len(self.y[at]), 1)) if self.Z is None else self.Z[at]
        return Design(self.X[at].astype(float), self.y[at], self.weight[at], Z.astype(float))


def relative(weight: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weight is None else weight / weight.mean()


def maximise(params: np.ndarray, rows: Design, penalty: float) -> np.ndarray:
    """By Newton's method, with a ridge `penalty` on all but the cuts themselves."""
    ridge = np.where(np.arange(len(params)) < len(params) - rows.y.max(), penalty, 0) + 1e-9

    def objective(trial: np.ndarray) -> float:
        return log_likelihood(trial, rows) - ridge @ trial**2 / 2

    current = objective(params)
    for _ in range(_MAX_STEPS):
        gradient, information = _derivatives(params, rows, rough=True)
        gradient -= ridge * params
        step = np.linalg.solve(information + np.diag(ridge), gradient)
        if gradient @ step < _CONVERGED:
            return params + step
        while (
            not (reached := objective(params + step)) >= current
            and np.abs(step).max() > _LEAST_STEP
        ):
            step /= 2
        params, current = params + step, reached
    warn_unconverged(f"the ordered logit did not converge in {_MAX_STEPS} steps")
    return params


def log_likelihood(params: np.ndarray, rows: Design) -> float:
    def of_chunk(at: slice) -> float:
        below, up_to = _bounds(params, rows.chunk(at))
        if (up_to < below).any():  # The cuts have crossed.
            return -np.inf
        return rows.weight[at] @ np.log(np.maximum(up_to - below, 1e-300))

    return sum(in_threads(of_chunk, rows.chunks()))


def influence(params: np.ndarray, rows: Design, groups: np.ndarray) -> np.ndarray:
    """Each group's influence on the params. Its Gram matrix is their clustered covariance."""
    from scipy.sparse import csr_array

    distinct, groups = np.unique(groups, return_inverse=True)
    correction = np.sqrt(len(distinct) / max(len(distinct) - 1, 1))
    inverse = correction * np.linalg.pinv(_derivatives(params, rows)[1], hermitian=True)

    def of_chunk(at: slice) -> tuple[np.ndarray, np.ndarray]:
        of_score, of_cuts, *_ = _row_derivatives(params, chunk := rows.chunk(at))
        present, group = np.unique(groups[at], return_inverse=True)
        sums = csr_array((chunk.weight, (group, np.arange(len(group)))))
        return present, np.hstack([sums.multiply(of_score) @ chunk.X, sums @ of_cuts]) @ inverse

    by_group = np.zeros((len(distinct), len(params)))
    for present, summed in in_threads(of_chunk, rows.chunks()):
        by_group[present] += summed
    return by_group


def _bounds(params: np.ndarray, rows: Design) -> tuple[np.ndarray, np.ndarray]:
    """Each row's P(class < y) and P(class <= y)."""
    assert rows.Z is not None
    coef, cuts = np.split(params, [rows.X.shape[1]])
    cuts = rows.Z @ cuts.reshape(rows.Z.shape[1], -1) - (rows.X @ coef)[:, None]
    ends, each = np.full((len(cuts), 1), np.inf), np.arange(len(cuts))
    cuts = np.hstack([-ends, cuts, ends])
    return expit(cuts[each, rows.y]), expit(cuts[each, rows.y + 1])


def _row_derivatives(params: np.ndarray, rows: Design) -> tuple[np.ndarray, ...]:
    """Of each row's log-likelihood: by its score, by the cuts, and the pieces of the curvature."""
    assert rows.Z is not None
    below, up_to = _bounds(params, rows)
    p = np.maximum(up_to - below, 1e-300)
    a, b = up_to * (1 - up_to) / p, below * (1 - below) / p
    cut = np.arange((len(params) - rows.X.shape[1]) // rows.Z.shape[1])
    upper, lower = (
        np.stack([rows.Z * (rows.y == k)[:, None] for k in own], 2).reshape(len(p), -1)
        for own in (cut, cut + 1)
    )
    curvature = a * a - a * (1 - 2 * up_to), b * b + b * (1 - 2 * below), -a * b
    return b - a, upper * a[:, None] - lower * b[:, None], upper, lower, *curvature


def _derivatives(
    params: np.ndarray, rows: Design, rough: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood's gradient, and minus its Hessian. A `rough` one finds the same peak."""

    def of_chunk(at: slice) -> tuple[np.ndarray, np.ndarray]:
        of_score, of_cuts, upper, lower, *curvature = _row_derivatives(
            params, chunk := rows.chunk(at)
        )
        x, w = chunk.X, chunk.weight
        uu, ll, ul = ((w * part)[:, None] for part in curvature)
        gradient = np.concatenate([(w * of_score) @ x, w @ of_cuts])
        by_upper, by_lower = uu * upper + ul * lower, ul * upper + ll * lower
        mixed = x.T @ -(by_upper + by_lower)
        x = rows.X[at] if rough else x  # In float32, its products take half as long.
        x = x * np.sqrt(np.maximum(uu + ll + 2 * ul, 0)).astype(np.result_type(x, np.float32))
        of_both = upper.T @ by_upper + lower.T @ by_lower
        return gradient, np.block([[x.T @ x, mixed], [mixed.T, of_both]])

    gradient, information = np.zeros(len(params)), np.zeros((len(params), len(params)))
    for slope, curvature in in_threads(of_chunk, rows.chunks()):
        gradient += slope
        information += curvature
    return gradient, information
