"""Making severity classes from counts of the killed and the injured."""

import numpy as np

from crashsev.io import text
from crashsev.schema import lexicon, scales
from crashsev.schema.columns import Column, Columns, having
from crashsev.schema.meanings import Meaning
from crashsev.schema.spelling import row_numbers
from crashsev.support.errors import InputError, quoted

# The columns that count each class, least severe first.
Counts = dict[str, list[str]]

_MISSED_SHARE = 0.1  # Of the KSI rows. Fewer may be errors in the file's own totals.


def counts_by_class(columns: Columns) -> Counts:
    """Least severe first, if the counts are sure to hold the deaths and to leave no class out."""
    killed, serious = having(columns, Meaning.KILLED), having(columns, Meaning.SERIOUSLY_INJURED)
    slight = having(columns, Meaning.SLIGHTLY_INJURED)
    injured = having(columns, Meaning.INJURED)
    if not (injured or slight):
        injured = having(columns, Meaning.CASUALTY_COUNT)
    if not (killed and (serious or injured)):
        return {}
    if not serious:
        return {} if slight or _miss_any(columns, killed) else {"Injury": injured, "Fatal": killed}
    counts = {"Slight": slight + injured, "Serious": serious, "Fatal": killed}
    return {} if _miss_any(columns, serious + killed) else {k: v for k, v in counts.items() if v}


def _miss_any(columns: Columns, ksi: list[str]) -> bool:
    """Whether a count that is only partly understood speaks of KSI in rows that these leave out."""
    is_ksi, named = _any_counted(columns, ksi), {Meaning.KILLED, Meaning.SERIOUSLY_INJURED}
    if any(named & set(columns[n].suggested[:1]) for n in having(columns, Meaning.AFTER_CRASH)):
        return True  # Its header is clear, but its values cannot be read.
    unclear = (
        name
        for name in having(columns, Meaning.AFTER_CRASH)
        if named & set(columns[name].suggested[:2])
        and columns[name].values.agree_with(Meaning.KILLED)
    )
    missed = ((_any_counted(columns, [name]) & ~is_ksi).sum() for name in unclear)
    return any(rows > _MISSED_SHARE * is_ksi.sum() for rows in missed)


def _any_counted(columns: Columns, names: list[str]) -> np.ndarray:
    def numbers(column: Column) -> np.ndarray:
        spelt = _count_labels(column)
        return row_numbers(text.relabel(column.values.column, lambda x: spelt.get(x, x)))

    return np.any([numbers(columns[name]) > 0 for name in names], axis=0)


def _count_labels(column: Column) -> dict[str, str]:
    """Yes or a tick counts as one, and no as none. So does a blank, if nothing else is "none"."""
    own = column.values.column
    levels = text.used_levels(own) if column.values.are_flags else []
    is_a_tick = column.values.are_ticks
    labels = {x: "1" for x in levels if x and (is_a_tick or lexicon.is_label("yes", x))}
    labels |= {x: "0" for x in levels if lexicon.is_label("no", x)}
    has_none = "0" in labels.values() or (column.values.numbers == 0).any()
    return labels if has_none or not text.blank(own).any() else labels | {"": "0"}


def classes_of(
    columns: Columns, counts: Counts
) -> tuple[list[str], Counts, dict[str, dict[str, str]]]:
    """The order, each class's columns, and the labels that those need replaced.

    A row's class is the worst that it counts anybody in. An empty class joins a neighbour.
    """
    labels = {
        n: own for names in counts.values() for n in names if (own := _count_labels(columns[n]))
    }
    kept, waiting = dict[str, list[str]](), list[str]()
    taken = np.zeros(len(next(iter(columns.values())).values.column), bool)
    for label in reversed(counts):
        waiting += counts[label]
        if (rows := _any_counted(columns, counts[label]) & ~taken).any():
            kept, waiting, taken = {label: waiting} | kept, [], taken | rows
    if waiting and kept:
        kept[next(iter(kept))] += waiting
    lowest = "Slight or no injury" if scales.is_ksi(next(iter(counts))) else scales.NAMES["unhurt"]
    zeros = [row_numbers(columns[n].values.column) == 0 for names in counts.values() for n in names]
    has_unhurt = (~taken & (np.any(zeros, axis=0) | bool(labels))).any()
    order = [lowest] * bool(has_unhurt) + list(kept)
    if len(order) < 2:
        raise InputError(f"by the counts, every row is of one class ({quoted(order)})")
    return order, kept, labels
