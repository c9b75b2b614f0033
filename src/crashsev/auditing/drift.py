"""Changes over time: in the share of KSI, and in how a column is coded."""

import re
from collections.abc import Iterable

import numpy as np
from scipy.special import chdtrc

from crashsev.data.dataset import Dataset
from crashsev.io import text
from crashsev.io.columns import categories, spaced
from crashsev.io.text import Table, Text
from crashsev.schema import national
from crashsev.schema.spelling import as_numbers

_SEGMENTS = 20
_SAMPLE_ROWS = 20_000  # A thousand to a segment show any value that is common.
_YEAR_ROWS = 50  # A year with fewer rows is a few stray dates.
_WHOLE_YEAR_MONTHS = 11
_MOST_LEVELS = 50  # With more, single levels come and go by chance.
_EXPECTED_ROWS = 30  # A level that vanishes counts only if this many rows were expected of it.
# A level jumps if it has this share in one year, and is this many times rarer in another.
_JUMP_SHARE, _JUMP_RATIO = 0.1, 5
# A value stops if it has this share on one side of some row, and this part of that on the other.
_COMMON_SHARE, _ALL_BUT_GONE = 0.2, 0.02
_NEWLY_RECORDED = 0.25  # From this share of a year's rows, the new way moves the KSI share.


def drift(data: Dataset) -> tuple[dict[int, float], float] | None:
    """The KSI share of each year's rows, and the p-value of its being steady.

    The test counts every row, and allows for a crash's rows being correlated (Rao and Scott).
    """
    if data.year is None:
        return None
    found, counts = np.unique(data.year[~np.isnan(data.year)], return_counts=True)
    found, counts = found[counts >= _YEAR_ROWS], counts[counts >= _YEAR_ROWS]
    ksi = np.array([data.is_ksi[data.year == year].sum() for year in found])
    if len(found) < 2 or ksi.sum() in (0, counts.sum()):
        return None
    residuals = data.is_ksi - data.is_ksi.mean()
    design_effect = (np.bincount(data.groups, residuals) ** 2).sum() / (residuals @ residuals)
    share = ksi.sum() / counts.sum()
    chi2 = ((ksi - counts * share) ** 2 / (counts * share * (1 - share))).sum()
    p = chdtrc(len(found) - 1, chi2 / max(design_effect, 1))
    return dict(zip(found.astype(int).tolist(), (ksi / counts).tolist())), float(p)


def _adjustment(data: Dataset, table: Table) -> national.Adjusted | None:
    targets = national.named(data.declaration.format).targets
    fields = next((one.adjusted for one in targets if one.field == data.declaration.target), None)
    return fields if fields and {fields.recording, fields.serious} <= table.keys() else None


def adjusted_ksi(data: Dataset, table: Table) -> np.ndarray | None:
    """Each row's chance of KSI under the newer way of recording, where the publisher gives it."""
    if not (fields := _adjustment(data, table)):
        return None
    serious = as_numbers(table[fields.serious])[text.codes(table[fields.serious])]
    # A fatal row is adjusted to neither serious nor slight.
    is_fatal = data.is_ksi & (serious == 0)
    return np.where((serious >= 0) & ~is_fatal, serious, data.is_ksi)


def change_of_recording(data: Dataset, table: Table, years: Iterable[int]) -> str:
    """Where the format marks one, a sentence on it, with these years' adjusted KSI shares."""
    fields, adjusted = _adjustment(data, table), adjusted_ksi(data, table)
    if data.year is None or fields is None or adjusted is None:
        return ""
    newer = text.is_among(table[fields.recording], ["1"])
    if newer.all() or not newer.any():
        return ""
    shares = " and ".join(f"{adjusted[data.year == year].mean():.1%} in {year}" for year in years)
    each = np.unique(data.year[~np.isnan(data.year)])
    since = next((year for year in each if newer[data.year == year].mean() > _NEWLY_RECORDED), None)
    if since is None:
        return ""
    return (
        f" Over a quarter of rows take their severity from a list of injuries in {since:.0f}, "
        f"which raises it. Adjusted for that way of recording, the share was {shares}."
    )


def jump(column: Text, data: Dataset) -> tuple[str, dict[int, float]] | None:
    """A level that is common in one year and five times rarer in another, with both shares."""
    if data.date is None or data.year is None or text.distinct(column) > _MOST_LEVELS:
        return None
    months = data.date.astype("datetime64[M]")
    # Part of a year has only some of its weather.
    whole = [
        y
        for y in np.unique(data.year[~np.isnan(data.year)])
        if len(np.unique(months[data.year == y])) >= _WHOLE_YEAR_MONTHS
    ]
    if len(whole) < 2:
        return None
    values = categories(column)
    counts = np.array([values[data.year == year].counts() for year in whole])
    rows = counts.sum(1, keepdims=True)
    shares = counts / rows
    top = shares.max(0)
    gone = (
        (top >= _JUMP_SHARE)
        & (counts.max(0) >= _EXPECTED_ROWS)
        & (top * rows >= _EXPECTED_ROWS)
        & (shares < top / _JUMP_RATIO)
    )
    if not gone.any():
        return None
    low, level = np.unravel_index((gone * (top - shares)).argmax(), gone.shape)
    years = sorted((low, shares[:, level].argmax()))
    return values.labels[level], {int(whole[year]): shares[year, level] for year in years}


def recoding(column: Text, order: np.ndarray) -> tuple[str, int, bool] | None:
    """A value, or form of value, that is common on one side of some row and absent from the other.

    `order` lists the rows, earliest first. Gives an example, that row, and whether it came first.
    """
    order = order[spaced(len(order), _SAMPLE_ROWS)]
    sample = text.from_arrow(column.take(order).dictionary_decode())
    describe = text.label_key if text.distinct(sample) <= _MOST_LEVELS else form
    forms = text.codes(text.from_cells(map(describe, text.levels(sample))))[text.codes(sample)]
    counts = np.zeros((_SEGMENTS, forms.max() + 1))
    np.add.at(counts, (np.arange(len(forms)) * _SEGMENTS // len(forms), forms), 1)
    early = counts.cumsum(0)[:-1]
    late = counts.sum(0) - early
    for came_first, (present, absent) in ((True, (early, late)), (False, (late, early))):
        share = present / present.sum(1, keepdims=True).clip(1)
        expected = share * absent.sum(1, keepdims=True)
        gone = (
            (share >= _COMMON_SHARE)
            & (present >= _EXPECTED_ROWS)
            & (expected >= _EXPECTED_ROWS)
            & (absent < _ALL_BUT_GONE * expected)
        )
        if gone.any():
            cut, found = np.unravel_index((gone * expected).argmax(), gone.shape)
            example = sample[int((forms == found).argmax())].as_py()
            # This climbs while the value is common, and falls while it is absent.
            lead = np.cumsum((forms == found) - share[cut, found] / 2)
            turn = lead.argmax() if came_first else lead.argmin() + 1
            return example, int(order[turn]), came_first
    return None


def form(value: str) -> str:
    """`58:00.0` as `9:9.9`. All plain numbers have one form, and so does all wording."""
    if re.fullmatch(r"-?[\d.,]+", value):
        return "9"
    return (
        "a"
        if re.search(r"[^\W\d_]{3}", value)
        else re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", value))
    )
