"""A data set's declaration: where its files are and what its columns mean."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    field_validator,
    model_validator,
)

from crashsev.io.archives import exists
from crashsev.io.dates import TimeForm
from crashsev.io.files import read_yaml
from crashsev.io.numbers import DecimalMark
from crashsev.schema.bases import extended
from crashsev.schema.column_names import ColumnName, Link, TableName
from crashsev.schema.meanings import Meaning
from crashsev.schema.options import known_day, known_encoding, known_timezone
from crashsev.support.validation import Share, SplitBy, StrictModel

MAX_CLASSES = 12
BLANK = "(blank)"
DEFAULT_MIRROR = "../shared/data"

Kind = Literal["category", "number", "date", "time", "datetime"]
Day = Annotated[str, BeforeValidator(known_day)]
Timezone = Annotated[str, AfterValidator(known_timezone)]
# A data set's files, by table.
Paths = dict[str, list[Path]]


class File(StrictModel):
    """`path` is relative to the mirror, unless it is absolute."""

    path: str
    table: TableName = "crashes"
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    mendeley: str | None = None
    urls: list[str] = []

    @model_validator(mode="after")
    def _downloads_are_pinned(self) -> Self:
        if (self.urls or self.mendeley) and not self.sha256:
            raise ValueError("a file with addresses needs its sha256")
        return self


class DfT(StrictModel):
    """An extract of the Department for Transport's STATS19 files."""

    years: list[Annotated[int, Field(ge=1979)]] = Field(min_length=1)
    areas: list[str] = []
    linked: bool = False
    address: str = "https://data.dft.gov.uk/road-accidents-safety-data"


class Simulation(StrictModel):
    rows: Annotated[int, Field(ge=100, le=20_000_000)] = 8000
    seed: Annotated[int, Field(ge=0)] = 0


class Notation(StrictModel):
    """How a column is spelt. `time` says what a bare number means: 935, 9 or 0.399.

    A column of `thousands` has whole numbers that reach 1,000, so no mark in it is a decimal one.
    """

    day_first: bool | None = None
    decimal: DecimalMark | None = None
    thousands: bool | None = None
    unit: str | None = None
    time: TimeForm | None = None
    timezone: str | None = None


class Source(StrictModel):
    credit: str = ""
    """The data's publisher and licence, for the report."""
    files: list[File] = []
    """Each has a `path`, which is absolute, beside the declaration, or in the mirror. It may have a
    `sha256`, `urls`, a `mendeley` listing, and the name of its `table`.
    """
    dft: DfT | None = None
    """In place of `files`: an extract of the Department for Transport's, as in the example below.
    """
    simulate: Simulation | None = None
    """In place of `files`: made-up crashes, as `{rows, seed}`."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        """Or none, if the rows came as a data frame."""
        if sum(map(bool, (self.files, self.dft, self.simulate))) > 1:
            raise ValueError("give exactly one of files, dft and simulate")
        return self


class Declaration(Source):
    """docs/declaration.md is made from the docstrings."""

    title: str = "Crash records"
    """The report's."""
    area: str | None = None
    """The place's name, for the brief's title."""
    format: str = "plain"
    """`plain`, `stats19`, `fars`, `crss`, `baac`, `unfallatlas` or `switrs`."""
    table: TableName = "crashes"
    """The table that holds the target."""
    links: list[Link] = []
    """For each other table, `{table, on: {our column: its column}, many}`. If a table lacks the
    crash's id, `through` is its link to a table that has that id, as from people to their vehicles.
    """
    link_by_file: bool = False
    """Whether each table's nth files are linked on their own, as when ids restart each year."""
    row: str = "crash"
    """What a row is, such as `crash` or `person`."""
    target: str
    """The severity column."""
    order: list[str] = Field(min_length=2, max_length=MAX_CLASSES)
    """Its classes, least severe first. `a|b` merges two labels."""
    ksi: str
    """The least severe class that counts as killed or seriously injured."""
    set_aside: list[str] = []
    """The target's labels that are no class, which `evaluate` then accepts."""
    counts: dict[str, list[str]] = {}
    """In place of a severity column: `{class: [the columns that count it]}`."""
    weight: str | None = None
    """The column of a survey's sampling weights."""
    only: dict[str, list[str]] = {}
    """`{column: [values]}` of the rows to keep."""
    since: Day | None = None
    """The first year, month or day to keep."""
    until: Day | None = None
    """The last."""
    meanings: dict[str, Meaning] = {}
    """`{column: meaning}`. They supply `group`, `date` and `coordinates` where those are absent. A
    column with no entry is recognised as usual.
    """
    renamed: dict[str, dict[str, str]] = {}
    """`{table: {header in some files: header in this declaration}}`."""
    keep: list[str] = []
    """Inputs that stay although their meaning, such as `after_crash`, rules them out."""
    key: list[str] = []
    """The columns that identify a row. `predict` copies those that are ids."""
    group: list[str] = []
    """The columns that identify a crash."""
    moment: list[str] = []
    """Columns whose equal rows stay on one side of a split, but count as separate crashes."""
    date: str | None = None
    """The column of the crash's date."""
    coordinates: tuple[str, str] | None = None
    """The columns `[latitude, longitude]` or `[northing, easting]`."""
    crs: str | None = None
    """The system of projected coordinates, such as `EPSG:27700`."""
    inputs: dict[str, Kind] = Field(min_length=1)
    """Each column's kind: `category`, `number`, `date` (month and weekday), `time` (hour) or
    `datetime`. A linked one is named `table: column`, and a summary ends in `= level`, `(min)`,
    `(max)` or `(rows)`. The models get them in this order.
    """
    left_out: dict[str, str] = {}
    """Why each other column is no input, for the report."""
    labels: dict[str, dict[str, str]] = {}
    """Replacements, as `{column: {old: new}}`."""
    unknown: dict[str, list[str]] = {}
    """Each column's codes for unknown, as in `{age: ['999']}`."""
    require: list[str] = []
    """A row is dropped if one of these columns is blank."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    decimal: DecimalMark | None = None
    """The decimal mark."""
    encoding: str | None = None
    """That of text files, such as `cp1251`."""
    timezone: Timezone | None = None
    """The zone in which to read times that are in UTC."""
    forms: dict[str, Notation] = {}
    """How the training file spelt each column: `day_first`, `decimal`, `thousands`, `unit`, `time`
    and `timezone`.
    """
    split_by: SplitBy = "crash"
    """Its own choice for `split.by`."""
    test_size: Share = 0.2
    """Its own choice for `split.test_size`."""
    resampler: str | None = None
    """What the resampler `paper` means for it."""
    costs: list[list[NonNegativeFloat]] | None = None
    """For `best.rule: least_cost`: a row for each true class, a column for each predicted one."""
    borrow: Source | None = None
    """Other areas' crashes to borrow from: a built-in data set's name, or `{files}` or `{dft}` with
    their `credit`.
    """

    @model_validator(mode="before")
    @classmethod
    def _may_have_a_base(cls, content: Any) -> Any:
        return extended(content)

    @field_validator("borrow", mode="before")
    @classmethod
    def _borrow_by_name(cls, source: Any) -> Any:
        if not isinstance(source, str):
            return source
        declared = extended({"base": source})
        return {key: value for key, value in declared.items() if key in Source.model_fields}

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        return name and known_encoding(name)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        n = len(self.order)
        if len(set(self.classes)) < n:
            raise ValueError("order names a class twice")
        if self.ksi not in self.order[1:]:
            raise ValueError(f"ksi should be one of {self.order[1:]}")
        if self.target in (*self.inputs, *self.group, *self.moment):
            raise ValueError(f"the target {self.target!r} cannot be an input or identify a crash")
        if self.costs and [len(row) for row in self.costs] != [n] * n:
            raise ValueError(f"costs needs {n} rows (the true class) of {n} (the predicted one)")
        if self.weight in self.inputs:
            raise ValueError(f"the weight {self.weight!r} cannot be an input")
        if counted := [
            name for names in self.counts.values() for name in names if name in self.inputs
        ]:
            raise ValueError(f"{counted[0]!r} makes the target, so it cannot be an input")
        if self.counts and list(self.counts) not in (self.order, self.order[1:]):
            raise ValueError("counts needs the classes of order in turn, with or without the first")
        return self

    def as_written(self) -> dict[str, Any]:
        """For a YAML file: the keys that differ from their defaults, and those often edited."""
        everything = self.model_dump(mode="json")
        shown = {
            key: everything[key] for key in ("title", "row", "target", "order", "ksi", "group")
        }
        return shown | self.model_dump(mode="json", exclude_defaults=True)

    def column(self, name: str) -> ColumnName:
        """Where the named column comes from."""
        return ColumnName.parse(name, self.links)

    def meaning(self, name: str) -> Meaning:
        """That of a column, of a summary of it, or of the part of a date that an input holds."""
        if name in self.meanings:
            return self.meanings[name]
        if (made := self.column(name)).summary:
            return self.meanings.get(made.source, Meaning.OTHER)
        column, _, part = name.removesuffix(")").rpartition(" (")
        is_temporal = self.inputs.get(column) in ("date", "time", "datetime")
        is_derived = is_temporal and part in (Meaning.MONTH, Meaning.WEEKDAY, Meaning.HOUR)
        return Meaning(part) if is_derived else Meaning.OTHER

    def columns(self, among: Iterable[str], *meanings: Meaning) -> list[str]:
        """Those with any of these meanings, in the order of the meanings and then as declared."""
        declared = {name: place for place, name in enumerate(self.meanings)}
        found = {name: own for name in among if (own := self.meaning(name)) in meanings}
        return sorted(
            found, key=lambda n: (meanings.index(found[n]), declared.get(n, len(declared)))
        )

    @property
    def other_tables(self) -> set[str]:
        named = {link.table for link in self.links} | {file.table for file in self.files}
        return named - {self.table}

    @property
    def is_dated(self) -> bool:
        """Whether each row has a date, in one column or in three."""
        parts = {Meaning.YEAR, Meaning.MONTH, Meaning.DAY}
        said = set(self.meanings.values())
        return bool(self.date) or Meaning.DATE in said or parts <= said

    def reasons(self) -> dict[str, list[str]]:
        """The columns that are left out, by reason."""
        found: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            found.setdefault(reason, []).append(name)
        return found

    def with_siblings(self, reasons: dict[str, str]) -> dict[str, str]:
        """These leaks, and every other summary of the same columns.

        If a table's very rows give the target away, as those of the injured do, all of it goes.
        """
        leaking = {
            (c.table, c.column): name for name in reasons if (c := self.column(name)).summary
        }
        siblings = {}
        for name in self.inputs:
            if not (made := self.column(name)).summary:
                continue
            if (made.table, "") in leaking:
                siblings[name] = f"whether a row has any {made.table} at all gives the target away"
            elif leak := leaking.get((made.table, made.column)):
                siblings[name] = f"it is made from the same column as {leak!r}"
        return siblings | reasons

    def without_paths(self) -> Self:
        """With each absolute path cut to the file's name, for what leaves the user's machine."""

        def cut(source: Any) -> Any:
            files = [
                file.model_copy(update={"path": Path(file.path).name})
                if Path(file.path).is_absolute()
                else file
                for file in source.files
            ]
            return source.model_copy(update={"files": files})

        return cut(self).model_copy(update={"borrow": self.borrow and cut(self.borrow)})

    @property
    def classes(self) -> list[str]:
        """The classes' names, least severe first."""
        return [" or ".join(label or BLANK for label in entry.split("|")) for entry in self.order]

    @property
    def options(self) -> Notation:
        """What the user has said of the spelling."""
        return Notation(day_first=self.day_first, decimal=self.decimal, timezone=self.timezone)

    @property
    def first_ksi(self) -> int:
        return self.order.index(self.ksi)

    @property
    def paper(self) -> str:
        """What the resampler `paper` means: the declared one, or else that of the paper with the
        same task. The York paper has two classes, and the DBS-Adam paper more.
        """
        return self.resampler or ("undersample" if len(self.order) == 2 else "smote_enn")

    @property
    def paper_model(self) -> str:
        """The best model of the paper whose resampler `paper` is."""
        return "bilstm" if self.paper == "smote_enn" else "logistic"

    @property
    def borrowed(self) -> Self | None:
        """This declaration, applied to the files that it borrows."""
        if self.borrow is None:
            return None
        own_files: dict[str, Any] = {
            "borrow": None,
            "link_by_file": False,
            "encoding": None,
            "forms": {},
            "renamed": {},
        }
        own_files |= dict.fromkeys(["day_first", "decimal", "timezone", "since", "until"])
        return self.model_copy(update=dict(self.borrow) | own_files)


def builtin(name: str) -> Declaration:
    return Declaration.parse({"base": name}, name)


def read_declaration(path: Path) -> Declaration:
    declaration = Declaration.parse(read_yaml(path), str(path))
    return declaration.model_copy(update={"files": beside(path, declaration.files)})


def beside(path: Path, files: list[File]) -> list[File]:
    """A relative path names a file beside the declaration, if there is one."""
    found = []
    for file in files:
        near = (path.parent / file.path).resolve()
        found.append(file.model_copy(update={"path": str(near)}) if exists(near) else file)
    return found
