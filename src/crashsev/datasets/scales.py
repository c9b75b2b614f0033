"""Putting the usual severity scales in order."""

import re
from collections import Counter

from crashsev.datasets.deriving import categories
from crashsev.reading import text
from crashsev.reading.text import Text, label_key

KSI_RANK = 4

_UNKNOWN = rf"{text.MISSING}|unknown|not (known|recorded|reported|stated)|prior to|^u$"
# The first pattern that fits gives the rank, so negations come first. Any other negation has none.
_RANKS = (
    (3, r"non[ -]?fatal"),
    (2, r"non[ -]?(incapacitating|serious|severe|disabling)"),
    (1, r"not evident"),
    (0, r"\b(no|not|non)[ -](apparent |visible |indication of )?injur|uninjured"),
    (0, r"^o\b|^n$|damage|\bpdo\b|^none$|sem v.timas"),
    (None, r"\b(no|not|non|without)\b|\bnon"),
    (4, r"\bksi\b|(fatal|killed).*(serious|severe)|(serious|severe).*fatal"),
    (5, r"^k\b|fatal|fatais|killed|death|died|dead"),
    (4, r"^a\b|serious|severe|incapacitating|disabling|major|hospital"),
    (1, r"^c\b|possible|complaint|minimal"),
    (2, r"^b\b|slight|minor|light|evident|visible"),
    (3, r"moderate|injury|injured|feridas"),
)


def rank(label: str) -> int | None:
    key = re.sub(r"^an? (?=\w)", "", label_key(label))  # "A minor injury" is not KABCO's A.
    return next((rank for rank, pattern in _RANKS if re.search(pattern, key)), None)


def label_counts(column: Text) -> Counter[str]:
    """Rows per label, with spellings merged, less blanks and words for "unknown"."""
    merged = categories(column)
    counts = Counter(dict(zip(merged.labels, merged.counts().tolist())))
    for label in merged.labels:
        key = label_key(label)
        if re.search(_UNKNOWN, key) and key != "none":
            del counts[label]
    return counts


def usual_order(column: Text) -> list[str] | None:
    """The labels, least severe first, if they make one of the usual scales.

    A stray label in under 1 row in 200, such as a spreadsheet's "Total", is no part of the scale.
    """
    counts = label_counts(column)
    stray = max(1, counts.total() / 200)
    return in_usual_order(
        [label for label, n in counts.items() if rank(label) is not None or n > stray]
    )


def in_usual_order(labels: list[str]) -> list[str] | None:
    """These labels, least severe first, if each has a place of its own on a usual scale."""
    known = {label: place for label in labels if (place := rank(label)) is not None}
    if len(set(known.values())) < max(2, len(labels)):
        return None
    if set(map(label_key, known)) <= {"a", "b", "c"}:  # Without K or O, they could run either way.
        return None
    return sorted(known, key=known.__getitem__)


def is_ksi(label: str) -> bool:
    return (rank(label) or 0) >= KSI_RANK


def default_ksi(order: list[str]) -> str:
    """The least severe class that is serious or worse, or else the most severe."""
    return next((entry for entry in order[1:] if any(map(is_ksi, entry.split("|")))), order[-1])
