"""The words of police files, from one TOML file per language. `en.toml` explains the format.

A file may mix languages, so all are searched together. The values then weed out false friends.
"""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.schema.meanings import ADDRESS, COORDINATES, INJURY_COUNTS, OUTCOMES, WHEN, Meaning

FOLDER = Path(__file__).parent
MODES = ("pedestrian", "cyclist", "motorcyclist", "e_scooter", "larger_vehicle", "car", "occupant")
# A count, a place or a target rests on these, so no word of their headers may go unexplained.
_WHOLE_HEADER = {Meaning.CRASH_ID, Meaning.ROW_ID, Meaning.PARTY_ID, Meaning.WEIGHT, Meaning.PSU}
_WHOLE_HEADER |= {Meaning.STRATUM, Meaning.INVOLVES, *WHEN, *COORDINATES, *ADDRESS}
# Among terms for different words of a header, the lowest wins. Any other meaning has 0.
_PRECEDENCE = {Meaning.PERSONAL: -5, Meaning.SURROUNDINGS: -4, Meaning.AFTER_CRASH: -1}
_PRECEDENCE |= dict.fromkeys(OUTCOMES, -2)
_PRECEDENCE |= dict.fromkeys([Meaning.SLIGHTLY_INJURED, Meaning.SERIOUSLY_INJURED], -3)
_PRECEDENCE |= {Meaning.IDENTIFIER: 1, Meaning.CODE: 2, Meaning.QUANTITY: 3}
_EXPLAINED = False, False  # The start of the rank of a term that accounts for the whole header.
_SHORTEST_PART = 3  # Of a header whose words are run together. Shorter ones turn up by chance.
_MOST_PARTS = 3  # With more, almost any long word could be cut into known ones.
_CODE_DIGITS = 3  # A longer number may be somebody's own.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Kana, Han and Hangul.
_PLAIN_LETTERS = str.maketrans("łıøđ", "liod")


@lru_cache(maxsize=2**16)
def words(phrase: str) -> str:
    """`CrashID_2` as `crash id 2`: in lower case, and without accents or marks."""
    bare = "".join(map(_bare, unicodedata.normalize("NFKC", phrase)))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", bare)
    found = re.findall(rf"\d+|[{_UNSPACED}]+|[^\W\d_{_UNSPACED}]+|#", spaced)
    return " ".join(found).casefold().translate(_PLAIN_LETTERS)


@cache
def _bare(letter: str) -> str:
    if unicodedata.combining(letter):
        return ""
    return letter if re.match(f"[{_UNSPACED}]", letter) else unicodedata.normalize("NFD", letter)[0]


@dataclass(frozen=True)
class Term:
    """An entry of the list `key`. Each of its `parts` has to be found, in any order."""

    key: str
    parts: tuple[str, ...]
    whole: bool

    def covers(self, phrase: str) -> frozenset[int]:
        """The places of the letters that it accounts for, or none if it is not in the phrase."""
        if phrase.replace(" ", "") == "".join(self.parts).replace(" ", ""):
            return _letters(phrase)
        found = [list(_pattern(part).finditer(phrase)) for part in self.parts]
        places = (at for own in found for one in own for at in range(*one.span()))
        return _letters(phrase).intersection(places) if all(found) else frozenset()


# A term, and the places of the letters that it accounts for.
_Match = tuple[Term, frozenset[int]]


@lru_cache(maxsize=2**12)
def header_meanings(header: str) -> list[Meaning]:
    """What the header may mean, the likeliest first. Its words may have been run together."""
    phrase = words(header)
    ranked = _ranked(phrase)
    if not (ranked and ranked[0][0][:2] == _EXPLAINED):
        parted = _ranked(
            " ".join(part for word in phrase.split() for part in _parts(word) or [word])
        )
        ranked = parted if parted and parted[0][0][:2] == _EXPLAINED else ranked
    return list(dict.fromkeys(meaning for _, meaning in ranked))


def _parts(word: str, most: int = _MOST_PARTS) -> list[str]:
    """`fatalpassenger` as the known words that it is made of, if it is."""
    if word in _vocabulary():
        return [word]
    for cut in range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 1, -1) if most > 1 else ():
        if word[:cut] in _vocabulary() and (rest := _parts(word[cut:], most - 1)):
            return [word[:cut], *rest]
    return []


@cache
def _vocabulary() -> set[str]:
    terms = (
        term for section in ("headers", "words") for own in _terms(section).values() for term in own
    )
    return {word.strip("*") for term in terms for part in term.parts for word in part.split()}


def _ranked(phrase: str) -> list[tuple[tuple[bool, bool, int, int], Meaning]]:
    found = _matches("headers", phrase)
    initials = {one.start() for one in re.finditer(r"\b[a-z]\b", phrase)}  # As in C_YEAR.
    spare = _letters(phrase, digits=False) - _covered(phrase, "filler") - initials

    def is_explained(term: Term, places: frozenset[int]) -> bool:
        """Some headers take two terms, as `cyclists killed` and `street address` do."""
        whom = [own for one, own in found if one.key == Meaning.INVOLVES]
        keys = INJURY_COUNTS if term.key in INJURY_COUNTS else [term.key] * (term.key in ADDRESS)
        others = [own for one, own in found if one.key in keys]
        return not spare.difference(places, *others, *(whom if term.key in INJURY_COUNTS else ()))

    ranked = []
    usable = [
        (term, places)
        for term, places in found
        if is_explained(term, places) or not (term.whole or term.key in _WHOLE_HEADER)
    ]
    for term, places in usable:
        meaning, is_partial = Meaning(term.key), not is_explained(term, places)
        is_within_another = any(places < other for _, other in usable)
        rank = is_within_another, is_partial, _PRECEDENCE.get(meaning, 0), -len(places)
        if is_partial and meaning in OUTCOMES:  # Whose is not known: it may be a vehicle's.
            ranked.append((rank, Meaning.AFTER_CRASH))
        ranked.append((rank, meaning))
    return sorted(ranked)


@lru_cache(maxsize=2**14)
def severities(label: str) -> frozenset[str]:
    """The lists under `[severity]` that a label is in, unless it has a stray negation."""
    phrase = words(label)
    found = _label_matches("severity", phrase)
    if _covered(phrase, "negation").difference(*(own for _, own in found)):
        return frozenset()
    return _widest_keys(found)


@lru_cache(maxsize=2**14)
def is_label(kind: str, label: str) -> bool:
    """Whether it is in this list under `[labels]`, such as "unknown" or "yes"."""
    return any(term.key == kind for term, _ in _label_matches("labels", words(label)))


@lru_cache(maxsize=2**12)
def place_in(cycle: str, label: str) -> int | None:
    """A label's place among the "months" or the "weekdays", from 0 for January or Monday."""
    phrase = words(label)
    bare = phrase.strip("0123456789 ")  # As in "1 - Sunday", but 1月 is no Monday.
    return _cycle(cycle).get(bare if len(bare) > 1 else phrase)


@lru_cache(maxsize=2**12)
def mode(label: str) -> str | None:
    """The list under `[modes]` that a label is in. Of several, the most exposed wins."""
    phrase = words(label)
    letters = _letters(phrase, digits=False)
    found = _label_matches("modes", phrase)
    if _covered(phrase, "negation") and not any(letters <= own for _, own in found):
        found = [(term, own) for term, own in found if term.key != "occupant"]  # A "non-motorist".
    said = _widest_keys(found)
    return next((one for one in MODES if one in said), None)


def is_a_term(label: str) -> bool:
    """Whether it is a short code, or all words for a severity, for "unknown" and the like."""
    phrase = words(label)
    found = (own for section in ("severity", "labels") for _, own in _matches(section, phrase))
    return _letters(phrase) <= frozenset().union(*found) or (
        phrase.isdigit() and len(phrase) <= _CODE_DIGITS
    )


def is_a_bare_name(header: str) -> bool:
    """Whether it is the word for "name", in some language."""
    return words(header) in map(words, spelt("words", "name"))


def adds_nothing(word: str) -> bool:
    """Whether it is a filler, or only says that its column is a reference."""
    return bool(_covered(word, "filler")) or Meaning.IDENTIFIER in header_meanings(word)


def severity_codes(header: str) -> dict[str, str]:
    """Each code's severity, if a publisher's dictionary gives them for this very header."""
    books = (book for language in languages() for book in language.get("codes", {}).items())
    return next((codes for name, codes in books if words(name) == words(header)), {})


def spelt(section: str, key: str) -> list[str]:
    """One list's entries in all languages, as they were typed."""
    return [one for language in languages() for one in language.get(section, {}).get(key, [])]


def missing(column: text.Text) -> np.ndarray:
    """For each level, whether it stands for "no value"."""
    bare = pc.utf8_lower(pc.utf8_trim(column.dictionary, "(<>)"))
    is_worded = pc.is_in(bare, _words_for_missing()).to_numpy(zero_copy_only=False)
    return is_worded | text.matching(column, text.MISSING)


@cache
def _words_for_missing() -> pa.Array:
    entries = [entry.lstrip("=").lower() for entry in spelt("labels", "unknown")]
    return pa.array([*entries, *map(words, entries)])


@cache
def languages() -> list[dict[str, Any]]:
    return [tomllib.loads(path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.toml"))]


@cache
def _cycle(name: str) -> dict[str, int]:
    """Without the abbreviations that stand for different things in different languages."""
    places = defaultdict(set)
    for language in languages():
        for place, names in enumerate(language.get("calendar", {}).get(name, [])):
            for one in names:
                places[words(one)].add(place)
    return {one: min(own) for one, own in places.items() if len(own) == 1}


@cache
def _terms(section: str) -> dict[str, list[Term]]:
    """By the letters with which they start, so that a phrase is tried against few of them."""
    terms, negations = defaultdict(list), set(map(words, spelt("words", "negation")))
    entries = (item for language in languages() for item in language.get(section, {}).items())
    for key, entry in dict.fromkeys((key, one) for key, own in entries for one in own):
        parts = " ".join("*".join(map(words, one.split("*"))) for one in entry.split()).split()
        start = max(parts[0].split("*"), key=len)
        if negations.intersection(parts):  # "No injury" is not in "Injury, no death".
            parts = [" ".join(parts)]
        terms[start].append(Term(key, tuple(parts), entry.startswith("=")))
    return terms


def _matches(section: str, phrase: str) -> list[_Match]:
    def candidates() -> Iterator[Term]:
        for start, own in _terms(section).items():
            yield from own if start in letters else ()

    letters = phrase.replace(" ", "")
    return [(term, places) for term in candidates() if (places := term.covers(phrase))]


def _label_matches(section: str, phrase: str) -> list[_Match]:
    """Less any term that has to be the whole label, and is not."""
    letters = _letters(phrase, digits=False)
    found = _matches(section, phrase)
    return [(term, places) for term, places in found if letters <= places or not term.whole]


def _widest_keys(found: list[_Match]) -> frozenset[str]:
    """Those of the terms that lie within no other, as "injury" does in "no injury"."""
    return frozenset(term.key for term, own in found if not any(own < other for _, other in found))


def _covered(phrase: str, key: str) -> frozenset[int]:
    return frozenset().union(*(own for term, own in _matches("words", phrase) if term.key == key))


def _letters(phrase: str, digits: bool = True) -> frozenset[int]:
    skipped = " " if digits else " 0123456789"
    return frozenset(at for at, letter in enumerate(phrase) if letter not in skipped)


@cache
def _pattern(part: str) -> re.Pattern[str]:
    """A whole word, in which `*` stands for any letters. Some scripts have no whole words."""
    body = re.escape(part).replace(r"\*", r"\w*")
    return re.compile(body if re.search(f"[{_UNSPACED}]", part) else rf"(?<!\S){body}(?!\S)")
