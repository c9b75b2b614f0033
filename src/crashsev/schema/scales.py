"""Putting the usual severity scales in order."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from crashsev.io import text
from crashsev.io.columns import categories
from crashsev.io.text import Text, label_key

INJURED_RANK, KSI_RANK, FATAL_RANK = 3, 4, 5

_UNKNOWN = rf"{text.MISSING}|unknown|not (known|recorded|reported|stated)|prior to|^u$"
_KSI_AS_ONE = r"\bksi\b|(fatal|killed).*(serious|severe)|(serious|severe).*fatal"
# The first pattern that fits gives the rank, so negations come first. Any other negation has none.
_RANKS = (
    (3, r"non[ -]?fatal"),
    (2, r"non[ -]?(incapacitating|serious|severe|disabling)"),
    (1, r"not evident"),
    (0, r"\b(no|not|non)[ -](apparent |visible |indication of )?injur|uninjured|unhurt"),
    (
        0,
        r"^o\b|^n$|damage|\bpdo\b|^none$|\b(sem|sin) v.c?timas|da[ñn]os|iles[oa]|illes[oi]|indemne",
    ),
    (0, r"sachschaden|unverletzt|mat.riel"),
    (None, r"\b(no|not|non|without|sin|sem|sans|ohne|nicht)\b|\bnon"),
    (4, _KSI_AS_ONE),
    (
        5,
        r"^k\b|fatal|fatais|killed|death|died|dead|muert|fallecid|\bmort|\btu[eé]|t[oö]e?tet|t.dlich|dodelijk"
        r"|zabi[ct]|miertel|死亡|deceased|d[eé]c[eé]d|dec[eè]s|[oó]bito|overleden|\btodes|^tot$",
    ),
    (2, r"treated"),
    (
        4,
        r"^a\b|^si$|serious|severe|incapacitating|disabling|major|hospital|grav[ei]|schwer|ernstig"
        r"|ci[eę][zż]k|重傷",
    ),
    (1, r"^c\b|possible|complaint|minimal"),
    (
        2,
        r"^b\b|^mi$|slight|minor|light|evident|visible|\bleve|l.ger|leicht|liev[ei]|licht|lekk|軽傷",
    ),
    (
        3,
        r"moderate|injury|injured|ferid[oa]|herid[oa]|lesionad|bless[eé]|verletzt|ferit[oi]|letsel",
    ),
)


def rank(label: str) -> int | None:
    # "A minor injury" is not KABCO's A, and "3: SI" is SI.
    key = re.sub(r"^an? (?=\w)|^\d+ ?[:.)-] ?(?=\D)", "", label_key(label))
    return next((rank for rank, pattern in _RANKS if re.search(pattern, key)), None)


def label_counts(column: Text) -> Counter[str]:
    """Rows per label, with spellings merged, less blanks and words for "unknown"."""
    merged = categories(column)
    counts = Counter(dict(zip(merged.labels, merged.counts().tolist())))
    for label in merged.labels:
        if is_unknown(label):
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


def holds_deaths(label: str) -> bool:
    return rank(label) == FATAL_RANK or bool(re.search(_KSI_AS_ONE, label_key(label)))


def is_unknown(label: str) -> bool:
    key = label_key(label)
    return bool(re.search(_UNKNOWN, key)) and key != "none"


def recognised_ksi(order: Sequence[str]) -> str | None:
    """The least severe class that reads as serious or worse, if the one below it reads as less."""
    if len(order) == 2:
        return order[1]
    for below, entry in pairwise(order):
        if any(map(is_ksi, entry.split("|"))):
            known = (rank(label) is not None for label in below.split("|"))
            return entry if all(known) and not any(map(is_ksi, below.split("|"))) else None
    return None


_TOTAL = r"^((grand|sub) ?)?(tota(l|ls|les|le|al)|sum|summe|gesamt|итого)\b"
# What a row of units under the header holds: a dash, (km/h), or in a column of dates dd/mm/yyyy.
NO_LABEL = rf"^(|-+|[(\[].*[)\]])$|{_TOTAL}"
