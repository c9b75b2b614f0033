"""Plain counts of KSI: by each input's levels, by who was hurt, and by year."""

from collections.abc import Iterator

import numpy as np

from crashsev.auditing import drift
from crashsev.data.dataset import Dataset
from crashsev.effects.terms import MOST_LEVELS
from crashsev.evaluation import levels
from crashsev.io.columns import Categories, Row
from crashsev.io.text import Table
from crashsev.safety.years import Years
from crashsev.schema.meanings import COORDINATES

_LISTED = 15  # Of a list that is too long to show, so many levels make a table of usual length.


def rates(data: Dataset) -> Iterator[Row]:
    """Every level of each input, but of a long list of places only those with the most KSI."""
    for name, values in levels.readable(data.inputs, data.declaration).items():
        if data.declaration.meaning(name) not in COORDINATES:
            bands = levels.banded(name, values, data.declaration)
            yield from ({"field": name, **row} for row in _tally(bands, data))


def who(data: Dataset, covered: Years) -> Iterator[Row]:
    """By road user and by age, in all and then in each year."""
    for aspect, name, bands in levels.aspects(data):
        if aspect in ("Road user", "Age"):
            about = {"aspect": aspect, "field": name}
            yield from (about | {"year": "all", **row} for row in _tally(bands, data))
            for at, year in enumerate(covered.years):
                tally = _tally(bands, data, covered.of_row == at)
                yield from (about | {"year": str(year), **row} for row in tally)


def years(data: Dataset, table: Table, covered: Years) -> Iterator[Row]:
    """With the KSI that the format's publisher adjusts for a change of recording, if it does."""
    adjusted = drift.adjusted_ksi(data, table)
    for at in range(len(covered.years)):
        if not (own := covered.of_row == at).any():
            continue
        (row,) = _tally(Categories(np.zeros(len(data), int), ("",)), data, own)
        del row["level"]
        row |= {} if adjusted is None else {"adjusted_ksi": adjusted[own].sum()}
        yield {**covered.label(at), **row}


def _tally(
    bands: Categories, data: Dataset, chosen: np.ndarray | slice = slice(None)
) -> Iterator[Row]:
    codes, is_ksi, labels = bands.codes[chosen], data.is_ksi[chosen], list(bands.labels)
    weight = np.ones(len(codes)) if data.weight is None else data.weight[chosen]
    sums = np.array(
        [np.bincount(codes, w, len(labels)) for w in (None, is_ksi, weight, weight * is_ksi)]
    )
    if np.count_nonzero(sums[0]) > MOST_LEVELS:
        most, rest = np.split(np.argsort(-sums[1], kind="stable"), [_LISTED])
        sums = np.column_stack([sums[:, most], sums[:, rest].sum(1)])
        labels = [*(labels[code] for code in most), "All others"]
    for label, (rows, ksi, weighted, weighted_ksi) in zip(labels, sums.T):
        if rows:
            yield {
                "level": label,
                "rows": int(rows),
                "ksi": int(ksi),
                "rate": weighted_ksi / weighted,
            }
