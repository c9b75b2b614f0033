"""Which of a file's texts may be stored in a model or shown in a report.

No header is trusted to say that a column is harmless. A name, a plate or a narrative belongs to one
crash or to a few, so a text is used only if many separate crashes have it.
"""

from collections.abc import Iterable

import numpy as np

from crashsev.io import text
from crashsev.io.columns import RARE, UNKNOWN, Categories
from crashsev.io.text import Text, label_key
from crashsev.schema import lexicon
from crashsev.schema.meanings import IDS, Meaning

# The usual least cell of official statistics. It also covers a file that has no crash id, and
# repeats a name in up to four rows.
MIN_CRASHES = 5


def may_be_about_a_person(name: str, meaning: Meaning) -> bool:
    """Of a column that tells rows apart. Without an id's header, it may be a plate or a phone."""
    says_so = any(one in IDS for one in lexicon.header_meanings(name))
    return meaning == Meaning.PERSONAL or (meaning == Meaning.IDENTIFIER and not says_so)


def are_common(codes: np.ndarray, n_levels: int, crash: np.ndarray) -> np.ndarray:
    """For each level, whether enough crashes have it. `crash` numbers each row's."""
    rows = np.bincount(codes, minlength=n_levels)
    # Most levels have so many rows that even the largest crashes could not make up too few.
    in_doubt = (rows >= MIN_CRASHES) & (rows < MIN_CRASHES * np.bincount(crash).max(initial=1))
    if in_doubt.any():
        at = np.flatnonzero(in_doubt[codes])
        pairs = np.unique(crash[at].astype(np.int64) * n_levels + codes[at])
        rows[in_doubt] = np.bincount(pairs % n_levels, minlength=n_levels)[in_doubt]
    return rows >= MIN_CRASHES


def pooled(values: Categories, crash: np.ndarray) -> Categories:
    """With one level, `RARE`, in place of all that are not common."""
    is_blank = np.array([label_key(label) == label_key(UNKNOWN) for label in values.labels])
    kept = are_common(values.codes, len(values.labels), crash) | is_blank
    kept &= np.array(values.labels, object) != RARE
    if kept.all():
        return values
    labels = tuple(label for label, is_kept in zip(values.labels, kept) if is_kept)
    place = np.where(kept, np.cumsum(kept) - 1, len(labels)).astype(values.codes.dtype)
    return Categories(place[values.codes], (*labels, RARE))


def common_rows(column: Text, crash: np.ndarray) -> np.ndarray:
    """The rows whose text is common, however it is spelt."""
    spelt = text.identities(column) + 1
    return are_common(spelt, spelt.max(initial=0) + 1, crash)[spelt]


def quotable(labels: Iterable[str], column: Text, crash: np.ndarray) -> list[str]:
    """Those of the column's labels that a message may quote: common ones, and the lexicon's."""
    common = set(map(label_key, text.used_levels(column.filter(common_rows(column, crash)))))
    return [label for label in labels if label_key(label) in common or lexicon.is_a_term(label)]
