"""Drafting a declaration for tables that have none."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from crashsev.io import text
from crashsev.io.headers import find_header, headers_of
from crashsev.io.text import Table, Tables, Text
from crashsev.schema import codes, coordinates, crash_keys, exposure, names, parties, scales
from crashsev.schema.column_names import ColumnName, Link
from crashsev.schema.declaration import Declaration, Kind, Notation
from crashsev.schema.kinds import distinct, kind_of
from crashsev.schema.links import find_links
from crashsev.schema.national import Format
from crashsev.schema.options import DataOptions
from crashsev.schema.targets import Target, find_target
from crashsev.support.errors import InputError, nearest

EXCLUDED = "it was excluded"
_REASONS = {
    "identifier": "it is an identifier",
    "free text": "it is free text",
    "point": "it is a pair of coordinates",
    "unreadable": "its dates or times are in no spelling that is known",
    "empty": "it is empty",
    "constant": "it has only one value",
    "outcome": "it follows from the crash's severity",
    "minor": "it is not one of the format's main fields",
    "replaced": "the format makes a truer input from it",
    "not summarised": "a party's dates and times are not summarised",
    parties.INJURY: "it tells how badly a party was hurt",
    "excluded": EXCLUDED,
    "counted": "the target is made from it",
    "weight": "it is the sampling weight",
    "like a weight": "it looks like a sampling weight, which --weight would apply",
    "later date": "it is not the date of the crash",
    "misplaced": "its values are not coordinates",
}


@dataclass
class Outline:
    """What can be settled before the tables are linked. `declaration` is enough to link them.

    `kinds` has each column's kind, or the key in `_REASONS` of why it cannot be an input.
    """

    declaration: Declaration
    target: Target
    kinds: dict[str, str]
    tables: Mapping[str, Table]
    format: Format
    options: DataOptions

    @property
    def joined(self) -> list[str]:
        """The columns that are not summaries of several rows."""
        links = self.declaration.links
        summarised = {link.table for link in links if link.many}
        return [
            name for name in self.kinds if ColumnName.parse(name, links).table not in summarised
        ]

    def headers(self, asked: Iterable[str]) -> list[str]:
        """The columns that the user means by these names."""
        return [_header(name, self.kinds, self.target, self.format) for name in asked]


def outline(tables: Tables, format: Format, by_file: bool, options: DataOptions) -> Outline:
    """Find the target, the links between the tables, and the kind of each column."""
    seen = {
        name: format.decode(text.stack(list(map(format.rename, files))), {})
        for name, files in tables.items()
    }
    target = find_target(seen, format, options)
    first_part = (
        {name: format.decode(files[0], {}) for name, files in tables.items()} if by_file else seen
    )
    links = find_links(target.table, first_part, format)
    kinds, unknown = _offered(seen, target, links, format)
    declaration = Declaration.model_construct(
        format=format.name,
        credit=format.credit,
        table=target.table,
        links=links,
        link_by_file=by_file,
        target=target.column,
        order=target.order,
        ksi=target.ksi,
        counts=target.counts,
        unknown=unknown,
        group=crash_keys.linking_key(seen, target.table, links, format),
        inputs=_inputs(kinds),
        day_first=options.day_first,
        decimal=options.decimal,
        encoding=options.encoding,
    )
    return Outline(declaration, target, kinds, seen, format, options)


def complete(
    outline: Outline, table: Table, forms: Mapping[str, Notation]
) -> tuple[Declaration, list[str]]:
    """The declaration of the linked `table`, and notes on it. Leaks are still among its inputs."""
    start, kinds, target = outline.declaration, outline.kinds, outline.target
    options, format = outline.options, outline.format
    only = _only(outline, table)
    rows = text.take(table, _chosen(table, only))
    weight = _find_weight(outline, rows)
    own = {name: rows[name] for name in outline.joined if name in rows}
    group, date = _find_crash(outline, own)
    moment = [] if format.one_row_per_crash else crash_keys.find_moment(own, kinds, group)
    place, notes = coordinates.find_coordinates(own, kinds)
    if notes and not place:
        kinds |= dict.fromkeys(filter(coordinates.is_coordinate, start.inputs), "misplaced")
    key = crash_keys.find_key(own, kinds, group, target.table, format)
    # A party's number can follow how badly they were hurt.
    numbering = (*key, *(name for link in start.links for name in link.on))
    kinds |= {name: "identifier" for name in numbering if name in kinds and name not in group}
    for name in options.exclude:
        kinds |= dict.fromkeys(_made_from(name, kinds, start.links, target, format), "excluded")
    if not (inputs := _inputs(kinds)):
        raise InputError("there is no column that can be an input")
    left_out = {name: _REASONS[kind] for name, kind in kinds.items() if name not in inputs}
    row = crash_keys.what_a_row_is(own, target, rows.get(target.column), group, moment)
    content = dict(start) | {
        "row": "crash" if format.one_row_per_crash else row,
        "set_aside": [] if target.counts else _unused_labels(table[target.column], target),
        "weight": weight,
        "only": only,
        "key": key,
        "group": group,
        "moment": moment,
        "date": date,
        "coordinates": place,
        "crs": options.crs,
        "inputs": inputs,
        "left_out": left_out,
        "unknown": {name: v for name, v in start.unknown.items() if name not in left_out},
        "forms": _worth_keeping(forms, options),
    }
    return Declaration.parse(content, "the data"), [*_cautions(target, format), *notes]


def _inputs(kinds: Mapping[str, str]) -> dict[str, Any]:
    return {name: kind for name, kind in kinds.items() if kind in get_args(Kind)}


def _find_weight(outline: Outline, rows: Table) -> str | None:
    """The sampling weight. It, and whatever else describes no crash, is marked as no input."""
    usable, kinds, asked = outline.declaration.inputs, outline.kinds, outline.options.weight
    kinds |= {name: "constant" for name in usable if _is_constant(rows[name])}
    kinds |= {name: "like a weight" for name in usable if _is_like_a_weight(name, rows[name])}
    kinds |= {name: "counted" for columns in outline.target.counts.values() for name in columns}
    weight = outline.headers([asked])[0] if asked else outline.format.weight
    if weight is None or weight not in rows:
        return None
    kinds[weight] = "weight"
    return weight


def _find_crash(outline: Outline, table: Table) -> tuple[list[str], str | None]:
    """The columns that identify a crash, and its date. Ids and other dates are no inputs."""
    kinds, asked = outline.kinds, outline.headers(outline.options.group)
    group = asked or outline.declaration.group or crash_keys.find_id(table, kinds)
    if not asked:
        kinds |= dict.fromkeys(group, "identifier")
    date, others = crash_keys.find_date(table, kinds)
    kinds |= dict.fromkeys(others, "later date")
    if group and date and not asked and crash_keys.starts_again(table, group, date):
        group = [*group, date]
    return group, date


def _cautions(target: Target, format: Format) -> list[str]:
    cautions = [format.caution] if format.caution else []
    below = target.order[target.order.index(target.ksi) - 1]
    if scales.rank(target.ksi) == scales.FATAL_RANK and scales.rank(below) == scales.INJURED_RANK:
        cautions.append(f"{below!r} does not tell serious injuries apart, so KSI is deaths alone")
    return cautions


def _worth_keeping(forms: Mapping[str, Notation], options: DataOptions) -> dict[str, Notation]:
    """That 3.4 had a point is no reason to read a later file's 3,400 as thousands."""
    kept = {
        name: form.changed({"decimal": None}) if form.decimal == "." != options.decimal else form
        for name, form in forms.items()
    }
    return {name: form for name, form in kept.items() if form != Notation()}


def _offered(
    seen: Mapping[str, Table], target: Target, links: list[Link], format: Format
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each column that the target's rows can have, with its kind; and codes for "unknown"."""
    kinds = _kinds(seen[target.table], format)
    unknown = _unknown(seen[target.table], kinds, "", format)
    has_parties = {link.table for link in links} == set(exposure.PARTIES)
    if format.exposure and target.table == "crashes" and has_parties:
        links, kinds = [], kinds | exposure.kinds(format)
    for link in links:
        table = seen[link.table]
        own = _kinds(table, format)
        kinds = kinds | {
            name: kind
            for name, kind in parties.offered(link, table, own, not format.is_national).items()
            if name not in kinds
        }
        unknown |= _unknown(table, own, f"{link.table}: ", format)
    kinds.pop(target.column, None)
    kinds = format.with_derived(kinds)
    unknown.pop(target.column, None)
    return kinds, unknown


def _kinds(table: Table, format: Format) -> dict[str, str]:
    def kind(name: str, column: Text) -> str:
        if name in format.references:
            return "identifier"
        if name in format.outcomes:
            return "outcome"
        if name in format.kinds and distinct(column) > 1:
            return format.kinds[name]
        return (
            "minor"
            if format.main_fields_only and name not in format.kinds
            else kind_of(name, column)
        )

    return {name: kind(name, column) for name, column in table.items()}


def _unknown(
    table: Table, kinds: Mapping[str, str], prefix: str, format: Format
) -> dict[str, list[str]]:
    found = {}
    for name, kind in kinds.items():
        if name in format.kinds or kind not in ("number", "category"):
            continue
        if coordinates.is_coordinate(name):
            listed = ["0"] * bool(text.matching(table[name], r"^0(\.0*)?$").any())
        else:
            listed = codes.unknown_codes(table[name])
        # Among codes, 99 is a level like any other, but a minus sign says "unknown".
        if listed := [code for code in listed if kind == "number" or code.startswith("-")]:
            found[prefix + name] = listed
    return found


def _unused_labels(column: Text, target: Target) -> list[str]:
    """The target's labels that are no class, so that a later file may have them too."""
    classes = {text.label_key(label) for entry in target.order for label in entry.split("|")}
    return [label for label in scales.label_counts(column) if text.label_key(label) not in classes]


def _header(name: str, kinds: Mapping[str, str], target: Target, format: Format) -> str:
    """A linked column may be named without its table, if no other has that name."""
    field, known = format.field(name), [*kinds, target.column]
    bare = [one for one in known if find_header([one.partition(": ")[2]], field)]
    return (
        bare[0]
        if len(bare) == 1 and not find_header(known, field)
        else headers_of(known, [field])[0]
    )


def _made_from(
    name: str, kinds: Mapping[str, str], links: list[Link], target: Target, format: Format
) -> list[str]:
    """A column, or all that is derived or summarised from one."""
    field = format.field(name)
    if derived := [one for one in kinds if format.sources([one])[:1] == [field]]:
        return [field, *derived]
    made = {one: ColumnName.parse(one, links) for one in kinds}
    spellings = {one: [o.column, o.source] for one, o in made.items() if o.summary}
    summaries = [one for one, own in spellings.items() if any(find_header([s], name) for s in own)]
    if summaries and not find_header(kinds, name):
        return summaries
    return [one for one in [_header(name, kinds, target, format)] if one != target.column]


def _only(outline: Outline, table: Table) -> dict[str, list[str]]:
    """The option --only, with the table's own headers and labels."""
    format, asked = outline.format, outline.options.only
    summarised = [link.table for link in outline.declaration.links if link.many]
    for name in (name for name in asked if not find_header(outline.kinds, format.field(name))):
        if homes := [home for home in summarised if find_header(outline.tables[home], name)]:
            raise InputError(
                f"--only: a row has several {homes[0]!r}, each with a {name!r} of its own. Choose "
                "a target in that table, or a summary such as 'table: column = level'."
            )
    only = {
        name: [format.label(name, label) for label in labels]
        for name, labels in zip(outline.headers(asked), asked.values())
    }
    for name, labels in only.items():
        for label in (label for label in labels if not text.is_among(table[name], [label]).any()):
            advice = nearest(label, filter(None, text.used_levels(table[name])))
            raise InputError(f"--only: no row has {label!r} in {name!r}. {advice}")
    if not _chosen(table, only).any():
        raise InputError("--only: no row meets all of those conditions")
    return only


def _chosen(table: Table, only: Mapping[str, list[str]]) -> np.ndarray:
    chosen = [text.is_among(table[name], labels) for name, labels in only.items()]
    return np.all([np.ones(text.n_rows(table), bool), *chosen], axis=0)


def _is_constant(column: Text) -> bool:
    return (
        len(column.dictionary) < 1000
        and len(set(map(text.label_key, text.used_levels(column)))) < 2
    )


def _is_like_a_weight(name: str, column: Text) -> bool:
    """A person's or a vehicle's weight, under the same bare name, is in whole units."""
    has_decimals = bool(text.matching(column, r"\.\d\d").any())
    return names.weight(name) and (names.words(name) != "weight" or has_decimals)
