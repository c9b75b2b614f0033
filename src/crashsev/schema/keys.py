"""Keys: matching the rows of two tables, and grouping the rows of one."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.text import Table, Text
from crashsev.schema import lexicon

# A long id that a spreadsheet has rounded, such as 2.01E+12. Unrelated crashes then share it.
_MANGLED = r"^\d([.,]\d+)?E\+[1-9]\d+$"
_LARGEST_KEY = 2**62  # Safely within an int64.


def mangled_levels(column: Text) -> np.ndarray:
    return text.matching(column, _MANGLED)


def mangled(column: Text) -> np.ndarray:
    return mangled_levels(column)[text.codes(column)]


def crash_groups(table: Table, *keys: Sequence[str]) -> np.ndarray:
    """Number the groups in order of appearance. Rows equal on any one key share a group."""
    n = text.n_rows(table)
    links = [first_equal_row([table[name] for name in key]) for key in keys if key]
    first = links[0] if links else np.arange(n)
    if len(links) > 1:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        rows = np.tile(np.arange(n, dtype=np.int32), len(links))
        graph = coo_array((np.ones(len(rows), bool), (rows, np.concatenate(links))), (n, n))
        return connected_components(graph, directed=False)[1]
    return (np.cumsum(first == np.arange(n)) - 1)[first].astype(np.int32)


def first_equal_row(columns: Sequence[Text]) -> np.ndarray:
    """For each row, the first that equals it. A key that is all missing or mangled equals none."""
    n = len(columns[0])
    key, span, usable = np.zeros(n, np.int64), 1, np.zeros(n, bool)
    for column in columns:
        values = text.identities(column)
        if not usable.all():
            usable |= ~(mangled_levels(column) | lexicon.missing(column))[text.codes(column)]
        size = len(column.dictionary) + 1
        if span * size >= _LARGEST_KEY:
            key, span = _renumber(key).astype(np.int64), n
            if key.max(initial=0) == n - 1:  # Every row differs already.
                break
        key, span = key * size + values + 1, span * size
    dense = _renumber(key)
    is_first = np.diff(np.maximum.accumulate(dense), prepend=-1) > 0
    return np.where(usable, np.flatnonzero(is_first)[dense], np.arange(n)).astype(np.int32)


def repeated_rows(first: np.ndarray) -> np.ndarray:
    """The rows that repeat an earlier one, given the first row that each equals."""
    return np.flatnonzero(first != np.arange(len(first)))


def _renumber(values: np.ndarray) -> np.ndarray:
    """Number the distinct values in order of appearance."""
    return pa.array(values).dictionary_encode().indices.to_numpy()


def key_of(columns: Sequence[Text]) -> Text:
    """One value per row, whatever its case or leading zeros. A missing or mangled key is blank."""
    plain = []
    for column in columns:
        spelt = pc.utf8_upper(column.dictionary)
        if text.matching(column, r"^0|[.,]0+$").any():  # Far quicker than the replacement.
            spelt = pc.replace_substring_regex(spelt, r"^0*(\d+)(\.0+|,0{1,2})?$", r"\1")
        unusable = mangled_levels(column) | lexicon.missing(column)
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
