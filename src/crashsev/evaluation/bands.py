"""Any input as a few labelled bands, for tables that people read."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from crashsev.datasets.dataset import UNKNOWN, Categories, Values

_CYCLES = {
    "(hour)": ([6, 12, 18], ["00:00–05:59", "06:00–11:59", "12:00–17:59", "18:00–23:59"]),
    "(month)": ([4, 7, 10], ["Jan–Mar", "Apr–Jun", "Jul–Sep", "Oct–Dec"]),
}
_AGES = ([16, 25, 45, 65], ["Under 16", "16–24", "25–44", "45–64", "65 and over"])
_PERSON_AGE = re.compile(
    r"(?i)^(?!.*(age.of.veh|vehicle.age)).*((?<![a-z])age(?![a-z])|est.casualty)"
)
_MOST_VALUES = 10


def is_cyclic(name: str) -> bool:
    return name.endswith(tuple(_CYCLES))


def is_age(name: str) -> bool:
    return bool(_PERSON_AGE.search(name))


def banded(name: str, values: Values) -> Categories:
    """Hours and ages get the usual bands, and other numbers their values or quartiles."""
    if isinstance(values, Categories):
        return values
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if is_cyclic(name):
        return _cut(values, *_CYCLES[name[name.rindex("(") :]])
    if len(distinct) <= _MOST_VALUES:
        return _cut(
            values, distinct[1:].tolist(), [f"{value:g}" for value in distinct] or [UNKNOWN]
        )
    if is_age(name):
        return _cut(values, *_AGES)
    edges = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="higher")).tolist()
    if (known % 1).any():
        inner = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
    else:
        inner = [f"{low:g}–{high - 1:g}".removesuffix(f"–{low:g}") for low, high in pairwise(edges)]
    return _cut(values, edges, [f"Under {edges[0]:g}", *inner, f"{edges[-1]:g} or more"])


def _cut(values: np.ndarray, edges: Sequence[float], labels: Sequence[str]) -> Categories:
    codes = np.where(np.isnan(values), len(labels), np.searchsorted(edges, values, side="right"))
    return Categories(codes, (*labels, UNKNOWN))
