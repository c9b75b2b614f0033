"""From files as they were saved to one table: plainly spelt, decoded and linked.

Training and `predict` both come this way. Nothing here is learned.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from crashsev.data import casualties
from crashsev.data.casualties import Casualties
from crashsev.data.linking import Lookup
from crashsev.io import text
from crashsev.io.headers import Wanted, find_header, select
from crashsev.io.text import Table, Tables, label_key
from crashsev.schema import exposure, national, parts, speed_limits, spelling
from crashsev.schema.column_names import ColumnName, Link
from crashsev.schema.declaration import Declaration, Kind, Notation
from crashsev.schema.keys import find, key_of
from crashsev.support.errors import InputError, counted, quoted


class Assembler:
    """Makes the columns `names`, and any of the `optional` ones that the files have.

    `options` win over what the files show. `forms` gains each column's, as its first file has it.
    One that `counts_people` also reads what `casualties` needs.
    """

    def __init__(
        self,
        declaration: Declaration,
        names: Iterable[str],
        optional: Iterable[str] = (),
        options: Notation | None = None,
        counts_people: bool = False,
    ) -> None:
        self.counts_people = counts_people
        self.declaration, self.format = declaration, national.named(declaration.format)
        self.names, self.optional = list(dict.fromkeys(names)), list(optional)
        self.optional += self.format.sources([*self.names, *self.optional])
        self.options = declaration.options if options is None else options
        self.forms: dict[str, Notation] = {}
        self._speed_limits = speed_limits.columns(declaration)
        self._counted: dict[str, int] = {}
        self._lookups: list[Lookup] = []
        self._current: list[Lookup] = []
        self._assembled: list[tuple[Mapping[str, Table], Table]] = []
        d, described = declaration, exposure.kinds(self.format).keys() & set(self.names)
        # A file that has been merged already may hold `vehicle_type` itself.
        has_parties = d.links or d.dft or len({file.table for file in d.files}) > 1
        self.by_exposure = bool(described and has_parties and d.table == "crashes")
        self.links = d.links
        if self.by_exposure:
            on = {str(self.format.crash_id): str(self.format.crash_id)}
            self.links = [Link(table=name, on=on, many=True) for name in exposure.PARTIES]

    @property
    def tables(self) -> list[str]:
        """Those that it needs, the target's first."""
        return [self.declaration.table, *(link.table for link in self.links)]

    def wanted(self, table: str) -> Wanted:
        """A test for the headers to read from one table."""
        needs, renamed = self.needs(table), self.declaration.renamed.get(table, {})
        needs += casualties.fields(self.declaration, table) if self.counts_people else []
        return self.format.among([*needs, *(new for new, old in renamed.items() if old in needs)])

    def named(self, name: str, table: Table) -> Table:
        """One file's columns, under the headers that the declaration knows."""
        return parts.rename(self.format.rename(table), self.declaration.renamed.get(name, {}))

    def needs(self, table: str) -> list[str]:
        keys = [key for link in self.links for key in link.on]
        found = [
            ColumnName.parse(name, self.links) for name in (*self.names, *self.optional, *keys)
        ]
        own = [one.column for one in found if table in self._homes(one) and one.summary != "rows"]
        for link in self.links:
            if link.table == table:
                own += link.through.on if link.through else link.on.values()
            elif link.through and link.through.table == table:
                own += link.through.on.values()
        if self.by_exposure and table in exposure.PARTIES:
            own += exposure.fields(self.format, table)
        return own

    def whole(self, tables: Tables, by_file: bool | None = None) -> Table:
        """All the rows at once. `by_file`, the nth files of the tables are linked on their own."""
        d = self.declaration
        if not (d.link_by_file if by_file is None else by_file):
            return self._linked(tables)
        linked = []
        for number, files in enumerate(zip(*tables.values()), 1):
            part = self._linked({name: [file] for name, file in zip(tables, files)})
            ids = [header for name in d.group if (header := find_header(part, name))]
            number_of = text.text(np.zeros(text.n_rows(part), int), [str(number)])
            linked.append(part | {name: text.joined([number_of, part[name]], "/") for name in ids})
        return text.stack(linked)

    def casualties(self, declaration: Declaration) -> Casualties | None:
        """Those that a linked table lists for the rows of `whole`, by these meanings."""
        parts = [Casualties.linked(declaration, self.links, *one) for one in self._assembled]
        return Casualties.stacked(parts, (text.n_rows(rows) for _, rows in self._assembled))

    def _linked(self, tables: Tables) -> Table:
        parties, main = self.link(tables), self.declaration.table
        self._assembled.append((parties, rows := self.finish(self.stacked(main, tables[main]))))
        return rows

    def in_batches(self, batches: Iterator[Table]) -> Iterator[tuple[Table, Table]]:
        """One file of the target's table, as it is and assembled, once the others are linked."""
        head = [next(batches)]
        while sum(map(text.n_rows, head)) < spelling.EVIDENCE_ROWS and (
            more := next(batches, None)
        ):
            head.append(more)
        main = self.declaration.table
        is_whole = sum(map(text.n_rows, head)) < spelling.EVIDENCE_ROWS
        kinds, forms = self._look(main, self.named(main, text.stack(head)), is_whole)
        for batch in (self.named(main, one) for one in chain(head, batches)):
            yield batch, self.finish(spelling.rewrite(batch, kinds, forms))

    def stacked(self, name: str, files: Sequence[Table]) -> Table:
        """Each file is spelt in its own way."""
        renamed = (self.named(name, file) for file in files)
        return text.stack([spelling.rewrite(one, *self._look(name, one)) for one in renamed])

    def link(self, tables: Tables) -> dict[str, Table]:
        """Make the other tables ready to be joined, and give them as they are decoded."""
        if absent := [link.table for link in self.links if link.table not in tables]:
            raise InputError(f"the model links tables, and also needs those of {quoted(absent)}")
        parties = {link.table: self._decoded(link.table, tables[link.table]) for link in self.links}
        for link in self.links:
            if step := link.through:
                keys = {key: ColumnName(step.table, key) for key in link.on.values()}
                own = parties[link.table]
                parties[link.table] = own | Lookup.of(step, parties[step.table], keys)(own)
        if self.by_exposure:
            named = {ColumnName.parse(one, self.links).table for one in self.declaration.only}
            self._lookups.append(exposed := self._exposed(parties))
            links = [link for link in self.links if link.table in named]
            self._current = [exposed, *(self._lookup(link, parties[link.table]) for link in links)]
        else:
            self._current = [self._lookup(link, parties[link.table]) for link in self.links]
            self._lookups += self._current
        return parties

    def finish(self, table: Table) -> Table:
        """Decode and link rows of the target's table that are plainly spelt."""
        table = self._blanked(self.declaration.table, self.format.decode(table, self._counted))
        for lookup in self._current:
            table = table | {n: column for n, column in lookup(table).items() if n not in table}
        return self.format.derive(table, self.names)

    def notes(self) -> list[str]:
        """What is worth saying, once all the rows have been made."""
        odd = (f"{counted(rows)} {what}" for what, rows in self._counted.items())
        return [*odd, *(note for lookup in self._lookups for note in lookup.notes())]

    def _homes(self, made: ColumnName) -> list[str]:
        """A national format's field keeps its name, whichever joined table it comes from."""
        if made.table:
            return [made.table]
        joined = [link.table for link in self.links if not link.many and self.format.is_national]
        return [self.declaration.table, *joined]

    def _look(
        self, name: str, table: Table, is_last: bool = False
    ) -> tuple[dict[str, Kind], dict[str, Notation]]:
        """By header, the kinds and forms of the columns that need rewriting.

        If the table `is_last`, no later rows need the form of a column that is plain already.
        """
        d, kinds, declared = self.declaration, dict[str, Kind](), dict[str, str]()
        wanted = {field: self.format.kinds.get(field) for field in self.needs(name)}
        for column, kind in _kinds(d).items():
            made = ColumnName.parse(column, self.links)
            if name in self._homes(made) and made.summary in (None, "min", "max"):
                wanted[made.column] = kind
        for column, kind_of in wanted.items():
            if kind_of not in (None, "category") and (
                header := find_header(table, self.format.field(column))
            ):
                kinds[header] = kind_of
                declared[header] = column if name == d.table else f"{name}: {column}"
        kinds = {
            n: k for n, k in kinds.items() if not (is_last and spelling.is_settled(table[n], k))
        }
        if not kinds:
            return {}, {}
        usual = Notation(day_first=self.format.day_first).model_copy(
            update=d.options.model_dump(exclude_none=True)
        )
        known = {header: d.forms.get(declared[header], usual) for header in kinds}
        forms = spelling.look(table, kinds, self.options, known)
        self.forms = {declared[header]: form for header, form in forms.items()} | self.forms
        return kinds, forms

    def _decoded(self, name: str, files: Sequence[Table]) -> Table:
        return self._blanked(name, self.format.decode(self.stacked(name, files), self._counted))

    def _header_of(self, column: str, name: str, table: Table) -> str | None:
        """Of a declared column, if it comes from this table."""
        made = ColumnName.parse(column, self.links)
        is_here = name in self._homes(made)
        return find_header(table, self.format.field(made.column)) if is_here else None

    def _blanked(self, name: str, table: Table) -> Table:
        """Without codes for "unknown" or impossible values, which must not reach a summary."""
        for column, codes in self.declaration.unknown.items():
            if header := self._header_of(column, name, table):
                table = table | {header: mend(table[header], dict.fromkeys(codes, ""))}
        for column in self._speed_limits:
            if header := self._header_of(column, name, table):
                possible, rows = speed_limits.without_impossible(table[header])
                if rows:
                    what = f"with an impossible speed limit in {column!r}, read as unknown"
                    self._counted[what] = self._counted.get(what, 0) + rows
                    table = table | {header: possible}
        return table

    def _lookup(self, link: Link, table: Table) -> Lookup:
        keys = [key for other in self.links for key in other.on]
        origins = {}
        for name in (*self.names, *self.optional, *keys):
            made = ColumnName.parse(name, self.links)
            required = made.table == link.table and name not in self.optional
            if required or (link.table in self._homes(made) and find_header(table, made.column)):
                origins[name] = made
        first_row = link.table in self.format.tables and self.format.tables[link.table].first_row
        return Lookup.of(link, table, origins, first_row, self.declaration.only)

    def _exposed(self, parties: Mapping[str, Table]) -> Lookup:
        own = [
            select(parties[name], exposure.fields(self.format, name)) for name in exposure.PARTIES
        ]
        keys, columns = exposure.describe(self.format, *own)
        places = np.concatenate(
            [find(key_of([one[str(self.format.crash_id)]]), keys) for one in own]
        )
        keyless, *sizes = np.bincount(places + 1, minlength=len(keys) + 1)
        link = self.links[0].model_copy(update={"table": " or ".join(exposure.PARTIES)})
        return Lookup(link, keys, columns, np.array(sizes), keyless)


def conform(
    declaration: Declaration, table: Table, names: Iterable[str], optional: Collection[str] = ()
) -> Table:
    """These columns of an assembled table, under their declared names, with labels mended."""
    format = national.named(declaration.format)
    present = (name for name in optional if find_header(table, format.field(name)))
    names = list(dict.fromkeys([*names, *present]))
    found = select(table, map(format.field, names))
    chosen = {name: found[format.field(name)] for name in names}
    for name in declaration.labels.keys() & chosen.keys():
        chosen[name] = mend(chosen[name], declaration.labels[name])
    return chosen


def mend(column: text.Text, labels: Mapping[str, str]) -> text.Text:
    mended = {label_key(wrong): right for wrong, right in labels.items()}
    return text.relabel(column, lambda level: mended.get(label_key(level), level))


def _kinds(d: Declaration) -> dict[str, Kind]:
    """Of every declared column that is a number, a date or a time."""
    coordinates = d.coordinates if d.coordinates and len(set(d.coordinates)) > 1 else ()
    counts = (name for names in d.counts.values() for name in names)
    numbers = [*coordinates, *counts, *filter(None, [d.weight])]
    kinds: dict[str, Kind] = {d.date: "date"} if d.date else {}
    kinds.update((name, "number") for name in numbers)
    return kinds | d.inputs
