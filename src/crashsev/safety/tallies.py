"""Plain counts of KSI: by each input's levels, by who was hurt, and by year."""

from collections.abc import Iterator

import numpy as np

from crashsev.auditing import drift
from crashsev.data.dataset import Dataset
from crashsev.effects.terms import MOST_LEVELS
from crashsev.evaluation import levels
from crashsev.io.columns import Categories, Row
from crashsev.io.text import Table
from crashsev.safety.crashes import months, months_by_year
from crashsev.schema.coordinates import is_coordinate


def rates(data: Dataset) -> Iterator[Row]:
    """Every level of each input, but of a long list of places only those with the most KSI."""
    for name, values in levels.readable(data.inputs, data.declaration).items():
        if not is_coordinate(name):
            bands = levels.banded(name, values, data.declaration)
            yield from ({"field": name, **row} for row in _tally(bands, data))


def who(data: Dataset, table: Table) -> Iterator[Row]:
    """By road user and by age, in all and then in each year."""
    year = months(data, table) // 12 + 1970
    for aspect, name, bands in levels.aspects(data):
        if aspect in ("Road user", "Age"):
            about = {"aspect": aspect, "field": name}
            yield from (about | {"year": "all", **row} for row in _tally(bands, data))
            for own in np.unique(year[~np.isnan(year)]):
                tally = _tally(bands, data, year == own)
                yield from (about | {"year": f"{own:.0f}", **row} for row in tally)


def years(data: Dataset, table: Table) -> Iterator[Row]:
    """With the KSI that the format's publisher adjusts for a change of recording, if it does."""
    month, adjusted = months(data, table), drift.adjusted_ksi(data, table)
    for year, covered in months_by_year(month, data.date is not None).items():
        own = month // 12 + 1970 == year
        (row,) = _tally(Categories(np.zeros(len(data), int), ("",)), data, own)
        del row["level"]
        row |= {} if adjusted is None else {"adjusted_ksi": adjusted[own].sum()}
        yield {"year": year, "months": covered, **row}


def _tally(
    bands: Categories, data: Dataset, chosen: np.ndarray | slice = slice(None)
) -> Iterator[Row]:
    codes, is_ksi, labels = bands.codes[chosen], data.is_ksi[chosen], list(bands.labels)
    weight = np.ones(len(codes)) if data.weight is None else data.weight[chosen]
    sums = np.array(
        [np.bincount(codes, w, len(labels)) for w in (None, is_ksi, weight, weight * is_ksi)]
    )
    if np.count_nonzero(sums[0]) > MOST_LEVELS:
        most, rest = np.split(np.argsort(-sums[1], kind="stable"), [15])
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
