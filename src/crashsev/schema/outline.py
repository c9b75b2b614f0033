"""The part of a declaration that is settled before the tables are linked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from crashsev.io.headers import find_header, headers_of
from crashsev.io.text import Tables
from crashsev.schema.column_names import ColumnName, Link
from crashsev.schema.columns import Columns, having
from crashsev.schema.declaration import Declaration, Kind
from crashsev.schema.inference import Inference
from crashsev.schema.links import Side, find_links
from crashsev.schema.meanings import Meaning
from crashsev.schema.national import Format
from crashsev.schema.offers import Offers
from crashsev.schema.options import DataOptions
from crashsev.schema.targets import Target

# On average, at the most. A key that more rows share is a road's or a day's.
_PARTIES_PER_CRASH = 5


@dataclass
class Outline:
    """What can be settled before the tables are linked. `declaration` is enough to link them."""

    declaration: Declaration
    inference: Inference
    offers: Offers
    format: Format
    options: DataOptions

    @property
    def target(self) -> Target:
        return self.inference.target

    @property
    def to_assemble(self) -> list[str]:
        """Beside the inputs."""
        return [*self.offers.per_row, *self.declaration.only]

    def headers(self, asked: Iterable[str]) -> list[str]:
        """The columns that the user means. A linked one needs no table, if its name is its own."""
        known, found = list(dict.fromkeys([*self.offers.kinds, *self.offers.per_row])), []
        for field in map(self.format.field, asked):
            bare = [one for one in known if find_header([one.partition(": ")[2]], field)]
            is_bare = len(bare) == 1 and not find_header(known, field)
            found += bare if is_bare else headers_of(known, [field])
        return found

    def made_from(self, asked: Iterable[str]) -> list[str]:
        """These columns, with all that is summarised or derived from each."""
        made = {one: self.declaration.column(one) for one in self.offers.kinds}
        spellings = {one: [o.column, o.source] for one, o in made.items() if o.summary}
        found = []
        for name in asked:
            summaries = [
                one for one, own in spellings.items() if any(find_header([s], name) for s in own)
            ]
            is_summarised = summaries and not find_header(made, name)
            found += summaries if is_summarised else self.headers([name])
        found += [one for one in made if set(self.format.sources([one])[:1]) & set(found)]
        return [name for name in found if name != self.target.column]


def outline(
    inference: Inference, first_files: Tables | None, format: Format, options: DataOptions
) -> Outline:
    """Find the links, and what each table offers. With `first_files`, years link one by one."""
    target, columns = inference.target, inference.columns
    for name in options.input:
        for table, own in columns.items():
            if header := find_header(own, format.field(name.removeprefix(f"{table}: "))):
                own[header].keep(name)
    rows = {
        n: format.decode(own[0], {}) for n, own in (first_files or {}).items()
    } or inference.tables
    sides = {name: Side(name, rows[name], columns[name]) for name in columns}
    links = find_links(target.table, sides, format)
    offers = Offers.of(columns, target.table, links, format)
    offers.unknown.pop(target.column, None)
    declaration = Declaration.model_construct(
        format=format.name,
        credit=format.credit,
        table=target.table,
        links=links,
        link_by_file=bool(first_files),
        target=target.column,
        order=target.order,
        ksi=target.ksi,
        counts=target.counts,
        labels=target.labels,
        unknown=offers.unknown,
        meanings=offers.meanings,
        group=_crash_id(offers.per_row, links, sides),
        inputs=inputs_among(offers.kinds, target),
        since=options.since,
        until=options.until,
        encoding=options.encoding,
        crs=options.crs or format.crs,
        **options.spelling,
    )
    started = Outline(declaration, inference, offers, format, options)
    started.declaration = declaration.model_copy(update={"only": _only(started)})
    return started


def inputs_among(kinds: Mapping[str, str], target: Target) -> dict[str, Any]:
    return {n: kind for n, kind in kinds.items() if kind in get_args(Kind) and n != target.column}


def _crash_id(own: Columns, links: list[Link], sides: Mapping[str, Side]) -> list[str]:
    """The column that means it, or else the coarsest key by which a crash's tables link."""
    named = [name for name in having(own, Meaning.CRASH_ID) if not own[name].values.are_mangled]
    keys = {}
    for link in links:
        values = own[key := next(iter(link.on))].values
        lists_crashes = sides[link.table].find(Meaning.DATE, Meaning.TIME, Meaning.SEVERITY)
        if lists_crashes or (link.many and values.distinct >= values.filled / _PARTIES_PER_CRASH):
            # A key that comes from a joined table leads up from it, so it is coarser still.
            keys[key] = 0 if ": " in key else values.distinct
    linking = [min(keys, key=keys.__getitem__)] if keys else []
    is_the_users = named and own[named[0]].is_given
    return [name for name in named if own[name].is_given] if is_the_users else linking or named[:1]


def _only(outline: Outline) -> dict[str, list[str]]:
    """The option --only, in the files' own words. Any one of a row's parties may meet it."""
    format, tables, only = outline.format, outline.inference.tables, {}
    parties = {
        str(ColumnName(link.table, header)): tables[link.table][header]
        for link in outline.declaration.links
        for header in (tables[link.table] if link.many else ())
    }
    for asked, labels in outline.options.only.items():
        field = format.field(asked)
        theirs = [
            n
            for n in parties
            if find_header([n], asked) or find_header([n.partition(": ")[2]], field)
        ]
        is_theirs = len(theirs) == 1 and not find_header(outline.offers.per_row, field)
        (name,) = theirs if is_theirs else outline.headers([asked])
        only[name] = [format.label(name.rpartition(": ")[2], label) for label in labels]
    return only
