"""What a column's values show, whatever its header: which meanings they allow, and their kind."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from crashsev.io import dates, text
from crashsev.io.columns import spaced
from crashsev.io.text import Text
from crashsev.schema import codes, lexicon, scales
from crashsev.schema.declaration import MAX_CLASSES, Kind
from crashsev.schema.keys import mangled
from crashsev.schema.meanings import Holds, Known, Meaning
from crashsev.schema.points import MAX_LONGITUDE, NEAREST_METRES, POINT
from crashsev.schema.spelling import as_numbers, translated

Unusable = Literal["identifier", "personal", "free text", "point", "empty", "constant"]

MAX_LEVELS = 50_000
KINDS_OF_ROAD = 15  # A road column with no more levels may hold kinds of road, and not names.
MOST_SCALE_LABELS = 4 * MAX_CLASSES  # Allowing for several spellings of each.
_SAMPLE_ROWS = 20_000  # Enough to measure any share below.
_WORTH_PARSING = 1 / 4  # If fewer rows start with a digit, it is no column of numbers.
_MOSTLY = 0.9  # The rest may be typing errors, or a row of totals.
_MANY_MANGLED = 2 * (1 - _MOSTLY)  # Too many of the rows to be such errors.
_FEW = 20  # Up to this many values make a category, however few the rows.
_ROWS_PER_ID = 50  # On average. A coach crash has that many people, but most have two.
_ROWS_PER_ID_IF_FEW = 4  # In a file too short to have `_FEW` ids.
_MOST_LABELS = 500  # No form offers more choices.
_LARGEST_CODE = 999  # A postcode or a phone number is longer.
_ROWS_PER_LABEL = 5  # A level with this many rows recurs.
_MANY = 30  # More labels than this, each in under two rows on average, name rows and not kinds.
_RECURRING = 0.1  # Unless this share of the rows have a level that recurs.
_NEVER_REPEATED, _IN_ORDER = 0.98, 0.8  # Of a serial number's rows.
_CENTRAL = 0.05, 0.95  # The quantiles that give their range, whatever a few slips hold.
_LONG, _ONE_LENGTH = 10**5, 12  # Long ids have six digits or more, and span about one power of ten.
_USUAL_COUNT = 5  # Half of all crashes have no more people or vehicles.
_YEARS = 1900, 2700  # The Buddhist calendar is in its 2500s.
_NUMBERS = {Holds.YEARS, Holds.MONTHS, Holds.DAYS, Holds.HOURS, Holds.MINUTES, Holds.DEGREES}
_NUMBERS |= {Holds.METRES, Holds.AMOUNTS, Holds.NUMBERS, Holds.COUNTS, Holds.WEIGHTS}
# Under these meanings, a bare number may be a date or a time.
_NUMBERED = (Meaning.DATE, Meaning.TIME)
_CODES = {Holds.LABELS, Holds.WEEKDAYS, Holds.ROAD_NAMES, Holds.PLACE_NAMES}


class Values:
    """A column, with facts about it that are worked out from a sample of its rows."""

    def __init__(self, column: Text) -> None:
        self.column, self.distinct = column, text.distinct(column)
        rows = np.flatnonzero(~text.blank(column))
        self.filled = len(rows)
        some = column.take(rows[spaced(len(rows), _SAMPLE_ROWS)])
        self.sample = text.from_arrow(some.dictionary_decode())

    @cached_property
    def rows(self) -> np.ndarray:
        """For each level of the sample, or 0 if it stands for "no value"."""
        return text.counts(self.sample) * ~lexicon.missing(self.sample)

    @cached_property
    def numbers(self) -> np.ndarray:
        with_digits = self.rows[text.matching(self.sample, r"^\W*\d")].sum()
        if with_digits > _WORTH_PARSING * self.rows.sum():
            return as_numbers(self.sample)
        return np.full(len(self.sample.dictionary), np.nan)

    def mostly(self, levels: np.ndarray) -> bool:
        return bool(self.rows.any() and self.rows[levels].sum() >= _MOSTLY * self.rows.sum())

    def matches(self, pattern: str) -> bool:
        return self.mostly(text.matching(self.sample, pattern))

    def are_labels(self, test: Callable[[str], bool]) -> bool:
        labels = text.levels(self.sample) if self.distinct <= MOST_SCALE_LABELS else []
        return bool(labels) and self.mostly(np.array(list(map(test, labels))))

    def are_names_of(self, cycle: str) -> bool:
        return self.are_labels(lambda label: lexicon.place_in(cycle, label) is not None)

    def places_in(self, cycle: str) -> set[int | None]:
        return {lexicon.place_in(cycle, label) for label in text.levels(self.sample)} - {None}

    def within(self, low: float, high: float) -> bool:
        """Whether they are whole numbers in this range."""
        return self.mostly((self.numbers >= low) & (self.numbers <= high) & (self.numbers % 1 == 0))

    @cached_property
    def are_numbers(self) -> bool:
        return self.mostly(~np.isnan(self.numbers))

    @property
    def have_decimals(self) -> bool:
        return self.are_numbers and not self.within(-np.inf, np.inf)

    @property
    def are_ticks(self) -> bool:
        """Whether there is one mark, such as X, and otherwise blanks."""
        marks = set(map(text.label_key, text.levels(self.sample))) if self.distinct <= _FEW else ()
        return len(marks) == 1 and self.filled < len(self.column) and not self.are_numbers

    @property
    def are_flags(self) -> bool:
        return self.are_ticks or self.are_labels(
            lambda x: lexicon.is_label("yes", x) or lexicon.is_label("no", x)
        )

    @property
    def is_constant(self) -> bool:
        if self.distinct > MOST_SCALE_LABELS:
            return False
        return len(set(map(text.label_key, text.used_levels(self.column)))) < 2

    @cached_property
    def scale(self) -> list[str] | None:
        """The classes in order, if the labels make one of the usual severity scales."""
        is_worded = self.distinct <= MOST_SCALE_LABELS and self.filled and not self.are_numbers
        return scales.usual_order(self.column) if is_worded else None

    @cached_property
    def _may_be_moments(self) -> bool:
        """A quick test, as few columns are worth translating."""
        return self.matches(r"^[\d.,]+$|\d\D+\d")

    @cached_property
    def _as_moments(self) -> Text:
        return translated(self.sample)

    @property
    def are_epochs(self) -> bool:
        return self.mostly(text.matching(self._as_moments, dates.EPOCH))

    def temporal(self, meaning: Meaning = Meaning.OTHER) -> Kind | None:
        """Bare numbers pass for dates or times only under a header that says so."""

        def spelt(*patterns: str) -> bool:
            return self.mostly(text.matching(self._as_moments, "|".join(patterns)))

        numbered = [dates.NUMBER_AS_DATE] if meaning == Meaning.DATE else []
        if not self._may_be_moments or (self.are_numbers and meaning not in _NUMBERED):
            return None
        if spelt(dates.DATE, dates.DATE_AND_TIME, *numbered):
            moments = dates.year_first(self._as_moments, day_first=True)
            hours = dates.parse_hours(moments)
            if len(np.unique(hours[~np.isnan(hours)])) <= 2:  # Midnight, in summer and winter.
                return "date"
            days = dates.parse_dates(moments)
            # A spreadsheet stores a bare time on its first day.
            return "datetime" if (days > np.datetime64("1970-01-02")).any() else "time"
        beyond_hours = text.matching(self.sample, r"^(1\d{3,5}|1\d\.\d\d|0[.,]\d{4})").any()
        bare = dates.AS_TIME["hhmm"], dates.AS_TIME["fraction"]
        if meaning == Meaning.TIME and beyond_hours and spelt(dates.TIME, *bare):
            return "time"
        return "time" if spelt(dates.TIME) else None

    def agree_with(self, meaning: Meaning) -> bool:
        if not self.rows.any():  # Nobody may have been killed.
            return meaning.holds in (Holds.COUNTS, Holds.ANYTHING)
        if meaning == Meaning.IDENTIFIER:  # Many a category has "id" in its header.
            return self._are_ids() and self.distinct > self.filled / _ROWS_PER_LABEL
        tests: dict[Holds, Callable[[], bool]] = {
            Holds.IDS: self._are_ids,
            Holds.DATES: lambda: self.temporal(meaning) in ("date", "datetime"),
            Holds.TIMES: lambda: self.temporal(meaning) == "time",
            Holds.YEARS: lambda: self.within(*_YEARS),
            Holds.MONTHS: lambda: self.within(1, 12) or self.are_names_of("months"),
            Holds.DAYS: lambda: self.within(1, 31) and not self.within(1, 7),
            Holds.WEEKDAYS: lambda: self.within(0, 7) or self.are_names_of("weekdays"),
            Holds.HOURS: lambda: self.within(0, 24),
            Holds.MINUTES: lambda: self.within(0, 59),
            Holds.DEGREES: lambda: (
                self._are_coordinates(0, MAX_LONGITUDE) and not self._are_few_codes()
            ),
            Holds.METRES: lambda: self._are_coordinates(NEAREST_METRES, np.inf),
            Holds.POINTS: lambda: self.matches(POINT),
            Holds.ROAD_NAMES: self._are_road_names,
            Holds.PLACE_NAMES: lambda: not (self.have_decimals or self.temporal()),
            Holds.LABELS: lambda: self._recur() and not (self.have_decimals or self.temporal()),
            Holds.AMOUNTS: lambda: self.are_numbers or (self._recur() and self._have_numbers()),
            Holds.NUMBERS: lambda: self.are_numbers,
            Holds.COUNTS: self._are_counts,
            Holds.WEIGHTS: lambda: self.are_numbers and self.have_decimals,
            Holds.PARTICULARS: self._are_particulars,
            Holds.ANYTHING: lambda: True,
        }
        return tests[meaning.holds]()

    def kind(self, meaning: Meaning) -> Kind | Unusable:
        """How a model reads the column, or why it cannot."""
        if not self.filled:
            return "empty"
        if self.is_constant:
            return "constant"
        if meaning == Meaning.PERSONAL:
            return "personal"
        if meaning.known == Known.NO_FACT and meaning != Meaning.WEIGHT:
            return "identifier"
        return self.usable_kind(meaning)

    def usable_kind(self, meaning: Meaning) -> Kind | Unusable:
        if temporal := self.temporal(meaning):
            return temporal
        if self.matches(POINT):
            return "point"
        if self.are_mangled:
            return "identifier"
        if self.are_numbers:
            if meaning.holds in _NUMBERS:
                return "number"
            if self._are_serial():
                return "identifier"
            are_codes = meaning.holds in _CODES or codes.are_codes(self.sample)
            return "category" if are_codes and self.distinct <= MAX_LEVELS else "number"
        # Streets have a long tail, but unlike ids and narratives, many of them recur.
        counts = text.counts(self.column) * ~lexicon.missing(self.column)
        recur = counts[counts >= _ROWS_PER_LABEL].sum() >= _RECURRING * self.filled
        if self.distinct > MAX_LEVELS or (
            self.distinct > max(_MANY, self.filled / 2) and not recur
        ):
            is_worded = np.mean(text.matching(self.sample, r"\pL\s+\pL")) > 0.5
            return "free text" if is_worded else "identifier"
        return "category"

    @property
    def are_references(self) -> bool:
        """Whether they are mostly digits, as a case number is, and a name or a plate is not."""
        digits, letters = (
            self.rows @ pc.count_substring_regex(self.sample.dictionary, kind).to_numpy()
            for kind in (r"\d", r"\pL")
        )
        return bool(digits > letters)

    @property
    def are_mangled(self) -> bool:
        """Whether a spreadsheet has rounded many of them, as it does long ids."""
        return bool(self.filled and mangled(self.sample).mean() > _MANY_MANGLED)

    def _are_ids(self) -> bool:
        is_varied = self.distinct >= max(
            min(_FEW, self.filled / _ROWS_PER_ID_IF_FEW), self.filled / _ROWS_PER_ID
        )
        return self.are_mangled or (is_varied and not (self.have_decimals or self.temporal()))

    def _recur(self) -> bool:
        return self.distinct <= min(_MOST_LABELS, max(_FEW, self.filled / _ROWS_PER_LABEL))

    def _have_numbers(self) -> bool:
        return bool(text.matching(self.sample, r"\d").mean() >= 0.5)

    def _are_counts(self) -> bool:
        is_small = self.rows[self.numbers <= _USUAL_COUNT].sum() >= self.rows.sum() / 2
        return self.are_flags or bool(self.within(0, np.inf) and is_small)

    def _are_particulars(self) -> bool:
        is_varied = self.distinct > min(_FEW, self.filled / _ROWS_PER_LABEL)
        return is_varied and not (self.are_flags or self.within(0, _LARGEST_CODE))

    def _are_coordinates(self, low: float, high: float) -> bool:
        """Many files have 0, or some other stand-in, for a good part of their places."""
        size = np.abs(self.numbers)
        return bool(self.rows[(size > low) & (size <= high)].sum() > self.rows[size > 0].sum() / 2)

    def _are_few_codes(self) -> bool:
        return 1 < self.distinct <= _FEW and self.within(0, _FEW)

    def _are_road_names(self) -> bool:
        if self.have_decimals or self.temporal() or self.matches(POINT) or self.are_flags:
            return False
        if self.are_numbers and self.distinct > self.filled / 2:
            return False
        return self.distinct > KINDS_OF_ROAD or self.matches(r"\pL.*\d|\pL{3}|[^ -~]{2}|^\d{3}")

    def _are_serial(self) -> bool:
        """Whether whole numbers that never repeat are dense, in order, or long and of one length.

        A count of traffic is none of these.
        """
        if self.have_decimals or self.distinct <= max(_ROWS_PER_ID, _NEVER_REPEATED * self.filled):
            return False
        values = self.numbers[text.codes(self.sample)]
        values = values[~np.isnan(values)]
        low, high = np.quantile(values, _CENTRAL)
        rising = np.mean(np.diff(values) > 0)
        in_order = max(rising, 1 - rising) > _IN_ORDER
        is_dense = high - low < 2 * self.filled
        return bool(is_dense or in_order or _LONG <= high < _ONE_LENGTH * low)
