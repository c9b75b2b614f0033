"""The log-likelihood of a binary, ordered or multinomial logit, with its gradient and Hessian.

A row's probability depends on a few indices: its utilities, or the two cuts around its class, and
their covariances. `quadrature.py` differentiates by those, and the chain rule here does the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from crashsev.effects import quadrature
from crashsev.effects.quadrature import Derivatives, Index
from crashsev.effects.random_terms import RandomTerms
from crashsev.support.parallel import in_threads

_CHUNK_CELLS = 2**19  # Rows times params, which bounds the memory of each thread.
_LEAST_WIDTH = 32  # With fewer params, a row's derivatives take more room than its columns.
_SPARE_DEVIATION = 0.1  # Near 0, an intercept still needs nodes for its derivatives.
_TINY = 1e-300  # The least probability, whose reciprocal is still finite.


@dataclass(frozen=True)
class Design:
    """The params are the fixed ones, then those of `random`, then the crash's deviation.

    Without `Z`, each class but the first has a coefficient for each column of X. With it, the
    classes are ordered: `P(y <= k) = sigmoid(Z @ cuts[k] - X @ coefficients)`, and the cuts follow
    the coefficients. `crash` gives a random intercept, and has to be sorted. Crashes are best
    numbered in order of their size.
    """

    X: np.ndarray
    y: np.ndarray
    n_classes: int
    weight: np.ndarray
    Z: np.ndarray | None = None
    random: RandomTerms | None = None
    crash: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        names = ("X", "y", "weight", "Z", "random", "crash")
        return replace(self, **{n: v[rows] for n in names if (v := getattr(self, n)) is not None})

    @property
    def n_utilities(self) -> int:
        return self.n_classes - 1 if self.Z is None else 1

    @property
    def n_fixed(self) -> int:
        cuts = 0 if self.Z is None else self.Z.shape[1] * (self.n_classes - 1)
        return self.X.shape[1] * self.n_utilities + cuts

    @property
    def of_random(self) -> slice:
        return slice(self.n_fixed, self.n_fixed + (self.random.n_params if self.random else 0))

    @property
    def n_params(self) -> int:
        return self.of_random.stop + (self.crash is not None)

    @property
    def is_mixed(self) -> bool:
        return self.n_params > self.n_fixed

    @property
    def pairs(self) -> list[Index]:
        """The utilities that covary. A crash's intercept is in all of them."""
        if self.crash is not None:
            return [(a, b) for b in range(self.n_utilities) for a in range(b + 1)]
        return self.random.pairs if self.random else []


class Evaluated(NamedTuple):
    value: float
    gradient: np.ndarray
    hessian: np.ndarray


class _Block(NamedTuple):
    """The params `at` move the indices by `np.outer(X @ params, direction)`, row by row."""

    X: np.ndarray
    at: slice
    direction: np.ndarray


def evaluate(params: np.ndarray, design: Design, fineness: float = 1) -> Evaluated:
    """`fineness` multiplies the number of nodes."""

    def of_chunk(chunk: tuple[slice, int]) -> tuple[float, np.ndarray, np.ndarray]:
        at, nodes = chunk
        if nodes:
            return _of_crashes(params, design[at], fineness, nodes)
        return _of_rows(params, design[at], fineness)

    k = len(params)
    value, gradient, hessian = 0.0, np.zeros(k), np.zeros((k, k))
    for own, by_row, curvature in in_threads(of_chunk, _chunks(design, params, fineness)):
        value, gradient, hessian = value + own, gradient + by_row.sum(0), hessian + curvature
    return Evaluated(value, gradient, hessian)


def scores(params: np.ndarray, design: Design, onto: np.ndarray, fineness: float = 1) -> np.ndarray:
    """Each row's part of the gradient, times the matrix `onto`."""

    def of_chunk(chunk: tuple[slice, int]) -> np.ndarray:
        at, nodes = chunk
        rows = design[at]
        if nodes:
            return _of_crashes(params, rows, fineness, nodes)[1] @ onto
        found, blocks = _probability(params, rows, fineness)
        pulls = _pulls(_logarithm(found), blocks, rows.weight)
        parts = ((X @ onto[at].astype(X.dtype)) * pull[:, None] for X, at, pull in pulls)
        return reduce(np.add, parts)

    return np.concatenate(list(in_threads(of_chunk, _chunks(design, params, fineness))))


def probabilities(params: np.ndarray, design: Design) -> np.ndarray:
    """(rows, classes), averaged over all that is random."""
    found = np.column_stack([one.value for one, _ in _each_outcome(params, design)])
    return _by_class(found.T, design, 1).T


def shares(params: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean probability, and its slope by each param."""
    weight, means, slopes = design.weight / design.weight.sum(), [], []
    for found, blocks in _each_outcome(params, design):
        means.append(weight @ found.value)
        slopes.append(np.zeros(len(params)))
        for X, at, direction in blocks:
            slopes[-1][at] += (weight * (found.gradient @ direction[0])).astype(X.dtype) @ X
    return _by_class(np.array(means), design, 1), _by_class(np.array(slopes), design, 0)


def _each_outcome(params: np.ndarray, design: Design) -> Iterator[tuple[Derivatives, list[_Block]]]:
    """The probability of each class but the first, or in an ordered logit, of it or a later one."""
    for k in range(1, design.n_classes):
        blocks = list(_fixed_blocks(design, above_cut=k - 1))
        utility, pairs, covariance, blocks = _indices(params, design, blocks)
        y = np.full(len(design), k if design.Z is None else 1)
        yield quadrature.probability(utility, y, pairs, covariance, 1), blocks


def _by_class(outcomes: np.ndarray, design: Design, total: float) -> np.ndarray:
    if design.Z is None:
        return np.concatenate([total - outcomes.sum(0, keepdims=True), outcomes])
    return -np.diff(outcomes, axis=0, prepend=total, append=0)


def _chunks(design: Design, params: np.ndarray, fineness: float) -> Iterator[tuple[slice, int]]:
    """Rows of whole crashes, with the nodes that their intercept needs.

    A crash of one row needs none, as its intercept is one more of that row's normal terms.
    """
    rows = _CHUNK_CELLS // max(design.n_params, _LEAST_WIDTH)
    if design.crash is None:
        yield from ((slice(start, start + rows), 0) for start in range(0, len(design), rows))
        return
    # Each further row of a crash sharpens the integrand.
    sizes = np.bincount(design.crash)[design.crash]
    deviation = (abs(params[-1]) + _SPARE_DEVIATION) * sizes**0.25
    nodes = quadrature.nodes_for(deviation, fineness / 2) * (sizes > 1)
    for first, end in pairwise([0, *np.flatnonzero(np.diff(nodes)) + 1, len(design)]):
        copies = len(quadrature.grid((max(nodes[first], 1),))[1])
        starts = np.searchsorted(design.crash, design.crash[first : end : max(1, rows // copies)])
        yield from ((slice(*ends), nodes[first]) for ends in pairwise([*np.unique(starts), end]))


def _of_rows(
    params: np.ndarray, design: Design, fineness: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood, its gradient as one row, and its Hessian."""
    found, blocks = _probability(params, design, fineness)
    logs, gradient = _logarithm(found), np.zeros((1, len(params)))
    for X, at, pull in _pulls(logs, blocks, design.weight):
        gradient[:, at] += pull @ X
    hessian = _hessian(params, design, logs, blocks, design.weight)
    return design.weight @ logs.value, gradient, hessian


def _of_crashes(
    params: np.ndarray, design: Design, fineness: float, nodes: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Likewise, with the gradient by row, where the rows of a crash share an intercept."""
    assert design.crash is not None
    (points,), weights = quadrature.grid((nodes,))
    _, first, crash = np.unique(design.crash, return_index=True, return_inverse=True)
    copies = replace(design, crash=None)[np.tile(np.arange(len(design)), len(points))]
    cell = (np.arange(len(points))[:, None] * len(first) + crash).ravel()
    found, blocks = _probability(params, copies, fineness, np.repeat(points, len(design)))
    logs, weight = _logarithm(found), design.weight[first]
    joint = np.bincount(cell, logs.value).reshape(len(points), -1) + np.log(weights)[:, None]
    whole = np.logaddexp.reduce(joint)
    posterior = np.exp(joint - whole)
    slopes = np.zeros((len(cell), len(params)))
    for X, at, pull in _pulls(logs, blocks, np.ones(len(cell))):
        slopes[:, at] += X * pull[:, None]
    slopes = sums(cell, slopes).reshape(*posterior.shape, -1)
    mean = np.einsum("nc,nck->ck", posterior, slopes)
    spread = ((slopes - mean) * np.sqrt(posterior * weight)[:, :, None]).reshape(-1, len(params))
    hessian = _hessian(params, copies, logs, blocks, (posterior * weight).ravel()[cell])
    by_row = np.zeros((len(design), len(params)))
    by_row[first] = mean * weight[:, None]
    return weight @ whole, by_row, hessian + spread.T @ spread


def _probability(
    params: np.ndarray, design: Design, fineness: float, intercept: np.ndarray | None = None
) -> tuple[Derivatives, list[_Block]]:
    """Of each row's own class, given any value for its crash's `intercept`."""
    blocks = list(_fixed_blocks(design))
    if intercept is not None:
        rise = np.ones((1, design.n_utilities)) if design.Z is None else blocks[0].direction
        blocks.append(_Block(intercept[:, None], slice(-1, None), rise))
    index, pairs, covariance, blocks = _indices(params, design, blocks)
    if design.Z is None:
        return quadrature.probability(index, design.y, pairs, covariance, fineness), blocks

    # P(y = k) is the difference of two binary logits, which is taken on the side where it is exact.
    n, d, top = len(design), 2 + len(pairs), design.n_classes - 1
    is_high = (design.y == top) | ((design.y > 0) & (index.sum(1) > 0))
    found = Derivatives(np.zeros(n), np.zeros((n, d)), np.zeros((n, d, d)))
    for edge, has_it in enumerate((design.y < top, design.y > 0)):
        if len(rows := np.flatnonzero(has_it)):
            side, at = 1 - is_high[rows], np.array([edge, *range(2, d)])
            own = quadrature.probability(
                index[rows, edge, None], side, pairs, covariance[rows], fineness
            )
            sign = (2.0 * side - 1) * (1 - 2 * edge)
            found.value[rows] += sign * own.value
            found.gradient[rows[:, None], at] += sign[:, None] * own.gradient
            found.hessian[np.ix_(rows, at, at)] += sign[:, None, None] * own.hessian
    return found, blocks


def _fixed_blocks(design: Design, above_cut: int | None = None) -> Iterator[_Block]:
    """An ordered logit's indices are the cuts around the row's class, or else the log-odds of
    being above this one cut.
    """
    width = design.X.shape[1]
    if design.Z is None:
        for outcome, direction in enumerate(np.eye(design.n_utilities)[:, None]):
            yield _Block(design.X, slice(outcome * width, (outcome + 1) * width), direction)
        return
    yield _Block(
        design.X, slice(0, width), -np.ones((1, 2)) if above_cut is None else np.ones((1, 1))
    )
    for cut in range(design.n_classes - 1):
        at = slice(width + cut * design.Z.shape[1], width + (cut + 1) * design.Z.shape[1])
        if above_cut is None:
            yield _Block(design.Z, at, 1.0 * (design.y[:, None] == [cut, cut + 1]))
        elif cut == above_cut:
            yield _Block(design.Z, at, -np.ones((1, 1)))


def _indices(
    params: np.ndarray, design: Design, blocks: list[_Block]
) -> tuple[np.ndarray, list[Index], np.ndarray, list[_Block]]:
    """The means that these blocks give, the pairs and their covariances, and the blocks of all."""
    means = reduce(
        np.add, ((X @ params[at].astype(X.dtype))[:, None] * way for X, at, way in blocks)
    )
    pairs, covariance, slopes = _covariance(params, design)
    of_means, of_pairs = np.split(np.eye(means.shape[1] + len(pairs)), [means.shape[1]])
    blocks = [_Block(X, at, direction @ of_means) for X, at, direction in blocks]
    blocks += [_Block(X, at, of_pairs[None, pair]) for pair, X, at in slopes]
    return means, pairs, covariance, blocks


def _covariance(
    params: np.ndarray, design: Design
) -> tuple[list[Index], np.ndarray, list[tuple[int, np.ndarray, slice]]]:
    """The pairs of utilities, their covariances, and each one's slopes by some of the params."""
    pairs = design.pairs
    covariance, slopes = np.zeros((len(design), len(pairs))), []
    if design.random:
        values, by_param = design.random.covariance(params[design.of_random])
        for own, pair in enumerate(map(pairs.index, design.random.pairs)):
            covariance[:, pair] = values[:, own]
            slopes.append((pair, by_param[:, own], design.of_random))
    if design.crash is not None:
        covariance += params[-1] ** 2
        slope = np.full((len(design), 1), 2 * params[-1])
        slopes += [(pair, slope, slice(-1, None)) for pair in range(len(pairs))]
    return pairs, covariance, slopes


def _logarithm(p: Derivatives) -> Derivatives:
    """Where the cuts have crossed, a probability is below 0, and its logarithm is -inf."""
    size = np.maximum(p.value, _TINY)
    gradient = p.gradient * (p.value > _TINY)[:, None] / size[:, None]
    hessian = p.hessian * ((p.value > _TINY) / size)[:, None, None]
    hessian -= gradient[:, :, None] * gradient[:, None, :]
    return Derivatives(np.where(p.value < -_TINY, -np.inf, np.log(size)), gradient, hessian)


def _pulls(
    logs: Derivatives, blocks: list[_Block], weight: np.ndarray
) -> Iterator[tuple[np.ndarray, slice, np.ndarray]]:
    """Each block's X and params, and the factor that makes a row of X that row's gradient."""
    for X, at, direction in blocks:
        yield X, at, (weight * np.einsum("na,na->n", logs.gradient, direction)).astype(X.dtype)


def _hessian(
    params: np.ndarray, design: Design, logs: Derivatives, blocks: list[_Block], weight: np.ndarray
) -> np.ndarray:
    hessian = np.zeros((len(params), len(params)))
    for number, (X, at, direction) in enumerate(blocks):
        bent = np.einsum("nab,nb->na", logs.hessian, direction) * weight[:, None]
        for other in blocks[: number + 1]:
            factor = np.einsum("na,na->n", bent, other.direction).astype(X.dtype)
            part = _weighted_product(X, factor, other.X)
            hessian[at, other.at] += part
            if other is not blocks[number]:
                hessian[other.at, at] += part.T
    pull = logs.gradient[:, logs.gradient.shape[1] - len(design.pairs) :] * weight[:, None]
    if design.random:
        at, own = design.of_random, list(map(design.pairs.index, design.random.pairs))
        hessian[at, at] += design.random.curvature(params[at], pull[:, own])
    if design.crash is not None:
        hessian[-1, -1] += 2 * pull.sum()
    return hessian


def _weighted_product(X: np.ndarray, factor: np.ndarray, other: np.ndarray) -> np.ndarray:
    if other is X and (factor <= 0).all():  # A symmetric product takes half as long.
        root = X * np.sqrt(-factor)[:, None]
        return -(root.T @ root)
    return X.T @ (other * factor[:, None])


def sums(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    return csr_array((np.ones(len(group), values.dtype), (group, np.arange(len(group))))) @ values
