"""Typed inputs as a matrix. Everything learned here comes from the rows given to `fit`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from crashsev.io.columns import RARE, UNKNOWN, Categories, Inputs, n_rows, take
from crashsev.io.text import label_key
from crashsev.support.validation import State

# Levels beyond the commonest, or with too few rows, share one column.
MAX_OWN_COLUMNS = 100
MIN_LEVEL_ROWS = 3
_CHUNK_CELLS = 2**22


@dataclass
class OneHot:
    """`columns` gives each known level's column. An unseen level counts as `RARE`, if training
    had that level, and otherwise as unknown.
    """

    class Saved(State):
        columns: dict[str, NonNegativeInt] = Field(min_length=1)

    columns: dict[str, int]

    @classmethod
    def fit(cls, values: Categories, most: int = MAX_OWN_COLUMNS) -> Self:
        counts = {label_key(label): n for label, n in zip(values.labels, values.counts()) if n}
        commonest = sorted(counts, key=lambda key: (-counts[key], key))[:most]
        own = sorted(key for key in commonest if counts[key] >= MIN_LEVEL_ROWS)
        return cls(dict.fromkeys(sorted(counts), len(own)) | {key: i for i, key in enumerate(own)})

    @cached_property
    def width(self) -> int:
        return max(self.columns.values()) + 1

    def write(self, values: Categories, out: np.ndarray) -> None:
        unknown = self.columns.get(label_key(UNKNOWN), -1)
        unseen = self.columns.get(label_key(RARE), unknown)
        by_level = np.array(
            [
                self.columns.get(label_key(x), unknown if x == UNKNOWN else unseen)
                for x in values.labels
            ]
        )
        column = by_level[values.codes]
        out[np.arange(len(column)), column] = column >= 0

    def unseen(self, values: Categories) -> dict[str, int]:
        """Rows per level that was not in training, or was too rare there to be stored."""
        counts = zip(values.labels, values.counts().tolist())
        known = self.columns.keys() | {label_key(UNKNOWN)}
        return {label: n for label, n in counts if n and label_key(label) not in known}


@dataclass
class Standardised:
    """A z-score, held to the range seen. If any were missing, a second column marks them."""

    class Saved(State):
        median: float
        mean: float
        scale: PositiveFloat
        low: float
        high: float
        width: Literal[1, 2]

    median: float
    mean: float
    scale: float
    low: float
    high: float
    width: int

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        missing = np.isnan(values)
        known = values[~missing].astype(float) if not missing.all() else np.zeros(1)
        summary = np.median(known), known.mean(), known.std() or 1, known.min(), known.max()
        median, mean, scale, low, high = map(float, summary)
        return cls(median, mean, scale, low, high, width=1 + int(missing.any()))

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        missing = np.isnan(values)
        filled = np.minimum(np.maximum(np.where(missing, self.median, values), self.low), self.high)
        out[:, 0] = (filled - self.mean) / self.scale
        if self.width > 1:
            out[:, 1] = missing


@dataclass
class Encoding:
    """Each field's columns in the matrix."""

    class Saved(State):
        fields: dict[str, OneHot | Standardised] = Field(min_length=1)

    fields: dict[str, OneHot | Standardised]

    @classmethod
    def fit(cls, inputs: Inputs, most_levels: int = MAX_OWN_COLUMNS) -> Self:
        return cls(
            {
                name: OneHot.fit(values, most_levels)
                if isinstance(values, Categories)
                else Standardised.fit(values)
                for name, values in inputs.items()
            }
        )

    def only(self, names: Collection[str]) -> "Encoding":
        return Encoding({name: field for name, field in self.fields.items() if name in names})

    @cached_property
    def starts(self) -> np.ndarray:
        """Each field's first column, then the matrix's width."""
        return np.cumsum([0, *(field.width for field in self.fields.values())])

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    @property
    def one_hot(self) -> np.ndarray:
        """Which columns stand for a level."""
        kinds = [isinstance(field, OneHot) for field in self.fields.values()]
        return np.repeat(kinds, np.diff(self.starts))

    @cached_property
    def feature_names(self) -> list[str]:
        """Each column's, such as `light=dark`, `speed` or `speed (missing)`."""
        names = []
        for name, field in self.fields.items():
            if isinstance(field, Standardised):
                names += [name, f"{name} (missing)"][: field.width]
                continue
            for column in range(field.width):
                levels = [level for level, place in field.columns.items() if place == column]
                names.append(f"{name}={levels[0] if len(levels) == 1 else '(rare)'}")
        return names

    def transform(self, inputs: Inputs) -> np.ndarray:
        matrix = np.zeros((n_rows(inputs), self.width), np.float32)
        for rows in self._chunks(len(matrix)):
            for (name, field), start in zip(self.fields.items(), self.starts.tolist()):
                out = matrix[rows, start : start + field.width]
                field.write(inputs[name][rows], out)  # type: ignore[arg-type]
        return matrix

    def transform_in_pieces(self, inputs: Inputs) -> Iterator[np.ndarray]:
        return (self.transform(take(inputs, rows)) for rows in self._chunks(n_rows(inputs)))

    def by_field(self, per_column: np.ndarray) -> np.ndarray:
        """Sum the last axis over each field's columns."""
        return np.add.reduceat(per_column, self.starts[:-1], axis=-1)

    def _chunks(self, n: int) -> Iterator[slice]:
        step = max(1, _CHUNK_CELLS // self.width)
        return (slice(start, start + step) for start in range(0, n, step))
