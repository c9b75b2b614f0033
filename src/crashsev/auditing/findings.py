"""Why a score on a data set may be too good."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from crashsev.auditing import drift, resampled
from crashsev.auditing.inflation import cross_validated, inflation, quick_auc
from crashsev.auditing.leaks import NAMED
from crashsev.data import periods
from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column, unreadable
from crashsev.data.loaded import LoadedData
from crashsev.io import text
from crashsev.schema.crash_keys import agreement
from crashsev.schema.keys import first_equal_row, mangled
from crashsev.schema.meanings import WHEN, Meaning
from crashsev.schema.privacy import quotable
from crashsev.schema.values import Values
from crashsev.support.errors import counted, quoted
from crashsev.support.progress import doing

CHECKED = (
    "rows that share a crash, copied or resampled rows, columns known only after the crash, "
    "unrecognised columns that go strongly with severity, and blanks, defaults or rounding that do"
)
# Fewer crashes than this leave a class's recall uncertain by about ±0.2.
_ENOUGH_TO_JUDGE = 30

Scores = dict[str, float]
# With a smaller share of the rows, shared crashes or copies cannot move a score.
_SHARED_SHARE, _COPIED_SHARE = 1 / 200, 1 / 100
# Without an id, rows of one moment are one crash if their severities agree by this kappa.
_SAME_CRASH_KAPPA = 0.3
_SHOWN = 5
_CALENDAR = {*WHEN} - {Meaning.TIME}  # These change with the mere passing of time.
_DRIFT_LEVEL = 0.01  # Stricter than usual, as the audit makes many tests.


@dataclass
class Finding:
    """`inflation` has a quick forest's scores "with" the leak and "without" it."""

    kind: str
    level: Literal["leak", "warning", "cannot tell"]
    message: str
    columns: list[str] = field(default_factory=list)
    inflation: dict[str, Scores] | None = None

    @property
    def is_pressing(self) -> bool:
        """Whether it bears on the scores of a model that was given these inputs."""
        return self.kind in ("gives_target_away", "resampled", "unreadable")

    def __str__(self) -> str:
        if not self.inflation:
            return self.message
        fair, leaky = self.inflation["without"], self.inflation["with"]
        return (
            f"{self.message} With this leak a quick forest's KSI ROC-AUC goes from "
            f"{fair['ksi_auc']:.2f} to {leaky['ksi_auc']:.2f}, and its macro-F1 from "
            f"{fair['macro_f1']:.2f} to {leaky['macro_f1']:.2f}."
        )


def audit(source: LoadedData, leaks: dict[str, str], measure: bool = True) -> list[Finding]:
    """The findings, leaks first, given what the screen found among the inputs.

    Without `measure`, no inflation is measured, and so nothing is called a leak but those columns.
    """
    doing("Auditing the records")
    auditor = _Auditor(source, leaks, measure)
    checks = (
        auditor.shared_crashes,
        auditor.duplicates,
        auditor.resampling,
        auditor.giveaways,
        auditor.mangled_ids,
        auditor.unreadable_values,
        auditor.small_classes,
        auditor.missing_areas,
        auditor.drift,
        auditor.recoded_columns,
    )
    findings = [finding for check in checks for finding in check()]
    return sorted(
        findings, key=lambda finding: ("leak", "warning", "cannot tell").index(finding.level)
    )


def held_back(rows: Dataset, kept: Collection[str]) -> list[Finding]:
    """What the screen took from these training rows, with a quick model's score on each side."""
    d = rows.declaration
    if not (names := [name for name in d.inputs if name not in kept]):
        return []
    shown = quoted(dict.fromkeys(d.column(name).source for name in names), 10)
    message = f"Held back as possible later knowledge: {shown}."
    if min(rows.is_ksi.sum(), (~rows.is_ksi).sum()) >= _ENOUGH_TO_JUDGE:
        fair = quick_auc(rows, [name for name in rows.inputs if source_column(name, d) in kept])
        message += (
            f" A quick model's KSI ROC-AUC on the training rows is {fair.value:.2f} without what "
            f"was held back, and {quick_auc(rows, rows.inputs).value:.2f} with it."
        )
    advice = (
        " If a column is known when the crash happens, say what it means with --meaning "
        "COLUMN=MEANING, or keep it with --input COLUMN."
    )
    return [Finding("held_back", "warning", message + advice, names)]


class _Auditor:
    def __init__(self, source: LoadedData, leaks: dict[str, str], measure: bool) -> None:
        self.data, self.declared, self.measure = source.data, source.data.declaration, measure
        self.records, self.table = source.records, source.decoded()
        self.leaks = leaks
        self.safe = self.declared.inputs.keys() - self.declared.with_siblings(leaks).keys()
        kinds = {n: Values(own).kind(self.declared.meaning(n)) for n, own in self.table.items()}
        self.ids = [name for name, kind in kinds.items() if kind == "identifier"]
        self.private = [name for name, kind in kinds.items() if kind in ("personal", "free text")]
        self.gaps = periods.gaps(self.data, source.every_column())
        self.whole = periods.in_whole_areas(self.data, self.gaps)
        self.everyone = np.arange(len(self.data))
        self._fair: Any = None

    def shared_crashes(self) -> Iterator[Finding]:
        d, groups = self.declared, self.data.groups if self.data.keyed is None else self.data.keyed
        by_id = [self.records.table[name] for name in d.group]
        same = first_equal_row(by_id) if by_id else groups
        order = np.argsort(same, kind="stable")
        is_repeat = np.diff(same[order]) == 0
        repeats, previous = order[1:][is_repeat], order[:-1][is_repeat]
        key = d.group or d.moment
        kappa = agreement(self.data.y, repeats, previous) if len(repeats) else 0.0
        if len(repeats) >= _SHARED_SHARE * len(same) and (
            by_id or (kappa > _SAME_CRASH_KAPPA and len(repeats) >= _ENOUGH_TO_JUDGE)
        ):
            verdict = (
                "They share a crash" if by_id else "So many share a crash, though it has no id"
            )
            yield self._measured(
                "shared_crashes",
                f"{len(repeats):,} of {len(same):,} rows repeat an earlier row's {quoted(key)}, "
                f"and their severities agree with kappa {kappa:.2f}. {verdict}. A split by row "
                "would let a model recognise test crashes. crashsev keeps each crash on one side.",
                key,
                groups=self.everyone,
            )
        elif not by_id and not (self.data.counted_by or (d.date and d.date in d.moment)):
            yield Finding(
                "shared_crashes",
                "cannot tell",
                "There is no crash id and no date, so rows of one crash may go unnoticed. If some "
                "columns identify a crash, name them with --group.",
            )

    def duplicates(self) -> Iterator[Finding]:
        """Only as far as the rows can tell: with few columns, real crashes repeat one another."""
        columns = [column for name, column in self.table.items() if name not in self.ids]
        first = first_equal_row(columns)
        groups, crash, copied = self.data.groups, self.data.keyed, self.data.is_copy
        assert crash is not None and copied is not None
        alike = (crash != crash[first]) & ~copied
        if (together := copied.sum()) >= _COPIED_SHARE * len(first):
            message = (
                f"{together:,} rows are copies or near copies of others, whatever their ids. A "
                "split by row would test a model on rows that it has trained on. crashsev keeps "
                "them on one side."
            )
            yield self._measured("duplicates", message, [], groups=self.everyone)
        if alike.any():
            message = (
                f"{counted(alike.sum())} may repeat another crash's in every column that is not an "
                "identifier. With so few columns that may be chance."
            )
            message += " Some are on both sides." * bool((groups != groups[first]).any())
            yield Finding("duplicates", "cannot tell", message)

    def resampling(self) -> Iterator[Finding]:
        inputs = self.data.inputs.items()
        safe = {n: v for n, v in inputs if source_column(n, self.declared) in self.safe}
        if safe and (signs := resampled.signs(replace(self.data, inputs=safe))):
            message = f"The rows have been resampled already: {signs}. No score on them holds."
            yield Finding("resampled", "leak", message)

    def giveaways(self) -> Iterator[Finding]:
        for name, reason in self.leaks.items():
            kind = "outcome" if reason == NAMED else "gives_target_away"
            message = f"{name!r} should not be an input: {reason}."
            found = self._measured(kind, message, [name], extra=name)
            yield found if self.measure else replace(found, level="leak")
        yield Finding(
            "outcome",
            "cannot tell",
            "A column that is filled in because a crash was severe passes the screen if it is "
            "weak, or if its header makes it look like a fact of the crash. Leave out any that "
            "you know of, with --exclude.",
        )

    def mangled_ids(self) -> Iterator[Finding]:
        for name in self.ids:
            if (rows := mangled(self.table[name])).any():
                example = self.table[name][int(rows.argmax())].as_py()
                message = (
                    f"A spreadsheet has rounded {name!r} to the likes of {example} in "
                    f"{rows.mean():.1%} of rows. Those are not used to join, group or drop rows."
                )
                yield Finding("mangled_ids", "warning", message, [name])

    def unreadable_values(self) -> Iterator[Finding]:
        for name, counts in unreadable(self.records.table, self.data.inputs, self.declared).items():
            column = self.records.table[source_column(name, self.declared)]
            if not (examples := quoted(quotable(counts, column, self.data.groups), 3)):
                first = text.is_among(column, counts).argmax()
                examples = f"see row {self.records.source_rows[first] + 1:,}"
            message = (
                f"{name!r} cannot be read in {counted(sum(counts.values()))}, where it counts as "
                f"unknown: {examples}."
            )
            yield Finding("unreadable", "warning", message, [name])

    def small_classes(self) -> Iterator[Finding]:
        for label, name in enumerate(self.declared.classes):
            groups = len(np.unique(self.data.groups[self.data.y == label]))
            if groups < _ENOUGH_TO_JUDGE:
                message = (
                    f"{name!r} occurs in too few crashes ({groups:,}) to "
                    "judge a model on that class, or to be sure that no column gives it away."
                )
                yield Finding("small_class", "warning", message, [self.declared.target])

    def missing_areas(self) -> Iterator[Finding]:
        if self.gaps:
            more = f", and {len(self.gaps) - _SHOWN} more areas have gaps" * (
                len(self.gaps) > _SHOWN
            )
            message = (
                f"{'; '.join(map(str, self.gaps[:_SHOWN]))}{more}. Counts by year leave such an "
                "area out, and the yearly rates of its places are over the years that it has."
            )
            yield Finding("missing_area", "warning", message, [self.gaps[0].column])

    def drift(self) -> Iterator[Finding]:
        if not (found := drift.drift(self.data[self.whole])):
            yield Finding("drift", "cannot tell", "Drift needs dated rows from at least two years.")
        elif found[1] < _DRIFT_LEVEL:
            shares = found[0]
            low, high = (pick(shares, key=shares.__getitem__) for pick in (min, max))
            message = (
                f"The KSI share drifts between years: it was {shares[low]:.1%} in {low} and "
                f"{shares[high]:.1%} in {high}. A random split hides this drift, and a split by "
                "date measures it."
            )
            message += drift.change_of_recording(self.data, self.table, (low, high))
            yield Finding("drift", "warning", message, [self.declared.target])

    def recoded_columns(self) -> Iterator[Finding]:
        data = self.data[self.whole]
        dates = data.starts
        order = np.arange(len(data)) if dates is None else np.argsort(dates, kind="stable")
        for name, column in text.take(self.table, self.whole).items():
            if name in (*self.ids, *self.private) or self.declared.meaning(name) in _CALENDAR:
                continue
            if found := drift.recoding(column, order):
                example, row, came_first = found
                values = self._described(example, name)
                when = f"row {row + 1:,}" if dates is None else str(dates[row])[:7]
                message = (
                    f"{name!r} changes partway: {values} "
                    f"{'stop' if came_first else 'start'} at about {when}."
                )
                if dates is None:
                    message += " Without dates, this may only be how the file is sorted."
                yield Finding(
                    "recoding", "cannot tell" if dates is None else "warning", message, [name]
                )
            elif jumped := drift.jump(column, data):
                shares = " to ".join(f"{share:.1%} in {year}" for year, share in jumped[1].items())
                message = f"{name!r} may have been recoded: {jumped[0]!r} goes from {shares}."
                yield Finding("recoding", "warning", message, [name])

    def _described(self, example: str, name: str) -> str:
        if example and not quotable([example], self.table[name], self.data.groups):
            return f"values of the form {drift.form(example)!r}"
        return f"values like {example!r}" if example else "blanks"

    def _measured(
        self,
        kind: str,
        message: str,
        columns: list[str],
        groups: np.ndarray | None = None,
        extra: str = "",
    ) -> Finding:
        """A leak if these groups, or this extra column, clearly raise a quick forest's score."""
        if not self.measure or self.data.groups.max() < _ENOUGH_TO_JUDGE:
            return Finding(kind, "warning", message, columns)
        self._fair = self._fair or cross_validated(self.data, self.safe)
        scores, is_clear = inflation(
            self._fair, cross_validated(self.data, {*self.safe, extra}, groups)
        )
        if not is_clear:
            whose = "By itself, its" if extra else "Its"
            message += f" {whose} effect is too small to measure."
            return Finding(kind, "warning", message, columns)
        return Finding(kind, "leak", message, columns, scores)
