"""The screen for inputs that hold later knowledge: by meaning, and then by strength.

Statistics cannot tell "pedestrian struck" from "nights admitted". So a column that is known at the
crash stays however strong it is, and one that is not recognised stays only if it is weak.
docs/trust.md has the rules and their measured errors.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from crashsev.auditing.association import MODERATE, Association, Table, binned, of_auc
from crashsev.auditing.gaps import BLANK, Gap, gaps
from crashsev.auditing.inflation import Score, quick_auc
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column
from crashsev.io.columns import Categories
from crashsev.preprocessing.splitting import at_most
from crashsev.schema import national, scales
from crashsev.schema.meanings import COORDINATES, OF_PARTIES, Known, Meaning

NAMED = "it is known only after the crash"
# Information values, for KSI. Siddiqi (2006) calls 0.3 to 0.5 strong, and about one in 25 of the
# real files' honest columns passes this. It is a ROC-AUC of 0.67.
STRONG = 0.4
# Honest columns tell deaths and unhurt people apart better than they do KSI.
OTHER_CUTS = 2.5
# Blanks and defaults should tell nothing, but crashes that the police did not attend have more.
TELLING_GAP = 0.25
# What unrecognised columns may add to the others together, as from a ROC-AUC of 0.65 to 0.75. Past
# that, the moderate ones go, and then the strongest, until the rest add under the second figure.
STRONG_TOGETHER, _HARMLESS = 0.6, 0.2
# With fewer fields of the road and its users, the honest signal has to be in unrecognised ones.
_FEW_FACTS, _LEEWAY = 3, 2.5
# A level gives the target away if it is this severe, and holds this share of the severe rows.
_NEARLY_ALL, _SOME = 0.9, 0.05
_LEAST_ROWS = 10  # Fewer may all be severe by chance.
_EXPLAINED = 0.5  # The share of its variance, for a column to stand in for a recognised one.
_MAY_NOT_APPLY = (*OF_PARTIES, Meaning.JUNCTION, Meaning.TRAFFIC_CONTROL, Meaning.CROSS_ROAD)
_MOST_ODDS = 20  # No kind of road user raises the odds of KSI so many times.
_SAMPLE_ROWS = 100_000


def screen(rows: Dataset) -> dict[str, str]:
    """Each column that should not be an input, and why."""
    d = rows.declaration
    rows, found = at_most(rows, _SAMPLE_ROWS, seed=0), known_afterwards(rows)
    # A crash's rows are not independent, so one of them speaks for it.
    shuffled = np.random.default_rng(0).permutation(len(rows))
    single = rows[shuffled[np.unique(rows.groups[shuffled], return_index=True)[1]]]
    fields = [name for name in rows.inputs if source_column(name, d) not in found]
    columns = _Columns(single, fields)
    for name in fields:
        if reason := next(columns.faults(name), None):
            found.setdefault(source_column(name, d), reason)
    gone = d.with_siblings(found).keys() - d.keep
    kept = [name for name in fields if source_column(name, d) not in gone]
    return columns.together(rows, kept) | found


def known_afterwards(rows: Dataset) -> dict[str, str]:
    """Those that their meanings rule out."""
    d = rows.declaration
    return {name: NAMED for name in d.inputs if d.meaning(name).known == Known.AFTERWARDS}


class _Columns:
    """`rows` has one row for each crash."""

    def __init__(self, rows: Dataset, fields: list[str]) -> None:
        self.rows, self.declared = rows, rows.declaration
        self.format = national.named(self.declared.format)
        self.bins = cache(lambda name: binned(rows.inputs[name], rows))
        self.unknown = [name for name in fields if not self._is_known_at_the_crash(name)]
        self.fields = fields

    @cached_property
    def facts(self) -> list[str]:
        """The fields of the road and its users that are recorded alike for every crash."""
        d = self.declared
        own = (n for n in self.fields if d.meaning(n).actionable and not d.column(n).summary)
        return [name for name in own if not any(self._telling_gaps(name))]

    def faults(self, name: str) -> Iterator[str]:
        meaning, is_unknown = self.declared.meaning(name), name in self.unknown
        if self.format.main_fields_only and name in self.format.kinds and not is_unknown:
            return  # Its publisher records it alike for every crash.
        yield from self._speaks_of_injury(name)
        yield from self._counts_the_injured(name)
        if is_unknown:
            yield from self._is_strong(name)
        if not self.declared.column(name).level:
            yield from self._is_recorded_unequally(name)
        if not meaning.actionable:
            yield from self._has_a_severe_level(name)

    def together(self, rows: Dataset, kept: list[str]) -> dict[str, str]:
        """Unrecognised columns that are each moderate, but together strong."""
        d, leeway = self.declared, _LEEWAY if len(self.facts) < _FEW_FACTS else 1
        unknown = [name for name in self.unknown if source_column(name, d) not in d.keep]
        values = {name: self._table(name).association(d.first_ksi).value for name in unknown}
        # Of a set of moderate columns, some will have been just strong enough to go by themselves.
        suspects = [name for name in unknown if name in kept or values[name] < 2 * STRONG]
        doubtful = sorted((name for name in unknown if name in kept), key=values.__getitem__)
        if not doubtful or sum(max(0, values[name]) for name in suspects) < STRONG * leeway:
            return {}
        known = [name for name in kept if name not in unknown]
        without, whole = quick_auc(rows, known), quick_auc(rows, [*known, *suspects])

        def gain(score: Score) -> float:
            return of_auc(score.value - score.error / 2) - of_auc(without.value)

        def adds_too_much(weakest: int) -> bool:
            return gain(quick_auc(rows, [*known, *doubtful[:weakest]])) > _HARMLESS * leeway

        if gain(whole) < STRONG_TOGETHER * leeway:
            return {}
        weak = sum(values[name] < MODERATE * leeway for name in doubtful)
        staying = bisect_left(range(1, weak + 1), True, key=adds_too_much)
        how = (
            "with other such columns it raises a quick model's KSI ROC-AUC from "
            f"{without.value:.2f} to {whole.value:.2f}"
        )
        return {source_column(n, d): f"{self._doubt(n)}, and {how}" for n in doubtful[staying:]}

    def _doubt(self, name: str) -> str:
        """Why it is not taken for a fact of the crash."""
        if self.declared.meaning(name).known == Known.EITHER:
            return "it may be found out only after a severe crash"
        return "it is not recognised"

    def _is_known_at_the_crash(self, name: str) -> bool:
        known = self.declared.meaning(name).known
        if self.declared.meaning(name) in COORDINATES:  # A lone `x17` may be anything.
            return name in (self.declared.coordinates or ())
        is_defined = name in self.format.kinds or self.declared.column(name).summary == "rows"
        return known == Known.AT_THE_CRASH or (known == Known.CANNOT_TELL and is_defined)

    def _table(self, name: str) -> Table:
        return Table.of(self.bins(name), self.rows)

    def _strongest(self, table: Table, limit: float) -> Association | None:
        """The association that is furthest past the limit, if any clearly is."""

        def excess(one: Association) -> float:
            return one.value / (limit if one.cut == self.rows.first_ksi else OTHER_CUTS * limit)

        each = (table.association(cut) for cut in range(1, self.rows.n_classes))
        return max(
            (one for one in each if one.is_clear and excess(one) > 1), key=excess, default=None
        )

    def _telling(
        self, where: str, chosen: np.ndarray, limit: float
    ) -> tuple[Association, str] | None:
        """How these rows differ from the others, if by more than the limit."""
        table = Table.of(Categories((~chosen).astype(int), (where, "")), self.rows)
        if found := self._strongest(table, limit):
            return found, table.in_words(found.cut, self.rows.classes, at=0)
        return None

    def _speaks_of_injury(self, name: str) -> Iterator[str]:
        """A road may be "minor" and damage "serious", but neither is "injured" or "fatal"."""
        if isinstance(self.rows.inputs[name], Categories):
            for code, label in enumerate((bins := self.bins(name)).labels):
                speaks = scales.mentions(label) & {"injured", "fatal"}
                if speaks and (found := self._telling(label, bins.codes == code, MODERATE)):
                    yield f"its labels speak of injury: {found[1]}"

    def _counts_the_injured(self, name: str) -> Iterator[str]:
        """A count of casualties, or of a table's rows, may be 0 just where nobody was hurt."""
        values, made = self.rows.inputs[name], self.declared.column(name)
        is_count = self.declared.meaning(name) == Meaning.CASUALTY_COUNT or made.summary == "rows"
        is_zero = ~(values > 0) if is_count and isinstance(values, np.ndarray) else None
        if is_zero is not None and (found := self._telling("0", is_zero, STRONG)):
            yield f"it shows whether anybody was hurt: {found[1]}"

    def _telling_gaps(self, name: str) -> Iterator[tuple[float, Gap, str]]:
        meaning = self.declared.meaning(name)
        for gap in gaps(self.rows.inputs[name], meaning, self.rows):
            if found := self._telling(gap.name, gap.rows, TELLING_GAP):
                is_absence = gap.name == BLANK and meaning in _MAY_NOT_APPLY
                if not (is_absence and self._may_be_absent(gap.rows, found[0].cut)):
                    yield found[0].value, gap, found[1]

    def _may_be_absent(self, blank: np.ndarray, cut: int) -> bool:
        """What a pedestrian was doing is blank in most crashes, as they have no pedestrian.

        Those that have one nearly always injure somebody.
        """
        severe, others = (blank[side].mean() for side in (self.rows.y >= cut, self.rows.y < cut))
        is_mild = (1 - severe) * others < _MOST_ODDS * (1 - others) * severe
        return severe > 0.5 and (cut < self.rows.first_ksi or is_mild)

    def _is_recorded_unequally(self, name: str) -> Iterator[str]:
        for _, gap, how in sorted(self._telling_gaps(name), key=lambda one: -one[0]):
            if not self._follows(gap.rows, name):
                yield f"how it is recorded depends on severity: {how}"

    def _is_strong(self, name: str) -> Iterator[str]:
        if found := self._strongest(table := self._table(name), STRONG):
            codes, severe = self.bins(name).codes, self.rows.y >= found.cut
            rates = np.bincount(codes, severe) / np.bincount(codes).clip(1)
            if not self._follows(rates[codes], name):
                how = table.in_words(found.cut, self.rows.classes)
                yield f"{self._doubt(name)}, and it goes strongly with severity: {how}"

    def _has_a_severe_level(self, name: str) -> Iterator[str]:
        table, cut = self._table(name), self.rows.first_ksi
        severe, others = table.sides(cut)
        is_severe = severe >= _NEARLY_ALL * (severe + others)
        is_severe &= severe >= max(_LEAST_ROWS, _SOME * severe.sum())
        if is_severe.any() and severe.sum() < others.sum() / 2:
            how = table.in_words(cut, self.rows.classes, int((severe * is_severe).argmax()))
            yield f"it gives the target away: {how}"

    def _follows(self, values: np.ndarray, name: str) -> bool:
        """Whether the recorded values of some fact of the road or its users account for these."""
        values = values - values.mean()
        for fact in (fact for fact in self.facts if fact != name):
            codes = self.bins(fact).codes
            between = (np.bincount(codes, values) ** 2 / np.bincount(codes).clip(1)).sum()
            if between >= _EXPLAINED * values @ values:
                return True
        return False
