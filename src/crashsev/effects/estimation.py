"""Maximum likelihood by Newton's method, and the covariance of what it finds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit, xlogy

from crashsev.data.survey import Clusters
from crashsev.effects.likelihood import Design, Evaluated, evaluate, scores, sums
from crashsev.support.parallel import LARGE

# A random term with this deviation, in log-odds, leaves the other terms next to no say.
MOST_DEVIATION = 10.0
EXACT, ROUGH = 1e-9, 1e-4  # Twice the log-likelihood that Newton's next step may still gain.
_LOOSE = 1.0  # No param is then more than a standard error from the peak, before that step.
_MOST_STEPS = 200  # A fit that needs more is reported as not converged.
_HALVINGS = 30  # A step is then a billionth of its length.
_LONGEST_STEP = 3.0  # In log-odds. Further off, the curvature here says little.
_FIRST_DEVIATION = 0.7  # In log-odds. At 0 a deviation has no slope to follow.
_SECOND_TRY = 100  # After a lower peak than that at 0, deviations start this many times smaller.
_LOWER = 1e-6  # A peak that is lower by less is as high, but for rounding.
_LEAST_COUNT = 1e-9  # Keeps the start finite for a class that has no rows.
_LEAST_CURVATURE = 1e-10  # Keeps the step finite where the likelihood is flat.
AT_ZERO = 1e-3  # A deviation of fewer log-odds moves no probability by a millionth.
_MOST_LOG_RATIO = 4.0  # Of the deviations in two groups of rows, which is then about 50.
SAME = 1e-4  # The change in log-likelihood that twice the nodes may make.
_FINEST = 16  # Times the usual nodes. A fit that still drifts then has a note to say so.
# A direction with less information has a standard error of over 100 log-odds.
_FLAT = 1e-4
LEANS = 1e-4  # A param is part of such a direction if it has this share of it.
_AT_LIMIT = 1 - 1e-9  # A step that ends on a limit may fall short of it by rounding.


@dataclass(frozen=True)
class Fit:
    """`held` params were kept where they started, or at the limit that they ran to."""

    design: Design
    params: np.ndarray
    found: Evaluated
    scale: np.ndarray  # The log-odds that one unit of each param is worth.
    held: frozenset[int] = frozenset()
    converged: bool = True
    fineness: float = 1
    drift: float = 0.0  # Of the log-likelihood, at twice the nodes.

    @property
    def log_likelihood(self) -> float:
        return float(self.found.value)

    @cached_property
    def _directions(self) -> tuple[np.ndarray, np.ndarray]:
        """The information's eigenvalues, and its eigenvectors in units of log-odds."""
        return _eigen(self.found.hessian, self.scale, self.held)

    @cached_property
    def inverse(self) -> np.ndarray:
        """Of the information, where there is any: the covariance, if rows are independent."""
        values, vectors = self._directions
        kept = vectors[:, values > _FLAT] / self.scale[:, None]
        return kept / values[values > _FLAT] @ kept.T

    @property
    def flat_directions(self) -> np.ndarray:
        """A row for each change in the params, of one log-odds, that leaves the likelihood be."""
        values, vectors = self._directions
        return vectors[:, values <= _FLAT].T / self.scale

    @property
    def is_flat(self) -> np.ndarray:
        """The params that can be moved without changing the likelihood."""
        return ((self.flat_directions * self.scale) ** 2).sum(0) > LEANS

    @cached_property
    def has_no_spread(self) -> np.ndarray:
        """For each of `deviation_params`, whether its term's deviation is 0 in every row."""
        design, places = self.design, deviation_params(self.design)
        sizes = np.abs(self.params[places])
        if random := design.random:
            own = self.params[design.of_random]
            sd = np.linalg.norm(random.factor(own), axis=1)
            sizes[: len(sd)] = sd * random.multipliers(own).max(0)
        return sizes * self.scale[places] < AT_ZERO

    def influence(self, clusters: Clusters, on: Sequence[int] | slice = slice(None)) -> np.ndarray:
        """Each cluster's, on these params. Its Gram matrix is their robust covariance."""
        by_row = scores(self.params, self.design, self.inverse[:, on], self.fineness)
        return clusters.deviations(sums(clusters.of_row, by_row))

    def statistics(self, n_params: int) -> dict[str, float]:
        """The null model has the classes' shares alone."""
        counts = np.bincount(self.design.y, self.design.weight)
        fitted, null = self.log_likelihood, float(xlogy(counts, counts / counts.sum()).sum())
        return {
            "parameters": n_params,
            "log_likelihood": fitted,
            "null_log_likelihood": null,
            "mcfadden_r2": 1 - fitted / null,
            "aic": 2 * n_params - 2 * fitted,
            "bic": n_params * np.log(len(self.design)) - 2 * fitted,
        }

    def refitted(self, start: np.ndarray, held: Collection[int]) -> "Fit":
        """Closely enough for a likelihood ratio."""
        return maximise(self.design, start, held, ROUGH, self.fineness)

    def checked(self) -> "Fit":
        """With as many nodes as it takes for twice as many to change nothing."""
        if not self.design.is_mixed:
            return self
        finer = evaluate(self.params, self.design, 2 * self.fineness).value
        fit = replace(self, drift=abs(finer - self.log_likelihood))
        if fit.drift < SAME or self.fineness >= _FINEST:
            return fit
        return maximise(self.design, self.params, self.held, fineness=2 * self.fineness).checked()


def close_enough(rows: int) -> float:
    """A report's tolerance. On many rows steps are dear, and the last lands all but exactly."""
    return ROUGH if rows < LARGE else _LOOSE


def fit(design: Design, held: Collection[int] = (), tolerance: float = EXACT) -> Fit:
    """The fixed params first, and from there all of them. `held` ones are 0."""
    plain = replace(design, random=None, crash=None)
    first = maximise(plain, _start(plain), [j for j in held if j < design.n_fixed], tolerance)
    if not design.is_mixed:
        return first
    deviations = np.zeros(design.n_params - design.n_fixed)
    deviations[[j - design.n_fixed for j in deviation_params(design)]] = _FIRST_DEVIATION
    deviations /= _scales(design)[design.n_fixed :]
    deviations[[j - design.n_fixed for j in held if j >= design.n_fixed]] = 0
    found = maximise(design, np.append(first.params, deviations), held, tolerance)
    if found.log_likelihood < first.log_likelihood - _LOWER:
        found = maximise(design, np.append(first.params, deviations / _SECOND_TRY), held, tolerance)
    for at, start in _lopsided_starts(found, held):
        other = maximise(design, start, {*held, at}, ROUGH)
        if other.log_likelihood > found.log_likelihood + ROUGH:
            found = maximise(design, other.params, held, tolerance)
    return found.checked()


def _lopsided_starts(found: Fit, held: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Each shifter of a deviation that has ended at 0, and a start at either of its limits.

    At 0 a shifter has no slope to follow, so a spread in only some of the rows can be missed.
    """
    design, random = found.design, found.design.random
    if not random:
        return
    for at, k in enumerate(random.scaled, design.n_fixed + len(random.entries)):
        if at in held or not found.has_no_spread[k]:
            continue
        for side in (-1, 1):
            start, place = found.params.copy(), deviation_params(design)[k]
            start[at] = side * _MOST_LOG_RATIO / found.scale[at]
            most = random.multipliers(start[design.of_random])[:, k].max()
            start[place] = _FIRST_DEVIATION / found.scale[place] / most
            yield at, start


def maximise(
    design: Design,
    params: np.ndarray,
    held: Collection[int] = (),
    tolerance: float = EXACT,
    fineness: float = 1,
) -> Fit:
    """A param at its limit stays there for as long as it pushes outwards."""
    scale, kept = _scales(design), set(held)
    limit = _limits(design) / scale
    found, converged = evaluate(params, design, fineness), False
    for _ in range(_MOST_STEPS):
        outwards = np.sign(params) * (np.abs(params) >= _AT_LIMIT * limit)
        kept = {*held, *np.flatnonzero(outwards * found.gradient > 0).tolist()}
        step, values, vectors = _newton(found, scale, kept)
        while blocked := np.flatnonzero(outwards * step > 0).tolist():
            kept.update(blocked)
            step, values, vectors = _newton(found, scale, kept)
        gain = found.gradient / scale @ step
        # Shortened as a whole, because a step with one part cut off may lead downhill.
        room = np.minimum((limit - np.sign(step) * params) * scale, _LONGEST_STEP)
        step /= (np.abs(step[step != 0]) / room[step != 0]).max(initial=1)
        if converged := gain < tolerance:  # The last step is too small to need checking.
            informed = vectors[:, values > _FLAT]
            params = params + informed @ (step @ informed) / scale
            break
        for _ in range(_HALVINGS):
            trial = (params + step / scale).clip(-limit, limit)
            # Near the peak, the gain is smaller than the quadrature's own error.
            reached = evaluate(trial, design, fineness)
            if reached.value >= found.value - (gain < ROUGH) * ROUGH:
                break
            step /= 2
        else:
            break
        params, found = trial, reached
    return Fit(design, params, found, scale, frozenset(kept), converged, fineness)


def deviation_params(design: Design) -> list[int]:
    """The diagonal of the random terms' factor, and the crash's deviation."""
    entries = design.random.entries if design.random else []
    diagonal = [design.n_fixed + at for at, (k, m) in enumerate(entries) if k == m]
    return diagonal + [design.n_params - 1] * (design.crash is not None)


def _scales(design: Design) -> np.ndarray:
    def sizes(X: np.ndarray) -> np.ndarray:
        squares = np.einsum("nk,nk->k", X, X).astype(float)
        return np.sqrt(np.where(squares > 0, squares / np.count_nonzero(X, axis=0).clip(1), 1))

    parts = [sizes(design.X)] * design.n_utilities
    parts += [] if design.Z is None else [sizes(design.Z)] * (design.n_classes - 1)
    if random := design.random:
        parts += [sizes(random.x)[[k for k, _ in random.entries]], sizes(random.w)]
    return np.concatenate([*parts, np.ones(int(design.crash is not None))])


def _limits(design: Design) -> np.ndarray:
    limits = np.where(np.arange(design.n_params) < design.n_fixed, np.inf, MOST_DEVIATION)
    if design.random:
        limits[design.of_random][len(design.random.entries) :] = _MOST_LOG_RATIO
    return limits


def _start(design: Design) -> np.ndarray:
    """The params of the classes' shares alone. The intercept comes first in X, or last in Z."""
    counts = np.bincount(design.y, design.weight, design.n_classes).clip(_LEAST_COUNT)
    shares = counts / design.weight.sum()
    params = np.zeros(design.n_fixed)
    if design.Z is not None:
        width = design.Z.shape[1]
        params[design.X.shape[1] + width - 1 :: width] = logit(shares.cumsum()[:-1] / shares.sum())
    elif (design.X[:, 0] == 1).all():
        params[:: design.X.shape[1]] = np.log(shares[1:] / shares[0])
    return params


def _newton(
    found: Evaluated, scale: np.ndarray, held: Collection[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The step in log-odds, with the information's eigenvalues and eigenvectors.

    Where the likelihood curves upwards, the step takes that curvature's size alone.
    """
    values, vectors = _eigen(found.hessian, scale, held)
    step = vectors @ (vectors.T @ (found.gradient / scale) / np.abs(values).clip(_LEAST_CURVATURE))
    return step, values, vectors


def _eigen(
    hessian: np.ndarray, scale: np.ndarray, held: Collection[int]
) -> tuple[np.ndarray, np.ndarray]:
    free = np.setdiff1d(np.arange(len(scale)), list(held))
    values, own = np.linalg.eigh(-(hessian / np.outer(scale, scale))[np.ix_(free, free)])
    vectors = np.zeros((len(scale), len(free)))
    vectors[free] = own
    return values, vectors
