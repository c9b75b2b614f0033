"""Completing a drafted declaration, once its tables are linked."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from crashsev.io import text
from crashsev.io.text import Table, Text
from crashsev.schema import coordinates, crash_keys, privacy, scales
from crashsev.schema.columns import Columns, having
from crashsev.schema.declaration import Declaration, Notation
from crashsev.schema.keys import crash_groups, first_equal_row
from crashsev.schema.meanings import COORDINATES, SCALES, Known, Meaning
from crashsev.schema.moments import find_moment
from crashsev.schema.options import DataOptions
from crashsev.schema.outline import Outline, inputs_among
from crashsev.schema.targets import Target
from crashsev.schema.values import Values
from crashsev.support.errors import InputError, nearest, quoted

REASONS = {
    "identifier": "it is an identifier",
    "personal": "it is about an individual",
    "free text": "it is free text",
    "point": "it is a pair of coordinates",
    "empty": "it is empty",
    "constant": "it has only one value",
    "outcome": "it follows from the crash's severity",
    "minor": "it is not one of the format's main fields",
    "replaced": "the format makes a truer input from it",
    "not summarised": "a party's dates and times are not summarised",
    "injury": "it tells how badly a party was hurt",
    "excluded": "it was excluded",
    "counted": "the target is made from it",
    "weight": "it is the sampling weight",
    "like a weight": "it looks like a sampling weight, which --weight would apply",
    "later date": "it is not the date of the crash",
    "misplaced": "its values are not coordinates",
}
# A column that is left out as a reference may be one to something other than a record.
_NAMING = {
    Meaning.AREA: "it only names an area",
    Meaning.ROAD: "it only names a road",
    Meaning.CROSS_ROAD: "it only names a road",
    Meaning.YEAR: "it only gives the year",
    Meaning.PERSONAL: REASONS["personal"],
}
_COMPARED = 5  # The frequencies of so many values tell two columns apart.


def complete(
    outline: Outline, table: Table, forms: Mapping[str, Notation]
) -> tuple[Declaration, list[str]]:
    """The declaration of the linked `table`, and notes on it. Leaks are still among its inputs."""
    start, offers, target = outline.declaration, outline.offers, outline.target
    rows = text.take(table, _chosen(table, start.only))
    own = {name: column for name, column in offers.per_row.items() if name != target.column}
    keys = _keys(outline, rows, own)
    weight = _weight(outline, rows)
    sharing = crash_groups(rows, keys["group"], keys["moment"])
    kinds = _final_kinds(outline, rows, keys, weight) | _particulars(outline, rows, sharing)
    if not (inputs := inputs_among(kinds, target)):
        raise InputError("there is no column that can be an input")
    left_out = {
        name: _reason(kind, offers.meanings.get(name, Meaning.OTHER))
        for name, kind in kinds.items()
        if name not in (*inputs, target.column)
    }
    keep = outline.made_from(outline.options.input)
    for name in keep:
        if name in left_out:
            raise InputError(f"--input: {name!r} cannot be one, as {left_out[name]}")
    counted = {name for names in target.counts.values() for name in names}
    meanings = _meanings(outline, keys["group"])
    placing = {name: meanings[name] for name in meanings if name in rows}
    unused = left_out.keys() - counted
    found = {
        "row": _what_a_row_is(outline, rows, keys["group"], keys["moment"]),
        "set_aside": [] if target.counts else _unused_labels(rows[target.column], target, sharing),
        "weight": weight,
        "meanings": meanings,
        "coordinates": coordinates.best_pair(rows, placing),
        "inputs": {name: inputs[name] for name in _in_order(inputs, rows, outline)},
        "left_out": left_out,
        "keep": keep,
        "unknown": {name: codes for name, codes in start.unknown.items() if name not in unused},
        "forms": _worth_keeping(forms, outline.options),
    }
    return Declaration.parse(dict(start) | keys | found, "the data"), _cautions(outline)


def _reason(kind: str, meaning: Meaning) -> str:
    """Why a column of this kind is no input."""
    return _NAMING[meaning] if kind == "identifier" and meaning in _NAMING else REASONS[kind]


def _in_order(names: Iterable[str], rows: Table, outline: Outline) -> list[str]:
    """By meaning and then by values, so that neither headers nor their order can change a model."""

    def rank(name: str) -> tuple[int, list[int]]:
        meaning = outline.offers.meanings.get(
            outline.declaration.column(name).source, Meaning.OTHER
        )
        commonest = np.sort(np.bincount(text.identities(rows[name]) + 1))[::-1]
        return list(Meaning).index(meaning), commonest[:_COMPARED].tolist()

    return sorted(names, key=rank)


def _keys(outline: Outline, rows: Table, own: Columns) -> dict[str, Any]:
    """The keys of the declaration that say which crash a row is of, and when it was."""
    asked, start = outline.headers(outline.options.group), outline.declaration
    find = partial(having, own)
    group = asked or (start.group and crash_keys.with_year(rows, start.group, find))
    in_its_table = {
        name: own[name] for name in own if name in outline.inference.columns[start.table]
    }
    moment = [] if outline.format.one_row_per_crash else find_moment(rows, own, group)
    return {
        "group": group,
        "key": crash_keys.find_key(rows, in_its_table, group, start.table, outline.format),
        "moment": moment,
        "date": next((name for name in find(Meaning.DATE) if own[name].values.filled), None),
    }


def _weight(outline: Outline, rows: Table) -> str | None:
    asked = outline.options.weight
    weight = outline.headers([asked])[0] if asked else outline.format.weight
    return weight if weight in rows else None


def _final_kinds(
    outline: Outline, rows: Table, keys: dict[str, Any], weight: str | None
) -> dict[str, str]:
    """Whatever describes no crash, or none among these rows, is marked as no input."""
    start, offers, kinds = outline.declaration, outline.offers, dict(outline.offers.kinds)
    for name, kind in start.inputs.items():
        if Values(rows[name]).is_constant:
            kinds[name] = "constant"
        elif offers.meanings.get(name) == Meaning.WEIGHT and not offers.per_row[name].is_kept:
            kinds[name] = "like a weight"
        elif kind in ("date", "datetime") and name != keys["date"]:
            kinds[name] = "later date"
    # A party's number can follow how badly they were hurt.
    numbering = {*keys["key"], *(name for link in start.links for name in link.on)}
    numbering = (numbering - {*keys["group"]}) | {*start.group}
    kinds |= {
        name: "identifier" for name in numbering if name in kinds and not _is_when(name, outline)
    }
    kinds |= {name: "counted" for columns in start.counts.values() for name in columns}
    kinds |= {weight: "weight"} if weight else {}
    return kinds | dict.fromkeys(outline.made_from(outline.options.exclude), "excluded")


def _particulars(outline: Outline, rows: Table, crash: np.ndarray) -> dict[str, str]:
    """Unrecognised columns whose values recur only within a crash, as a name or a phone's do."""
    if crash.max() + 1 == len(crash):
        return {}
    first, kinds = np.unique(crash, return_index=True)[1], {}
    for name, column in outline.offers.per_row.items():
        is_free = column.meaning.known == Known.CANNOT_TELL and not column.is_kept
        if (
            is_free
            and name in outline.declaration.inputs
            and column.values.distinct > len(first) / 2
        ):
            kinds[name] = Values(rows[name].take(first)).usable_kind(column.meaning)
    return {name: kind for name, kind in kinds.items() if kind in ("identifier", "free text")}


def _is_when(name: str, outline: Outline) -> bool:
    return outline.offers.meanings.get(name) in (Meaning.DATE, Meaning.YEAR)


def _meanings(outline: Outline, group: list[str]) -> dict[str, Meaning]:
    """Of those that share a meaning, the best comes first."""
    offers = outline.offers
    meanings = {
        name: meaning for name, meaning in offers.meanings.items() if meaning != Meaning.OTHER
    }
    meanings |= {n: Meaning.IDENTIFIER for n, one in meanings.items() if one == Meaning.CRASH_ID}
    for name in (name for name in outline.declaration.group if name in group):
        is_doubtful = name in offers.per_row and offers.per_row[name].may_name_somebody
        meanings[name] = Meaning.PERSONAL if is_doubtful else Meaning.CRASH_ID
    if meanings.get(outline.target.column) not in SCALES and not outline.target.counts:
        meanings[outline.target.column] = Meaning.SEVERITY
    first = [*outline.format.meaning_of, *having(offers.per_row, *Meaning)]
    return {name: meanings[name] for name in (*first, *meanings) if name in meanings}


def _what_a_row_is(outline: Outline, rows: Table, group: list[str], moment: list[str]) -> str:
    target, own = outline.target, outline.offers.per_row
    find = partial(having, own)
    when = crash_keys.when_columns(rows, find)
    place = find(*COORDINATES) or crash_keys.address_columns(rows, find)
    first: np.ndarray | None = None
    if is_placed := bool(when and place and not group):
        first = crash_keys.same_crash(rows, when, [rows[name] for name in place])
    elif key := group or moment:
        first = first_equal_row([rows[name] for name in key])
    severity = rows[next(iter(target.counts.values()))[0] if target.counts else target.column]
    is_injury = outline.offers.meanings.get(target.column) == Meaning.INJURY
    columns = outline.inference.columns[target.table]
    return crash_keys.what_a_row_is(columns, severity, is_injury, first, bool(group) or is_placed)


def _cautions(outline: Outline) -> list[str]:
    target, cautions = outline.target, [outline.format.caution] * bool(outline.format.caution)
    below = target.order[target.order.index(target.ksi) - 1]
    source = quoted(target.counts.get(below, [below]))
    ksi, lower = (scales.rank(entry.split("|")[0]) for entry in (target.ksi, below))
    if (ksi, lower) == (scales.Rank.FATAL, scales.Rank.INJURED):
        cautions.append(f"{source} does not tell serious injuries apart, so KSI is deaths alone")
        if serious := having(outline.offers.per_row, Meaning.SERIOUSLY_INJURED):
            cautions.append(f"To use {quoted(serious)} for that, make the target with --count")
    elif lower == scales.Rank.SERIOUS:
        cautions.append(f"What is called KSI here is deaths alone, without the class {below!r}")
    elif ksi is not None and ksi < scales.Rank.SERIOUS:
        cautions.append(
            f"What is called KSI here starts at {target.ksi!r}, and so has lesser injuries"
        )
    return [*cautions, *outline.inference.notes]


def _worth_keeping(forms: Mapping[str, Notation], options: DataOptions) -> dict[str, Notation]:
    """That 3.4 had a point is no reason to read a later file's 3,400 as thousands."""
    kept = {
        name: form.changed({"decimal": None}) if form.decimal == "." != options.decimal else form
        for name, form in forms.items()
    }
    return {name: form for name, form in kept.items() if form != Notation()}


def _unused_labels(column: Text, target: Target, crash: np.ndarray) -> list[str]:
    """The target's labels that are no class, so that a later file may have them too."""
    classes = {label for entry in target.order for label in entry.split("|")}
    known = set(map(text.label_key, [*classes, *target.labels.get(target.column, {})]))
    unused = [label for label in scales.label_counts(column) if text.label_key(label) not in known]
    return privacy.quotable(unused, column, crash)


def _chosen(table: Table, only: Mapping[str, list[str]]) -> np.ndarray:
    chosen = np.ones(text.n_rows(table), bool)
    for name, labels in only.items():
        for label in labels:
            if not text.is_among(table[name], [label]).any():
                advice = nearest(label, filter(None, text.used_levels(table[name])))
                raise InputError(f"--only: no row has {label!r} in {name!r}. {advice}")
        chosen &= text.is_among(table[name], labels)
    if not chosen.any():
        raise InputError("--only: no row meets all of those conditions")
    return chosen
