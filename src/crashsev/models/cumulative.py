"""The penalised likelihood of `P(y <= k) = sigmoid(cut_k - x @ coef)`, and its peak.

The params are `coef`, and then the cuts. It serves prediction, which needs no errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

from crashsev.support.errors import warn_unconverged
from crashsev.support.parallel import in_threads

_CHUNK_CELLS = 2**19
_MAX_STEPS = 50
_CONVERGED = 1e-4  # Twice the log-likelihood that Newton's next step would gain.
_LEAST_STEP = 1e-9
_WIDE = 1000  # Columns. The cost of solving for a step grows with the cube of their number.


class Design(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray

    def start(self) -> np.ndarray:
        """The params of the classes' shares alone."""
        shares = np.cumsum(np.bincount(self.y, self.weight))[:-1] / self.weight.sum()
        return np.concatenate([np.zeros(self.X.shape[1]), logit(shares)])

    def chunks(self) -> list[slice]:
        step = _CHUNK_CELLS // max(self.X.shape[1], 32)
        return [slice(start, start + step) for start in range(0, len(self.y), step)]

    def chunk(self, at: slice) -> "Design":
        return Design(self.X[at].astype(float), self.y[at], self.weight[at])


def relative(weight: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weight is None else weight / weight.mean()


def maximise(params: np.ndarray, rows: Design, penalty: float) -> np.ndarray:
    """By Newton's method, with a ridge `penalty` on all but the cuts themselves."""
    ridge = np.where(np.arange(len(params)) < len(params) - rows.y.max(), penalty, 0) + 1e-9

    def objective(trial: np.ndarray) -> float:
        return log_likelihood(trial, rows) - ridge @ trial**2 / 2

    current, is_wide = objective(params), len(params) > max(_WIDE, len(rows.y) / 4)
    for _ in range(_MAX_STEPS):
        gradient, step = (_iterated_step if is_wide else _solved_step)(params, rows, ridge)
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


def _bounds(params: np.ndarray, rows: Design) -> tuple[np.ndarray, np.ndarray]:
    """Each row's P(class < y) and P(class <= y)."""
    coef, cuts = np.split(params, [rows.X.shape[1]])
    cuts = cuts - (rows.X @ coef)[:, None]
    ends, each = np.full((len(cuts), 1), np.inf), np.arange(len(cuts))
    cuts = np.hstack([-ends, cuts, ends])
    return expit(cuts[each, rows.y]), expit(cuts[each, rows.y + 1])


def _row_derivatives(params: np.ndarray, rows: Design) -> tuple[np.ndarray, ...]:
    """Of each row's log-likelihood: by its score, by the cuts, and the pieces of the curvature."""
    below, up_to = _bounds(params, rows)
    p = np.maximum(up_to - below, 1e-300)
    a, b = up_to * (1 - up_to) / p, below * (1 - below) / p
    cut = np.arange(len(params) - rows.X.shape[1])
    upper, lower = (1.0 * (rows.y[:, None] == own) for own in (cut, cut + 1))
    curvature = a * a - a * (1 - 2 * up_to), b * b + b * (1 - 2 * below), -a * b
    return b - a, upper * a[:, None] - lower * b[:, None], upper, lower, *curvature


class _Curvature(NamedTuple):
    """Minus the Hessian is `[[root.T @ root, mixed], [mixed.T, of_cuts]]`."""

    root: np.ndarray
    mixed: np.ndarray
    of_cuts: np.ndarray


def _derivatives(params: np.ndarray, rows: Design, at: slice) -> tuple[np.ndarray, _Curvature]:
    """Of these rows' log-likelihood."""
    of_score, of_cuts, upper, lower, *curvature = _row_derivatives(params, chunk := rows.chunk(at))
    x, w = chunk.X, chunk.weight
    uu, ll, ul = ((w * part)[:, None] for part in curvature)
    gradient = np.concatenate([(w * of_score) @ x, w @ of_cuts])
    by_upper, by_lower = uu * upper + ul * lower, ul * upper + ll * lower
    mixed = x.T @ -(by_upper + by_lower)
    x = rows.X[at]  # In float32, its products take half as long, and find the same peak.
    root = x * np.sqrt(np.maximum(uu + ll + 2 * ul, 0)).astype(np.result_type(x, np.float32))
    return gradient, _Curvature(root, mixed, upper.T @ by_upper + lower.T @ by_lower)


def _solved_step(
    params: np.ndarray, rows: Design, ridge: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The penalised gradient, and Newton's step."""

    def of_chunk(at: slice) -> tuple[np.ndarray, np.ndarray]:
        gradient, (root, mixed, of_cuts) = _derivatives(params, rows, at)
        return gradient, np.block([[root.T @ root, mixed], [mixed.T, of_cuts]])

    gradient, information = np.zeros(len(params)), np.zeros((len(params), len(params)))
    for slope, curvature in in_threads(of_chunk, rows.chunks()):
        gradient += slope
        information += curvature
    gradient -= ridge * params
    return gradient, np.linalg.solve(information + np.diag(ridge), gradient)


def _iterated_step(
    params: np.ndarray, rows: Design, ridge: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same by conjugate gradients, which never form the Hessian."""
    gradient, (root, mixed, of_cuts) = _derivatives(params, rows, slice(None))

    def times(vector: np.ndarray) -> np.ndarray:
        coef, cuts = np.split(vector, [len(mixed)])
        of_coef = (root @ coef.astype(root.dtype)) @ root + mixed @ cuts
        return np.concatenate([of_coef, coef @ mixed + of_cuts @ cuts]) + ridge * vector

    gradient -= ridge * params
    information = LinearOperator((len(params), len(params)), times, dtype=float)
    return gradient, cg(information, gradient, rtol=0.01)[0]
