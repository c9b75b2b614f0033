"""Matching rows of two tables by their keys."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crashsev.datasets.grouping import mangled_levels
from crashsev.reading import text
from crashsev.reading.text import Text


def key_of(columns: Sequence[Text]) -> Text:
    """One value per row, whatever its case or leading zeros. A missing or mangled key is blank."""
    plain = []
    for column in columns:
        spelt = pc.utf8_upper(column.dictionary)
        spelt = pc.replace_substring_regex(spelt, r"^0*(\d+)(\.0+|,0{1,2})?$", r"\1")
        unusable = mangled_levels(column) | text.matching(column, text.MISSING)
        plain.append(text.text(column.indices, pc.if_else(unusable, "", spelt)))
    return plain[0] if len(plain) == 1 else text.joined(plain, "\x1f")


def distinct_keys(*keys: Text) -> pa.Array:
    """Those that some row has, without the blank one."""
    found = pa.concat_arrays([key.dictionary.filter(text.counts(key) > 0) for key in keys]).unique()
    return found.filter(pc.not_equal(found, ""))


def find(key: Text, among: pa.Array) -> np.ndarray:
    """Each row's place among these distinct keys, or -1."""
    return pc.index_in(key.dictionary, among).fill_null(-1).to_numpy()[text.codes(key)]


def first_by(group: np.ndarray, n: int, priority: np.ndarray) -> np.ndarray:
    """For each of n groups, its row with the lowest priority, or -1. Group -1 is no group."""
    first = np.full(n + 1, -1)
    order = np.lexsort((priority, group))
    groups, starts = np.unique(group[order], return_index=True)
    first[groups] = order[starts]
    return first[:n]
