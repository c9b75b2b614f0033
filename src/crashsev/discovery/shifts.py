"""Changes over time: in the share of KSI, and in how a column is coded."""

import re

import numpy as np
from scipy import stats

from crashsev.datasets.dataset import Dataset
from crashsev.discovery.kinds import distinct
from crashsev.reading import text
from crashsev.reading.text import Text

_SEGMENTS = 20
_SAMPLE_ROWS = 50_000


def drift(data: Dataset) -> tuple[dict[int, float], float] | None:
    """The KSI share by year, and the p-value of its being steady. A group counts once."""
    if data.year is None:
        return None
    rows = np.unique(data.groups, return_index=True)[1]
    years, is_ksi = data.year[rows], data.is_ksi[rows]
    found, counts = np.unique(years[~np.isnan(years)], return_counts=True)
    found, counts = found[counts >= 50], counts[counts >= 50]
    ksi = np.array([is_ksi[years == year].sum() for year in found])
    if len(found) < 2 or ksi.sum() in (0, counts.sum()):
        return None
    p = stats.chi2_contingency([ksi, counts - ksi]).pvalue
    return dict(zip(found.astype(int).tolist(), (ksi / counts).tolist())), float(p)


def recoding(column: Text, order: np.ndarray) -> tuple[str, int, bool] | None:
    """A value, or form of value, that is common on one side of some row and absent from the other.

    `order` lists the rows, earliest first. Gives an example, that row, and whether it came first.
    """
    order = order[:: len(order) // _SAMPLE_ROWS + 1]
    sample = text.from_arrow(column.take(order).dictionary_decode())
    describe = text.label_key if distinct(sample) <= 50 else _form
    forms = text.codes(text.from_cells(map(describe, text.levels(sample))))[text.codes(sample)]
    counts = np.zeros((_SEGMENTS, forms.max() + 1))
    np.add.at(counts, (np.arange(len(forms)) * _SEGMENTS // len(forms), forms), 1)
    early = counts.cumsum(0)[:-1]
    late = counts.sum(0) - early
    for came_first, (present, absent) in ((True, (early, late)), (False, (late, early))):
        share = present / present.sum(1, keepdims=True).clip(1)
        expected = share * absent.sum(1, keepdims=True)
        gone = (share >= 0.2) & (present >= 30) & (expected >= 30) & (absent < 0.02 * expected)
        if gone.any():
            cut, form = np.unravel_index((gone * expected).argmax(), gone.shape)
            example = sample[int((forms == form).argmax())].as_py()
            return example, int(order[(cut + 1) * len(order) // _SEGMENTS]), came_first
    return None


def _form(value: str) -> str:
    """`58:00.0` as `9:9.9`. All plain numbers have one form, and so does all wording."""
    if re.fullmatch(r"-?[\d.,]+", value):
        return "9"
    return (
        "a"
        if re.search(r"[^\W\d_]{3}", value)
        else re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", value))
    )
