"""Why a score on a data set may be too good."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from crashsev.datasets import national
from crashsev.datasets.deriving import unreadable
from crashsev.datasets.grouping import first_equal_row, mangled
from crashsev.discovery import leaks, names, shifts
from crashsev.discovery.crashes import agreement
from crashsev.discovery.kinds import kind_of
from crashsev.discovery.opening import SourceData
from crashsev.reading import text
from crashsev.support.errors import counted, quoted

# Fewer test crashes than this leave a class's recall uncertain by about ±0.2.
_ENOUGH_TO_JUDGE = 30

Scores = dict[str, float]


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
        """Whether it is about a column that a model has been given."""
        return self.kind in ("gives_target_away", "unreadable")

    def __str__(self) -> str:
        if not self.inflation:
            return self.message
        fair, leaky = self.inflation["without"], self.inflation["with"]
        return (
            f"{self.message} With this leak a quick forest's KSI ROC-AUC goes from "
            f"{fair['ksi_auc']:.2f} to {leaky['ksi_auc']:.2f}, and its macro-F1 from "
            f"{fair['macro_f1']:.2f} to {leaky['macro_f1']:.2f}."
        )


def audit(source: SourceData, measure: bool = True) -> list[Finding]:
    """The findings, leaks first. Without `measure`, no leak's inflation is measured."""
    auditor = _Auditor(source, measure)
    checks = (
        auditor.shared_crashes,
        auditor.duplicates,
        auditor.giveaways,
        auditor.mangled_ids,
        auditor.unreadable_values,
        auditor.small_classes,
        auditor.drift,
        auditor.recoded_columns,
    )
    findings = [finding for check in checks for finding in check()]
    return sorted(
        findings, key=lambda finding: ("leak", "warning", "cannot tell").index(finding.level)
    )


class _Auditor:
    def __init__(self, source: SourceData, measure: bool) -> None:
        self.data, self.declared, self.measure = source.data, source.data.declaration, measure
        raw = national.named(self.declared.format).decode(source.raw, {})
        self.records = source.records
        self.table = text.take(raw, source.records.source_rows)
        self.leaks, self.outcomes = leaks.find_leaks(self.data), leaks.find_outcomes(self.data)
        self.safe = self.declared.inputs.keys() - self.leaks.keys() - self.outcomes.keys()
        self.ids = [
            name for name, column in self.table.items() if kind_of(name, column) == "identifier"
        ]
        self.everyone = np.arange(len(self.data))

    def shared_crashes(self) -> Iterator[Finding]:
        d, groups = self.declared, self.data.groups
        by_id = [self.records.table[name] for name in d.group]
        same = first_equal_row(by_id) if by_id else groups
        order = np.argsort(same, kind="stable")
        is_repeat = np.diff(same[order]) == 0
        repeats, previous = order[1:][is_repeat], order[:-1][is_repeat]
        key = d.group or d.moment
        kappa = agreement(self.data.y, repeats, previous) if len(repeats) else 0.0
        if len(repeats) >= len(same) / 200 and (by_id or (kappa > 0.3 and len(repeats) >= 30)):
            verdict = (
                "They share a crash" if by_id else "So many share a crash, though it has no id"
            )
            yield Finding(
                "shared_crashes",
                "leak",
                f"{len(repeats):,} of {len(same):,} rows repeat an earlier row's {quoted(key)}, "
                f"and their severities agree with kappa {kappa:.2f}. {verdict}. A split by row "
                "would let a model recognise test crashes. crashsev keeps each crash on one side.",
                key,
                self._inflation(groups=self.everyone),
            )
        elif not by_id and not (d.date and d.date in d.moment):
            yield Finding(
                "shared_crashes",
                "cannot tell",
                "There is no crash id and no date, so rows of one crash may go unnoticed. If some "
                "columns identify a crash, name them with --group.",
            )

    def duplicates(self) -> Iterator[Finding]:
        columns = [column for name, column in self.table.items() if name not in self.ids]
        first = first_equal_row(columns)
        if not (count := int((first != self.everyone).sum())):
            return
        shares = (text.counts(column) / len(first) for column in columns)
        by_chance = len(first) ** 2 / 2 * np.prod([share @ share for share in shares])
        message = f"{count:,} rows repeat an earlier row in every column that is not an identifier."
        if by_chance > count / 1000:
            yield Finding(
                "duplicates", "cannot tell", f"{message} With so few columns that may be chance."
            )
        elif count < len(first) / 100:
            yield Finding("duplicates", "warning", f"{message} That is too few to move a score.")
        else:
            message += " A split by row would test a model on rows that it has trained on."
            yield Finding("duplicates", "leak", message, [], self._inflation(self.everyone, first))

    def giveaways(self) -> Iterator[Finding]:
        for name, reason in (self.outcomes | self.leaks).items():
            kind = "gives_target_away" if name in self.leaks else "outcome"
            message = f"{name!r} should not be an input: {reason}."
            yield Finding(kind, "leak", message, [name], self._inflation(extra=name))
        yield Finding(
            "outcome",
            "cannot tell",
            "No score can find a field that is filled in because a crash was severe, such as "
            "whether police attended. Leave out any that you know of, with --exclude.",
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
            message = (
                f"{name!r} cannot be read in {counted(sum(counts.values()))}, where it counts as "
                f"unknown: {quoted(counts, 3)}."
            )
            yield Finding("unreadable", "warning", message, [name])

    def small_classes(self) -> Iterator[Finding]:
        for label, name in enumerate(self.declared.classes):
            groups = len(np.unique(self.data.groups[self.data.y == label]))
            if (tested := groups * self.declared.test_size) < _ENOUGH_TO_JUDGE:
                message = (
                    f"{name!r} occurs in only {groups:,} independent groups of rows, so about "
                    f"{tested:.0f} are tested: too few to judge a model on that class."
                )
                if groups < leaks.MIN_GROUPS:
                    message += " Columns that give it away cannot be found either."
                yield Finding("small_class", "warning", message, [self.declared.target])

    def drift(self) -> Iterator[Finding]:
        if not (found := shifts.drift(self.data)):
            yield Finding("drift", "cannot tell", "Drift needs dated rows from at least two years.")
        elif found[1] < 0.01:
            shares = found[0]
            low, high = (pick(shares, key=shares.__getitem__) for pick in (min, max))
            message = (
                f"The KSI share drifts between years: it was {shares[low]:.1%} in {low} and "
                f"{shares[high]:.1%} in {high}. Only a split by date shows its effect."
            )
            message += shifts.change_of_recording(self.data, self.table, (low, high))
            yield Finding("drift", "warning", message, [self.declared.target])

    def recoded_columns(self) -> Iterator[Finding]:
        dates = self.data.date
        order = self.everyone if dates is None else np.argsort(dates, kind="stable")
        for name, column in self.table.items():
            if name in (*self.ids, self.declared.date) or names.calendar(name):
                continue
            if found := shifts.recoding(column, order):
                example, row, came_first = found
                values = f"values like {example!r}" if example else "blanks"
                when = (
                    f"row {row + 1:,}" if dates is None else f"{dates[row].astype('datetime64[M]')}"
                )
                message = (
                    f"{name!r} changes partway: {values} "
                    f"{'stop' if came_first else 'start'} at about {when}."
                )
                if dates is None:
                    message += " Without dates, this may only be how the file is sorted."
                yield Finding(
                    "recoding", "cannot tell" if dates is None else "warning", message, [name]
                )
            elif jumped := shifts.jump(column, self.data):
                shares = " to ".join(f"{share:.1%} in {year}" for year, share in jumped[1].items())
                message = f"{name!r} may have been recoded: {jumped[0]!r} goes from {shares}."
                yield Finding("recoding", "warning", message, [name])

    @cached_property
    def _fair_scores(self) -> Scores:
        return self._scores(self.safe, None)

    def _inflation(
        self,
        groups: np.ndarray | None = None,
        fair_groups: np.ndarray | None = None,
        extra: str = "",
    ) -> dict[str, Scores] | None:
        if not self.measure or self.data.groups.max() < leaks.MIN_GROUPS:
            return None
        fair = self._fair_scores if fair_groups is None else self._scores(self.safe, fair_groups)
        return {"without": fair, "with": self._scores({*self.safe, extra}, groups)}

    def _scores(self, columns: set[str], groups: np.ndarray | None) -> Scores:
        from crashsev.discovery.inflation import cross_validated

        return cross_validated(self.data, columns, groups)
