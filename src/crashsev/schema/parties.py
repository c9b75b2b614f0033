"""Which columns a linked table offers to the target's rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from crashsev.io import text
from crashsev.io.columns import categories
from crashsev.io.text import Table, Text
from crashsev.schema import names, scales
from crashsev.schema.column_names import ColumnName, Link
from crashsev.schema.kinds import distinct

INJURY = "injury of a party"
_MOST_LEVELS = 12
_LEAST_SHARE = 0.01


def offered(link: Link, table: Table, kinds: Mapping[str, str], prefixed: bool) -> dict[str, str]:
    """The kind of each, or the reason that it cannot be used."""
    prefix = f"{link.table}: "
    keys = link.through.on if link.through else link.on.values()
    own = {name: kind for name, kind in kinds.items() if name not in keys}
    if not link.many:
        return {prefix * prefixed + name: kind for name, kind in own.items()}
    made = {ColumnName(link.table, summary="rows"): "number"}
    for name, kind in own.items():
        column, whole = table[name], ColumnName(link.table, name)
        if names.outcome(name) or names.severity(name) or _is_a_scale(column):
            made[whole] = INJURY
        elif names.any_id(name):  # A party's number can follow how badly they were hurt.
            made[whole] = "identifier"
        elif kind == "number":
            made[replace(whole, summary="min")] = made[replace(whole, summary="max")] = "number"
        elif kind == "category":
            for level in _common_levels(column):
                made[replace(whole, summary="count", level=level)] = "number"
        else:
            made[whole] = "not summarised" if kind in ("date", "time", "datetime") else kind
    return {str(name): kind for name, kind in made.items()}


def _is_a_scale(column: Text) -> bool:
    """Whether any level reads as a death or a serious injury, beside another that reads as less."""
    if distinct(column) > 20:
        return False
    ranks = {scales.rank(level) for level in text.used_levels(column) if len(level) > 1} - {None}
    return scales.FATAL_RANK in ranks and len(ranks) > 1


def _common_levels(column: Text) -> list[str]:
    merged = categories(column)
    counts, filled = merged.counts(), set(map(text.label_key, text.used_levels(column)))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    common = (
        merged.labels[code] for code in commonest if counts[code] >= _LEAST_SHARE * len(column)
    )
    return sorted(label for label in common if text.label_key(label) in filled)
