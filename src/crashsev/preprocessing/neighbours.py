"""Exact nearest neighbours for crash records, which repeat often and differ in few columns.

Equal rows are searched once. The rest go in a k-d tree whose leaves are large enough for a matrix
product to pay, and all queries walk the tree together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator

from crashsev.support.parallel import blas_threads, in_threads

_LEAF_ROWS = 192
_QUERY_ROWS = 16_384
_DECIMALS = 5  # Squared distances that agree this far are ties.

Pairs = tuple[np.ndarray, np.ndarray, np.ndarray]


def distinct_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and which of them each row is."""
    X = np.ascontiguousarray(X, np.float32)
    seen: dict[bytes, int] = {}
    which = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in X])
    return X[np.unique(which, return_index=True)[1]], which


def nearest(points: np.ndarray, counts: np.ndarray, queries: np.ndarray, k: int) -> Pairs:
    """(query, point, squared distance) for each query's k nearest rows and all tied with the last.

    A point stands for `counts` equal rows. Pairs come by query, nearest first.
    """
    tree = _grow(points, np.arange(len(points)))
    pieces = max(-(-len(queries) // _QUERY_ROWS), min(blas_threads(), len(queries) // 1000), 1)

    def search(first: int) -> Pairs:
        """The queries are dealt out in turn, as real rows take longer than synthetic ones."""
        query, point, distance = _Search(queries[first::pieces], k).run(tree, points, counts)
        return first + query * pieces, point, distance

    query, point, distance = map(np.concatenate, zip(*in_threads(search, range(pieces))))
    order = np.argsort(query, kind="stable")
    return query[order], point[order], distance[order]


class Neighbours(BaseEstimator):
    """What imbalanced-learn asks of a neighbour search. Of tied rows, early ones come first."""

    def __init__(self, n_neighbors: int = 5, n_jobs: None = None) -> None:
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs  # Its samplers set this. The search takes as many threads as BLAS has.

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.points_, which = distinct_rows(X)
        self.counts_ = np.bincount(which)
        self.rows_ = np.argsort(which, kind="stable")
        return self

    def kneighbors(self, X: np.ndarray, return_distance: bool = False) -> np.ndarray:
        k = self.n_neighbors
        queries, which = distinct_rows(X)
        query, point, _ = nearest(self.points_, self.counts_, queries, k)
        copies = np.minimum(self.counts_[point], k)
        copy = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
        rows = self.rows_[np.repeat((np.cumsum(self.counts_) - self.counts_)[point], copies) + copy]
        starts = np.searchsorted(np.repeat(query, copies), np.arange(len(queries)))
        return rows[starts[:, None] + np.arange(k)][which]

    def kneighbors_graph(self, X: np.ndarray) -> scipy.sparse.csr_array:
        rows = self.kneighbors(X)
        starts = np.arange(len(rows) + 1) * self.n_neighbors
        shape = len(rows), len(self.rows_)
        return scipy.sparse.csr_array((np.ones(rows.size), rows.ravel(), starts), shape)


@dataclass
class _Node:
    """A box of points: a leaf that holds them, or two boxes parted on one column."""

    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray
    column: int = 0
    children: tuple["_Node", ...] = ()


def _grow(points: np.ndarray, rows: np.ndarray) -> _Node:
    inside = points[rows]
    node = _Node(inside.min(0), inside.max(0), rows)
    if len(rows) > _LEAF_ROWS:
        node.column = int(inside[:: len(rows) // 512 + 1].var(0).argmax())
        values = inside[:, node.column]
        left = values <= values.mean()
        del inside, values
        if left.any() and not left.all():
            node.children = _grow(points, rows[left]), _grow(points, rows[~left])
    return node


class _Search:
    """Candidates are screened in float32, with slack for its rounding, then measured in float64."""

    def __init__(self, queries: np.ndarray, k: int) -> None:
        self.queries, self.k = queries, k
        self.columns = np.ascontiguousarray(queries.T)
        self.norms = np.einsum("ij,ij->i", queries, queries)
        self.extended = np.column_stack([queries, np.ones_like(self.norms), self.norms])
        self.slack = 1e-4 + 1e-5 * self.norms
        self.best = np.full((len(queries), k), np.inf, np.float32)
        self.reach = self.best[:, 0].copy()
        self.home = np.full(len(queries), -1)
        self.found: list[Pairs] = []

    def run(self, tree: _Node, points: np.ndarray, counts: np.ndarray) -> Pairs:
        self.points, self.counts = points, counts
        everyone = np.arange(len(self.queries))
        self._visit_home(tree, everyone)
        self._visit_rest(tree, everyone, np.zeros(len(everyone), np.float32))
        query, point, rough = map(np.concatenate, zip(*self.found))
        query, point = (values[rough <= self.reach[query]] for values in (query, point))
        pieces = np.array_split(np.arange(len(query)), len(query) // 4096 + 1)
        gaps = (self.queries[query[i]].astype(float) - points[point[i]] for i in pieces)
        distance = np.concatenate([np.einsum("ij,ij->i", gap, gap) for gap in gaps]).round(
            _DECIMALS
        )
        order = np.lexsort((point, distance, query))
        query, point, distance = query[order], point[order], distance[order]
        rows_before = np.cumsum(counts[point]) - counts[point]
        needed = rows_before - rows_before[np.searchsorted(query, query)] < self.k
        radius = np.zeros(len(everyone))
        np.maximum.at(radius, query[needed], distance[needed])
        keep = distance <= radius[query]
        return query[keep], point[keep], distance[keep]

    def _visit_home(self, node: _Node, who: np.ndarray) -> None:
        """Search each query's own leaf first, for a tight bound."""
        if not node.children:
            self.home[who] = node.rows[0]
            self._scan(node, who)
        elif len(who):
            left, right = node.children
            middle = (left.high[node.column] + right.low[node.column]) / 2
            goes_left = self.columns[node.column, who] <= middle
            self._visit_home(left, who[goes_left])
            self._visit_home(right, who[~goes_left])

    def _visit_rest(self, node: _Node, who: np.ndarray, bound: np.ndarray) -> None:
        """`bound` is a floor on each query's squared distance to the node's box."""
        if not node.children:
            self._scan(node, who[self.home[who] != node.rows[0]])
        for child in node.children:
            shrunk = (child.low > node.low) | (child.high < node.high)
            narrowing = np.where(shrunk, child.low - node.low + node.high - child.high, 0)
            tighter = bound.copy()
            for column in {node.column, int(narrowing.argmax())}:
                values = self.columns[column].take(who)
                tighter += _gap(values, child, column) - _gap(values, node, column)
            near = tighter <= self.reach.take(who)
            if near.any():
                self._visit_rest(child, who[near], tighter[near])

    def _scan(self, leaf: _Node, who: np.ndarray) -> None:
        if not len(who):
            return
        points = self.points[leaf.rows]
        norms = np.einsum("ij,ij->i", points, points)
        extended = np.column_stack([-2 * points, norms, np.ones_like(norms)])
        for piece in np.array_split(who, len(who) // 1024 + 1):
            distances = extended @ self.extended.take(piece, 0).T
            closer = np.flatnonzero(distances.min(0) <= self.reach[piece])
            if len(closer):
                self._record(leaf, piece[closer], distances[:, closer].T)

    def _record(self, leaf: _Node, who: np.ndarray, distances: np.ndarray) -> None:
        rows = np.repeat(distances, np.minimum(self.counts[leaf.rows], self.k), axis=1)
        best = np.partition(np.hstack([self.best[who], rows]), self.k - 1)[:, : self.k]
        self.best[who] = best
        reach = self.reach[who] = best[:, -1] * (1 + 1e-5) + self.slack[who]
        query, point = np.nonzero(distances <= reach[:, None])
        self.found.append((who[query], leaf.rows[point], distances[query, point]))


def _gap(values: np.ndarray, node: _Node, column: int) -> np.ndarray:
    return np.square(values - np.minimum(np.maximum(values, node.low[column]), node.high[column]))
