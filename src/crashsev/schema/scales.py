"""Putting the usual severity scales in order, by what their labels say and nothing else."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import pairwise

from crashsev.io import text
from crashsev.io.columns import categories
from crashsev.io.text import Text, label_key
from crashsev.schema import lexicon

# A label in a smaller share of the rows, such as a misspelling, is no part of a scale.
_STRAY_SHARE = 1 / 200


class Rank(IntEnum):
    UNHURT, POSSIBLE, SLIGHT, INJURED, SERIOUS, FATAL = range(6)


# What a class is called where the file has only a code or a count for it.
NAMES = {
    "unhurt": "No injury",
    "possible": "Possible injury",
    "slight": "Slight",
    "injured": "Injury",
    "serious": "Serious",
    "ksi": "KSI",
    "fatal": "Fatal",
    "unknown": "Unknown",
}
# Any other mix of words, such as "serious damage", has no rank.
_MIXES = {
    frozenset(["ksi"]): Rank.SERIOUS,
    frozenset(["serious", "fatal"]): Rank.SERIOUS,
    frozenset(["possible", "slight"]): Rank.SLIGHT,
}


def rank(label: str) -> Rank | None:
    said = lexicon.severities(label)
    if said - {"injured", "unhurt"}:  # "Injury" adds nothing to "serious".
        said -= {"injured"}
    if said in _MIXES or len(said) != 1:
        return _MIXES.get(said)
    return Rank[min(said).upper()]


def mentions(label: str) -> set[str]:
    """The lists under `[severity]` that any one of its words is in."""
    return {
        said
        for word in lexicon.words(label).split()
        if len(word) > 1
        for said in lexicon.severities(word)
    }


def label_counts(column: Text) -> Counter[str]:
    """Rows per label, with spellings merged, less blanks and words for "unknown"."""
    merged = categories(column)
    counts = zip(merged.labels, merged.counts().tolist())
    return Counter({label: rows for label, rows in counts if not is_unknown(label)})


def usual_order(column: Text) -> list[str] | None:
    """The classes, least severe first, if the labels make one of the usual scales.

    Deaths are rare enough to pass for a stray label, so one is left out only beside known deaths.
    """
    counts = label_counts(column)
    labels = [label for label in counts if not re.search(no_label(), label, re.I)]
    most = max(1, _STRAY_SHARE * counts.total())
    kept = [label for label in labels if rank(label) is not None or counts[label] > most]
    order = in_usual_order(kept)
    return order if order and (kept == labels or holds_deaths(order[-1])) else None


def in_usual_order(labels: list[str]) -> list[str] | None:
    """The classes, least severe first, if every label has a rank. `a|b` are of one rank."""
    ranks = {label: place for label in labels if (place := rank(label)) is not None}
    if len(ranks) < len(labels) or len(set(ranks.values())) < 2:
        return None
    if set(map(label_key, labels)) <= {"a", "b", "c"}:  # Without K or O, they could run either way.
        return None
    places = sorted(set(ranks.values()))
    return ["|".join(label for label in labels if ranks[label] == place) for place in places]


def is_ksi(label: str) -> bool:
    return (rank(label) or 0) >= Rank.SERIOUS


def holds_deaths(entry: str) -> bool:
    return any(
        is_ksi(label) and lexicon.severities(label) & {"fatal", "ksi"} for label in entry.split("|")
    )


def is_unknown(label: str) -> bool:
    key = label_key(label)
    return key != "none" and bool(re.search(text.MISSING, key) or lexicon.is_label("unknown", key))


def recognised_ksi(order: Sequence[str]) -> str | None:
    """The least severe class that reads as serious or worse, if the one below it reads as less."""
    if len(order) == 2:
        return order[1]
    for below, entry in pairwise(order):
        if any(map(is_ksi, entry.split("|"))):
            known = (rank(label) is not None for label in below.split("|"))
            return entry if all(known) and not any(map(is_ksi, below.split("|"))) else None
    return None


@cache
def no_label() -> str:
    """A pattern for the cells of a row of totals, or of units such as a dash or (km/h)."""
    totals = "|".join(entry.strip("=*") for entry in lexicon.spelt("labels", "total"))
    return rf"^(|-+|[(\[].*[)\]])$|^({totals})($|[ :(])"
