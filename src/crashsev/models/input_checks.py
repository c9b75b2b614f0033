"""Checking that new rows are like those that a model was trained on, over any number of batches."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from crashsev.data import deriving
from crashsev.io.columns import UNKNOWN, Categories, Inputs, n_rows
from crashsev.io.text import Table, label_key
from crashsev.models.ensemble import Ensemble
from crashsev.preprocessing.encoding import MAX_OWN_COLUMNS, OneHot, Standardised
from crashsev.schema.codes import stray_codes
from crashsev.schema.declaration import Declaration, Notation
from crashsev.schema.names import CALENDAR_HEADER
from crashsev.support.errors import InputError, counted, quoted

# Fewer rows may all lack a value by chance. They get a warning.
_ENOUGH_ROWS = 10
_SAME_UNITS = {"kph": "km/h", "kmh": "km/h", "kmph": "km/h", "yrs": "years", "y": "years"}
_EXAMPLES = 5  # Of each column's new values, for the message.
# A column is refused if it is mostly unknown, and by this much more than in training.
_MOSTLY, _MORE_THAN_USUAL = 0.5, 0.25
_LARGE_UNIT = 100  # Values that all passed this may come in another unit, as litres do for cc.


def unknown_shares(inputs: Inputs) -> dict[str, float]:
    """For each input, the share of new rows that can be expected to be blank or a new level."""
    shares = {}
    for name, values in inputs.items():
        if isinstance(values, Categories):
            counts = values.counts()
            shares[name] = counts[(counts == 1) | _is_unknown(values)].sum() / len(values)
        else:
            shares[name] = np.isnan(values).mean()
    return {name: round(float(share), 3) for name, share in shares.items()}


class InputChecks:
    """`usual` is the training rows' `unknown_shares`. `waived` columns are known to be unknown."""

    def __init__(
        self,
        declaration: Declaration,
        ensemble: Ensemble,
        usual: Mapping[str, float],
        waived: Collection[str],
    ) -> None:
        self.declaration, self.usual, self.rows = declaration, usual, 0
        self.fields = {
            name: field
            for part in reversed(ensemble.parts)  # The data set's own comes first, and wins.
            for (name, field), source in zip(part.encoding.fields.items(), part.sources)
            if name == source and deriving.source_column(name, declaration) not in waived
        }
        self.unknown, self.outside, self.far = Counter[str](), Counter[str](), Counter[str]()
        self.strange: dict[str, Counter[str]] = defaultdict(Counter)

    def without_codes(self, inputs: Inputs) -> Inputs:
        """With the likes of 999 and -1 missing, though training had none."""
        mended = dict(inputs)
        for name, field in self.fields.items():
            if isinstance(field, Standardised) and isinstance(values := inputs[name], np.ndarray):
                is_code = stray_codes(values, field.low, field.high)
                mended[name] = np.where(is_code, np.nan, values)
        return mended

    def see(self, table: Table, inputs: Inputs) -> None:
        self.rows += n_rows(inputs)
        strange = deriving.unreadable(table, inputs, self.declaration)
        for name, field in self.fields.items():
            values = inputs[name]
            if isinstance(field, OneHot) and isinstance(values, Categories):
                strange[name] = field.unseen(values)
                self.unknown[name] += values.counts()[_is_unknown(values)].sum()
                self.unknown[name] += sum(strange[name].values())
            elif isinstance(field, Standardised) and isinstance(values, np.ndarray):
                self.unknown[name] += int(np.isnan(values).sum())
                if not CALENDAR_HEADER.search(name) and field.high > field.low:
                    beyond = np.maximum(values - field.high, field.low - values)
                    self.outside[name] += int((beyond > 0).sum())
                    self.far[name] += int(_is_far(values, beyond, field).sum())
            for value, count in strange.get(name, {}).items():
                seen = self.strange[name]
                seen[value if value in seen or len(seen) < _EXAMPLES else "…"] += count

    def conclude(self, forms: Mapping[str, Notation]) -> list[str]:
        """Refuse the columns that are unlike the training ones, or else give the warnings."""
        faults: dict[str, str] = {}
        for name in self.fields:
            column = deriving.source_column(name, self.declaration)
            if fault := self._fault(name, column, forms):
                faults.setdefault(column, f"{column!r} {fault}")
        if faults:
            raise InputError(
                f"{'; '.join(list(faults.values())[:8])}. Correct that, or score without it: "
                + " ".join(f"--unknown {column!r}" for column in faults)
            )
        unknown = [
            f"{name}: {counted(seen.total())} with a new or unreadable value, scored as unknown "
            f"({quoted(seen)})"
            for name, seen in self.strange.items()
            if seen.total() > self.usual.get(name, 0) * self.rows or not self._has_a_tail(name)
        ]
        far = (
            f"{name}: {counted(rows)} far outside {self._range(name)}"
            for name, rows in (+self.far).items()
        )
        return [*unknown, *far]

    def _fault(self, name: str, column: str, forms: Mapping[str, Notation]) -> str | None:
        key = self.declaration.column(column).source
        now, then = (
            _SAME_UNITS.get(unit or "", unit)
            for unit in (f.get(key, Notation()).unit for f in (forms, self.declaration.forms))
        )
        if now and then and now != then:
            return f"is in {now}, but was in {then} in training"
        if self.rows < _ENOUGH_ROWS:
            return None
        if now and not then and self.outside[name] > self.rows / 10:
            return f"is in {now}, and runs past {self._range(name)}"
        if self.far[name] > self.rows / 2:
            return f"is mostly far outside {self._range(name)}"
        share, usual = (
            self.unknown[name] / self.rows,
            self.usual.get(name, _usual_at_most(self.fields[name])),
        )
        if share > max(_MOSTLY, usual + _MORE_THAN_USUAL) and usual <= _MOSTLY:
            examples = f" ({quoted(self.strange[name], 3)})" if self.strange.get(name) else ""
            return (
                f"is blank, new or unreadable in {share:.0%} of rows{examples}, "
                f"against {usual:.0%} in training"
            )
        return None

    def _has_a_tail(self, name: str) -> bool:
        """Whether it has so many levels, as streets do, that new ones are to be expected."""
        field = self.fields[name]
        return isinstance(field, OneHot) and len(field.columns) > MAX_OWN_COLUMNS

    def _range(self, name: str) -> str:
        field = self.fields[name]
        assert isinstance(field, Standardised)
        return f"its training range of {field.low:g} to {field.high:g}"


def _is_far(values: np.ndarray, beyond: np.ndarray, field: Standardised) -> np.ndarray:
    """By a quarter of the range, by more than 2 for a count, or in a larger unit."""
    is_count = field.low == 0 and field.high % 1 == 0
    reach = max((field.high - field.low) / 4, 2 * is_count)
    return (beyond > reach) | ((values < field.low / 4) & (field.low >= _LARGE_UNIT))


def _is_unknown(values: Categories) -> np.ndarray:
    return np.array([label_key(label) == label_key(UNKNOWN) for label in values.labels], bool)


def _usual_at_most(field: OneHot | Standardised) -> float:
    """For a model that did not record it: only whether training had any unknown value."""
    return float(
        label_key(UNKNOWN) in field.columns if isinstance(field, OneHot) else field.width > 1
    )
