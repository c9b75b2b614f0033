"""Telling whether rows include those of a sketch, which is all that format 2 kept of them.

A sketch has the hashes of a few rows that had no twin, and so should not recur by chance.
"""

import zlib

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.io.columns import Categories
from crashsev.io.text import label_key

_ENOUGH = 20
_FOUND = 0.9  # Of a sketch. A few rows may have been corrected since.


def includes(rows: Dataset, sketches: list[list[int]]) -> bool:
    hashes = _hashes(rows)
    found = (np.isin(np.array(one, np.uint64), hashes) for one in sketches)
    return any(len(one) >= _ENOUGH and one.mean() > _FOUND for one in found)


def _hashes(rows: Dataset) -> np.ndarray:
    hashes = rows.y.astype(np.uint64)
    for _, values in sorted(rows.inputs.items()):
        if isinstance(values, Categories):
            levels = [zlib.crc32(label_key(label).encode()) for label in values.labels]
            cells = np.array(levels, np.uint32)[values.codes]
        else:
            cells = np.nan_to_num(values.astype(np.float32), nan=-1).view(np.uint32)
        hashes = (hashes + cells) * np.uint64(0x9E3779B97F4A7C15)
    return hashes
