"""From published files to labelled records, accounting for every row. Nothing here is learned."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from crashsev.data.assembling import Assembler, conform
from crashsev.data.casualties import Casualties
from crashsev.io import text
from crashsev.io.files import read_json, write_json
from crashsev.io.headers import find_header
from crashsev.io.numbers import parse_rows
from crashsev.io.reader import Reader, read_table, write_table
from crashsev.io.text import Table, Tables, Text, label_key
from crashsev.schema import national, times
from crashsev.schema.declaration import BLANK, Declaration
from crashsev.schema.keys import crash_groups, distinct_keys, find, key_of
from crashsev.schema.meanings import PLACING, Meaning
from crashsev.schema.overrides import described
from crashsev.schema.privacy import quotable
from crashsev.schema.scales import no_label
from crashsev.support.errors import InputError, counted, quoted

_FEW_ROWS, _FEW_SHARE = 20, 0.05  # More rows than both are no totals, and must not be dropped.
_NO_NUMBER = r"^\D*$|^24 ?h"


@dataclass
class RowCounts:
    """What became of the rows that were read."""

    read: int
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return self.read - sum(self.dropped.values())

    def lines(self) -> list[str]:
        dropped = [f"{count:,} set aside: {reason}" for reason, count in self.dropped.items()]
        return [f"{self.read:,} rows read, {self.kept:,} kept", *dropped, *self.notes]


@dataclass
class Records:
    """The declared columns as text, with the target spelt as one of the classes.

    `strange` has the target's other labels, whose rows were set aside. `raw` is the target's table
    as it was read, with all its rows and columns, and `source_rows` each record's row in it.
    """

    declaration: Declaration
    table: Table
    counts: RowCounts
    borrowed: "Records | None" = None
    strange: list[str] = field(default_factory=list)
    raw: Table = field(default_factory=dict)
    sha256: dict[str, str] = field(default_factory=dict)
    casualties: Casualties | None = None

    def __post_init__(self) -> None:
        self.source_rows = np.arange(text.n_rows(self.table))

    def __getitem__(self, rows: np.ndarray) -> Self:
        chosen = replace(self, table=text.take(self.table, rows))
        chosen.source_rows = self.source_rows[rows]
        return chosen

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            self.counts.dropped[reason] = int(rows.sum())
            self.table, self.source_rows = text.take(self.table, ~rows), self.source_rows[~rows]

    def save(self, folder: Path) -> None:
        write_table(folder / "records.parquet", self.table)
        about = {"counts": asdict(self.counts), "sha256": self.sha256}
        about["declaration"] = self.declaration.model_dump(mode="json")
        write_json(folder / "about.json", about)
        np.save(folder / "source_rows.npy", self.source_rows)
        if self.raw:
            write_table(folder / "raw.parquet", self.raw)
        if self.casualties:
            self.casualties.save(folder / "casualties.npz")
        if self.borrowed:
            self.borrowed.save(folder / "borrowed")

    @classmethod
    def load(cls, folder: Path) -> Self:
        about, raw = read_json(folder / "about.json"), folder / "raw.parquet"
        records = cls(
            Declaration.model_validate(about["declaration"]),
            read_table(folder / "records.parquet"),
            RowCounts(**about["counts"]),
            cls.load(folder / "borrowed") if (folder / "borrowed").is_dir() else None,
            raw=read_table(raw) if raw.is_file() else {},
            sha256=about["sha256"],
        )
        records.source_rows = np.load(folder / "source_rows.npy")
        if (path := folder / "casualties.npz").is_file():
            records.casualties = Casualties.load(path)
        return records


def assembler_for(declaration: Declaration) -> Assembler:
    """Of all the columns that training needs."""
    return Assembler(declaration, columns(declaration), context(declaration), counts_people=True)


def read_tables(
    assembler: Assembler, paths: Mapping[str, Sequence[Path]], reader: Reader
) -> Tables:
    """Read only what the assembler uses."""
    return {
        name: [reader.table(file, assembler.wanted(name)) for file in paths[name]]
        for name in assembler.tables
        if name in paths
    }


def clean(declaration: Declaration, tables: Tables, lent: Tables | None = None) -> Records:
    """Keep the rows with a known class. `lent` holds the tables that the declaration borrows."""
    assembler = assembler_for(declaration)
    table = assembler.whole(tables)
    records = clean_assembled(described(declaration, table), table, assembler.notes(), lent)
    records.casualties = assembler.casualties(records.declaration)
    return records


def clean_assembled(
    declaration: Declaration, table: Table, notes: list[str], lent: Tables | None = None
) -> Records:
    records = labelled(declaration, table, notes)
    d, column = declaration, records.table[declaration.target]
    absent = [name for name in d.classes if name not in text.used_levels(column)]
    # A class may well be missing from one mode's crashes, or from one year's.
    if absent and (d.only or d.since or d.until):
        sides = d.classes[: d.first_ksi], d.classes[d.first_ksi :]
        absent = [name for side in sides if set(side) <= set(absent) for name in side]
    if absent:
        found = quoted([*text.used_levels(column), *records.strange])
        raise InputError(f"no row has {quoted(absent)} in {d.target!r}, which holds {found}")
    if lent and d.borrowed:
        records.borrowed = _borrow(d.borrowed, lent, conform(d, table, [], context(d)))
    return records


def labelled(declaration: Declaration, table: Table, notes: list[str]) -> Records:
    """The rows of an assembled table that can be trained or tested on."""
    d = declaration
    table = conform(d, table, columns(d), context(d))
    if d.counts:
        table[d.target] = counted_severity(table, d)
    records = Records(d, table, RowCounts(text.n_rows(table), notes=notes))
    for name, labels in d.only.items():
        chosen = text.is_among(records.table[name], labels)
        records.drop(~chosen, f"{name} is not {' or '.join(labels)}")
    if d.since or d.until:
        span = " ".join(
            f"{word} {day}" for word, day in (("from", d.since), ("to", d.until)) if day
        )
        records.drop(outside := times.outside(records.table, d), f"it is not dated {span}")
        if outside.all():
            raise InputError(f"no row is dated {span}")
    for name in d.require:
        records.drop(text.blank(records.table[name]), f"{name} is blank")
    _classify(records, d)
    if (empty := holds_no_crash(records.table, d)).sum() > max(_FEW_ROWS, _FEW_SHARE * len(empty)):
        raise InputError(
            f"{counted(empty.sum())} have a severity, but none of the crash's details. If those "
            "are only on each crash's first row, as merged cells are saved, fill them down."
        )
    records.drop(empty, "it holds totals or units, or its inputs are blank")
    if d.weight:
        weights = parse_rows(records.table[d.weight])
        records.drop(~(weights > 0), f"{d.weight} is not a weight above 0")
    return records


def counted_severity(table: Table, declaration: Declaration) -> Text:
    """The most severe class of which a row counts anybody, or a blank if it has no count."""
    place, unhurt = (
        np.full(text.n_rows(table), -1),
        len(declaration.order) - len(declaration.counts),
    )
    for level, names in enumerate(declaration.counts.values(), unhurt):
        for name in names:
            count = parse_rows(table[name])
            place = np.maximum(place, np.select([count > 0, count == 0], [level, unhurt - 1], -1))
    return text.text(place + 1, ["", *declaration.order])


def holds_no_crash(table: Table, declaration: Declaration) -> np.ndarray:
    """Rows with no input, of units, or of totals: numbers alone where others have words too."""
    inputs = {name: kind for name, kind in declaration.inputs.items() if name in table}
    worded = [name for name, kind in inputs.items() if kind != "number"]
    empty = np.ones(text.n_rows(table), bool)
    for name in worded if len(worded) > 2 else inputs:
        if empty.any():
            pattern = no_label() if inputs[name] == "category" else f"{_NO_NUMBER}|{no_label()}"
            empty &= text.matching(table[name], pattern)[text.codes(table[name])]
    return empty & (len(inputs) > 2)


def class_numbers(column: Text, declaration: Declaration) -> np.ndarray:
    """Each row's place in the declared order, or -1."""
    format = national.named(declaration.format)
    places = {label_key(name): place for place, name in enumerate(declaration.classes)}
    for place, entry in enumerate(declaration.order):
        for label in entry.split("|"):
            spelt = "" if label == BLANK else format.label(declaration.target, label)
            places[label_key(spelt)] = place
    by_level = [places.get(label_key(level), -1) for level in text.levels(column)]
    return np.array(by_level, np.int8)[text.codes(column)]


def columns(declaration: Declaration) -> list[str]:
    """Every column of the files that training reads."""
    d = declaration
    target = [name for names in d.counts.values() for name in names] or [d.target]
    keys = [*d.group, *d.moment, *filter(None, [d.date, d.weight]), *(d.coordinates or ())]
    return list(dict.fromkeys([*target, *d.inputs, *keys, *d.require, *d.only]))


def context(declaration: Declaration) -> list[str]:
    """The columns that are read if the files have them, such as when and where a crash was."""
    format = national.named(declaration.format)
    meanings = format.meaning_of | declaration.meanings
    useful = (*PLACING, Meaning.CASUALTY_COUNT, Meaning.PSU, Meaning.STRATUM)
    wanted = [name for name in meanings if meanings[name] in useful]
    return [*filter(None, [format.crash_id]), *format.areas, *wanted]


def _classify(records: Records, declaration: Declaration) -> None:
    name, column = declaration.target, records.table[declaration.target]
    places = class_numbers(column, declaration)
    records.table[name] = text.text(places.clip(0), declaration.classes)
    blank = (places < 0) & text.blank(column)
    strange = (places < 0) & ~blank
    records.strange = text.used_levels(column.filter(strange))
    shown = records.strange and quotable(
        records.strange, column, _sharing(records.table, declaration)
    )
    examples = f" ({quoted(shown, 5)})" if shown else ""
    records.drop(blank, f"{name} is blank")
    records.drop(strange[~blank], f"{name} is not one of the classes{examples}")


def _sharing(table: Table, declaration: Declaration) -> np.ndarray:
    return crash_groups(table, declaration.group, declaration.moment)


def _borrow(declaration: Declaration, lent: Tables, own: Table) -> Records:
    """Less the data set's own areas and crashes. An input that these files lack is unknown."""
    format, assembler = national.named(declaration.format), assembler_for(declaration)
    if not format.areas:
        raise InputError(f"data in the format {format.name!r} cannot borrow")
    table = assembler.whole(lent)
    lacking = [name for name in declaration.inputs if not find_header(table, format.field(name))]
    table |= dict.fromkeys(lacking, text.blanks(text.n_rows(table)))
    records = labelled(declaration, table, assembler.notes())

    fields = [own[name] for name in format.areas if name in own]
    areas = {level for column in fields for level in text.used_levels(column)} - {"", "-1"}
    if not areas:
        raise InputError(f"borrowing needs {format.areas[0]}, to leave the local crashes out")
    local = format.in_areas(records.table, areas)
    if (name := str(format.crash_id)) in own and name in records.table:
        local |= find(key_of([records.table[name]]), distinct_keys(key_of([own[name]]))) >= 0
    if local.all():
        raise InputError("there is nothing to borrow outside the data set's own areas")
    records.drop(local, "in the data set's own area")
    return records
