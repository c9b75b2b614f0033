"""Laying a command's options over a declaration."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from crashsev.io.headers import headers_of
from crashsev.io.text import Table, header_key, spell
from crashsev.schema import national, scales
from crashsev.schema.declaration import Declaration, builtin
from crashsev.schema.drafting import EXCLUDED
from crashsev.schema.options import DataOptions
from crashsev.schema.targets import entry_with
from crashsev.support.errors import InputError, Question


def with_borrowing(declaration: Declaration, name: str | None) -> Declaration:
    if name is None:
        return declaration
    if (other := builtin(name).format) != declaration.format:
        raise InputError(f"--borrow {name} needs data in its format, {other}")
    return Declaration.parse(declaration.model_dump() | {"borrow": name}, "--borrow")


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
    known = list(dict.fromkeys([*raw, *d.inputs, *d.left_out]))

    def headers(asked: Iterable[str], among: list[str] = known) -> list[str]:
        return headers_of(among, map(format.field, asked))

    changes: dict[str, Any] = options.spelling.model_dump(exclude_none=True)
    changes |= {"encoding": options.encoding or d.encoding, "crs": options.crs or d.crs}
    order = changes["order"] = list(options.order) or d.order
    if options.ksi:
        changes["ksi"] = entry_with(options.ksi, order, d.target, format)
    elif d.ksi not in order[1:]:
        if not (ksi := scales.recognised_ksi(order)):
            raise Question("With this --order, give --ksi too.", ["--ksi", order[-1]])
        changes["ksi"] = ksi
    if options.group:
        changes["group"] = headers(options.group)
    only = zip(headers(options.only), options.only.values())
    changes["only"] = d.only | {
        n: [format.label(n, label) for label in labels] for n, labels in only
    }
    left_out = dict.fromkeys(headers(options.exclude, [*d.inputs, *d.left_out]), EXCLUDED)
    if options.weight:
        (changes["weight"],) = headers([options.weight])
        left_out[changes["weight"]] = "it is the sampling weight"
    changes["inputs"] = {name: kind for name, kind in d.inputs.items() if name not in left_out}
    changes["left_out"] = d.left_out | left_out
    return with_borrowing(
        Declaration.parse(d.model_dump() | changes, "with these options"), options.borrow
    )
