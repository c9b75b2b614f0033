"""Finding the target, the order of its classes and where KSI starts, or asking for them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from crashsev.io import text
from crashsev.io.headers import find_header, headers_of
from crashsev.io.text import Table, Text, label_key
from crashsev.schema import names, scales
from crashsev.schema.declaration import BLANK, MAX_CLASSES
from crashsev.schema.kinds import distinct
from crashsev.schema.national import Format
from crashsev.schema.options import DataOptions
from crashsev.schema.scales import NO_LABEL
from crashsev.support.errors import InputError, Question, quoted

NO_INJURY = "No injury"


@dataclass
class Target:
    """`questions` holds whatever had to be guessed, and so has to be asked."""

    table: str
    column: str
    order: list[str] = field(default_factory=list)
    ksi: str = ""
    counts: dict[str, list[str]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)


def find_target(tables: Mapping[str, Table], format: Format, options: DataOptions) -> Target:
    target = (
        _counted(tables, format, options) if options.count else _column(tables, format, options)
    )
    known = next((one for one in format.targets if one.field == target.column), None)
    if options.order and not options.count:
        labels = (entry.split("|") for entry in options.order)
        target.order = ["|".join(format.label(target.column, x) for x in entry) for entry in labels]
    elif not target.order:
        _find_order(target, tables[target.table][target.column], known.order if known else [])
    if options.ksi:
        target.ksi = entry_with(options.ksi, target.order, target.column, format)
    else:
        target.ksi = scales.recognised_ksi(target.order) or _ask_for_ksi(target, tables)
    return target


def entry_with(label: str, order: Sequence[str], target: str, format: Format) -> str:
    """The class in `order` that holds this label."""
    key = label_key(format.label(target, label.split("|")[0]))
    for entry in order[1:]:
        if key in map(label_key, entry.split("|")):
            return entry
    raise InputError(f"--ksi should be one of {quoted(order[1:])}, not {label!r}")


def _home(tables: Mapping[str, Table], format: Format, name: str) -> tuple[str, str]:
    """The table and the header of a column that the user names, as `column` or `table: column`."""
    prefix, _, rest = name.partition(": ")
    among = {prefix: tables[prefix]} if prefix in tables and rest else tables
    field = format.field(rest if among is not tables else name)
    found = [(t, header) for t in among if (header := find_header(among[t], field))]
    if len(found) > 1 and not format.is_national:
        raise InputError(f"{name!r} could mean {quoted(f'{t}: {header}' for t, header in found)}")
    everything = [header for table in tables.values() for header in table]
    return found[0] if found else ("", headers_of(everything, [field])[0])


def _counted(tables: Mapping[str, Table], format: Format, options: DataOptions) -> Target:
    if options.target or options.order:
        raise InputError("--count makes the target and its order, so give neither of those")
    homes = {
        label: [_home(tables, format, n) for n in cols] for label, cols in options.count.items()
    }
    if len(where := {table for found in homes.values() for table, _ in found}) > 1:
        raise InputError(f"the columns of --count should be in one table, not in {quoted(where)}")
    counts = {label: [header for _, header in found] for label, found in homes.items()}
    table = where.pop()
    name = "Severity from counts" if find_header(tables[table], "Severity") else "Severity"
    return Target(table, name, [NO_INJURY, *counts], counts=counts)


def _column(tables: Mapping[str, Table], format: Format, options: DataOptions) -> Target:
    if options.target:
        return Target(*_home(tables, format, options.target))
    for known in format.targets:
        if homes := [name for name, table in tables.items() if known.field in table]:
            return Target(homes[0], known.field)
    columns = {(name, header): c for name, table in tables.items() for header, c in table.items()}
    few = [key for key, column in columns.items() if distinct(column) <= 4 * MAX_CLASSES]
    scaled = [key for key in few if scales.usual_order(columns[key])]
    named = [key for key in few if names.severity(key[1])]
    sure = [key for key in scaled if key in named]
    if len(tables) > 1:  # The crash's severity, and not one of its people's.
        sure = [key for key in sure if not names.of_person(key[1])] or sure
    if len(sure) == 1:
        return Target(*sure[0])
    if likely := sure or named or scaled:
        if len(likely) == 1 and distinct(columns[likely[0]]) == 1:
            return Target(*likely[0])
        shown = [header if len(tables) == 1 else f"{name}: {header}" for name, header in likely]
        asked = f"Name the severity column with --target. It may be {quoted(shown)}."
        return Target(*likely[0], questions=[Question(asked, ["--target", shown[0]])])
    counts = [h for (_, h), column in columns.items() if names.outcome(h) and _is_count(column)]
    first = {scales.rank(names.words(header)): header for header in reversed(counts)}
    killed, serious = first.pop(scales.FATAL_RANK, None), first.pop(scales.KSI_RANK, None)
    if killed and (first or serious):
        hurt = min(first.values(), key=counts.index, default=None)
        classes = {"Slight" if serious else "Injury": hurt, "Serious": serious, "Fatal": killed}
        raise Question(
            "There is no severity column, but --count can make one from counts of the injured and "
            "the killed, least severe first.",
            [word for name, h in classes.items() if h for word in ("--count", f"{name}={h}")],
        )
    raise InputError(
        f"name the severity column with --target. It may be {quoted(h for _, h in few)}."
    )


def _is_count(column: Text) -> bool:
    return bool(text.matching(column, r"^\d*$").all())


def _find_order(target: Target, column: Text, national: list[str]) -> None:
    name = target.column
    if distinct(column) > 10 * MAX_CLASSES:
        raise InputError(f"{name!r} has {distinct(column):,} values, too many for a severity scale")
    counts = scales.label_counts(column)
    if len(counts) < 2:
        hint = f" If blank is a class, name it with --order '{BLANK}'." * bool(
            text.blank(column).any()
        )
        raise InputError(f"{name!r} has only one class, or none ({quoted(counts)}).{hint}")
    present = [label for label in national if label in counts]
    target.order = present if len(present) > 1 else scales.usual_order(column) or []
    labels = Counter({x: n for x, n in counts.items() if not re.search(NO_LABEL, x, re.I)})
    strays = labels.keys() - {*target.order, name}
    # Deaths are rare enough to pass for a stray label, in a word that is not known here.
    if not target.order or (strays and not (present or scales.holds_deaths(target.order[-1]))):
        target.order = _likely_order(labels if len(labels) > 1 else counts)
        listed = ", ".join(f"{label!r} ({counts[label]:,} rows)" for label in sorted(counts)[:20])
        asked = (
            f"{name!r} holds {listed}. Give --order once per class, least severe first (--order "
            "'a|b' merges two, and a label that is left out is set aside)."
        )
        answer = [word for label in target.order for word in ("--order", label)]
        target.questions.append(Question(asked, answer))


def _likely_order(counts: Counter[str]) -> list[str]:
    """Numbers run towards the rarer end. Otherwise, the rarer a label, the more severe."""
    labels = [label for label, _ in counts.most_common(MAX_CLASSES)]
    if all(label.isdigit() for label in labels):
        labels.sort(key=int)
        return labels if counts[labels[0]] >= counts[labels[-1]] else labels[::-1]
    ranks = {label: scales.rank(label) for label in labels}
    known = {label: rank for label, rank in ranks.items() if rank is not None}
    if not any(map(scales.holds_deaths, known)):  # They will be rarer than any known label.
        rarest = takewhile(lambda label: ranks[label] is None, reversed(labels))
        known |= dict.fromkeys(rarest, scales.FATAL_RANK)
    return sorted(labels, key=lambda label: known.get(label, 1.5))


def _ask_for_ksi(target: Target, tables: Mapping[str, Table]) -> str:
    likely = next(filter(scales.is_ksi, target.order[1:]), None)
    if likely is None and (column := tables[target.table].get(target.column)) is not None:
        shares = [text.is_among(column, entry.split("|")).mean() for entry in target.order]
        tails = np.cumsum(shares[::-1])[::-1]
        likely = target.order[1 + int(np.abs(tails[1:] - 0.2).argmin())]
    likely = likely or target.order[-2]
    asked = (
        "Say with --ksi which is the least severe class that counts as killed or seriously injured."
    )
    target.questions.append(Question(asked, ["--ksi", likely]))
    return likely
