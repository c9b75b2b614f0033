"""Drafting a declaration for a file that has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np

from crashsev.datasets import scales, stats19
from crashsev.datasets.cleaning import headers_of
from crashsev.datasets.declaration import BLANK, MAX_CLASSES, Declaration, Kind
from crashsev.datasets.grouping import first_equal_row
from crashsev.discovery import crashes, names
from crashsev.discovery.kinds import distinct, kind_of
from crashsev.reading import dates, text
from crashsev.reading.numbers import DecimalMark, shown_decimal_mark
from crashsev.reading.text import Table, Text, label_key
from crashsev.support.errors import InputError, quoted

EXCLUDED = "it was excluded"
_REASONS = {
    "identifier": "it is an identifier",
    "free text": "it is free text",
    "empty": "it is empty",
    "constant": "it has only one value",
}


@dataclass(frozen=True)
class Choices:
    """What the user said about the data."""

    target: str | None = None
    order: Sequence[str] = ()
    ksi: str | None = None
    group: Sequence[str] = ()
    exclude: Sequence[str] = ()
    day_first: bool | None = None
    decimal: DecimalMark | None = None

    @classmethod
    def of(
        cls,
        target: str | None,
        order: Sequence[Any],
        ksi: Any,
        group: str | Sequence[str],
        exclude: str | Sequence[str],
        day_first: bool | None,
        decimal: DecimalMark | None,
    ) -> Self:
        """From Python, where a label may be a number, and one column needs no list."""
        group, exclude = ([one] if isinstance(one, str) else list(one) for one in (group, exclude))
        order, ksi = [text.spell(label) for label in order], text.spell(ksi) or None
        return cls(target, order, ksi, group, exclude, day_first, decimal)


def draft(title: str, raw: Table, choices: Choices, any_order: bool = False) -> Declaration:
    """Declare every usable column as an input; the leaks are still among them.

    With `any_order`, labels on no known scale are ranked by rarity, which is enough for an audit.
    """
    format = "stats19" if stats19.is_stats19(raw) else "plain"
    table = stats19.decode(raw)[0] if format == "stats19" else dict(raw)

    def headers(asked: Sequence[str]) -> list[str]:
        return headers_of(table, asked, format)

    target = headers([choices.target])[0] if choices.target else _find_target(table, format)
    group, excluded = headers(choices.group), headers(choices.exclude)
    severity = table.pop(target)
    order = list(choices.order) or _find_order(target, severity, any_order)
    if format == "stats19":
        order = ["|".join(stats19.label(target, label) for label in e.split("|")) for e in order]
    if not table:
        raise InputError(f"{title} has no column besides the target")

    kinds: dict[str, str] = {
        name: (_stats19_kind(name, column) if format == "stats19" else None)
        or kind_of(name, column)
        for name, column in table.items()
    }
    if not group and (crash_id := crashes.find_id(table, kinds)):
        group, kinds[crash_id] = [crash_id], "identifier"
    moment = crashes.find_moment(table, kinds, group)
    left_out = {name: _REASONS[kind] for name, kind in kinds.items() if kind not in get_args(Kind)}
    left_out |= dict.fromkeys(excluded, EXCLUDED)
    inputs = {name: kind for name, kind in kinds.items() if name not in left_out}
    if not inputs:
        raise InputError(f"{title} has no column that can be an input")
    dated = [
        name for name in inputs if kinds[name] in ("date", "datetime") and not names.outcome(name)
    ]
    content: dict[str, Any] = {
        "title": title,
        "format": format,
        "row": _what_a_row_is(table, target, severity, group, moment),
        "target": target,
        "order": order,
        "ksi": entry_with(choices.ksi, order, target, format)
        if choices.ksi
        else scales.default_ksi(order),
        "group": group,
        "moment": moment,
        "date": min(dated, key=lambda name: text.blank(table[name]).sum(), default=None),
        "coordinates": _find_coordinates([name for name in table if kinds[name] == "number"]),
        "inputs": inputs,
        "left_out": left_out,
        **_spelling(table, inputs, choices, format),
    }
    return Declaration.parse(content, title)


def entry_with(label: str, order: Sequence[str], target: str, format: str) -> str:
    """The class in `order` that holds this label."""
    first = label.split("|")[0]
    key = label_key(stats19.label(target, first) if format == "stats19" else first)
    for entry in order[1:]:
        if key in map(label_key, entry.split("|")):
            return entry
    raise InputError(f"--ksi should be one of {quoted(order[1:])}, not {label!r}")


def _find_target(table: Table, format: str) -> str:
    if format == "stats19" and (known := [name for name in stats19.SEVERITIES if name in table]):
        return known[-1]  # A table with casualties' severity has a row per casualty.
    scaled = [
        n for n, c in table.items() if distinct(c) <= 4 * MAX_CLASSES and scales.usual_order(c)
    ]
    named = [name for name in scaled if names.severity(name)]
    if len(named) == 1:
        return named[0]
    likely = scaled or [name for name in table if names.severity(name)] or list(table)
    raise InputError(f"name the severity column with --target. It may be {quoted(likely)}.")


def _find_order(name: str, column: Text, any_order: bool) -> list[str]:
    if distinct(column) > 10 * MAX_CLASSES:
        raise InputError(f"{name!r} has {distinct(column):,} values, too many for a severity scale")
    counts = scales.label_counts(column)
    if len(counts) < 2:
        hint = (
            f" If blank is a class, name it with --order '{BLANK}'."
            if text.blank(column).any()
            else ""
        )
        raise InputError(f"{name!r} has only one class, or none ({quoted(counts)}).{hint}")
    if order := scales.usual_order(column):
        return order
    if any_order:
        return [label for label, _ in counts.most_common(MAX_CLASSES)]
    listed = ", ".join(f"{label!r} ({counts[label]:,} rows)" for label in sorted(counts)[:20])
    raise InputError(
        f"{name!r} holds {listed}. Give --order once per class, least severe first "
        "(--order 'a|b' merges two), and --ksi for the least severe class that counts as KSI."
    )


def _stats19_kind(name: str, column: Text) -> str | None:
    if distinct(column) < 2:
        return None
    if name in stats19.REFERENCES or name == "accident_year":
        return "identifier"
    if name in stats19.NUMBERS:
        return "number"
    return "category" if name in stats19.code_book() else "time" if name == "time" else None


def _what_a_row_is(
    table: Table, target: str, severity: Text, group: list[str], moment: list[str]
) -> str:
    """Rows that share a crash and its severity are vehicles, as far as the headers tell."""
    if names.of_person(target):
        return "person"
    if not (key := group or moment):
        return "record"
    first = first_equal_row([table[name] for name in key])
    repeats = np.flatnonzero(first != np.arange(len(first)))
    if len(repeats) < len(first) / 20:
        return "crash"
    kappa = crashes.agreement(text.identities(severity), repeats, first[repeats])
    if kappa < 0.2 and not group:
        return "crash"
    if kappa < 0.98 and group:
        return "person"
    return "vehicle" if any("driver" in names.words(name) for name in table) else "record"


def _find_coordinates(numbers: list[str]) -> tuple[str, str] | None:
    for hints in ((names.latitude, names.longitude), (names.northing, names.easting)):
        north, east = (next(filter(hint, numbers), None) for hint in hints)
        if north and east:
            return north, east
    return None


def _spelling(
    table: Table, inputs: dict[str, str], choices: Choices, format: str
) -> dict[str, Any]:
    """How the file spells dates and numbers, to settle later files too short to show it."""
    dated = [name for name, kind in inputs.items() if kind in ("date", "datetime")]
    shown = [dates.shows_day_first(dates.date_part(table[name]), name) for name in dated]
    orders = [choices.day_first, *shown, True if format == "stats19" else None]
    numeric = (name for name, kind in inputs.items() if kind == "number")
    marks = {shown_decimal_mark(table[name]) for name in numeric} - {None}
    return {
        "day_first": next((order for order in orders if order is not None), None),
        "decimal": choices.decimal or (marks.pop() if len(marks) == 1 else None),
    }
