"""Each column's meaning, taken on its own.

The evidence ranks: the user, a national format, the lexicon if the values agree, the values alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, get_args

from crashsev.io import text
from crashsev.io.headers import find_header
from crashsev.io.text import Table, label_key
from crashsev.schema import lexicon, national, scales
from crashsev.schema.declaration import Kind
from crashsev.schema.meanings import PLACING, SCALES, Holds, Known, Meaning
from crashsev.schema.national import Format
from crashsev.schema.values import KINDS_OF_ROAD, Values
from crashsev.support.errors import InputError

BY_USER, BY_FORMAT = "you said so", "the national format defines it"
BY_HEADER, BY_VALUES = "its header says so, and its values agree", "its values alone show it"
_SEVERAL = 4  # Fewer labels may be the short names of days or months by chance.
_STEM_LETTERS = 4  # So that "opening" stands for "opened".
_PARSED = (Holds.DATES, Holds.POINTS)  # Not even the user can make other values mean these.
_NO_EVIDENCE = "neither its header nor its values are recognised"


@dataclass
class Column:
    """`kind` is how a model reads it, or else why it cannot. `suggested` is what its header may
    mean, and `labels` has the meaning of its codes, where the lexicon knows those.
    """

    values: Values
    meaning: Meaning
    evidence: str
    kind: str
    suggested: list[Meaning]
    labels: dict[str, str]
    is_kept: bool = False
    is_open: bool = False  # Its meaning is being asked about.

    @property
    def may_name_somebody(self) -> bool:
        """Whether nothing but its repeats makes it a crash id, as they would a driver's name."""
        is_named = self.is_given or Meaning.CRASH_ID in self.suggested
        return not (is_named or self.values.are_references)

    @property
    def is_given(self) -> bool:
        return self.evidence in (BY_USER, BY_FORMAT)

    def keep(self, name: str) -> None:
        """As an input, whatever it means."""
        self.kind, self.is_kept = self.values.usable_kind(self.meaning), True
        if self.kind not in get_args(Kind):
            raise InputError(
                f"--input: {name!r} cannot be one, as its values seldom or never repeat"
            )

    def mean(self, meaning: Meaning, evidence: str) -> Self:
        """Change its meaning, on the evidence of the other columns."""
        self.meaning, self.evidence, self.kind = meaning, evidence, self.values.kind(meaning)
        return self


Columns = dict[str, Column]


def recognise(table: Table, format: Format, given: Mapping[str, Meaning]) -> Columns:
    """`table` is decoded, and `given` has the user's meanings by its headers."""
    return {
        name: _column(name, Values(own), format, given.get(name)) for name, own in table.items()
    }


def having(columns: Columns, *meanings: Meaning) -> list[str]:
    """In the order of the meanings, and then of the strength of the evidence."""

    def rank(name: str) -> tuple[int, bool, bool, bool]:
        own, evidence = columns[name].meaning, columns[name].evidence
        return (
            meanings.index(own),
            evidence != BY_USER,
            evidence != BY_FORMAT,
            evidence == BY_VALUES,
        )

    return sorted((name for name in columns if columns[name].meaning in meanings), key=rank)


def _column(header: str, values: Values, format: Format, given: Meaning | None) -> Column:
    suggested, labels = list[Meaning](), _known_codes(header, values)
    if given:
        meaning, evidence = given, BY_USER
        if given.holds in _PARSED and not values.agree_with(given):
            example = f", but the likes of {values.sample[0].as_py()!r}" if values.filled else ""
            raise InputError(f"{header!r} does not hold what the meaning {given} needs{example}")
    elif header in format.meaning_of:
        meaning, evidence = format.meaning_of[header], BY_FORMAT
    elif header in format.outcomes:
        meaning, evidence = Meaning.AFTER_CRASH, BY_FORMAT
    elif header in format.kinds or header in format.references or format.main_fields_only:
        meaning, evidence = Meaning.OTHER, BY_FORMAT
    elif labels:
        meaning, evidence = Meaning.SEVERITY, "its publisher's dictionary gives these codes"
    else:
        suggested = lexicon.header_meanings(header.rpartition(": ")[2])
        meaning, evidence = _inferred(suggested, values)
    kind = _kind_in(format, header, values, meaning) if format.is_national else None
    return Column(values, meaning, evidence, kind or values.kind(meaning), suggested, labels)


def _known_codes(header: str, values: Values) -> dict[str, str]:
    codes = lexicon.severity_codes(header)
    known = set(map(label_key, codes))
    agree = codes and values.are_labels(lambda label: label_key(label) in known)
    return {code: scales.NAMES[said] for code, said in codes.items()} if agree else {}


def _inferred(suggested: list[Meaning], values: Values) -> tuple[Meaning, str]:
    if values.distinct <= KINDS_OF_ROAD:  # A "location" of few values is a kind of place.
        suggested = sorted(suggested, key=lambda one: one.holds == Holds.ROAD_NAMES)
    if Meaning.PERSONAL in suggested[:1]:  # However few the towns, they are where people live.
        suggested = [one for one in suggested if one not in PLACING]
    named = next(filter(values.agree_with, suggested), Meaning.OTHER)
    if named not in SCALES and values.scale and scales.holds_deaths(values.scale[-1]):
        scale = next((one for one in suggested if one in SCALES), None)
        return scale or Meaning.SEVERITY, BY_HEADER if scale else BY_VALUES
    if named.known != Known.CANNOT_TELL:
        return named, BY_HEADER
    if any(one.known == Known.AFTERWARDS for one in suggested):
        return Meaning.AFTER_CRASH, "its header speaks of an outcome"
    if temporal := values.temporal():
        return Meaning.TIME if temporal == "time" else Meaning.DATE, BY_VALUES
    if values.agree_with(Meaning.POINT):
        return Meaning.POINT, BY_VALUES
    for meaning, cycle in ((Meaning.WEEKDAY, "weekdays"), (Meaning.MONTH, "months")):
        if values.are_names_of(cycle) and len(values.places_in(cycle)) > _SEVERAL:
            return meaning, BY_VALUES
    if values.are_labels(lambda label: lexicon.mode(label) is not None) and values.distinct > 1:
        modes = set(map(lexicon.mode, text.levels(values.sample)))
        is_of_people = modes & {"pedestrian", "occupant"}
        return Meaning.ROAD_USER if is_of_people else Meaning.VEHICLE_TYPE, BY_VALUES
    return named, _NO_EVIDENCE if named == Meaning.OTHER else BY_HEADER


def _kind_in(format: Format, header: str, values: Values, meaning: Meaning) -> str | None:
    if header in format.references:
        return "identifier"
    if header in format.outcomes:
        return "outcome"
    if (
        header in format.kinds
        and meaning.known != Known.NO_FACT
        and text.distinct(values.column) > 1
    ):
        return format.kinds[header]
    return "minor" if format.main_fields_only and header not in format.kinds else None


def road_names(table: Table) -> list[str]:
    """In a table of roads, the columns that name them. There, a bare "name" is the road's."""
    columns = recognise(table, national.named("plain"), {})
    worded = [name for name, column in columns.items() if column.values.matches(r"\pL")]
    bare = [name for name in worded if lexicon.is_a_bare_name(name)]
    return [*(name for name in having(columns, Meaning.ROAD) if name in worded), *bare]


def scheme_columns(table: Table) -> dict[str, str | None]:
    """In a table of schemes, the header of each column that is needed, if just one could be it."""
    meanings = {
        "latitude": Meaning.LATITUDE,
        "longitude": Meaning.LONGITUDE,
        "opened": Meaning.DATE,
    }

    def could_be(name: str, header: str) -> bool:
        is_worded_so = any(
            word.startswith(name[:_STEM_LETTERS]) for word in lexicon.words(header).split()
        )
        return is_worded_so or meanings.get(name) in lexicon.header_meanings(header)

    found = {}
    for name in ("name", *meanings):
        others = [header for header in table if could_be(name, header)]
        found[name] = find_header(table, name) or (others[0] if len(others) == 1 else None)
    return found
