"""What `audit` gives."""

import textwrap
from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Self

from crashsev.auditing import findings as auditing
from crashsev.auditing.leaks import screen
from crashsev.data.loaded import LoadedData
from crashsev.support.errors import quoted

if TYPE_CHECKING:
    import pandas as pd

_WIDTH = 96  # With its indent, a finding then fits a terminal of 100 columns.


@dataclass(frozen=True, repr=False)
class Audit:
    """The findings on some data, leaks first. `crashsev.audit` makes one.

    Attributes
    ----------
    rows : int
        How many rows have a known class.
    target : str
        The severity column.
    classes, ksi : list of str
        Its classes, and those that count as killed or seriously injured.
    findings : list
        Each has a `kind`, a `level`, a `message`, its `columns`, and for a leak its `inflation`.
    counted : str
        How many crashes and people there are, and by what key.

    Examples
    --------
    >>> import crashsev
    >>> crashsev.audit("simulated").table.columns.tolist()
    ['kind', 'level', 'message', 'columns', 'inflation']
    """

    rows: int
    target: str
    classes: list[str]
    ksi: list[str]
    findings: list[auditing.Finding]
    counted: str

    @classmethod
    def of(cls, source: LoadedData) -> Self:
        d = source.data.declaration
        findings = auditing.audit(source, screen(source.data))
        counted = " ".join(source.counted()[len(source.records.counts.lines()) :])
        ksi = d.classes[d.first_ksi :]
        return cls(len(source.data), d.target, d.classes, ksi, findings, counted)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each finding."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.findings))

    def __repr__(self) -> str:
        parts = [
            f"{finding.level.upper()}\n{textwrap.indent(textwrap.fill(str(finding), _WIDTH), '  ')}"
            for finding in self.findings
        ]
        return "\n\n".join([self._opening(), *parts])

    def _repr_html_(self) -> str:
        items = (f"<li><b>{f.level.capitalize()}.</b> {escape(str(f))}</li>" for f in self.findings)
        return f"<p>{escape(self._opening())}</p><ul>{''.join(items)}</ul>"

    def _opening(self) -> str:
        leaks = sum(finding.level == "leak" for finding in self.findings)
        return (
            f"{self.rows:,} rows. The target is {self.target!r}, with {quoted(self.ksi)} counted "
            f"as KSI.\n{self.counted}\nChecked for: {auditing.CHECKED}.\n"
            f"Leaks found: {leaks or 'none by those checks'}."
        )
