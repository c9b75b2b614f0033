"""Where each row's crash was: by any pair of coordinates that it has, but for a default."""

import numpy as np

from crashsev.io import text
from crashsev.io.text import Table
from crashsev.schema import coordinates, national
from crashsev.schema.declaration import Declaration
from crashsev.schema.meanings import Meaning
from crashsev.schema.points import MAX_LATITUDE, locate
from crashsev.schema.spelling import row_numbers
from crashsev.schema.values import KINDS_OF_ROAD

DEFAULT_POINT = "a default point, such as (-1, -1) or one that crashes on many roads share"
_SHARED_BY = 5  # Fewer rows at one point can show nothing about it.
# Rows at a true point agree on their road, and on their post to half a kilometre, this often.
_AGREEING, _SAME_POST_KM = 0.6, 0.5
# No junction has this many rows, this share of a file's, and this many times the next one's.
_TOO_MANY, _TOO_LARGE_A_SHARE, _TOO_FAR_AHEAD = 50, 0.08, 10
_FEW_WHOLE = 3  # With more points in whole degrees, the coordinates have been rounded.
_LEAST_IN_BOTH, _MOST_IN_BOTH = 50, 5000  # Rows from which to learn one pair from another.
_AGREE_WITHIN_DEGREES = 1e-4  # About ten metres.

Points = tuple[np.ndarray, np.ndarray]


def locate_all(table: Table, declaration: Declaration) -> tuple[np.ndarray | None, ...]:
    """Each row's two coordinates or NaN, and whether it had a default point in their place."""
    d = declaration
    if not d.coordinates:
        return None, None, None
    crs = d.crs or national.named(d.format).crs
    north, east = locate(table, d.coordinates, crs)
    is_default = _at_default_points(north + 1j * east, table, d)
    north[is_default] = east[is_default] = np.nan
    for pair in coordinates.pairs({name: d.meanings[name] for name in d.meanings if name in table}):
        if pair != d.coordinates and np.isnan(north[~is_default]).any():
            other = _converted(locate(table, pair, crs), (north, east))
            north, east = np.where(np.isnan(north) & ~is_default, other, (north, east))
    return north, east, is_default


def _converted(other: Points, known: Points) -> Points:
    """Another pair in the system of the known one, by a cubic through the rows that have both."""
    in_degrees = [
        np.nanmin(np.abs(np.append(one[0], np.inf))) <= MAX_LATITUDE for one in (other, known)
    ]
    if all(in_degrees):
        return other
    both = np.flatnonzero(~np.isnan(other[0] + known[0]))
    both = both[:: len(both) // _MOST_IN_BOTH + 1]
    nowhere = np.full(len(other[0]), np.nan)
    if len(both) < _LEAST_IN_BOTH:
        return nowhere, nowhere
    y, x = ((one - one[both].mean()) / (one[both].std() + 1e-9) for one in other)
    powers = np.column_stack([y**i * x**j for i in range(4) for j in range(4 - i)])
    target = np.column_stack(known)[both]
    fitted = powers @ np.linalg.lstsq(powers[both], target)[0]
    tolerance = _AGREE_WITHIN_DEGREES * (1 if in_degrees[1] else 1e5)
    fits = np.median(np.abs(fitted[both] - target)) < tolerance
    return (fitted[:, 0], fitted[:, 1]) if fits else (nowhere, nowhere)


def _at_default_points(points: np.ndarray, table: Table, d: Declaration) -> np.ndarray:
    """Rows at a stand-in for an unknown place, such as (-1, -1) or the centre of the town."""
    found, placed = np.zeros(len(points), bool), np.flatnonzero(~np.isnan(points))
    order = placed[np.argsort(points[placed], kind="stable")]
    values, starts, sizes = np.unique(points[order], return_index=True, return_counts=True)
    is_whole = (values == values.round()) & (np.abs(values.real) <= MAX_LATITUDE)
    is_default = is_whole & (is_whole.sum() <= min(_FEW_WHOLE, len(values) / 10))
    second = np.sort(sizes)[-2:-1].max(initial=len(points) * (len(sizes) < 2))
    is_default |= sizes >= max(_TOO_MANY, _TOO_LARGE_A_SHARE * len(placed), _TOO_FAR_AHEAD * second)
    posts = [row_numbers(table[name]) for name in d.columns(table, Meaning.MILEPOST)]
    roads = [table[name] for name in d.columns(table, Meaning.ROAD)]
    named = [text.identities(road) for road in roads if text.distinct(road) > KINDS_OF_ROAD][:1]
    for at in np.flatnonzero(is_default | ((sizes >= _SHARED_BY) & bool(posts or named))):
        rows = order[starts[at] : starts[at] + sizes[at]]
        agreeing = _agreeing(rows, posts, named)
        # Where the roads are known, they also clear a busy junction.
        found[rows] = is_default[at] if agreeing is None or is_whole[at] else agreeing < _AGREEING
    return found


def _agreeing(rows: np.ndarray, posts: list[np.ndarray], roads: list[np.ndarray]) -> float | None:
    """The share of these rows that agree on their post, or without posts on their road."""
    known = [post[rows][~np.isnan(post[rows])] for post in posts]
    shares = [np.mean(np.abs(own - np.median(own)) <= _SAME_POST_KM) for own in known if len(own)]
    # At a junction, either of its two roads may be named.
    for own in (road[rows][road[rows] >= 0] for road in roads if not posts):
        shares += (
            [np.sort(np.unique(own, return_counts=True)[1])[-2:].sum() / len(own)]
            if len(own)
            else []
        )
    return min(shares, default=None)
