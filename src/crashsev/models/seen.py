"""Finding the rows that a model has seen, and saying where that cannot be told."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, NonNegativeInt, PositiveInt

from crashsev.data.dataset import Dataset
from crashsev.io.text import Table
from crashsev.models.marks import BYTES, Marks, among, packed
from crashsev.support.errors import counted
from crashsev.support.validation import State

# Ids start again within the year if more than this share of them have a second date in it.
_REUSED = 0.02
# Ids may start again, and crashes may share a minute. So such a match counts only if this share
# of its month's matches are borne out. With no dates, one month has to stand for the whole file.
_BORNE_OUT, _BORNE_OUT_UNDATED = 0.5, 0.9
# Inputs tell crashes apart if no more than this share of the seen rows have a twin.
_TWINNED = 0.002
_ERRORS = 4  # By how many standard errors the matches must exceed chance.
_ENOUGH, _NEARLY_ALL = 20, 0.9  # Or else nearly all of this many rows with no twin must recur.


def _is_packed(marks: np.ndarray) -> np.ndarray:
    if marks.dtype != np.uint8 or marks.ndim != 2 or len(marks) != BYTES:
        raise ValueError(f"should be {BYTES} rows of bytes")
    return marks


_Packed = Annotated[np.ndarray, AfterValidator(_is_packed)]


@dataclass
class Overlap:
    """For each new row, whether it was `seen`, or is `in_doubt`."""

    seen: np.ndarray
    in_doubt: np.ndarray
    too_good: bool = False  # More of those in doubt match than would by chance.
    by_inputs: bool = False  # Some rows were known by their inputs alone.

    def notes(self) -> Iterator[str]:
        if self.in_doubt.any():
            yield (
                f"kept {counted(int(self.in_doubt.sum()))} that could not be told from those that "
                "the model has seen. That takes a crash id with its date, or a date, time and place"
            )
        if self.too_good:
            yield "the model was fitted on some of these very rows, so its scores are too good"
        if self.by_inputs:
            yield "seen rows were known by their inputs, so any that were corrected since were kept"


@dataclass
class Seen:
    """The packed `Marks` of one set of rows that a model was fitted on.

    The marks of their inputs are `lone` or `twinned`, and `pairs` of those occur just twice.
    """

    class Saved(State):
        id_date: _Packed
        id_year: _Packed
        id_inputs: _Packed
        place: _Packed
        moment: _Packed
        lone: _Packed
        twinned: _Packed
        pairs: NonNegativeInt
        rows: PositiveInt
        dated: bool

    id_date: np.ndarray
    id_year: np.ndarray
    id_inputs: np.ndarray
    place: np.ndarray
    moment: np.ndarray
    lone: np.ndarray
    twinned: np.ndarray
    pairs: int
    rows: int
    dated: bool

    @classmethod
    def of(cls, rows: Dataset, records: Table) -> Self:
        """A mark that crashes may share is kept only for a row that has no better one."""
        marks = Marks.of(rows, records)
        has_id, has_place, has_time = marks.id_year != 0, marks.place != 0, marks.moment != 0
        days, years = (
            len(np.unique(one[marks.id_date != 0])) for one in (marks.id_date, marks.id_year)
        )
        # Equal rows of one crash are no twins.
        crash = np.where(has_id, marks.id_year, np.arange(len(rows), dtype=np.uint64))
        once = np.unique(marks.inputs ^ crash << np.uint64(24), return_index=True)[1]
        inputs, counts = np.unique(marks.inputs[once], return_counts=True)
        return cls(
            id_date=packed(marks.id_date),
            id_year=packed(marks.id_year * (days <= years * (1 + _REUSED))),
            id_inputs=packed(marks.id_inputs),
            place=packed(marks.place[has_time | ~has_id]),
            moment=packed(marks.moment[~has_id & ~has_place]),
            lone=packed(inputs[counts == 1]),
            twinned=packed(inputs[counts > 1]),
            pairs=int((counts == 2).sum()),
            rows=len(once),
            dated=rows.date is not None,
        )

    def overlap(self, marks: Marks, month: np.ndarray, all_inputs: bool) -> Overlap:
        """Without `all_inputs`, some were not read, and no row's inputs can match."""
        dated = ~np.isnat(month)
        is_lone = among(marks.inputs, self.lone)
        same_inputs = is_lone | among(marks.inputs, self.twinned)
        same_id, same_id_inputs = (
            among(marks.id_year, self.id_year),
            among(marks.id_inputs, self.id_inputs),
        )
        same_id_date = among(marks.id_date, self.id_date)
        seen = same_id_date | among(marks.place, self.place)
        seen |= _borne_out(same_id, same_id_date | same_id_inputs, month)
        seen |= _borne_out(among(marks.moment, self.moment), same_inputs, month)

        # Of the other rows, equal inputs mean something only if more of them match than by chance.
        lone_matches = len(np.unique(marks.inputs[is_lone & ~seen]))
        recur = self._beyond_chance(lone_matches, int((~seen).sum()))
        are_telling = self.lone.shape[1] >= self.rows * (1 - _TWINNED)
        by_inputs = same_inputs & ~seen & (dated | same_id_inputs | are_telling) & recur
        seen |= by_inputs

        id_is_new = ~same_id | (all_inputs and not recur)
        inputs_are_new = dated | ~same_inputs | (are_telling and not recur)
        is_new = (marks.id_date != 0) & bool(self.id_date.size)
        is_new |= (marks.place != 0) & bool(self.place.size)
        is_new |= (marks.id_inputs != 0) & bool(self.id_inputs.size) & id_is_new
        is_new |= (dated == self.dated) & all_inputs & inputs_are_new
        in_doubt = ~seen & ~is_new
        too_good = recur and bool((in_doubt & same_inputs).any())
        return Overlap(seen, in_doubt, too_good, bool(by_inputs.any()))

    def _beyond_chance(self, matches: int, new_rows: int) -> bool:
        """Of the lone rows. Good and Turing's estimate gives how often each recurs by chance."""
        if not (lone := self.lone.shape[1]):
            return False
        rate = 2 * (self.pairs + 1) / lone * new_rows / self.rows
        chance = 1 - math.exp(-rate)
        variance = lone * chance * (1 - chance)
        variance += (lone * (1 - chance) * rate) ** 2 / (self.pairs + 1)  # Of the rate itself.
        if lone >= _ENOUGH and matches > _NEARLY_ALL * lone and new_rows <= 2 * self.rows:
            return True
        return matches > lone * chance + _ERRORS * max(math.sqrt(variance), 1)


def find_seen(sets: Sequence[Seen], rows: Dataset, records: Table, all_inputs: bool) -> Overlap:
    """The rows that are in any of these sets, with the other rows of their crashes."""
    found = Overlap(np.zeros(len(rows), bool), np.zeros(len(rows), bool))
    marks = Marks.of(rows, records)
    date = np.full(len(rows), "NaT", "datetime64[D]") if rows.date is None else rows.date
    for one in sets:
        own = one.overlap(marks, date.astype("datetime64[M]"), all_inputs)
        found.seen |= own.seen
        found.in_doubt |= own.in_doubt
        found.too_good |= own.too_good
        found.by_inputs |= own.by_inputs
    for crash in (marks.id_date, marks.place * (marks.moment != 0)):
        found.seen |= np.isin(crash, crash[found.seen]) & (crash != 0)
    found.in_doubt &= ~found.seen
    return found


def _borne_out(matched: np.ndarray, sure: np.ndarray, month: np.ndarray) -> np.ndarray:
    """The matches in those months where enough of them are `sure`."""
    index = np.unique(month.astype(np.int64), return_inverse=True)[1]
    matches, of_them_sure = (
        np.bincount(index, these)[index] for these in (matched, matched & sure)
    )
    needed = np.where(np.isnat(month), _BORNE_OUT_UNDATED, _BORNE_OUT)
    # A lone match of an id and a few inputs may be chance.
    return matched & (of_them_sure > np.maximum(needed * matches, 1))
