"""Finding the files that are parts of one table, such as its years, and matching columns."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

from crashsev.io.headers import find_header
from crashsev.io.text import Table, header_key
from crashsev.schema.columns import recognise
from crashsev.schema.meanings import Known, Meaning
from crashsev.schema.national import Format
from crashsev.support.errors import quoted

_ALIKE = 0.7  # The share of their columns that two parts of one table have in common.


class Parts:
    """`given` has the user's meanings."""

    def __init__(
        self, files: Mapping[Path, Table], format: Format, given: Mapping[str, Meaning]
    ) -> None:
        self.files, self.format = files, format
        self.given = {header_key(name.rpartition(": ")[2]): one for name, one in given.items()}

    def by_table(self) -> dict[str, list[Path]]:
        groups: list[list[Path]] = []
        known: dict[str, list[Path]] = {}
        format = self.format
        for path, table in self.files.items():
            fields = set(map(format.field, table))
            specs = [name for name, spec in format.tables.items() if fields >= set(spec.has)]
            if specs:
                known.setdefault(specs[0], []).append(path)
            elif not (
                format.main_fields_only and format.crash_id in fields and len(self.files) > 1
            ):
                alike = (group for group in groups if self._are_alike(self.files[group[0]], table))
                if (group := next(alike, None)) is None:
                    groups.append(group := [])
                group.append(path)
        if len(groups) == 1 and not known:
            return {"crashes": groups[0]}
        return known | dict(zip(_names_for(groups, taken=set(known)), groups))

    def renamed(self, paths: Sequence[Path]) -> dict[str, str]:
        """Each later header that means the same as an earlier one, and that earlier one."""
        found: dict[str, str] = {}
        if not self.format.is_national:
            for earlier, later in combinations(paths, 2):
                for new, old in self._matches(self.files[earlier], self.files[later]).items():
                    if found.get(old, old) != new:
                        found.setdefault(new, found.get(old, old))
        tables = [self.files[path] for path in paths]
        return {
            new: old
            for new, old in found.items()
            if not any({new, old} <= t.keys() for t in tables)
        }

    def _are_alike(self, a: Table, b: Table) -> bool:
        same = len(a) - len(_only_in(a, b))
        if same and same < _ALIKE * (len(a) + len(b) - same) and not self.format.is_national:
            same += len(self._matches(a, b))
        return same >= _ALIKE * (len(a) + len(b) - same)

    def _matches(self, a: Table, b: Table) -> dict[str, str]:
        """The columns of `b` that are the only ones to mean what one of `a` alone does."""
        ours, theirs = self._meanings(_only_in(a, b)), self._meanings(_only_in(b, a))
        return {theirs[meaning]: ours[meaning] for meaning in ours if meaning in theirs}

    def _meanings(self, table: Table) -> dict[Meaning, str]:
        given = {name: self.given[key] for name in table if (key := header_key(name)) in self.given}
        columns = recognise(table, self.format, given)
        meanings = [column.meaning for column in columns.values()]
        return {
            column.meaning: name
            for name, column in columns.items()
            if meanings.count(column.meaning) == 1
            and (name in given or column.meaning.known != Known.CANNOT_TELL)
            and column.meaning not in (Meaning.AFTER_CRASH, Meaning.SURROUNDINGS)
        }


def rename(table: Table, renamed: Mapping[str, str]) -> Table:
    headers = {
        find_header(table, new): old for new, old in renamed.items() if not find_header(table, old)
    }
    return {headers.get(name, name): column for name, column in table.items()}


def unmatched(files: Sequence[Table]) -> list[str]:
    """The columns that only some of a table's files have."""
    pairs = combinations(files, 2)
    return list(dict.fromkeys(name for a, b in pairs for name in _only_in(a, b) | _only_in(b, a)))


def about_unmatched(names: list[str]) -> str:
    advice = ". If two of them are one column, give both the same --meaning COLUMN=MEANING"
    return f"Only some of the files have {quoted(names)}" + advice * (len(names) > 1)


def _only_in(table: Table, other: Table) -> Table:
    others = set(map(header_key, other))
    return {name: column for name, column in table.items() if header_key(name) not in others}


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
