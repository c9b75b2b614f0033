"""Roads as continuous routes in short pieces, traced through points that bear a road's name.

The points are samples of centre lines, or else the crashes themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree

from crashsev.io import text
from crashsev.io.text import Text

PIECE_METRES = 100
LEAST_PIECES = 5  # A shorter stretch is a place, and no corridor.
REACH = 30  # A crash this many metres from a route is on it.
BESIDE = 2 * REACH  # A crash that is further from every centre line is on a road that they lack.
NEAR = 400  # Metres, within which a road can say where a place is.
SAMPLE_METRES = 20  # Along a centre line.
_LINKS = 4  # Straight ones to a piece.
# The widest gap that a road's line crosses: in a drawn one, and between two of its crashes.
_LINE_GAP, _CRASH_GAP = 60, 600
_CELL_METRES = 60  # A road's crashes in so small a cell are one point of its line.
_NEIGHBOURS = 8  # That a point may be joined to: enough to reach each arm of a junction.
_APART = 1e8  # Metres, on a further axis, between the points of two names.


@dataclass(frozen=True)
class NamedPoints:
    """`road` is each point's place in `names`. `are_drawn` points come from centre lines."""

    points: np.ndarray
    road: np.ndarray
    names: list[str]
    are_drawn: bool

    @classmethod
    def of(cls, points: np.ndarray, names: Text, are_drawn: bool) -> Self:
        """Spellings that differ only in case are one road.

        A crash counts only if another nearby names the same road, or it may be a slip of the pen.
        """
        road = text.identities(names) + 1
        roads, first = np.unique(road, return_index=True)
        spelt = dict(zip(roads.tolist(), names.take(first).to_pylist()))
        kept = np.full(len(road), True)
        if not are_drawn:
            lifted = np.column_stack([points, _APART * road])
            kept = road > 0
            kept[kept] = KDTree(lifted[kept]).query(lifted[kept], [2])[0][:, 0] <= _CRASH_GAP
        listed = [spelt.get(at, "") for at in range(road.max(initial=0) + 1)]
        return cls(points[kept], road[kept], listed, are_drawn)

    def near(self, point: np.ndarray, metres: float) -> list[str]:
        """The names within this distance, nearest first."""
        found = np.array(self._tree.query_ball_point(point, metres), int)
        order = np.argsort(np.linalg.norm(self.points[found] - point, axis=1), kind="stable")
        return list(filter(None, dict.fromkeys(self.names[at] for at in self.road[found[order]])))

    def are_beside(self, points: np.ndarray) -> np.ndarray:
        return self._tree.query(points, distance_upper_bound=BESIDE)[0] < np.inf

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)


@dataclass(frozen=True)
class Network:
    """`vertices` is (pieces, links + 1, axes). Each `route` is a run of consecutive pieces."""

    vertices: np.ndarray
    route: np.ndarray
    names: list[str]  # Of each route.

    @classmethod
    def through(cls, named: NamedPoints) -> Self:
        points, road = _merged(named.points, named.road, 1 if named.are_drawn else _CELL_METRES)
        lines, names = [], []
        for path in _paths(points, road, _LINE_GAP if named.are_drawn else _CRASH_GAP):
            line = points[path] if named.are_drawn else _smoothed(points[path])
            if len(pieces := _in_pieces(line)) >= LEAST_PIECES:
                lines.append(pieces)
                names.append(named.names[road[path[0]]])
        route = np.repeat(np.arange(len(lines)), list(map(len, lines)))
        return cls(
            np.concatenate([np.empty((0, _LINKS + 1, points.shape[1])), *lines]), route, names
        )

    def __len__(self) -> int:
        return len(self.route)

    @cached_property
    def metres(self) -> np.ndarray:
        return np.linalg.norm(np.diff(self.vertices, axis=1), axis=2).sum(1)

    def line(self, first: int, end: int) -> np.ndarray:
        """The points of these consecutive pieces."""
        own = self.vertices[first:end]
        return np.vstack([*own[:, :-1], own[-1, -1]])

    def touching(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair of a point and a piece within `REACH` of it, and how far apart they are."""
        middles = KDTree(self.vertices[:, _LINKS // 2])
        found = KDTree(points).sparse_distance_matrix(
            middles, REACH + PIECE_METRES, output_type="ndarray"
        )
        point, piece = found["i"], found["j"]
        starts, links = self.vertices[piece, :-1], np.diff(self.vertices[piece], axis=1)
        offsets = points[point, None] - starts
        along = ((offsets * links).sum(2) / (links**2).sum(2).clip(1e-9)).clip(0, 1)
        apart = np.linalg.norm(offsets - along[..., None] * links, axis=2).min(1, initial=np.inf)
        return point[apart <= REACH], piece[apart <= REACH], apart[apart <= REACH]

    def summed(self, values: np.ndarray, pieces: int) -> np.ndarray:
        """For each piece, the sum over its route, from this many pieces back to as many ahead."""
        at, sums = np.arange(len(self)), np.append(0, np.cumsum(values))
        sizes = np.bincount(self.route)
        end = sizes.cumsum()[self.route]
        first = end - sizes[self.route]
        return sums[np.minimum(at + pieces + 1, end)] - sums[np.maximum(at - pieces, first)]


def _merged(points: np.ndarray, road: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each road's points in each cell."""
    keys = np.column_stack([road, np.floor(points / cell).astype(np.int64)])
    _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    sums = [np.bincount(same.ravel(), axis) for axis in points.T]
    return np.column_stack(sums) / np.bincount(same.ravel())[:, None], road[first]


def _paths(points: np.ndarray, road: np.ndarray, gap: float) -> Iterator[list[int]]:
    """The longest path of each road's minimum spanning tree, and then those of its branches."""
    if not (n := len(points)):
        return
    lifted = np.column_stack([points, _APART * road])
    metres, other = KDTree(lifted).query(lifted, _NEIGHBOURS + 1, distance_upper_bound=gap)
    is_edge = np.isfinite(metres) & (metres > 0)
    edges = np.nonzero(is_edge)[0].astype(np.int32), other[is_edge].astype(np.int32)
    tree = minimum_spanning_tree(coo_array((metres[is_edge], edges), (n, n)))
    part = connected_components(tree, directed=False)[1]
    roots = np.unique(part, return_index=True)[1]
    depth = dijkstra(tree, False, roots, min_only=True)
    # The point that is furthest from any other is an end of its tree's longest path.
    order = np.lexsort((-depth, part))
    roots = order[np.unique(part[order], return_index=True)[1]]
    depth, parents, _ = dijkstra(tree, False, roots, return_predecessors=True, min_only=True)
    parent, is_used = parents.tolist(), [False] * n
    for end in np.argsort(-depth, kind="stable").tolist():
        path = [end]
        while not is_used[path[-1]] and parent[path[-1]] >= 0:
            is_used[path[-1]] = True
            path.append(parent[path[-1]])
        if depth[end] - depth[path[-1]] >= (LEAST_PIECES - 1) * PIECE_METRES:
            yield path


def _smoothed(line: np.ndarray) -> np.ndarray:
    """With its zigzags halved, and run on past its ends, which are then no crash's own point."""
    metres = np.linalg.norm(np.diff(line, axis=0), axis=1)[:, None]
    chord = (line[:-2] * metres[1:] + line[2:] * metres[:-1]) / (metres[:-1] + metres[1:])
    offsets = (chord - line[1:-1]) / 2
    most = REACH / 2 / np.linalg.norm(offsets, axis=1, keepdims=True).clip(REACH / 2)
    beyond = (line[[0, -1]] - line[[1, -2]]) / metres[[0, -1]] * PIECE_METRES / 2
    return np.vstack([line[0] + beyond[0], line[1:-1] + offsets * most, line[-1] + beyond[1]])


def _in_pieces(line: np.ndarray) -> np.ndarray:
    along = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    n = max(1, round(along[-1] / PIECE_METRES))
    at = (np.arange(n)[:, None] + np.arange(_LINKS + 1) / _LINKS) * along[-1] / n
    return np.stack([np.interp(at, along, axis) for axis in line.T], axis=-1)
