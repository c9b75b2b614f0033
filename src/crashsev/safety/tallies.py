"""Plain counts of KSI: by each input's levels, by who was hurt, and by year."""

from collections.abc import Iterator

import numpy as np

from crashsev.auditing import drift
from crashsev.data import periods
from crashsev.data.dataset import Dataset
from crashsev.effects.terms import MOST_LEVELS
from crashsev.evaluation import levels
from crashsev.io.columns import Categories, Row
from crashsev.io.text import Table
from crashsev.schema.meanings import COORDINATES


def rates(data: Dataset) -> Iterator[Row]:
    """Every level of each input, but of a long list of places only those with the most KSI."""
    for name, values in levels.readable(data.inputs, data.declaration).items():
        if data.declaration.meaning(name) not in COORDINATES:
            bands = levels.banded(name, values, data.declaration)
            yield from ({"field": name, **row} for row in _tally(bands, data))


def who(data: Dataset, table: Table) -> Iterator[Row]:
    """By road user and by age, in all and then in each year."""
    year = _years_to_compare(data, table)
    for aspect, name, bands in levels.aspects(data):
        if aspect in ("Road user", "Age"):
            about = {"aspect": aspect, "field": name}
            yield from (about | {"year": "all", **row} for row in _tally(bands, data))
            for own in np.unique(year[~np.isnan(year)]):
                tally = _tally(bands, data, year == own)
                yield from (about | {"year": f"{own:.0f}", **row} for row in tally)


def years(data: Dataset, table: Table) -> Iterator[Row]:
    """With the KSI that the format's publisher adjusts for a change of recording, if it does."""
    years, adjusted = _years_to_compare(data, table), drift.adjusted_ksi(data, table)
    spans = [] if data.starts is None else periods.covered(data.starts)
    for year, part in periods.years_covered(spans).items():
        if not (own := years == year).any():
            continue
        (row,) = _tally(Categories(np.zeros(len(data), int), ("",)), data, own)
        del row["level"]
        row |= {} if adjusted is None else {"adjusted_ksi": adjusted[own].sum()}
        yield {"year": year, "months": max(1, round(12 * part)), **row}


def _years_to_compare(data: Dataset, table: Table) -> np.ndarray:
    """Each row's, or NaN for a stray date, and in an area that lacks some years."""
    if data.starts is None or data.year is None:
        return np.full(len(data), np.nan)
    is_covered = periods.is_within(data.starts, periods.covered(data.starts))
    return np.where(
        is_covered & periods.in_whole_areas(data, periods.gaps(data, table)), data.year, np.nan
    )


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
