"""Finding the target, the order of its classes and where KSI starts, or asking for them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from crashsev.io import text
from crashsev.io.headers import find_header, headers_of
from crashsev.io.text import Text, label_key
from crashsev.schema import scales
from crashsev.schema.columns import BY_USER, BY_VALUES, Column, Columns, having
from crashsev.schema.declaration import BLANK, MAX_CLASSES
from crashsev.schema.injury_counts import classes_of, counts_by_class
from crashsev.schema.meanings import SCALES, Known, Meaning
from crashsev.schema.national import Format
from crashsev.schema.options import DataOptions
from crashsev.schema.values import MOST_SCALE_LABELS
from crashsev.support.errors import InputError, Question, counted, quoted

_SHOWN_COLUMNS, _SHOWN_LABELS = 8, 6  # In a question.
_MOST_VALUES = 10 * MAX_CLASSES  # No merging of labels makes a scale of more.
_MOST_BLANK = 0.25  # With more, a blank may well be a class, such as "nobody was hurt".
_SAME_KSI = 0.9  # Two scales tell the same if they share this much of their KSI rows.
_ORDER_FORM = "--order CLASS --order CLASS …, least severe first"
_KSI_FORM = "--ksi CLASS, the least severe class that counts as killed or seriously injured"

# A table's name, and one of its headers.
Home = tuple[str, str]


@dataclass
class Target:
    """`labels` has the replacements that its columns need. `questions` ask for what is blank."""

    table: str
    column: str
    order: list[str] = field(default_factory=list)
    ksi: str = ""
    counts: dict[str, list[str]] = field(default_factory=dict)
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)


def find_target(tables: Mapping[str, Columns], format: Format, options: DataOptions) -> Target:
    if options.count:
        target = _counted(tables, format, options)
    elif options.target:
        target = Target(*home(tables, format, options.target))
    else:
        target = _recognised(tables, format)
    if not target.column:
        return target
    if options.order and not target.counts:
        labels = (entry.split("|") for entry in options.order)
        target.order = ["|".join(format.label(target.column, x) for x in entry) for entry in labels]
        if codes := tables[target.table][target.column].labels:
            _keep_codes_if_unnamed(target, codes)
    elif not target.order:
        _find_order(target, tables[target.table][target.column], format)
    if target.order and options.ksi:
        ksi = target.labels.get(target.column, {}).get(options.ksi, options.ksi)
        target.ksi = entry_with(ksi, target.order, target.column, format)
    elif target.order:
        target.ksi = scales.recognised_ksi(_by_rank(target)) or ""
        if not target.ksi:
            asked = f"The classes are {quoted(target.order)}. Give {_KSI_FORM}."
            target.questions.append(Question(asked))
    return target


def _by_rank(target: Target) -> list[str]:
    """Below a target's counts there are only people who were hurt less, or not at all."""
    is_below = len(target.order) > len(target.counts) > 0
    return [scales.NAMES["unhurt"], *target.order[1:]] if is_below else target.order


def entry_with(label: str, order: Sequence[str], target: str, format: Format) -> str:
    """The class in `order` that holds this label."""
    key = label_key(format.label(target, label.split("|")[0]))
    for entry in order[1:]:
        if key in map(label_key, entry.split("|")):
            return entry
    raise InputError(f"--ksi should be one of {quoted(order[1:])}, not {label!r}")


def homes(tables: Mapping[str, Iterable[str]], format: Format, name: str) -> list[Home]:
    """Each column that the user may mean by `column` or `table: column`."""
    prefix, _, rest = name.partition(": ")
    among = {prefix: tables[prefix]} if prefix in tables and rest else tables
    field = format.field(rest if among is not tables else name)
    found = [(t, header) for t in among if (header := find_header(list(among[t]), field))]
    if not found:
        headers_of([header for table in tables.values() for header in table], [field])
    return found


def home(tables: Mapping[str, Columns], format: Format, name: str) -> Home:
    found = homes(tables, format, name)
    if len(found) != 1 and not format.is_national:
        raise InputError(f"{name!r} could mean {quoted(f'{t}: {header}' for t, header in found)}")
    return found[0]


def _keep_codes_if_unnamed(target: Target, codes: dict[str, str]) -> None:
    """The user's order may be of the file's own codes, or of the names that the lexicon gives."""
    if set(target.order) & set(codes.values()):
        target.labels = {target.column: codes}


def _recognised(tables: Mapping[str, Columns], format: Format) -> Target:
    """A national format's own, a severity scale, or else counts of the injured and the killed."""
    found = {(t, name): own[name] for t, own in tables.items() for name in having(own, *SCALES)}
    if len(given := [key for key in found if found[key].evidence == BY_USER]) == 1:
        return Target(*given[0])
    for known in format.targets:
        if owners := [name for name, columns in tables.items() if known.field in columns]:
            return Target(owners[0], known.field)
    filled = {key: column for key, column in found.items() if _is_filled(column)}
    if scale := _best_scale({key: found[key] for key in given} or filled):
        return Target(*scale)
    for name, columns in tables.items():
        if counts := counts_by_class(columns):
            return _from_counts(name, columns, counts)
    if len(found) == len(filled) == 1:
        return Target(*next(iter(found)))
    return Target("", "", questions=[_ask_for_target(tables)])


def _is_filled(column: Column) -> bool:
    return column.values.filled >= (1 - _MOST_BLANK) * len(column.values.column)


def _best_scale(found: Mapping[Home, Column]) -> Home | None:
    """The crash's before a person's. Of several that agree on who is KSI, the finest."""
    orders = {key: order for key, column in found.items() if (order := _order_of(column))}

    def merit(key: Home) -> tuple[bool, bool, bool]:
        tells_serious = any(
            scales.rank(entry.split("|")[0]) == scales.Rank.SERIOUS for entry in orders[key]
        )
        return (
            found[key].evidence != BY_VALUES,
            found[key].meaning == Meaning.SEVERITY,
            tells_serious,
        )

    best = [key for key in orders if merit(key) == max(map(merit, orders))]
    if len(best) == 1 and not merit(best[0])[-1]:
        # Another column may tell the serious injuries apart, and still hold all of these deaths.
        deaths = _ksi_rows(found[best[0]], orders[best[0]])
        alike = (key for key in orders if key[0] == best[0][0] and merit(key)[-1])
        best = [key for key in alike if _ksi_rows(found[key], orders[key])[deaths].all()] or best
    if len({table for table, _ in best}) != 1:
        return None
    ksi = np.array([_ksi_rows(found[key], orders[key]) for key in best])
    agree = ksi.all(0).sum() >= _SAME_KSI * ksi.any(0).sum()
    return max(best, key=lambda key: len(orders[key])) if agree else None


def _labelled(column: Column) -> Text:
    named = {label_key(code): label for code, label in column.labels.items()}
    own = column.values.column
    return text.relabel(own, lambda level: named.get(label_key(level), level)) if named else own


def _order_of(column: Column) -> list[str] | None:
    return scales.usual_order(_labelled(column)) if column.labels else column.values.scale


def _ksi_rows(column: Column, order: list[str]) -> np.ndarray:
    labels = [label for entry in order for label in entry.split("|") if scales.is_ksi(label)]
    return text.is_among(_labelled(column), labels)


def _counted(tables: Mapping[str, Columns], format: Format, options: DataOptions) -> Target:
    if options.target or options.order:
        raise InputError("--count makes the target and its order, so give neither of those")
    found = {label: [home(tables, format, n) for n in own] for label, own in options.count.items()}
    if len(where := {table for own in found.values() for table, _ in own}) > 1:
        raise InputError(f"the columns of --count should be in one table, not in {quoted(where)}")
    counts = {label: [header for _, header in own] for label, own in found.items()}
    columns = tables[table := where.pop()]
    for name in (name for names in counts.values() for name in names):
        values = columns[name].values
        if not (values.are_numbers or values.agree_with(Meaning.KILLED)):
            raise InputError(
                f"--count: {name!r} holds {_listed(values.column)}, which are no counts"
            )
    return _from_counts(table, columns, counts)


def _from_counts(table: str, columns: Columns, counts: dict[str, list[str]]) -> Target:
    order, kept, labels = classes_of(columns, counts)
    name = "Severity from counts" if find_header(columns, "Severity") else "Severity"
    return Target(table, name, order, counts=kept, labels=labels)


def _find_order(target: Target, column: Column, format: Format) -> None:
    name, values = target.column, column.values
    if values.distinct > _MOST_VALUES:
        raise InputError(f"{name!r} has {values.distinct:,} values, too many for a severity scale")
    if len(counts := scales.label_counts(values.column)) < 2:
        hint = f" If blank is a class, name it with --order '{BLANK}'."
        hint *= values.filled < len(values.column)
        raise InputError(f"{name!r} has only one class, or none ({quoted(counts)}).{hint}")
    national = next((one.order for one in format.targets if one.field == name), [])
    present = [label for label in national if label in counts]
    target.order = present if len(present) > 1 else _order_of(column) or []
    target.labels = {name: column.labels} if column.labels and target.order else {}
    if not target.order:
        asked = (
            f"The order of the classes in {name!r} is not known. It holds "
            f"{_listed(values.column, MOST_SCALE_LABELS)}. Give {_ORDER_FORM}, and with three or "
            f"more {_KSI_FORM}. --order 'a|b' merges two labels, and a label that is left out is "
            "set aside."
        )
        target.questions.append(Question(asked))


def _ask_for_target(tables: Mapping[str, Columns]) -> Question:
    found = {
        name if len(tables) == 1 else f"{table}: {name}": column
        for table, columns in tables.items()
        for name, column in columns.items()
        if 1 < column.values.distinct <= MOST_SCALE_LABELS
    }
    likely = [name for name in found if found[name].meaning in SCALES]
    likely += [n for n in found if found[n].meaning.known == Known.AFTERWARDS and n not in likely]
    likely += [n for n in found if found[n].meaning.known == Known.CANNOT_TELL]
    shown = (
        f"{name!r} holds {_listed(found[name].values.column)}" for name in likely[:_SHOWN_COLUMNS]
    )
    others = f" Others are {quoted(likely[_SHOWN_COLUMNS:], 30)}." * (len(likely) > _SHOWN_COLUMNS)
    return Question(
        "Which column holds the severity? Name it with --target COLUMN. Or make it from counts of "
        "people with --count CLASS=COLUMN, once for each class, least severe first."
        + f" {'; '.join(shown)}." * bool(likely)
        + others
    )


def _listed(column: Text, most: int = _SHOWN_LABELS) -> str:
    """Its labels with their numbers of rows, in the order of the alphabet."""
    counts = scales.label_counts(column)
    rest = f" and {len(counts) - most} more" * (len(counts) > most)
    if blanks := text.blank(column).sum():
        rest += f", and is {BLANK!r} in {counted(blanks)}"
    return (
        ", ".join(f"{label[:80]!r} ({counts[label]:,})" for label in sorted(counts)[:most]) + rest
    )
