"""Finding which files are one table, and the keys that link the tables."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from crashsev.io import text
from crashsev.io.keys import distinct_keys, find, key_of
from crashsev.io.text import Table, header_key
from crashsev.schema import names
from crashsev.schema.column_names import Link
from crashsev.schema.coordinates import is_coordinate
from crashsev.schema.kinds import distinct
from crashsev.schema.national import Format
from crashsev.support.errors import InputError

_COMMON_WORDS = {
    "id",
    "no",
    "nr",
    "num",
    "number",
    "numero",
    "ref",
    "reference",
    "index",
    "of",
    "de",
}
_NEARLY = 0.98


def group_files(files: Mapping[Path, Table], format: Format) -> dict[str, list[Path]]:
    """By table. Files with much the same columns are parts of one, such as its years."""
    groups: list[list[Path]] = []
    known: dict[str, list[Path]] = {}
    for path, table in files.items():
        fields = set(map(format.field, table))
        specs = [name for name, spec in format.tables.items() if fields >= set(spec.has)]
        if specs:
            known.setdefault(specs[0], []).append(path)
        elif not (format.main_fields_only and format.crash_id in fields and len(files) > 1):
            alike = (group for group in groups if _overlap(files[group[0]], table) >= 0.7)
            if (group := next(alike, None)) is None:
                groups.append(group := [])
            group.append(path)
    if len(groups) == 1 and not known:
        return {"crashes": groups[0]}
    return known | dict(zip(_names_for(groups, taken=set(known)), groups))


def find_links(main: str, tables: Mapping[str, Table], format: Format) -> list[Link]:
    """From the target's table to each other one, in the order in which they can be joined."""
    links: list[Link] = []
    unlinked = [main, *(name for name, spec in format.tables.items() if spec.target_only)]
    reached, pending = dict(tables[main]), [name for name in tables if name not in unlinked]
    while pending:
        direct = (_link(reached, name, tables[name], format, main) for name in pending)
        chained = (_through(via, name, tables, format) for name in pending for via in links)
        if (link := next(filter(None, chain(direct, chained)), None)) is None:
            raise InputError(
                f"the table {pending[0]!r} shares no key with {main!r}, which holds the target. "
                "Leave it out, or give both a column of the same crash ids."
            )
        links.append(link)
        pending.remove(link.table)
        if not link.many:  # Its own keys may lead on to another table.
            keys = distinct_keys(own := key_of([tables[link.table][c] for c in link.on.values()]))
            rows = np.append(np.unique(find(own, keys), return_index=True)[1][-len(keys) :], -1)
            rows = rows[find(key_of([reached[c] for c in link.on]), keys)]
            for name in _key_like(tables[link.table]) if pending and not format.is_national else ():
                if name not in link.on.values():
                    reached[f"{link.table}: {name}"] = text.pick(tables[link.table][name], rows)
    return links


def _through(via: Link, name: str, tables: Mapping[str, Table], format: Format) -> Link | None:
    """People who know only their vehicle belong to that vehicle's crash."""
    step = _link(tables[name], via.table, tables[via.table], format, name)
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


def _link(ours: Table, name: str, theirs: Table, format: Format, main: str) -> Link | None:
    if {name, main} <= format.tables.keys():
        own = format.tables[main].key
        on = {
            key: key
            for key in format.tables[name].key
            if key in own and key in theirs and key in ours
        }
        is_parent = set(format.tables[name].key) <= set(own)
        # A second table of crashes, such as that of the roads at a junction, may repeat them.
        repeats = (
            is_parent and name != "crashes" and len(on) == 1 and _unique(theirs, on.values()) < 1
        )
        many = not is_parent or (repeats and not format.tables[name].first_row)
        return Link(table=name, on=on, many=many) if on else None
    best = max(_pairs(ours, theirs), default=None)
    if best is None:
        return None
    on = {best.ours: best.theirs}
    if _unique(ours, on) < _NEARLY and _unique(theirs, on.values()) < _NEARLY:
        on |= next(_within(ours, main, theirs, name, on), {})
    is_key = _unique(theirs, on.values())
    return Link(table=name, on=on, many=is_key < (1 if _unique(ours, on) == 1 else _NEARLY))


def _pairs(ours: Table, theirs: Table) -> Iterator[_Pair]:
    their_keys = {name: distinct_keys(key_of([theirs[name]])) for name in _key_like(theirs)}
    for own in _key_like(ours):
        keys = distinct_keys(key_of([ours[own]]))
        for other, known in their_keys.items():
            same_name = names.words(own) == names.words(other)
            crash_id = names.crash_id(own) or names.crash_id(other)
            shared = pc.sum(pc.is_in(keys, known)).as_py() or 0
            score = shared / max(len(keys), len(known), 1)
            unique = [_unique(ours, [own]) >= _NEARLY, _unique(theirs, [other]) >= _NEARLY]
            named = [_is_id(own), _is_id(other)]
            # Any two serial numbers overlap. So their names must say that they are the same, or
            # one must repeat just the ids that the other lists.
            is_serial = text.matching(ours[own], r"^\d{0,5}$").all()
            is_foreign_key = score > 0.9 and named == unique and sum(unique) == 1
            if is_serial and not (same_name or all(named) or is_foreign_key):
                continue
            both_serial = all(unique) and is_serial and len(keys) != len(known)
            if both_serial and score < 0.9 and names.row_number(own) and names.row_number(other):
                continue
            if shared >= 0.5 * min(len(keys), len(known)) > 0 and any(unique + named):
                yield _Pair(
                    not both_serial, crash_id, same_name, score, ": " not in own, own, other
                )


def _within(
    ours: Table, our_name: str, theirs: Table, their_name: str, on: dict[str, str]
) -> Iterator[dict[str, str]]:
    """Further columns, such as a vehicle's number, that make the crash's id a key of either."""

    def stems(header: str, table: str) -> set[str]:
        own = set(names.words(header).split()) - _COMMON_WORDS
        return {word[:3] for word in own or names.words(table).split()}

    for own in (name for name in ours if name not in on):
        for other in (name for name in theirs if name not in on.values()):
            same = header_key(own) == header_key(other)
            if not (same or (_is_id(other) and stems(own, our_name) & stems(other, their_name))):
                continue
            both = on | {own: other}
            a, b = key_of([ours[c] for c in both]), key_of([theirs[c] for c in both.values()])
            is_key = max(_unique(ours, both), _unique(theirs, both.values())) == 1
            if (
                is_key
                and max(np.mean(find(x, distinct_keys(y)) >= 0) for x, y in ((a, b), (b, a))) > 0.5
            ):
                yield {own: other}


def _is_id(name: str) -> bool:
    return names.any_id(name) or names.crash_id(name)


def _key_like(table: Table) -> list[str]:
    """Columns with many values, none of them a measure."""
    return [
        name
        for name, column in table.items()
        if distinct(column) >= max(2, len(column) / 100 if _is_id(name) else len(column) / 10)
        and not (
            is_coordinate(name)
            or names.date(name)
            or names.time(name)
            or (names.quantity(name) and not _is_id(name))
        )
        and text.matching(column, r"^-?\d+[.,]\d*[1-9]\d*$").mean() < 0.1
    ]


def _unique(table: Table, columns: Iterable[str]) -> float:
    """The share of the rows with a key whose key is new."""
    key = key_of([table[name] for name in columns])
    return len(distinct_keys(key)) / max(1, int((~text.blank(key)).sum()))


def _overlap(a: Table, b: Table) -> float:
    first, second = set(map(header_key, a)), set(map(header_key, b))
    return len(first & second) / len(first | second)


def _names_for(groups: list[list[Path]], taken: set[str]) -> list[str]:
    """From the files' names, without years or the words that all of them share."""
    stems = [re.findall(r"[^\W\d_]+", group[0].name.split(".")[0]) for group in groups]
    shared = set.intersection(*map(set, stems)) if len(stems) > 1 else set()
    found: list[str] = []
    for stem in stems:
        name = " ".join(word for word in stem if word not in shared) or "table"
        found.append(f"{name} {len(found) + 1}" if name in taken else name)
        taken.add(name)
    return found
