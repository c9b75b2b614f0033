"""Columns of text. Each distinct value is stored, and so parsed, only once."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A dictionary array of trimmed strings with no nulls. A blank cell is "". Levels may repeat.
Text: TypeAlias = pa.DictionaryArray
Table: TypeAlias = dict[str, Text]
# By table, one for each of its files.
Tables: TypeAlias = dict[str, list[Table]]

# What programs write for "no value". The lexicon adds each language's words for it.
MISSING = (
    r"^(|-+|\.|\?|x{2,}|\\n|#[a-z/]+0?[!?]?"
    r"|[(<]?(n/?a|n\.a\.|nan|null|none|nil|-?inf(inity)?)[)>]?)$"
)
# In a pattern: a letter, or anything beyond ASCII. `\pL` takes up to 10 ms to compile, each time.
LETTER = r"[A-Za-z\x{80}-\x{10ffff}]"
HARDLY_REPEATING = 0.9  # With this share of distinct cells, coding a column saves next to nothing.
_PROBE_ROWS = 10_000  # Enough to see that share.
_EXACT_WHOLE = 2.0**53  # Up to here, a float holds every whole number.
_WHOLE_NUMBER = re.compile(r"(-?)0*(\d+)(?:[.,]0{1,2})?")


@lru_cache(maxsize=2**16)
def label_key(label: str) -> str:
    """What spellings of one label share: case, spacing and a trailing ".0" make no difference."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(key)
    return "".join(whole.groups()) if whole else key


@lru_cache(maxsize=2**12)
def header_key(name: str) -> str:
    """What spellings of one header share: its letters and digits."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def text(codes: np.ndarray | pa.Array, levels: Sequence[str] | pa.Array) -> Text:
    if not isinstance(levels, pa.Array):
        levels = pa.array(levels, pa.string())
    if isinstance(codes, np.ndarray):
        codes = pa.array(codes.astype(np.int32, copy=False))
    return pa.DictionaryArray.from_arrays(codes, levels, safe=False)


def codes(column: Text) -> np.ndarray:
    return column.indices.to_numpy()


def levels(column: Text) -> list[str]:
    return column.dictionary.to_pylist()


def counts(column: Text) -> np.ndarray:
    """Rows per level."""
    return np.bincount(codes(column), minlength=len(column.dictionary))


def distinct(column: Text) -> int:
    """How many levels are in use."""
    return int(np.count_nonzero(counts(column)))


def used_levels(column: Text) -> list[str]:
    """The levels that some row has, once each."""
    return list(dict.fromkeys(column.dictionary.filter(counts(column) > 0).to_pylist()))


def blank_levels(column: Text) -> np.ndarray:
    return pc.binary_length(column.dictionary).to_numpy() == 0


def longest(column: Text) -> int:
    """In bytes."""
    return pc.max(pc.binary_length(column.dictionary)).as_py() or 0


def blank(column: Text) -> np.ndarray:
    return blank_levels(column)[codes(column)]


def matching(column: Text, pattern: str) -> np.ndarray:
    """For each level, whether the regular expression is found in it, in any case."""
    found = pc.match_substring_regex(column.dictionary, pattern, ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


def identities(column: Text) -> np.ndarray:
    """A number per row, equal where the text is equal but for case, and -1 where it is blank."""
    same = pc.utf8_lower(column.dictionary).dictionary_encode().indices.to_numpy()
    return np.where(blank_levels(column), -1, same)[codes(column)]


def relabel(column: Text, rename: Callable[[str], str]) -> Text:
    return text(column.indices, [rename(level) for level in levels(column)])


def without_repeats(column: Text) -> Text:
    """The same rows, with equal levels merged."""
    merged = column.dictionary.dictionary_encode()
    return text(codes(merged)[codes(column)], merged.dictionary)


def where(condition: np.ndarray, chosen: Text, otherwise: Text) -> Text:
    merged = np.where(condition, codes(chosen), codes(otherwise) + len(chosen.dictionary))
    return text(merged, pa.concat_arrays([chosen.dictionary, otherwise.dictionary]))


def n_rows(table: Table) -> int:
    return len(next(iter(table.values())))


def take(table: Table, rows: np.ndarray) -> Table:
    """The rows at these positions, or where this mask is true."""
    if rows.dtype == bool and rows.all():
        return table
    return {name: text(codes(column)[rows], column.dictionary) for name, column in table.items()}


def stack(tables: Sequence[Table]) -> Table:
    """One table under another, with blanks where a table lacks a column."""
    if len(tables) == 1:
        return tables[0]
    spelling: dict[str, str] = {}  # Of each header, in the first table that has it.
    aligned = []
    for table in tables:
        names = [spelling.get(header_key(name), name) for name in table]
        aligned.append(
            pa.table(list(table.values()), names if len(set(names)) == len(table) else list(table))
        )
        spelling = {header_key(name): name for name in table} | spelling
    arrow = pa.concat_tables(aligned, promote_options="default")
    return {name: from_arrow(arrow[name]) for name in arrow.column_names}


def blanks(rows: int) -> Text:
    return text(np.zeros(rows, np.int32), [""])


def pick(column: Text, rows: np.ndarray) -> Text:
    """These rows of the column, and a blank for row -1."""
    spelt = pa.concat_arrays([column.dictionary, pa.array([""])])
    return text(
        np.concatenate([codes(column), [len(column.dictionary)]], dtype=np.int32)[rows], spelt
    )


def joined(columns: Sequence[Text], separator: str) -> Text:
    """Each row's cells in one, or a blank if any of them is."""
    whole = pc.binary_join_element_wise(*(one.dictionary_decode() for one in columns), separator)
    return from_arrow(pc.if_else(np.any([blank(one) for one in columns], axis=0), "", whole))


def is_among(column: Text, labels: Iterable[str]) -> np.ndarray:
    """Which rows have one of these labels, however it is spelt."""
    keys = set(map(label_key, labels))
    return np.array([label_key(level) in keys for level in levels(column)])[codes(column)]


def from_arrow(column: pa.ChunkedArray | pa.Array) -> Text:
    """An Arrow column of any plain type, as text. A null or a NaN is a blank."""
    column = column.dictionary_encode()
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    levels = column.dictionary
    if pa.types.is_floating(levels.type):  # Or a long id would be spelt as 2.0190101283e+12.
        levels = pc.if_else(pc.is_nan(levels), None, levels)
        whole = pc.and_(pc.equal(levels, pc.floor(levels)), pc.less(pc.abs(levels), _EXACT_WHOLE))
        as_whole = pc.if_else(whole, levels, 0).cast(pa.int64()).cast(pa.string())
        levels = pc.if_else(whole, as_whole, levels.cast(pa.string()))
    spelt = pc.utf8_trim_whitespace(levels.cast(pa.string())).fill_null("")
    indices = column.indices.cast(pa.int32())
    if indices.null_count:
        indices, spelt = indices.fill_null(len(spelt)), pa.concat_arrays([spelt, pa.array([""])])
    return text(indices, spelt)


def from_arrow_lazily(column: pa.ChunkedArray | pa.Array) -> Text:
    """Like `from_arrow`, but where values hardly repeat (ids, coordinates) each row is a level."""
    if (
        column.type != pa.string()
        or column.null_count
        or len(column[:_PROBE_ROWS].unique()) <= HARDLY_REPEATING * _PROBE_ROWS
    ):
        return from_arrow(column)
    rows = pa.table([pc.utf8_trim_whitespace(column)], ["rows"])[0].combine_chunks()
    return text(np.arange(len(rows), dtype=np.int32), rows)


def from_numbers(values: np.ndarray) -> Text:
    return from_arrow(pa.array(values, from_pandas=True))


def from_cells(cells: Iterable[Any]) -> Text:
    """Python values, such as a spreadsheet's, as text."""
    seen: dict[Any, int] = {}
    positions = np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.int32)
    return text(positions, [spell(cell) for cell in seen])


def spell(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        return str(cell).rpartition(" ")[2]
    return "" if cell is None else str(cell).strip()
