"""Any input as labelled levels in their natural order, for tables that people read."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import RARE, UNKNOWN, Categories, Inputs, Values
from crashsev.schema import exposure, lexicon, national
from crashsev.schema.declaration import Declaration, Notation
from crashsev.schema.meanings import AGES, Meaning

_CYCLES = {
    "(hour)": ([6, 12, 18], ["00:00–05:59", "06:00–11:59", "12:00–17:59", "18:00–23:59"]),
    "(month)": ([4, 7, 10], ["Jan–Mar", "Apr–Jun", "Jul–Sep", "Oct–Dec"]),
}
_AGES = ([16, 25, 45, 65], ["Under 16", "16–24", "25–44", "45–64", "65 and over"])
_MOST_VALUES, _LEAST_ROWS = 10, 100
ASPECTS = {
    "Road user": (Meaning.ROAD_USER, Meaning.VEHICLE_TYPE),
    "Age": AGES,
    "Light": (Meaning.LIGHT,),
    "Urban or rural": (Meaning.URBAN_RURAL,),
}
_MOST_ORDERED = 100  # More levels are names of places, which have no order.


def is_cyclic(name: str) -> bool:
    return name.endswith(tuple(_CYCLES))


def unit_of(name: str, declaration: Declaration) -> str:
    """As far as the format, the file or the meaning tells."""
    known = national.named(declaration.format).units.get(name)
    spelt = declaration.forms.get(name, Notation()).unit
    return known or spelt or ("years" if _is_an_age(name, declaration) else "")


def _is_an_age(name: str, declaration: Declaration) -> bool:
    return declaration.meaning(name) in AGES and not declaration.column(name).level


def readable(inputs: Inputs, declaration: Declaration) -> Inputs:
    """With "No other vehicle" in place of a blank that means that."""
    alone = exposure.lone_vehicle(inputs, national.named(declaration.format))
    if not alone.any():
        return inputs
    named = {
        name: Categories(np.where(alone, len(v.labels), v.codes), (*v.labels, exposure.NO_OTHER))
        for name, v in inputs.items()
        if name.startswith(exposure.OTHER) and isinstance(v, Categories)
    }
    return inputs | named


def aspects(rows: Dataset) -> Iterator[tuple[str, str, Categories]]:
    """Each aspect that some input stands for, that input's name, and its levels."""
    d = rows.declaration
    fields = [name for name in rows.inputs if not d.column(name).level]
    for aspect, meanings in ASPECTS.items():
        for name in d.columns(fields, *meanings)[:1]:
            yield aspect, name, banded(name, rows.inputs[name], d)


def age_bands(years: np.ndarray) -> Categories:
    return _cut(years, *_AGES)


def banded(name: str, values: Values, declaration: Declaration) -> Categories:
    """Hours and ages get the usual bands, and other numbers their values or quartiles."""
    if isinstance(values, Categories):
        return _in_order(values)
    if is_cyclic(name):
        return _cut(values, *_CYCLES[name[name.rindex("(") :]])
    unit = unit_of(name, declaration)
    if declaration.column(name).level:  # A count of a linked table's rows that have some level.
        return _cut(values, [1], ["None", "One or more"])
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) < 2:
        return _cut(values, [], [f"{value:g}" for value in distinct] or [UNKNOWN], unit)
    if len(distinct) > _MOST_VALUES and _is_an_age(name, declaration):
        return _cut(values, *_AGES, unit)
    is_whole = not (distinct % 1).any()
    # A count keeps its first values apart, and pools its thin tail.
    tail = counts[::-1].cumsum()[::-1]
    least = min(_LEAST_ROWS, len(known) / 20)
    edges = distinct[1:][tail[1:] >= least]
    if len(edges) >= _MOST_VALUES and counts[counts >= least].sum() > 0.9 * len(known):
        edges = distinct[counts >= least][1:]  # The usual speed limits, with odd ones between.
    if not 0 < len(edges) <= _MOST_VALUES:
        edges = np.unique(np.quantile(known, [0.25, 0.5, 0.75], method="higher"))
        edges = edges[edges > distinct[0]] if edges[-1] > distinct[0] else distinct[1:2]

    def label(low: float, high: float) -> str:
        inside = distinct[(distinct >= low) & (distinct < high)]
        if len(inside) == 1:
            return f"{inside[0]:g}"
        if low == -np.inf or high == np.inf:
            return f"Under {high:g}" if high < np.inf else f"{low:g} or more"
        return f"{low:g}–{inside[-1]:g}" if is_whole else f"{low:g} to under {high:g}"

    labels = [label(*pair) for pair in pairwise([-np.inf, *edges.tolist(), np.inf])]
    return _cut(values, edges.tolist(), labels, unit)


def _cut(
    values: np.ndarray, edges: Sequence[float], labels: Sequence[str], unit: str = ""
) -> Categories:
    codes = np.where(np.isnan(values), len(labels), np.searchsorted(edges, values, side="right"))
    with_unit = (re.sub(r"(\d)(\D*)$", rf"\1 {unit}\2", x) if unit else x for x in labels)
    return Categories(codes, (*with_unit, UNKNOWN))


def _in_order(values: Categories) -> Categories:
    """Weekdays and months in their turn, numbers by size, and what is rare or unknown last."""
    last = {RARE: 1, UNKNOWN: 2}
    known = [label for label in values.labels if label not in last]
    if len(known) > _MOST_ORDERED:
        return values

    def natural(label: str) -> tuple[int, float, str]:
        number = re.search(r"\d+", label)
        size = (
            int(number[0]) - 0.5 * label.lower().startswith(("under", "below")) if number else 1e9
        )
        return last.get(label, 0), size if all_numbered else 0, label.casefold()

    all_numbered = sum(bool(re.search(r"\d", label)) for label in known) > 0.7 * len(known)
    order = sorted(values.labels, key=natural)
    for cycle in ("weekdays", "months"):
        turns = {lexicon.place_in(cycle, label) for label in known}
        if None not in turns and len(turns) == len(known) > 4:
            order.sort(key=lambda label: (last.get(label, 0), lexicon.place_in(cycle, label) or 0))
    place = np.array([order.index(label) for label in values.labels])
    return Categories(place[values.codes], tuple(order))
