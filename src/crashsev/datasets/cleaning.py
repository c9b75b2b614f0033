"""From published files to labelled records, accounting for every row. Nothing here is learned."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from crashsev.datasets import linking, stats19
from crashsev.datasets.declaration import BLANK, Declaration, TableName
from crashsev.datasets.grouping import mangled
from crashsev.reading import text
from crashsev.reading.headers import Wanted
from crashsev.reading.tables import read_table, write_table
from crashsev.reading.text import Table, Text, header_key, label_key
from crashsev.support.errors import InputError, nearest, quoted
from crashsev.support.files import read_json, write_json

Tables = dict[TableName, Table]
PARTIES: tuple[TableName, ...] = ("vehicles", "casualties")


@dataclass
class Ledger:
    """What became of the rows that were read."""

    read: int
    dropped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_json(folder / "ledger.json"))

    @property
    def kept(self) -> int:
        return self.read - sum(self.dropped.values())

    def lines(self) -> list[str]:
        dropped = [f"{count:,} set aside: {reason}" for reason, count in self.dropped.items()]
        return [f"{self.read:,} rows read, {self.kept:,} kept", *dropped, *self.notes]


@dataclass
class Records:
    """The declared columns as text, with the target spelt as one of the classes."""

    table: Table
    ledger: Ledger
    borrowed: "Records | None" = None

    def __post_init__(self) -> None:
        self.source_rows = np.arange(text.n_rows(self.table))

    def __getitem__(self, rows: np.ndarray) -> Self:
        chosen = replace(self, table=text.take(self.table, rows))
        chosen.source_rows = self.source_rows[rows]
        return chosen

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            self.ledger.dropped[reason] = int(rows.sum())
            self.table, self.source_rows = text.take(self.table, ~rows), self.source_rows[~rows]

    def save(self, folder: Path) -> None:
        write_table(folder / "records.parquet", self.table)
        write_json(folder / "ledger.json", asdict(self.ledger))
        if self.borrowed:
            self.borrowed.save(folder / "borrowed")

    @classmethod
    def load(cls, folder: Path) -> Self:
        borrowed = cls.load(folder / "borrowed") if (folder / "borrowed").is_dir() else None
        return cls(read_table(folder / "records.parquet"), Ledger.load(folder), borrowed)


def read_tables(declaration: Declaration, paths: Mapping[TableName, Sequence[Path]]) -> Tables:
    """Read only what the declaration uses."""
    tables = {}
    for name, files in paths.items():
        wanted = wanted_from(name, columns(declaration), declaration)
        tables[name] = stack([read_table(file, wanted) for file in files], declaration.format)
    return tables


def stack(tables: Sequence[Table], format: str) -> Table:
    """Several files' rows as one table. STATS19's headers differ from year to year."""
    return text.stack([stats19.rename(table) if format == "stats19" else table for table in tables])


def clean(declaration: Declaration, tables: Tables, lent: Tables | None = None) -> Records:
    """Keep the rows with a known class. `lent` holds the tables that the declaration borrows."""
    table, notes = conform(declaration, tables, columns(declaration), _keys(declaration))
    records = Records(table, Ledger(text.n_rows(table), notes=notes))
    for name in declaration.require:
        records.drop(text.blank(records.table[name]), f"{name} is blank")
    _classify(records, declaration)
    if lent and declaration.borrowed:
        records.borrowed = clean(declaration.borrowed, lent)
        local = _is_local(records.borrowed.table, table)
        records.borrowed.drop(local, "in the data set's own area")
    return records


def conform(
    declaration: Declaration, tables: Tables, names: Iterable[str], optional: Iterable[str] = ()
) -> tuple[Table, list[str]]:
    """These columns under their declared names: decoded, joined and mended. Also gives notes."""
    table, notes = tables["crashes"], list[str]()
    if declaration.format == "stats19":
        table, notes = stats19.decode(table)
        if any(name in tables for name in PARTIES):
            table = table | _link(table, tables, notes)
    chosen = select(table, names, declaration.format)
    chosen |= {name: table[name] for name in optional if name in table}
    for name, labels in declaration.labels.items():
        if name in chosen:
            chosen[name] = _mend(chosen[name], labels)
    return chosen, notes


def select(table: Table, names: Iterable[str], format: str = "plain") -> Table:
    names = list(names)
    return {name: table[header] for name, header in zip(names, headers_of(table, names, format))}


def headers_of(headers: Collection[str], names: Sequence[str], format: str = "plain") -> list[str]:
    """The header for each name, whatever their letter case, spacing and punctuation."""
    found = [_find_header(headers, name, format) for name in names]
    if missing := [name for name, header in zip(names, found) if header is None]:
        if format == "stats19" and set(missing) <= set(linking.COLUMNS):
            raise InputError(f"{quoted(missing, 3)} need the vehicle and casualty tables")
        spare = [header for header in headers if header not in found]
        hint = f" {nearest(missing[0], spare)}" if spare else ""
        raise InputError(f"there is no column {quoted(missing)}.{hint}")
    return [header for header in found if header is not None]


def _find_header(headers: Collection[str], name: str, format: str) -> str | None:
    if name in headers:
        return name
    key = header_key(stats19.field_name(name) if format == "stats19" else name)
    matches = [header for header in headers if header_key(header) == key]
    if len(matches) > 1:
        raise InputError(f"{name!r} could mean any of the columns {quoted(matches)}")
    return matches[0] if matches else None


def wanted_from(table: TableName, names: Sequence[str], declaration: Declaration) -> Wanted:
    """A test for the table's headers that these columns of the crash are made from."""
    if declaration.format == "stats19":
        return stats19.among([*linking.FIELDS.get(table, names), *_keys(declaration)])
    keys = set(map(header_key, names))
    return lambda header: header_key(header) in keys


def class_numbers(column: Text, declaration: Declaration) -> np.ndarray:
    """Each row's place in the declared order, or -1."""
    places = {label_key(name): place for place, name in enumerate(declaration.classes)}
    for place, entry in enumerate(declaration.order):
        for label in entry.split("|"):
            if declaration.format == "stats19":
                label = stats19.label(stats19.field_name(declaration.target), label)
            places[label_key("" if label == BLANK else label)] = place
    by_level = [places.get(label_key(level), -1) for level in text.levels(column)]
    return np.array(by_level, np.int8)[text.codes(column)]


def columns(declaration: Declaration) -> list[str]:
    """Every column that the declaration names."""
    d = declaration
    context = [*d.group, *d.moment, *filter(None, [d.date]), *(d.coordinates or ())]
    return list(dict.fromkeys([d.target, *d.inputs, *context, *d.require]))


def _keys(declaration: Declaration) -> tuple[str, ...]:
    """What joining and borrowing need, if the file has it."""
    return (stats19.ID, *stats19.AREAS) if declaration.format == "stats19" else ()


def _mend(column: Text, labels: Mapping[str, str]) -> Text:
    mended = {label_key(wrong): right for wrong, right in labels.items()}
    return text.relabel(column, lambda level: mended.get(label_key(level), level))


def _link(crashes: Table, tables: Tables, notes: list[str]) -> Table:
    parties = []
    for name in PARTIES:
        if name not in tables:
            raise InputError(f"joining needs the table of {name} too")
        decoded, unknown_codes = stats19.decode(tables[name])
        parties.append(select(decoded, linking.FIELDS[name]))
        notes += unknown_codes
    ids = select(crashes, [stats19.ID])[stats19.ID]
    summary, unmatched = linking.link(ids, *parties)
    if unmatched.all():
        raise InputError("no crash's id is found in both the vehicle and the casualty table")
    if unmatched.any():
        notes.append(
            f"{unmatched.sum():,} crashes have no vehicles or no casualties to join "
            f"({mangled(ids).sum():,} have a mangled id), so those inputs are unknown"
        )
    return summary


def _classify(records: Records, declaration: Declaration) -> None:
    name, classes = declaration.target, declaration.classes
    column = records.table[name]
    places = class_numbers(column, declaration)
    if absent := [label for place, label in enumerate(classes) if not (places == place).any()]:
        found = quoted(text.used_levels(column))
        raise InputError(f"no row has {quoted(absent)} in {name!r}, which holds {found}")
    records.table[name] = text.text(places.clip(0), classes)
    blank = (places < 0) & text.blank(column)
    strange = (places < 0) & ~blank
    labels = quoted(text.used_levels(column.filter(strange)), 5)
    records.drop(blank, f"{name} is blank")
    records.drop(strange[~blank], f"{name} is not one of the classes ({labels})")


def _is_local(borrowed: Table, own: Table) -> np.ndarray:
    """Borrowed rows that lie in one of the data set's own areas or are one of its crashes."""
    fields = [own[name] for name in stats19.AREAS if name in own]
    areas = {level for column in fields for level in text.used_levels(column)} - {"", "-1"}
    if not areas:
        raise InputError(f"borrowing needs {stats19.AREAS[0]}, to leave the local crashes out")
    local = stats19.in_areas(borrowed, areas)
    if stats19.ID in own and stats19.ID in borrowed:
        ids = own[stats19.ID]
        local |= linking.crash_of(borrowed[stats19.ID], ids) < len(ids.dictionary)
    if local.all():
        raise InputError("there is nothing to borrow outside the data set's own areas")
    return local
