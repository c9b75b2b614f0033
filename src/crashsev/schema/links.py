"""Finding the keys that link a data set's tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.headers import find_header
from crashsev.io.text import Table, header_key
from crashsev.schema import lexicon
from crashsev.schema.column_names import Link
from crashsev.schema.columns import Columns, having
from crashsev.schema.crash_keys import collisions
from crashsev.schema.keys import distinct_keys, find, key_of
from crashsev.schema.meanings import IDS, Known, Meaning
from crashsev.schema.national import Format
from crashsev.support.errors import InputError

_NEARLY = 0.98  # A key may have a few repeats, which the lookup then checks.
_SAME_IDS = 0.9  # The share of all their ids that two columns have in common.
_OVERLAP = 0.5  # Linked tables share at least this much of the smaller one's keys.
# The most rows to each value of a key. Without an id's header, it has to be finer to pass for one.
_ROWS_PER_ID, _ROWS_PER_UNNAMED_ID = 100, 10
_SERIAL = r"^\d{0,5}$"  # Numbers so short that unrelated columns have them in common.
_STEM_LETTERS = 3  # So that "veh" meets "vehicle".


@dataclass
class Side:
    """A table to link: some or all of its rows, and what its columns mean."""

    name: str
    rows: Table
    columns: Columns

    def is_id(self, name: str) -> bool:
        column = self.columns[name]
        return column.meaning in IDS or Meaning.IDENTIFIER in column.suggested

    def is_crash_id(self, name: str) -> bool:
        return Meaning.CRASH_ID in (self.columns[name].meaning, *self.columns[name].suggested)

    def find(self, *meanings: Meaning) -> list[str]:
        return [name for name in having(self.columns, *meanings) if name in self.rows]

    def key_like(self) -> list[str]:
        """Columns with many values, none of them a measure."""

        def may_be_a_key(name: str) -> bool:
            column, rows = self.columns[name], self.rows[name]
            most = _ROWS_PER_ID if self.is_id(name) else _ROWS_PER_UNNAMED_ID
            is_free = column.meaning.known == Known.CANNOT_TELL or self.is_id(name)
            is_measure = column.values.have_decimals or column.meaning == Meaning.QUANTITY
            is_varied = text.distinct(rows) >= max(2, len(rows) / most)
            return is_free and is_varied and (self.is_id(name) or not is_measure)

        return list(filter(may_be_a_key, self.rows))

    def unique(self, names: Iterable[str]) -> float:
        """The share of the rows with a key whose key is new."""
        key = key_of([self.rows[name] for name in names])
        return len(distinct_keys(key)) / max(1, int((~text.blank(key)).sum()))


def find_links(main: str, tables: Mapping[str, Side], format: Format) -> list[Link]:
    """From the target's table to each other one, in the order in which they can be joined."""
    links: list[Link] = []
    reached = Side(main, dict(tables[main].rows), dict(tables[main].columns))
    unlinked = [main, *(name for name, spec in format.tables.items() if spec.target_only)]
    pending = [name for name in tables if name not in unlinked]
    while pending:
        direct = (_link(reached, tables[name], format) for name in pending)
        chained = (_through(via, name, tables, format) for name in pending for via in links)
        if (link := next(filter(None, chain(direct, chained)), None)) is None:
            raise _unlinked(tables[main], tables[pending[0]])
        links.append(link)
        pending.remove(link.table)
        if pending and not (link.many or format.is_national):
            _reach(reached, link, tables[link.table])
    return links


def _reach(reached: Side, link: Link, joined: Side) -> None:
    """Add a joined table's own keys, which may lead on to another table."""
    keys = distinct_keys(own := key_of([joined.rows[name] for name in link.on.values()]))
    rows = np.append(np.unique(find(own, keys), return_index=True)[1][-len(keys) :], -1)
    rows = rows[find(key_of([reached.rows[name] for name in link.on]), keys)]
    for name in (name for name in joined.key_like() if name not in link.on.values()):
        reached.rows[f"{link.table}: {name}"] = text.pick(joined.rows[name], rows)
        reached.columns[f"{link.table}: {name}"] = joined.columns[name]


def _unlinked(main: Side, other: Side) -> InputError:
    for side in (other, main):
        if mangled := [name for name in side.rows if side.columns[name].values.are_mangled]:
            name = mangled[0]
            return InputError(
                f"a spreadsheet has rounded the ids in {name!r} of the table {side.name!r}, to the "
                f"likes of {side.columns[name].values.sample[0].as_py()}, so the tables cannot be "
                "linked. Export the file again, with that column as text."
            )
    return InputError(
        f"the table {other.name!r} shares no key with {main.name!r}, which holds the target. "
        "Leave it out, or give both a column of the same crash ids."
    )


def _through(via: Link, name: str, tables: Mapping[str, Side], format: Format) -> Link | None:
    """People who know only their vehicle belong to that vehicle's crash."""
    step = _link(tables[name], tables[via.table], format)
    if not (via.many and step) or step.many or via.through:
        return None
    return Link(table=name, on=via.on, many=True, through=step)


class _Pair(NamedTuple):
    """Two columns that hold the same ids. The better pair is the greater."""

    one_to_many: bool
    named_for_crashes: bool
    same_name: bool
    shared: float
    is_ours: bool
    ours: str
    theirs: str


def _link(ours: Side, theirs: Side, format: Format) -> Link | None:
    if {ours.name, theirs.name} <= format.tables.keys():
        return _national_link(ours, theirs, format)
    if (best := max(_pairs(ours, theirs), default=None)) is None:
        return None
    on = {best.ours: best.theirs} | _restarts(ours, theirs, best)
    if ours.unique(on) < _NEARLY and theirs.unique(on.values()) < _NEARLY:
        on |= next(_within(ours, theirs, on), {})
    many = theirs.unique(on.values()) < (1 if ours.unique(on) == 1 else _NEARLY)
    return Link(table=theirs.name, on=on, many=many)


def _national_link(ours: Side, theirs: Side, format: Format) -> Link | None:
    own, other = format.tables[ours.name].key, format.tables[theirs.name].key
    on = {key: key for key in other if key in own and key in theirs.rows and key in ours.rows}
    if any(side.columns[key].values.are_mangled for side in (ours, theirs) for key in on):
        return None
    is_parent = set(other) <= set(own)
    # A second table of crashes, such as that of the roads at a junction, may repeat them.
    repeats = is_parent and theirs.name != "crashes" and len(on) == 1 and theirs.unique(on) < 1
    many = not is_parent or (repeats and not format.tables[theirs.name].first_row)
    return Link(table=theirs.name, on=on, many=many) if on else None


def _restarts(ours: Side, theirs: Side, pair: _Pair) -> dict[str, str]:
    """The columns that have to join the ids, where those start again in each year or area."""
    on = {pair.ours: pair.theirs}

    def clashes(on: dict[str, str]) -> int:
        sides = (ours, list(on)), (theirs, list(on.values()))
        return sum(collisions(side.rows, key, side.find) for side, key in sides)

    is_listed = max(ours.unique(on), theirs.unique(on.values())) == 1  # As roads may be.
    if is_listed or not (left := clashes(on)):
        return {}
    dated = (zip(ours.find(one), theirs.find(one)) for one in (Meaning.YEAR, Meaning.DATE))
    shared = ((name, other) for name in ours.rows if (other := find_header(theirs.rows, name)))
    for own, other in (*chain(*dated), *shared):
        both = on | {own: other}
        if (fewer := clashes(both)) < left and _matched(ours, theirs, both) > _SAME_IDS:
            on, left = both, fewer
        if not left:
            return on
    raise InputError(
        f"the ids in {pair.ours!r} start again, as crashes of different dates share them. To link "
        f"{ours.name!r} and {theirs.name!r}, give both a column of years, or give each year's "
        "tables as files of their own."
    )


def _pairs(ours: Side, theirs: Side) -> Iterator[_Pair]:
    their_keys = {name: distinct_keys(key_of([theirs.rows[name]])) for name in theirs.key_like()}
    for own in ours.key_like():
        keys = distinct_keys(key_of([ours.rows[own]]))
        for other, known in their_keys.items():
            same_name = header_key(own.rpartition(": ")[2]) == header_key(other)
            shared = pc.sum(pc.is_in(keys, known)).as_py() or 0
            score = shared / max(len(keys), len(known), 1)
            unique = [ours.unique([own]) >= _NEARLY, theirs.unique([other]) >= _NEARLY]
            named = [ours.is_id(own), theirs.is_id(other)]
            # Any two serial numbers overlap. So their names must say that they are the same, or
            # one must repeat just the ids that the other lists.
            is_serial = text.matching(ours.rows[own], _SERIAL).all()
            is_foreign_key = score > _SAME_IDS and named == unique and sum(unique) == 1
            if is_serial and not (same_name or all(named) or is_foreign_key):
                continue
            both_serial = all(unique) and is_serial and len(keys) != len(known)
            are_rows = ours.columns[own].meaning == theirs.columns[other].meaning == Meaning.ROW_ID
            if both_serial and score < _SAME_IDS and are_rows:
                continue
            is_key = any(unique + named) or (same_name and score > _SAME_IDS)
            if shared >= _OVERLAP * min(len(keys), len(known)) > 0 and is_key:
                crash_id = ours.is_crash_id(own) or theirs.is_crash_id(other)
                yield _Pair(
                    not both_serial, crash_id, same_name, score, ": " not in own, own, other
                )


def _within(ours: Side, theirs: Side, on: dict[str, str]) -> Iterator[dict[str, str]]:
    """Further columns, such as a vehicle's number, that make the crash's id a key of either."""

    def stems(header: str, table: str) -> set[str]:
        own = [word for word in lexicon.words(header).split() if not lexicon.adds_nothing(word)]
        return {word[:_STEM_LETTERS] for word in own or lexicon.words(table).split()}

    for own in (name for name in ours.rows if name not in on):
        for other in (name for name in theirs.rows if name not in on.values()):
            same = header_key(own) == header_key(other)
            if not (
                same or (theirs.is_id(other) and stems(own, ours.name) & stems(other, theirs.name))
            ):
                continue
            both = on | {own: other}
            is_key = max(ours.unique(both), theirs.unique(both.values())) == 1
            if is_key and _matched(ours, theirs, both) > _OVERLAP:
                yield {own: other}


def _matched(ours: Side, theirs: Side, on: dict[str, str]) -> float:
    """The share of the rows that find a match, in the table where more of them do."""
    a, b = key_of([ours.rows[c] for c in on]), key_of([theirs.rows[c] for c in on.values()])
    return float(max(np.mean(find(x, distinct_keys(y)) >= 0) for x, y in ((a, b), (b, a))))
