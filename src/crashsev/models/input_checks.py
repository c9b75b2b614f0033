"""Checking that each new file is like the rows that a model was trained on, batch by batch."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from crashsev.data import deriving
from crashsev.data.new_rows import NewFile
from crashsev.io.columns import UNKNOWN, Categories, Inputs, n_rows
from crashsev.io.dates import parse_dates
from crashsev.io.numbers import singular
from crashsev.io.text import Table, label_key
from crashsev.models.ensemble import Ensemble
from crashsev.models.usual import Usual, blank_levels, chance_of, common_values
from crashsev.preprocessing.encoding import MAX_OWN_COLUMNS, OneHot, Standardised
from crashsev.schema.codes import stray_codes
from crashsev.schema.declaration import Declaration, Notation
from crashsev.schema.meanings import WHEN, Meaning
from crashsev.support.errors import InputError, counted, quoted

# Fewer rows may all lack a value by chance. They get a warning.
_ENOUGH_ROWS = 10
# A file may well have one value of these, as it has one year.
_CALENDAR = (Meaning.YEAR, Meaning.MONTH, Meaning.DAY, Meaning.WEEKDAY)
_SAME_UNITS = {"kph": "km/h", "kmh": "km/h", "kmph": "km/h", "yr": "year", "y": "year"}
_EXAMPLES = 5  # Of each column's new values, for the message.
_MORE, _COMMON = "…", 0.05  # Stands for the rest. One with this share of the rows is no name.
_OPEN_ENDED = 0.01  # A column with this share of rare levels may hold names or narratives.
_ERRORS = 3  # By how many standard errors new values must outnumber the usual rare ones.
# A column is refused if it is mostly unknown, and by this much more than in training.
_MOSTLY, _MORE_THAN_USUAL = 0.5, 0.25
# And by more than chance gives a small file, taking any column to be blank at least rarely.
_BY_CHANCE, _RARELY = 1e-4, 0.01
_LARGE_UNIT = 100  # Values that all passed this may come in another unit, as litres do for cc.
_A_SPELL = np.timedelta64(21, "D")  # So few days may all be wet, or all be icy.
_MOST_FAULTS, _MOST_FILES = 8, 3  # To name in a refusal, and in one column's warnings.


@dataclasses.dataclass
class _Tally:
    """Rows of one file, or of all, by input. `unknown` ones are `blank` or `strange`."""

    rows: int = 0
    unknown: Counter[str] = dataclasses.field(default_factory=Counter)
    blank: Counter[str] = dataclasses.field(default_factory=Counter)
    outside: Counter[str] = dataclasses.field(default_factory=Counter)
    far: Counter[str] = dataclasses.field(default_factory=Counter)
    strange: dict[str, Counter[str]] = dataclasses.field(
        default_factory=lambda: defaultdict(Counter)
    )
    common: dict[str, Counter[str]] = dataclasses.field(
        default_factory=lambda: defaultdict(Counter)
    )
    ends: list[np.datetime64] = dataclasses.field(default_factory=list)  # The first and last dates.

    def add(self, other: "_Tally") -> None:
        self.rows += other.rows
        self.unknown += other.unknown
        self.blank += other.blank
        self.outside += other.outside
        self.far += other.far
        if ends := self.ends + other.ends:
            self.ends = [min(ends), max(ends)]
        for name, counts in other.common.items():
            self.common[name] += counts
        for name, counts in other.strange.items():
            seen = self.strange[name]
            for value, count in counts.items():
                seen[value if value in seen or len(seen) < _EXAMPLES else _MORE] += count


class InputChecks:
    """`waived` columns are known to be unknown."""

    def __init__(
        self, declaration: Declaration, ensemble: Ensemble, usual: Usual, waived: Collection[str]
    ) -> None:
        self.declaration, self.usual, self.rows = declaration, usual, 0
        self.fields = {
            name: field
            for part in reversed(ensemble.parts)  # The data set's own comes first, and wins.
            for (name, field), source in zip(part.encoding.fields.items(), part.sources)
            if name == source and deriving.source_column(name, declaration) not in waived
        }
        self.tallies: dict[NewFile, _Tally] = defaultdict(_Tally)

    def without_codes(self, inputs: Inputs) -> Inputs:
        """With the likes of 999 and -1 missing, though training had none."""
        mended = dict(inputs)
        for name, field in self.fields.items():
            if isinstance(field, Standardised) and isinstance(values := inputs[name], np.ndarray):
                is_code = stray_codes(values, field.low, field.high)
                mended[name] = np.where(is_code, np.nan, values)
        return mended

    def see(self, file: NewFile, table: Table, inputs: Inputs) -> None:
        batch = _Tally(n_rows(inputs))
        strange = deriving.unreadable(table, inputs, self.declaration)
        for name, field in self.fields.items():
            values = inputs[name]
            if isinstance(field, OneHot) and isinstance(values, Categories):
                strange[name] = field.unseen(values)
                batch.blank[name] = int(values.counts()[blank_levels(values)].sum())
                batch.unknown[name] = batch.blank[name] + sum(strange[name].values())
            elif isinstance(field, Standardised) and isinstance(values, np.ndarray):
                batch.unknown[name] = int(np.isnan(values).sum())
                batch.blank[name] = batch.unknown[name] - sum(strange.get(name, {}).values())
                if self.declaration.meaning(name) not in WHEN and field.high > field.low:
                    beyond = np.maximum(values - field.high, field.low - values)
                    batch.outside[name] = int((beyond > 0).sum())
                    batch.far[name] = int(_is_far(values, beyond, field).sum())
            if strange.get(name):
                batch.strange[name].update(strange[name])
            if batch.rows >= _ENOUGH_ROWS and self.declaration.meaning(name) not in _CALENDAR:
                batch.common[name].update(common_values(values))
        if batch.rows >= _ENOUGH_ROWS and self.declaration.date in table:
            dates = parse_dates(table[self.declaration.date])
            if len(dates := dates[~np.isnat(dates)]):
                batch.ends = [dates.min(), dates.max()]
        self.rows += batch.rows
        self.tallies[file].add(batch)

    def conclude(self) -> list[str]:
        """Refuse the columns that are unlike the training ones, or else give the warnings."""
        tallies = {file: tally for file, tally in self.tallies.items() if tally.rows}
        # Files that are too small to judge one by one may show a fault together.
        together, whole = NewFile("the files together", {}), _Tally()
        if len(tallies) > 1:
            for tally in tallies.values():
                whole.add(tally)
            tallies[together] = whole
        faults, warnings = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for file, tally in tallies.items():
            for column, fault in self._faults(file, tally).items():
                if file is not together or column not in faults:
                    faults[column].append(file.about(f"{column!r} {fault}"))
            for name in self.fields:
                if file is not together or not warnings[name]:
                    own = [*self._oddities(name, tally), *self._rises(name, tally)]
                    warnings[name] += [file.about(f"{name}: {'; '.join(own)}")] * bool(own)
        if faults:
            listed = [fault for own in faults.values() for fault in own]
            raise InputError(
                f"{'; '.join(listed[:_MOST_FAULTS])}. Correct that, or score without it: "
                + " ".join(f"--unknown {column!r}" for column in faults)
            )
        for name, own in warnings.items():
            if len(own) > _MOST_FILES + 1:
                own[_MOST_FILES:] = [f"{name}: warnings for {len(own) - _MOST_FILES:,} more files"]
        return [warning for own in warnings.values() for warning in own]

    def _oddities(self, name: str, tally: _Tally) -> Iterator[str]:
        found, expected = tally.strange[name].total(), self._rare_share(name) * tally.rows
        if found > expected + _ERRORS * expected**0.5:
            how = "a rare level" if self.usual.rare.get(name) else "unknown"
            yield (
                f"{counted(found)} with a new or unreadable value, scored as {how}"
                f"{self._examples(name, tally)}"
            )
        if tally.far[name]:
            yield f"{counted(tally.far[name])} far outside {self._range(name)}"

    def _rises(self, name: str, tally: _Tally) -> Iterator[str]:
        usual, rows = self.usual, tally.rows
        if name not in usual.peaks or rows < _ENOUGH_ROWS:
            return

        def against(count: int, value: str) -> str:
            peak = usual.peak(name, value)
            return f"in {count / rows:.0%} of rows, against up to {peak:.0%} in training"

        if usual.blanks_rose(name, tally.blank[name], rows):
            yield f"blank {against(tally.blank[name], UNKNOWN)}"
        if name not in usual.steady and tally.ends and tally.ends[1] - tally.ends[0] < _A_SPELL:
            return
        for value, count in tally.common[name].items():
            is_known = label_key(value) != label_key(UNKNOWN) and value not in tally.strange[name]
            if is_known and usual.value_rose(name, value, count, rows):
                yield f"{quoted([value])} {against(count, value)}"

    def _faults(self, file: NewFile, tally: _Tally) -> dict[str, str]:
        """The first of each column."""
        faults: dict[str, str] = {}
        for name in self.fields:
            column = deriving.source_column(name, self.declaration)
            if fault := self._fault(name, column, file, tally):
                faults.setdefault(column, fault)
        return faults

    def _fault(self, name: str, column: str, file: NewFile, tally: _Tally) -> str | None:
        key = self.declaration.column(column).source
        now, then = (_unit(forms.get(key)) for forms in (file.forms, self.declaration.forms))
        if now and then and now != then:
            return f"is in {now}, but was in {then} in training"
        if tally.rows < _ENOUGH_ROWS:
            return None
        if now and not then and tally.outside[name] > tally.rows / 10:
            return f"is in {now}, and runs past {self._range(name)}"
        if tally.far[name] > tally.rows / 2:
            return f"is mostly far outside {self._range(name)}"
        share = tally.unknown[name] / tally.rows
        usual = self.usual.unknown.get(name, _usual_at_most(self.fields[name]))
        is_mostly = share > max(_MOSTLY, usual + _MORE_THAN_USUAL) and usual <= _MOSTLY
        if is_mostly and chance_of(share, tally.rows, max(usual, _RARELY)) < _BY_CHANCE:
            return (
                f"is blank, new or unreadable in {share:.0%} of rows{self._examples(name, tally)}, "
                f"against {usual:.0%} in training"
            )
        return None

    def _rare_share(self, name: str) -> float:
        """Models of formats 1 and 2 stored every level, so only a long list will meet new ones."""
        field = self.fields[name]
        is_long = isinstance(field, OneHot) and len(field.columns) > MAX_OWN_COLUMNS
        return self.usual.rare.get(name, self.usual.unknown.get(name, 0) * is_long)

    def _examples(self, name: str, tally: _Tally) -> str:
        """A few new values are misspelt or recoded levels. Many rare ones may be people's names."""
        seen = tally.strange[name]
        is_open = _MORE in seen or self._rare_share(name) >= _OPEN_ENDED
        shown = [
            v
            for v in seen
            if v != _MORE and (not is_open or seen[v] > max(_ENOUGH_ROWS, _COMMON * tally.rows))
        ]
        return f" ({quoted(shown)})" if shown else ""

    def _range(self, name: str) -> str:
        field = self.fields[name]
        assert isinstance(field, Standardised)
        return f"its training range of {field.low:g} to {field.high:g}"


def _unit(form: Notation | None) -> str:
    unit = singular(form.unit) if form and form.unit else ""
    return _SAME_UNITS.get(unit, unit)


def _is_far(values: np.ndarray, beyond: np.ndarray, field: Standardised) -> np.ndarray:
    """By a quarter of the range, by more than 2 for a count, or in a larger unit."""
    is_count = field.low == 0 and field.high % 1 == 0
    reach = max((field.high - field.low) / 4, 2 * is_count)
    return (beyond > reach) | ((values < field.low / 4) & (field.low >= _LARGE_UNIT))


def _usual_at_most(field: OneHot | Standardised) -> float:
    """For a model that did not record it: only whether training had any unknown value."""
    return float(
        label_key(UNKNOWN) in field.columns if isinstance(field, OneHot) else field.width > 1
    )
