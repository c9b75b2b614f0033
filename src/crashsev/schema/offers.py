"""Which columns the target's rows get from each table, with their kinds and meanings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from crashsev.io import text
from crashsev.io.columns import categories
from crashsev.io.text import Text
from crashsev.schema import codes, exposure, privacy, scales, speed_limits
from crashsev.schema.column_names import ColumnName, Link
from crashsev.schema.columns import Column, Columns
from crashsev.schema.keys import first_equal_row
from crashsev.schema.meanings import COORDINATES, PLACING, Known, Meaning
from crashsev.schema.national import Format
from crashsev.schema.values import MOST_SCALE_LABELS

# Of a party's column, so many of the commonest levels are counted, if they have this share.
_MOST_LEVELS, _LEAST_SHARE = 12, 0.01


@dataclass
class Offers:
    """`kinds` has each possible input's kind, or the reason that it cannot be one. `per_row` are
    the columns that have one value for each row, and `unknown` their codes for "unknown".
    """

    kinds: dict[str, str] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
    per_row: Columns = field(default_factory=dict)
    unknown: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, tables: Mapping[str, Columns], main: str, links: list[Link], format: Format
    ) -> Self:
        offers = cls()
        offers._join(tables[main], "", format)
        has_parties = {link.table for link in links} == set(exposure.PARTIES)
        if format.exposure and main == "crashes" and has_parties:
            links, made = [], exposure.kinds(format)
            offers.kinds |= made
            offers.meanings |= {name: format.meaning_of.get(name, Meaning.OTHER) for name in made}
        for link in links:
            keys = link.through.on if link.through else link.on.values()
            own = {name: column for name, column in tables[link.table].items() if name not in keys}
            if link.many:
                crash = first_equal_row([tables[link.table][name].values.column for name in keys])
                offers._summarise(link.table, own, format, crash)
            else:
                offers._join(own, f"{link.table}: " * (not format.is_national), format)
        offers.kinds = format.with_derived(offers.kinds)
        derived = offers.kinds.keys() & format.derived.keys() & format.meaning_of.keys()
        offers.meanings |= {name: format.meaning_of[name] for name in derived}
        return offers

    def _join(self, columns: Columns, prefix: str, format: Format) -> None:
        for header, column in columns.items():
            if (name := prefix + header) not in self.kinds:
                self.kinds[name], self.meanings[name] = column.kind, column.meaning
                self.per_row[name] = column
                self._note_unknown(name, header, column, format)

    def _summarise(self, table: str, columns: Columns, format: Format, crash: np.ndarray) -> None:
        self.kinds[str(ColumnName(table, summary="rows"))] = "number"
        for header, column in columns.items():
            whole = ColumnName(table, header)
            self.kinds |= {
                str(name): kind for name, kind in _summaries(whole, column, crash).items()
            }
            self._note_unknown(str(whole), header, column, format)
            self.meanings[str(whole)] = column.meaning
            if column.meaning in PLACING:
                self.per_row[str(whole)] = column

    def _note_unknown(self, name: str, header: str, column: Column, format: Format) -> None:
        if header in format.kinds or column.kind not in ("number", "category"):
            return
        if column.meaning in COORDINATES:
            listed = ["0"] * bool(text.matching(column.values.column, r"^0(\.0*)?$").any())
        else:
            listed = codes.unknown_codes(column.values.column)
        if column.meaning == Meaning.SPEED_LIMIT:  # Beside a slip such as 500, 99 would seem real.
            possible, _ = speed_limits.without_impossible(column.values.column)
            listed += [code for code in codes.unknown_codes(possible) if code not in listed]
        # Among codes, 99 is a level like any other, but a minus sign says "unknown".
        if listed := [code for code in listed if column.kind == "number" or code.startswith("-")]:
            self.unknown[name] = listed


def _summaries(whole: ColumnName, column: Column, crash: np.ndarray) -> dict[ColumnName, str]:
    if not column.is_kept and (column.meaning.known == Known.AFTERWARDS or _has_deaths(column)):
        return {whole: "injury"}
    if column.kind == "number":
        return {replace(whole, summary="min"): "number", replace(whole, summary="max"): "number"}
    if column.kind == "category":
        levels = _common_levels(column.values.column, crash)
        return {replace(whole, summary="count", level=level): "number" for level in levels}
    return {whole: "not summarised" if column.kind in ("date", "time", "datetime") else column.kind}


def _has_deaths(column: Column) -> bool:
    """Whether any level reads as a death, beside another that reads as less."""
    if column.values.distinct > MOST_SCALE_LABELS:
        return False
    levels = text.used_levels(column.values.column)
    ranks = {scales.rank(level) for level in levels if len(level) > 1} - {None}
    return scales.Rank.FATAL in ranks and len(ranks) > 1


def _common_levels(column: Text, crash: np.ndarray) -> list[str]:
    merged = privacy.pooled(categories(column), crash)
    counts, filled = merged.counts(), set(map(text.label_key, text.used_levels(column)))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    common = (
        merged.labels[code] for code in commonest if counts[code] >= _LEAST_SHARE * len(column)
    )
    return sorted(label for label in common if text.label_key(label) in filled)
