"""A logit's probability and its derivatives, averaged over normal noise in the utilities.

However many parameters are random, a row's add up to one normal term for each outcome, so
Gauss-Hermite quadrature needs no more dimensions than there are outcomes. A derivative by a
covariance is a second derivative by the utilities (Price's theorem), and each derivative of a logit
is a polynomial in its probabilities. So the moments of those probabilities give them all.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from scipy.special import roots_hermitenorm

# Outcomes, counted from 0 for the first after the base: `(a,)` is a utility, `(a, b)` a covariance.
Index = tuple[int, ...]

_NEGLIGIBLE = 1e-15  # A node with less weight is dropped.
_MOST_NODES = 4096  # In one dimension. That is enough for a deviation of over 20 log-odds.
_GROWTH = 1.5  # From one size of grid to the next, so that many rows share a grid.
_NO_DEVIATION = 1e-7  # With less, one node errs by under 1e-14.
_CELLS = 2**14  # Rows times nodes, which then stay in the processor's cache.
_MOST_UTILITY = 300  # Its exponential is still finite.


class Derivatives(NamedTuple):
    """For each row: a value, its gradient by the indices, and its Hessian."""

    value: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray


def nodes_for(deviation: np.ndarray, fineness: float) -> np.ndarray:
    """A logistic curve has poles at ±iπ, so n nodes err by about exp(-2π √n / deviation).

    These keep that near 1e-8.
    """
    needed = (fineness * (3 + 7 * deviation + 7 * deviation**2)).clip(max=_MOST_NODES)
    steps = np.ceil(_GROWTH ** np.ceil(np.log(needed) / np.log(_GROWTH)))
    return np.where(deviation > _NO_DEVIATION, steps, 1).astype(int)


@cache
def grid(sizes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """(dimensions, nodes) of standard normal points, and their weights."""
    rules = [roots_hermitenorm(size) for size in sizes]
    rules = [(z[w > _NEGLIGIBLE], w[w > _NEGLIGIBLE] / w.sum()) for z, w in rules]
    weights = reduce(np.multiply.outer, [w for _, w in rules]).ravel()
    points = np.array([axis.ravel() for axis in np.meshgrid(*(z for z, _ in rules), indexing="ij")])
    return points[:, weights > _NEGLIGIBLE], weights[weights > _NEGLIGIBLE]


def probability(
    utility: np.ndarray,
    y: np.ndarray,
    pairs: Sequence[Index],
    covariance: np.ndarray,
    fineness: float,
) -> Derivatives:
    """Of class `y`, where the base is 0. The indices are the utilities, and then the `pairs`.

    `utility` is (rows, outcomes), and `covariance` is (rows, pairs).
    """
    n, outcomes = utility.shape
    indices = (*((a,) for a in range(outcomes)), *pairs)
    monomials, coefficients = _polynomials(outcomes, indices)
    if pairs:
        moments = np.empty((n, len(monomials)))
        for rows, at_nodes, weights in _nodes(utility, pairs, covariance, fineness):
            moments[rows] = (_monomials(at_nodes, y[rows], monomials) @ weights).T
    else:
        moments = _monomials(utility.T[:, :, None], y, monomials)[:, :, 0].T
    found, d = moments @ coefficients[y[0]], len(indices)
    for label in range(outcomes + 1):
        if label != y[0] and len(rows := np.flatnonzero(y == label)):
            found[rows] = moments[rows] @ coefficients[label]
    return Derivatives(found[:, 0], found[:, 1 : d + 1], found[:, d + 1 :].reshape(n, d, d))


def _nodes(
    utility: np.ndarray, pairs: Sequence[Index], covariance: np.ndarray, fineness: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Rows that share a grid, their utilities (outcomes, rows, nodes), and the nodes' weights."""
    axes = _principal_axes(utility.shape[1], pairs, covariance)
    sizes = nodes_for(axes.max(1).clip(0) - axes.min(1).clip(max=0), fineness)
    key = sizes @ (2 * _MOST_NODES) ** np.arange(sizes.shape[1])
    for alike in (np.flatnonzero(key == one) for one in np.unique(key)):
        points, weights = grid(tuple(sizes[alike[0]]))
        for rows in np.array_split(alike, min(len(alike), len(alike) * len(weights) // _CELLS + 1)):
            noise = axes[rows].swapaxes(0, 1)
            noise = noise * points[0] if len(points) == 1 else noise @ points
            yield rows, utility[rows].T[:, :, None] + noise, weights


def _principal_axes(outcomes: int, pairs: Sequence[Index], covariance: np.ndarray) -> np.ndarray:
    """(rows, outcomes, dimensions): a square root of each row's covariance matrix."""
    varied = sorted({a for pair in pairs for a in pair})
    axes = np.zeros((len(covariance), outcomes, max(1, len(varied))))
    if len(pairs) == len(varied):
        axes[:, varied, range(len(varied))] = np.sqrt(covariance)
        return axes
    matrix = np.zeros((len(covariance), outcomes, outcomes))
    for (a, b), values in zip(pairs, covariance.T):
        matrix[:, a, b] = matrix[:, b, a] = values
    variances, vectors = np.linalg.eigh(matrix[:, varied][:, :, varied])
    axes[:, varied] = vectors * np.sqrt(variances.clip(0))[:, None]
    return axes


def _monomials(utility: np.ndarray, y: np.ndarray, monomials: list[Index]) -> np.ndarray:
    """p[y] times each monomial of p. `utility` is (outcomes, rows, nodes)."""
    p = np.empty((len(utility) + 1, *utility.shape[1:]))
    np.exp(np.minimum(utility, _MOST_UTILITY), out=p[1:])
    p[0] = 1 / (1 + p[1:].sum(0))
    p[1:] *= p[0]
    terms = np.empty((len(monomials), *utility.shape[1:]))
    terms[0] = p[y, np.arange(len(y))]
    for at, monomial in enumerate(monomials[1:], 1):
        np.multiply(terms[monomials.index(monomial[:-1])], p[1 + monomial[-1]], out=terms[at])
    return terms


@cache
def _polynomials(outcomes: int, indices: tuple[Index, ...]) -> tuple[list[Index], np.ndarray]:
    """The monomials, and their coefficients (classes, monomials, derivatives)."""
    wanted = [(), *((one,) for one in indices), *product(indices, repeat=2)]
    monomials = [
        monomial
        for degree in range(2 * max(map(len, indices)) + 1)
        for monomial in combinations_with_replacement(range(outcomes), degree)
    ]
    coefficients = np.zeros((outcomes + 1, len(monomials), len(wanted)))
    for y, (place, by) in product(range(outcomes + 1), enumerate(wanted)):
        variances = sum(len(index) == 2 and index[0] == index[1] for index in by)
        polynomial: dict[Index, float] = {(): 0.5**variances}
        for a in (a for index in by for a in index):
            polynomial = _differentiated(polynomial, y, a)
        for monomial, coefficient in polynomial.items():
            coefficients[y, monomials.index(monomial), place] = coefficient
    return monomials, coefficients


def _differentiated(polynomial: dict[Index, float], y: int, a: int) -> dict[Index, float]:
    """Of p[y] times a polynomial, by utility a. The log of any p[b] has slope (a == b) - p[a]."""
    slope = defaultdict[Index, float](float)
    for monomial, coefficient in polynomial.items():
        slope[monomial] += coefficient * (monomial.count(a) + (y == a + 1))
        slope[tuple(sorted((*monomial, a)))] -= coefficient * (len(monomial) + 1)
    return slope
