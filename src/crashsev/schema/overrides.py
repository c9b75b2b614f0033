"""Bringing a declaration into line with a command's options, its own meanings and its files."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, get_args

from crashsev.io.headers import find_header, headers_of
from crashsev.io.text import Table, header_key, spell
from crashsev.schema import coordinates, lexicon, national, scales, times
from crashsev.schema.columns import recognise
from crashsev.schema.declaration import Declaration, Kind, builtin
from crashsev.schema.drafting import REASONS
from crashsev.schema.meanings import COORDINATES, Known, Meaning
from crashsev.schema.options import DataOptions
from crashsev.schema.targets import entry_with
from crashsev.schema.values import Values
from crashsev.support.errors import InputError, Question


def with_borrowing(declaration: Declaration, name: str | None) -> Declaration:
    if name is None:
        return declaration
    if (other := builtin(name).format) != declaration.format:
        raise InputError(f"--borrow {name} needs data in its format, {other}")
    return Declaration.parse(declaration.model_dump() | {"borrow": name}, "--borrow")


def with_every_class(declaration: Declaration) -> Declaration:
    """With the classes of its national format, where it merges them as York's does into KSI."""
    d, changes = declaration, dict[str, Any](borrow=None)
    scale = next((t.order for t in national.named(d.format).targets if t.field == d.target), [])
    merged = [d.labels.get(d.target, {}).get(label, label) for label in scale]
    if d.target in d.labels and list(dict.fromkeys(merged)) == d.order:
        labels = {name: own for name, own in d.labels.items() if name != d.target}
        changes |= {
            "labels": labels,
            "order": scale,
            "ksi": scale[merged.index(d.ksi)],
            "costs": None,
        }
    return d.model_copy(update=changes)


def with_order_of(frame: Any, options: DataOptions) -> DataOptions:
    """A target that is an ordered categorical gives its own order."""
    column = frame.get(options.target) if options.target else None
    if options.order or not getattr(getattr(column, "dtype", None), "ordered", False):
        return options
    present = column.cat.remove_unused_categories().cat.categories  # type: ignore[union-attr]
    return replace(options, order=[spell(label) for label in present])


def with_options(declaration: Declaration, raw: Table, options: DataOptions) -> Declaration:
    d = declaration
    if options.target and header_key(options.target) != header_key(d.target):
        raise InputError(
            f"this data set's target is {d.target!r}. For another, edit its declaration."
        )
    if options.count:
        raise InputError("this data set has its target. For one from counts, edit its declaration.")
    format = national.named(d.format)
    known = [*d.inputs, *d.left_out, *d.meanings]
    known = list(
        dict.fromkeys([*known, *(name for name in raw if not find_header(set(known), name))])
    )

    def headers(asked: Iterable[str], among: list[str] = known) -> list[str]:
        return headers_of(among, map(format.field, asked))

    same = ("day_first", "decimal", "timezone", "encoding", "crs", "since", "until", "area")
    changes = {key: value for key in same if (value := getattr(options, key)) is not None}
    order = changes["order"] = list(options.order) or d.order
    if options.ksi:
        changes["ksi"] = entry_with(options.ksi, order, d.target, format)
    elif d.ksi not in order[1:]:
        if not (ksi := scales.recognised_ksi(order)):
            raise Question("With this --order, give --ksi CLASS too.")
        changes["ksi"] = ksi
    if options.group:
        changes["group"] = headers(options.group)
    changes["only"] = dict(d.only)
    for asked, labels in options.only.items():
        name = asked if asked.partition(": ")[0] in d.other_tables else headers([asked])[0]
        changes["only"][name] = [format.label(name.rpartition(": ")[2], one) for one in labels]
    meanings = dict(zip(headers(options.meaning), options.meaning.values()))
    # The user's meanings both come first and win.
    changes |= {"meanings": meanings | d.meanings | meanings} | _unset_by(meanings, d)
    left_out = dict.fromkeys(
        headers(options.exclude, [*d.inputs, *d.left_out]), REASONS["excluded"]
    )
    if options.weight:
        (changes["weight"],) = headers([options.weight])
        left_out[changes["weight"]] = REASONS["weight"]
    kept = {name: d.inputs.get(name) or _kind(name, raw, d) for name in headers(options.input)}
    changes["keep"] = [*(name for name in d.keep if name not in meanings), *kept]
    changes["inputs"] = {n: kind for n, kind in (d.inputs | kept).items() if n not in left_out}
    changes["left_out"] = {n: why for n, why in d.left_out.items() if n not in kept} | left_out
    return with_borrowing(
        Declaration.parse(d.model_dump() | changes, "with these options"), options.borrow
    )


def _unset_by(meanings: dict[str, Meaning], d: Declaration) -> dict[str, Any]:
    """The keys that these new meanings overrule."""
    given, unset = set(meanings.values()), dict[str, Any]()
    if Meaning.DATE in given or d.date in meanings:
        unset["date"] = None
    if given & set(COORDINATES) or meanings.keys() & set(d.coordinates or ()):
        unset["coordinates"] = None
    if Meaning.CRASH_ID in given:
        unset["group"] = [name for name in meanings if meanings[name] == Meaning.CRASH_ID]
    return unset


def _kind(name: str, raw: Table, d: Declaration) -> str:
    header = find_header(raw, name)
    kind = Values(raw[header]).usable_kind(d.meaning(name)) if header else ""
    if kind not in get_args(Kind):
        raise InputError(
            f"--input cannot add {name!r}. Give its kind under inputs in the declaration."
        )
    return kind


def settled(declaration: Declaration) -> Declaration:
    """With the keys that its meanings imply, and without the inputs that those rule out."""
    d = declaration
    ruled_out = {
        name: REASONS[_why_not(meaning)]
        for name in d.inputs
        if not (meaning := d.meaning(name)).may_be_input and name not in d.keep
    }
    implied = {
        "group": d.group or d.columns(d.meanings, Meaning.CRASH_ID),
        "date": d.date or next(iter(d.columns(d.meanings, Meaning.DATE)), None),
        "coordinates": d.coordinates or next(coordinates.pairs(d.meanings), None),
        "inputs": {name: kind for name, kind in d.inputs.items() if name not in ruled_out},
        "left_out": d.left_out | ruled_out,
    }
    return Declaration.parse(dict(d) | implied, "with its meanings") if d.meanings else d


def _why_not(meaning: Meaning) -> str:
    if meaning.known == Known.AFTERWARDS:
        return "outcome"
    return "personal" if meaning == Meaning.PERSONAL else "identifier"


def described(declaration: Declaration, table: Table) -> Declaration:
    """With meanings for the columns that have none. Its keys stay, and all but personal inputs."""
    d, format = declaration, national.named(declaration.format)
    declared = {*d.inputs, *d.left_out, *d.meanings, *d.group, d.target, *(d.coordinates or ())}
    names = {header: find_header(declared, header) or header for header in table}
    fresh = {
        names[h]: table[h] for h in table if names[h] not in d.meanings and not d.column(h).summary
    }
    columns = recognise(fresh, format, {})
    times.settle(columns, d.timezone)
    found = {
        name: columns[name].meaning for name in (*format.meaning_of, *columns) if name in columns
    }
    for made in (made for made in map(d.column, d.inputs) if made.summary and made.column):
        if made.column in format.meaning_of:
            found[made.source] = format.meaning_of[made.column]
        else:
            found[made.source] = next(iter(lexicon.header_meanings(made.column)), Meaning.OTHER)
    # Only the declaration can say these, as they decide the split.
    unsaid = {
        Meaning.OTHER,
        Meaning.CRASH_ID,
        Meaning.DATE,
        *(() if d.coordinates else COORDINATES),
    }
    found = {name: meaning for name, meaning in found.items() if meaning not in unsaid}
    if d.group:
        found[d.group[0]] = Meaning.CRASH_ID
    if d.date:
        found[d.date] = Meaning.DATE
    for name, meaning in zip(d.coordinates or (), COORDINATES):
        if found.get(name) not in COORDINATES:
            found[name] = meaning
    d = d.model_copy(update={"meanings": d.meanings | found | d.meanings})
    ruled_out = [name for name in d.inputs if not (d.meaning(name).may_be_input or name in d.keep)]
    own = (name for name in ruled_out if not d.column(name).summary)
    private = dict.fromkeys(d.columns(own, Meaning.PERSONAL), REASONS["personal"])
    changes = {
        "keep": [*d.keep, *(name for name in ruled_out if name not in private)],
        "inputs": {name: kind for name, kind in d.inputs.items() if name not in private},
        "left_out": d.left_out | private,
    }
    return d.model_copy(update=changes)
