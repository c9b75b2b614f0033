"""National formats. Each is a folder in formats/: a format.toml with the keys of `Format`, and a
codes.csv with each field's codes and labels. A code that means "unknown" has no label.
"""

import csv
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from crashsev.io import text
from crashsev.io.headers import select
from crashsev.io.text import Table, Text, header_key, label_key
from crashsev.schema.declaration import Kind
from crashsev.schema.formats.rules import Age, OnFoot, Recode, Refusal, VehicleField, negative
from crashsev.schema.meanings import COORDINATES, Meaning
from crashsev.support.errors import InputError, nearest, quoted
from crashsev.support.validation import StrictModel

_FOLDER = Path(__file__).with_name("formats")
_AREA_CODE = r"[A-Za-z]\d{8}"
_SIGNATURE_FIELDS = 3  # Another publisher may use one or two of the same headers.
_MOST_LEVELS = 20_000  # That are looked at one by one for a code for "unknown".


class TableSpec(StrictModel):
    """The fields by which the table is known, and those that identify one of its rows."""

    has: list[str]
    key: list[str]
    first_row: bool = False  # If rows share a key, the first is joined and the rest are counted.
    target_only: bool = False  # Who is in it depends on their injuries, so it is never linked to.


class Target(StrictModel):
    field: str
    order: list[str]
    ksi: str
    adjusted: "Adjusted | None" = None


class Adjusted(StrictModel):
    """A field that marks a newer way of recording severity, and one that corrects for it: the
    chance that a row which is not fatal would have been recorded as serious.
    """

    recording: str
    serious: str


class Exposure(StrictModel):
    """How `exposure.py` describes a crash by its vehicles and casualties."""

    age: str
    road_user: str
    vehicle: str
    most_exposed_first: list[str]
    heaviest_first: list[str]
    of_casualty: dict[str, str]
    of_vehicle: dict[str, str]
    counts: dict[str, tuple[str, str]]


class Format(StrictModel):
    """With no keys, this is the plain format, which changes nothing."""

    name: str = "plain"
    credit: str = ""
    caution: str = ""
    codes: str = ""  # The format whose code book it shares.
    signature: list[str] = []  # A table with three of these fields is in this format.
    main_fields_only: bool = False  # Other fields and tables are not used, as many are outcomes.
    one_row_per_crash: bool = False  # So no two rows share one, even where the file has no ids.
    day_first: bool | None = None
    missing: str = "(?!)"  # A pattern for "unknown" in any field.
    unknown: dict[str, list[str]] = {}
    numbers: list[str] = []
    units: dict[str, str] = {}
    # Each road's class and number, and the classes that are written before a number.
    roads: list[tuple[str, str]] = []
    road_prefixes: dict[str, str] = {}
    references: list[str] = []  # Fields that name a record, a road or a small area.
    outcomes: list[str] = []
    areas: list[str] = []
    coordinates: tuple[str, str] | None = None
    crs: str | None = None  # Of its projected coordinates.
    meanings: dict[Meaning, list[str]] = {}  # The most telling field first.
    weight: str | None = None
    made_of: dict[Literal["date", "time"], list[str]] = {}
    older: str = ""  # The ending of a field's finer twin, which wins where it is filled in.
    unsigned: list[str] = []  # Negative numbers, such as longitudes, that may lack their sign.
    rewrites: dict[str, str] = {}  # Within a header's letters and digits.
    aliases: dict[str, str] = {}
    stands_for: dict[str, list[str]] = {}
    tables: dict[str, TableSpec] = {}  # The crashes first.
    targets: list[Target] = []  # The default first.
    recodes: list[Recode] = []
    refusal: Refusal | None = None
    age: Age | None = None
    on_foot: OnFoot | None = None
    exposure: Exposure | None = None

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_national(self) -> bool:
        return bool(self.signature)

    @property
    def crash_id(self) -> str | None:
        return next((table.key[0] for table in self.tables.values()), None)

    @cached_property
    def book(self) -> dict[str, dict[str, str]]:
        book: dict[str, dict[str, str]] = {}
        for field, code, label in _codes(self.codes or self.name) if self.is_national else []:
            book.setdefault(field, {})[label_key(code)] = label
        book.pop("area", None)
        return book

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """Of the main fields."""
        kinds: dict[str, Kind] = {"date": "date", "time": "time"} if self.is_national else {}
        kinds.update((field, "category") for field in self.book)
        kinds.update((field, "number") for field in self.numbers)
        for name, rule in self.derived.items():
            kinds[name] = "number" if isinstance(rule, Age) else "category"
        return kinds

    @cached_property
    def derived(self) -> dict[str, Age | VehicleField]:
        """The columns that are made once the tables are linked. Each replaces its first source."""
        ages = {"age": self.age} if self.age else {}
        return {**ages, **(self.on_foot.columns() if self.on_foot else {})}

    def sources(self, names: Iterable[str]) -> list[str]:
        """The fields that any derived columns among these are made from."""
        return [f for name in names if name in self.derived for f in self.derived[name].sources]

    def with_derived(self, kinds: Mapping[str, str]) -> dict[str, str]:
        """With the columns that can be derived from these, whose sources become "replaced"."""
        found = dict(kinds)
        for name, rule in self.derived.items():
            if kinds.keys() >= set(rule.sources):
                found |= {name: self.kinds[name], rule.sources[0]: "replaced"}
        return found

    def derive(self, table: Table, required: Collection[str]) -> Table:
        """A linked table with the columns that can be derived from it. A file's own one is kept."""
        return table | {
            name: rule.of(select(table, rule.sources))
            for name, rule in self.derived.items()
            if name not in table and (name in required or table.keys() >= set(rule.sources))
        }

    @cached_property
    def meaning_of(self) -> dict[str, Meaning]:
        """By field. Of those that share a meaning, the most telling comes first."""
        return {field: meaning for meaning, fields in self.meanings.items() for field in fields}

    def field(self, header: str) -> str:
        """The field that a header stands for, or the header itself if it is not the format's."""
        return _field(self, header) if self.is_national else header

    def among(self, fields: Collection[str]) -> Callable[[str], bool]:
        """A test for the headers that these fields are read from."""
        names = {self.field(name) for name in fields}
        names |= {part for name, parts in self.made_of.items() if name in names for part in parts}
        for rule in (rule for rule in self.recodes if rule.field in names):
            names |= {*rule.when, rule.by or rule.field}
        names |= {name for name, parts in self.stands_for.items() if names & set(parts)}
        names |= set(self.refusal.signs if self.refusal else ())
        keys = {header_key(name.removesuffix(self.older)) for name in names}
        return lambda header: header_key(self.field(header).removesuffix(self.older)) in keys

    def rename(self, table: Table) -> Table:
        return {self.field(header): column for header, column in table.items()}

    def decode(self, table: Table, notes: dict[str, int]) -> Table:
        """With labels for codes. `notes` gains a count of rows for whatever is worth saying."""
        if not self.is_national:
            return table
        table = self.rename(table)
        if self.refusal:
            self.refusal.check(table)
        for rule in self.recodes:
            if (recoded := rule.apply(table)) and rule.note:
                _note(notes, rule.note, recoded)
        for name, parts in self.stands_for.items():
            if name in table:
                table = dict.fromkeys(parts, table.pop(name)) | table
        decoded: Table = {}
        for name in sorted(table, key=lambda name: name != name.removesuffix(self.older)):
            field, column = name.removesuffix(self.older), table[name]
            if field in self.book or field in self.unknown or self._may_be_missing(field, column):
                column = text.relabel(column, _labeller(self, field))
            if field in self.unsigned:
                column = negative(column)
            if field in decoded:
                column = text.where(text.blank(column), decoded[field], column)
            decoded[field] = column
        for field in decoded.keys() & self.book.keys():
            for level in dict.fromkeys(text.levels(column := decoded[field])):
                if level.startswith("Code ") and (rows := text.is_among(column, [level]).sum()):
                    _note(notes, f"with {field} {level[5:]}, which the code book lacks", rows)
        for name, parts in self.made_of.items():
            if name not in decoded and decoded.keys() >= set(parts):
                padded = [text.relabel(decoded[part], lambda v: v and v.zfill(2)) for part in parts]
                decoded[name] = text.joined(padded, "-" if name == "date" else ":")
        return decoded

    def label(self, field: str, value: str) -> str:
        """The label for a code, or for another spelling of that label."""
        return _labeller(self, self.field(field))(value) if self.is_national else value

    @cached_property
    def area_names(self) -> dict[str, str]:
        return dict(_areas(self.name)) if self.areas else {}

    def in_areas(self, table: Table, areas: Iterable[str]) -> np.ndarray:
        """Which rows lie in these areas, by any of the names and codes that each has had."""
        known = _areas(self.name)
        names = {name.casefold(): name for _, name in known}
        wanted = set()
        for area in areas:
            if not (re.fullmatch(_AREA_CODE, area) or area.casefold() in names):
                raise InputError(f"{area!r} is no local authority. {nearest(area, names.values())}")
            wanted.add(area.casefold())
        pairs = [{code.casefold(), name.casefold()} for code, name in known]
        for _ in range(3):  # From a name to its code, to that code's other names, to their codes.
            wanted = wanted.union(*(pair for pair in pairs if pair & wanted))
        inside = [text.is_among(table[field], wanted) for field in self.areas if field in table]
        return np.any([*inside, np.zeros(text.n_rows(table), bool)], axis=0)

    def _may_be_missing(self, field: str, column: Text) -> bool:
        """Coordinates have too many levels to look at one by one, and no code but `unknown`."""
        is_place = self.meaning_of.get(field) in COORDINATES
        return field in self.numbers and len(column.dictionary) < _MOST_LEVELS and not is_place


@cache
def named(name: str) -> Format:
    if name == "plain":
        return Format()
    if name not in names():
        raise InputError(f"format should be one of {quoted(['plain', *names()])}, not {name!r}")
    content = tomllib.loads((_FOLDER / name / "format.toml").read_text("utf-8"))
    return Format.parse(content | {"name": name}, f"the format {name}")


def names() -> list[str]:
    return sorted(path.parent.name for path in _FOLDER.glob("*/format.toml"))


def recognise(tables: Iterable[Iterable[str]]) -> Format:
    """The format that any of these tables' headers show."""
    for headers in tables:
        for format in map(named, names()):
            if (
                len(set(format.signature).intersection(map(format.field, headers)))
                >= _SIGNATURE_FIELDS
            ):
                return format
    return named("plain")


@cache
def _codes(name: str) -> list[list[str]]:
    with (_FOLDER / name / "codes.csv").open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def _areas(name: str) -> list[tuple[str, str]]:
    """Each code and name that a local authority has had."""
    return [(code, label) for field, code, label in _codes(name) if field == "area"]


@cache
def _fields(format: Format) -> dict[str, str]:
    parts = (part for parts in format.made_of.values() for part in parts)
    has = (field for table in format.tables.values() for field in table.has)
    others = (*format.references, *format.outcomes, *format.signature, *format.stands_for)
    signs = format.refusal.signs if format.refusal else ()
    fields = (*format.kinds, *format.meaning_of, *others, *parts, *has, *signs)
    return {header_key(field): field for field in fields} | format.aliases


@lru_cache(maxsize=2**12)
def _field(format: Format, header: str) -> str:
    key, fields, older = header_key(header), _fields(format), header_key(format.older)
    for old, new in format.rewrites.items():
        key = key.replace(old, new)
    if key not in fields and key.removesuffix(older) in fields:
        return fields[key.removesuffix(older)] + format.older
    return fields.get(key, header)


@cache
def _labeller(format: Format, field: str) -> Callable[[str], str]:
    book = format.book.get(field, {})
    known = {label_key(label): label for label in book.values()} | book
    unknown = set(map(float, format.unknown.get(field, [])))

    @lru_cache(maxsize=2**12)
    def label(value: str) -> str:
        key = label_key(value)
        if key in known:
            return known[key]
        is_code = re.fullmatch(r"\d+(\.\d+)?", key)
        if re.fullmatch(format.missing, key) or (is_code and float(key) in unknown):
            return ""
        return f"Code {key}" if book and is_code else value

    return label


def _note(notes: dict[str, int], what: str, rows: int) -> None:
    notes[what] = notes.get(what, 0) + int(rows)
