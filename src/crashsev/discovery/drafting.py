"""Drafting a declaration for tables that have none."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

import numpy as np

from crashsev.datasets import exposure, scales
from crashsev.datasets.assembling import Assembler, Tables
from crashsev.datasets.declaration import Declaration, Form, Kind, Link
from crashsev.datasets.headers import find_header, headers_of
from crashsev.datasets.linking import origin
from crashsev.datasets.national import Format
from crashsev.discovery import codes, crashes, names, parties, places
from crashsev.discovery.choices import Choices
from crashsev.discovery.kinds import distinct, kind_of
from crashsev.discovery.links import find_links
from crashsev.discovery.targets import Target, find_target
from crashsev.reading import text
from crashsev.reading.text import Table, Text
from crashsev.support.errors import InputError, Question, nearest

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
    "not summarised": "a party's dates and times are not summarised",
    parties.INJURY: "it tells how badly a party was hurt",
    "excluded": EXCLUDED,
    "counted": "the target is made from it",
    "weight": "it is the sampling weight",
    "like a weight": "it looks like a sampling weight, which --weight would apply",
    "later date": "it is not the date of the crash",
    "misplaced": "its values are not coordinates",
}


def draft(
    tables: Tables, format: Format, by_file: bool, choices: Choices, asking: bool
) -> tuple[Declaration, Table, list[str]]:
    """The declaration, the table that it assembles, and notes. The leaks are still inputs.

    Without `asking`, a likely order of classes will do, which is enough for an audit.
    """
    seen = {
        name: format.decode(text.stack(list(map(format.rename, files))), {})
        for name, files in tables.items()
    }
    target = find_target(seen, format, choices)
    first_part = (
        {name: format.decode(files[0], {}) for name, files in tables.items()} if by_file else seen
    )
    links = find_links(target.table, first_part, format)
    kinds, unknown = _offered(seen, target, links, format)
    crash_key = crashes.linking_key(seen, target.table, links, format)
    content: dict[str, Any] = {
        "format": format.name,
        "credit": format.credit,
        "table": target.table,
        "links": links,
        "link_by_file": by_file,
        "target": target.column,
        "order": target.order,
        "ksi": target.ksi,
        "counts": target.counts,
        "unknown": unknown,
        "group": crash_key,
        "day_first": choices.day_first,
        "decimal": choices.decimal,
        "encoding": choices.encoding,
    }
    questions = [one for one in target.questions if asking or one.options[0] == "--target"]
    usable = {name: kind for name, kind in kinds.items() if kind in get_args(Kind)}
    joined = [
        n for n in kinds if not any(x.many and x.table == origin(n, links).table for x in links)
    ]
    assembler = Assembler(Declaration.model_construct(**content, inputs=usable), usable, joined)
    try:
        table = assembler.whole(tables)
    except Question as question:
        questions.append(question)
    if questions:
        raise Question.together(questions)

    def headers(asked: Iterable[str]) -> list[str]:
        return [_header(name, kinds, target, format) for name in asked]

    for name in (name for name in choices.only if not find_header(kinds, format.field(name))):
        if homes := [x.table for x in links if x.many and find_header(seen[x.table], name)]:
            raise InputError(
                f"--only: a row has several {homes[0]!r}, each with a {name!r} of its own. Choose "
                "a target in that table, or a summary such as 'table: column = level'."
            )
    only = _only(table, dict(zip(headers(choices.only), choices.only.values())), format)
    rows = text.take(table, _chosen(table, only))
    for name in (name for name in usable if _is_constant(rows[name])):
        kinds[name] = "constant"
    (weight,) = headers([choices.weight]) if choices.weight else [format.weight]
    weight = weight if weight in table else None
    kinds |= {name: "like a weight" for name in usable if _is_like_a_weight(name, rows[name])}
    kinds |= {name: "counted" for columns in target.counts.values() for name in columns}
    kinds |= {weight: "weight"} if weight else {}
    own = {name: rows[name] for name in joined if name in rows}
    group = headers(choices.group) or crash_key or crashes.find_id(own, kinds)
    if not choices.group:
        kinds |= dict.fromkeys(group, "identifier")
    date, others = crashes.find_date(own, kinds)
    kinds |= dict.fromkeys(others, "later date")
    if group and date and not choices.group and crashes.starts_again(own, group, date):
        group = [*group, date]
    moment = crashes.find_moment(own, kinds, group)
    coordinates, notes = places.find_coordinates(own, kinds)
    if notes and not coordinates:
        kinds |= {name: "misplaced" for name in usable if places.is_coordinate(name)}
    # A party's number can follow how badly they were hurt.
    key = crashes.find_key(own, kinds, group, target.table, format)
    numbering = (*key, *(name for link in links for name in link.on))
    kinds |= {name: "identifier" for name in numbering if name in kinds and name not in group}
    for name in choices.exclude:
        kinds |= dict.fromkeys(_made_from(name, kinds, links, target, format), "excluded")

    inputs = {name: kind for name, kind in kinds.items() if kind in get_args(Kind)}
    if not inputs:
        raise InputError("there is no column that can be an input")
    content |= {
        "row": crashes.what_a_row_is(own, target, rows.get(target.column), group, moment),
        "set_aside": [] if target.counts else _unused_labels(table[target.column], target),
        "weight": weight,
        "only": only,
        "key": key,
        "group": group,
        "moment": moment,
        "date": date,
        "coordinates": coordinates,
        "crs": choices.crs,
        "inputs": inputs,
        "left_out": {name: _REASONS[kind] for name, kind in kinds.items() if name not in inputs},
        "unknown": {
            name: v for name, v in unknown.items() if kinds.get(name, "category") in get_args(Kind)
        },
        "forms": _worth_keeping(assembler.forms, choices),
    }
    cautions = [format.caution] if format.caution else []
    below = target.order[target.order.index(target.ksi) - 1]
    if scales.rank(target.ksi) == scales.FATAL_RANK and scales.rank(below) == scales.INJURED_RANK:
        cautions.append(f"{below!r} does not tell serious injuries apart, so KSI is deaths alone")
    return Declaration.parse(content, "the data"), table, [*cautions, *assembler.notes(), *notes]


def _worth_keeping(forms: Mapping[str, Form], choices: Choices) -> dict[str, Form]:
    """That 3.4 had a point is no reason to read a later file's 3,400 as thousands."""
    kept = {
        name: form.changed({"decimal": None}) if form.decimal == "." != choices.decimal else form
        for name, form in forms.items()
    }
    return {name: form for name, form in kept.items() if form != Form()}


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
        if places.is_coordinate(name):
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
    """A column, or all the summaries of one."""
    made = {one: origin(one, links) for one in kinds}
    spellings = {one: [o.column, f"{o.table}: {o.column}"] for one, o in made.items() if o.how}
    summaries = [one for one, own in spellings.items() if any(find_header([s], name) for s in own)]
    if summaries and not find_header(kinds, name):
        return summaries
    return [one for one in [_header(name, kinds, target, format)] if one != target.column]


def _only(table: Table, asked: Mapping[str, list[str]], format: Format) -> dict[str, list[str]]:
    only = {name: [format.label(name, label) for label in labels] for name, labels in asked.items()}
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
