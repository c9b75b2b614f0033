"""How often each input was blank or had one value in training, and what is a clear rise on that."""

import math
import zlib
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from crashsev.data.dataset import Dataset
from crashsev.io.columns import RARE, UNKNOWN, Categories, Values
from crashsev.io.text import label_key
from crashsev.support.validation import State

_COMMON = 0.05  # A value with a smaller share of the rows is not counted.
_MONTH_ROWS = 30  # Fewer say little of a month.
_STRETCH_ROWS, _MAX_STRETCHES = 150, 48  # Enough for the months of four years.
_MAX_ROWS_PER_CRASH = 5  # Larger groups are several crashes that could not be told apart.
# Crashes that follow one another share the weather, but not the driver's age. A column follows
# the date if they correlate by this much, and by this many standard errors.
_FOLLOWS, _FOLLOWS_ERRORS = 0.03, 2.5
# Rises in a share, over its highest month in training. Honest years differ by less.
_MORE_BLANKS, _MORE_OF_ONE = 0.15, 0.25
_NEARLY_ALL, _MORE_TO_NEARLY_ALL = 0.98, 0.1
_BY_CHANCE = 1e-6  # For one value of one column, as a folder of files has thousands.

_Share = Annotated[float, Field(ge=0, le=1)]


@dataclass
class Usual:
    """By input. Models of formats 1 and 2 have `unknown` at most.

    `unknown` is the share of rows that were blank or had a rare level, and `rare` that of the
    latter. `peaks` has each common value's share in its highest month, under the value's checksum.
    `steady` inputs are known to follow neither the season nor the day.
    """

    class Saved(State):
        unknown: dict[str, _Share]
        peaks: dict[str, dict[str, _Share]] = {}
        steady: list[str] = []
        rows_per_crash: float = Field(1.0, ge=1)
        rare: dict[str, _Share] = {}

    unknown: dict[str, float]
    peaks: dict[str, dict[str, float]] = field(default_factory=dict)
    steady: list[str] = field(default_factory=list)
    rows_per_crash: float = 1.0
    rare: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, train: Dataset) -> Self:
        crash = train.crash_or_group
        months, in_order = _calendar(train, crash)
        sizes = np.bincount(crash)[crash]
        usual = cls({}, rows_per_crash=round(min(float(sizes.mean()), _MAX_ROWS_PER_CRASH), 2))
        for name, values in sorted(train.without_rare_levels().inputs.items()):
            if isinstance(values, Categories):
                usual.rare[name] = round(values.share_of(RARE), 6)
                blank = values.counts()[blank_levels(values)].sum() / len(values)
            else:
                blank = np.isnan(values).mean()
            usual.unknown[name] = round(float(blank) + usual.rare.get(name, 0), 3)
            usual.peaks[name] = _peaks(values, months)
            if len(in_order) and not _follows_the_date(values[in_order]):
                usual.steady.append(name)
        return usual

    def peak(self, name: str, value: str) -> float:
        return self.peaks[name].get(_checksum(value), _COMMON)

    def blanks_rose(self, name: str, count: int, rows: int) -> bool:
        peak = self.peak(name, UNKNOWN)
        return count / rows >= peak + _MORE_BLANKS and self._beyond_chance(count, rows, peak)

    def value_rose(self, name: str, value: str, count: int, rows: int) -> bool:
        """An input that may follow the season must also be nearly all that value."""
        share, peak = count / rows, self.peak(name, value)
        by_much, to_nearly_all = share >= peak + _MORE_OF_ONE, share >= _NEARLY_ALL
        if name in self.steady:
            rose = by_much or (to_nearly_all and share >= peak + _MORE_TO_NEARLY_ALL)
        else:
            rose = by_much and to_nearly_all
        return rose and self._beyond_chance(count, rows, peak)

    def _beyond_chance(self, count: int, rows: int, peak: float) -> bool:
        """With a crash's rows counted as one."""
        return chance_of(count / rows, rows / self.rows_per_crash, peak) < _BY_CHANCE


def chance_of(share: float, rows: float, usual: float) -> float:
    """Chernoff's bound on the chance of a share this far above the usual one."""
    sides = (share, usual), (1 - share, 1 - usual)
    return math.exp(-rows * sum(now * math.log(now / then) for now, then in sides if now))


def common_values(values: Values) -> dict[str, int]:
    """Rows for each value that many of them have. A missing number is `UNKNOWN`."""
    least = max(1, _COMMON * len(values))
    if isinstance(values, Categories):
        counts = values.counts()
        return {values.labels[i]: int(counts[i]) for i in np.flatnonzero(counts >= least)}
    numbers, counts = np.unique(values, return_counts=True)
    return {
        UNKNOWN if np.isnan(numbers[i]) else str(numbers[i]).removesuffix(".0"): int(counts[i])
        for i in np.flatnonzero(counts >= least)
    }


def blank_levels(values: Categories) -> np.ndarray:
    return np.array([label_key(label) == label_key(UNKNOWN) for label in values.labels], bool)


def _checksum(value: str) -> str:
    return f"{zlib.crc32(label_key(value).encode()):08x}"


def _calendar(train: Dataset, crash: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each month's rows. And, if the rows cover every month, one of each crash in order of date."""
    if train.date is None:  # Most files are in order of time, so stretches stand for months.
        stretches = np.clip(len(train) // _STRETCH_ROWS, 1, _MAX_STRETCHES)
        return np.array_split(np.argsort(train.row), stretches), np.zeros(0, int)
    dated = np.flatnonzero(~np.isnat(train.date))
    month = train.date[dated].astype("datetime64[M]").astype(int) % 12
    months = [dated[month == one] for one in range(12)]
    full = [rows for rows in months if len(rows) >= _MONTH_ROWS]
    if not all(map(len, months)):
        return full, np.zeros(0, int)
    # Shuffled, as a file may list each day's crashes by their hour or district.
    first = np.random.default_rng(0).permutation(
        dated[np.unique(crash[dated], return_index=True)[1]]
    )
    return full, first[np.argsort(train.date[first], kind="stable")]


def _peaks(values: Values, months: list[np.ndarray]) -> dict[str, float]:
    """A month's share is less its standard error, as the highest of twelve is high by chance."""
    peaks = {value: count / len(values) for value, count in common_values(values).items()}
    for rows in months:
        for value, count in common_values(values[rows]).items():
            share = count / len(rows)
            share -= math.sqrt(share * (1 - share) / len(rows))
            peaks[value] = max(share, peaks.get(value, _COMMON))
    return dict(sorted((_checksum(value), round(peak, 3)) for value, peak in peaks.items()))


def _follows_the_date(in_order: Values) -> bool:
    """Whether any value, even one as rare as snow, comes in spells."""
    cells = in_order.codes if isinstance(in_order, Categories) else in_order
    _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
    repeats = np.bincount(codes[1:][codes[1:] == codes[:-1]], minlength=len(counts))
    shares = counts / len(codes)
    judged = (counts >= _MONTH_ROWS) & (shares >= _COMMON / 5) & (shares < 1)
    correlation = (repeats / counts - shares)[judged] / (1 - shares[judged])
    return bool((correlation > max(_FOLLOWS, _FOLLOWS_ERRORS / math.sqrt(len(codes)))).any())
