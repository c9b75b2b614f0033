"""A formula's terms as columns of numbers.

Only what the user types in the formula is ever evaluated. A file's headers and labels are looked
up as text, and never become part of it.
"""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from formulaic import Formula, model_matrix
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from crashsev.io.columns import RARE
from crashsev.support.errors import InputError, nearest

# The factors that a term multiplies, as they are written.
Term = tuple[str, ...]

_MOST_COLUMNS = 500  # The time of each step of a fit grows with their square.
_EXAMPLE = "such as 'severity ~ light + age + I(speed_limit >= 50)'"
_FUNCTIONS = {*TRANSFORMS, "abs", "float", "int", "round"}
_HIDDEN = re.compile(r"\b_x((?:[0-9a-f]{2})*)_\b")
_LEVEL = re.compile(r"\[T\.(.*)\]$", re.S)


class Parsed(NamedTuple):
    """`reads` has the columns of each factor. One that only names a column is in `plain`."""

    outcome: str | None
    terms: list[Term]
    has_intercept: bool
    reads: dict[str, list[str]]
    plain: set[str]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.reads.values() for name in own))

    @property
    def listing(self) -> list[str]:
        """The factors that give each level a column, unlike a condition such as `I(a == 'b')`."""
        return [name for name in self.reads if name in self.plain or name.startswith("C(")]


def parse(formula: str) -> Parsed:
    try:
        whole: Any = Formula(_hidden(formula), _ordering="none")
        sides = getattr(whole, "lhs", ()), getattr(whole, "rhs", whole)
        left, right = (
            [[f.expr for f in t.factors if f.expr != "1"] for t in side] for side in sides
        )
        reads = {_written(code): _columns_in(code) for term in right for code in term}
    except (FormulaicError, SyntaxError, AttributeError, TypeError) as error:
        raise InputError(
            f"{formula!r} is not a formula {_EXAMPLE}: {_reason(error)} Put a header with spaces "
            "or marks in backticks, as in `Speed limit`."
        ) from None
    outcomes = [code for term in left for code in term]
    if len(outcomes) > 1 or not all(code.isidentifier() for code in outcomes):
        raise InputError("the left side of the formula should be the severity column alone")
    terms = [tuple(map(_written, term)) for term in right if term]
    plain = {_written(code) for term in right for code in term if code.isidentifier()}
    return Parsed(next(map(_written, outcomes), None), terms, [] in right, reads, plain)


def _hidden(written: str) -> str:
    """With a plain name for each header in backticks, so that no parser ever meets a header."""
    return re.sub(r"`([^`]*)`", lambda name: f"_x{name[1].encode().hex()}_", written)


def _written(code: str) -> str:
    mark = "" if code.isidentifier() else "`"
    return _HIDDEN.sub(lambda name: mark + bytes.fromhex(name[1]).decode() + mark, code)


def _reason(error: Exception) -> str:
    return _written(str(error).splitlines()[0])


def _columns_in(code: str) -> list[str]:
    """Its names, other than those of the functions that it may call."""
    names = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    return sorted(map(_written, names if code.isidentifier() else names - _FUNCTIONS))


@dataclass(frozen=True)
class Factor:
    """`values` has a column for each of `names`. `read` makes those from any frame.

    A factor of levels, or of 0 and 1, `is_discrete`. Its baseline is where all its columns are 0.
    """

    names: list[str]
    labels: list[str]
    values: np.ndarray
    variables: list[str]
    read: Callable[[pd.DataFrame], np.ndarray]
    is_discrete: bool
    baseline: str = ""

    @classmethod
    def of(cls, name: str, parsed: Parsed, frame: pd.DataFrame) -> Self:
        if name in parsed.plain:
            names, read, baseline = _column(name, frame[name])
        else:
            names, read, baseline = _expression(name, frame[parsed.reads[name]])
        values, variables = read(frame), parsed.reads[name]
        title = variables[0] if baseline and len(variables) == 1 else name
        labels = [
            f"{title}: {level[1]}"
            if baseline and (level := _LEVEL.search(one, len(name)))
            else _in_words(one)
            for one in names
        ]
        is_discrete = bool(((values == 0) | (values == 1) | np.isnan(values)).all())
        return cls(names, labels, values, variables, read, is_discrete, baseline)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])


class Column(NamedTuple):
    """The product of one column of each of some factors."""

    parts: tuple[tuple[str, int], ...]

    def name(self, factors: Mapping[str, Factor]) -> str:
        return ":".join(factors[name].names[at] for name, at in self.parts) or "Intercept"

    def is_number(self, factors: Mapping[str, Factor]) -> bool:
        return not all(factors[name].is_discrete for name, _ in self.parts)

    def variables(self, factors: Mapping[str, Factor]) -> set[str]:
        return {variable for name, _ in self.parts for variable in factors[name].variables}

    def label(self, factors: Mapping[str, Factor]) -> str:
        return " × ".join(factors[name].labels[at] for name, at in self.parts) or "Intercept"


def columns_of(terms: Iterable[Term], factors: Mapping[str, Factor]) -> list[Column]:
    """The first factor's levels change fastest, as in R and statsmodels."""
    found: list[Column] = []
    for term in terms:
        sizes = [len(factors[name].names) for name in term]
        if len(found) + np.prod(sizes, dtype=float) > _MOST_COLUMNS:
            raise InputError(
                f"with {':'.join(term)!r}, the formula is past the limit of {_MOST_COLUMNS} columns"
            )
        places = product(*map(range, reversed(sizes)))
        found += [Column(tuple(zip(term, reversed(at)))) for at in places]
    return found


def matrix(columns: list[Column], factors: Mapping[str, Factor], rows: int) -> np.ndarray:
    X = np.ones((rows, len(columns)), order="F")
    for at, column in enumerate(columns):
        for name, level in column.parts:
            X[:, at] *= factors[name].values[:, level]
    return X


def check_present(variables: Iterable[str], frame: pd.DataFrame) -> None:
    for name in variables:
        if name not in frame:
            advice = nearest(name, map(str, frame.columns))
            raise InputError(f"there is no column {name!r}. {advice}")


def widened(frame: pd.DataFrame, variables: Iterable[str]) -> pd.DataFrame:
    """With these numbers in 64 bits. In fewer, a year's cube overflows, or is mostly rounding."""
    frame = frame.copy(deep=False)
    for name in variables:
        column = frame[name]
        if column.dtype.kind not in "iuf" or np.dtype(column.dtype.type).itemsize == 8:
            continue
        if column.dtype.kind == "f":  # By way of text, so that 0.7 is still 0.7.
            narrow = column.to_numpy(column.dtype.type, na_value=np.nan)
            distinct, codes = np.unique(narrow, return_inverse=True)
            frame[name] = distinct.astype(str).astype(float)[codes]
        else:
            frame[name] = column.astype(float if column.hasnans else np.int64)
    return frame


def is_of_levels(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufbMm"


def _in_words(name: str) -> str:
    bare = re.sub(r"^I\((.*)\)$", r"\1", name).replace("`", "")
    return bare.replace(" == ", " is ").replace(" != ", " is not ")


def _column(name: str, column: pd.Series) -> tuple[list[str], Callable, str]:
    if column.dtype.kind in "Mm":
        raise InputError(f"{name!r} holds dates or times. Use a number from it, such as the year.")
    if not is_of_levels(column):
        return [name], lambda frame: frame[[name]].to_numpy(float, na_value=np.nan), ""
    baseline, *others = levels = column.astype("category").cat.categories.tolist()
    if len(others) > _MOST_COLUMNS:
        raise InputError(f"{name!r} has {len(levels):,} levels, past the limit of {_MOST_COLUMNS}")

    def read(frame: pd.DataFrame) -> np.ndarray:
        codes = pd.Index(levels).get_indexer(frame[name])
        if RARE in levels:
            codes[(codes < 0) & frame[name].notna()] = levels.index(RARE)
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(1, len(levels)))

    return [f"{name}[T.{level}]" for level in others], read, str(baseline)


def _expression(name: str, frame: pd.DataFrame) -> tuple[list[str], Callable, str]:
    code = _hidden(name)

    def renamed(rows: pd.DataFrame) -> pd.DataFrame:
        both = ((alias, own) for own in frame for alias in (own, _hidden(f"`{own}`")))
        return pd.DataFrame({alias: rows[own] for alias, own in both}, rows.index)

    try:
        with np.errstate(all="ignore"):
            made = model_matrix(f"1 + {{{code}}}", renamed(frame), context={}, na_action="ignore")
    except Exception as error:
        advice = "".join(
            f" {own!r} is read as levels. If it is a number, give --meaning COLUMN=quantity."
            for own in frame
            if is_of_levels(frame[own]) and frame[own].astype(str).str.isdigit().all()
        )
        raise InputError(f"{name!r} cannot be worked out: {_reason(error)}{advice}") from None
    spec, names = made.model_spec, [name + one[len(code) :] for one in made.columns[1:]]

    @np.errstate(all="ignore")
    def read(rows: pd.DataFrame) -> np.ndarray:
        values = spec.get_model_matrix(renamed(rows)).to_numpy(float)[:, 1:]
        return np.where(np.isfinite(values), values, np.nan)

    levels = (x for _, state in spec.encoder_state.values() for x in state.get("categories", ()))
    baselines = [str(level) for level in levels if f"{name}[T.{level}]" not in names]
    return names, read, baselines[0] if len(baselines) == 1 else ""
