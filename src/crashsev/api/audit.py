"""Why a score on some data may be too good, as text, a table or JSON."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal

from crashsev.discovery import audit as auditing
from crashsev.discovery.choices import Choices
from crashsev.discovery.leaks import screen
from crashsev.discovery.opening import Origin, open_source
from crashsev.support.errors import quoted

if TYPE_CHECKING:
    import pandas as pd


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

    Examples
    --------
    >>> audit("simulated").table.columns.tolist()
    ['kind', 'level', 'message', 'columns', 'inflation']
    """

    rows: int
    target: str
    classes: list[str]
    ksi: list[str]
    findings: list[auditing.Finding]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each finding."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.findings))

    def __repr__(self) -> str:
        parts = [
            f"{finding.level.upper()}\n{textwrap.indent(textwrap.fill(str(finding), 96), '  ')}"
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
            f"as KSI.\nLeaks found: {leaks or 'none'}."
        )


def audit(
    source: Origin,
    *,
    target: str | None = None,
    order: Sequence[Any] = (),
    ksi: Any = None,
    count: Mapping[str, str | Sequence[str]] | None = None,
    weight: str | None = None,
    only: Mapping[str, Any] | None = None,
    group: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
) -> Audit:
    """Say why a score on this data may be too good, as `crashsev audit` does.

    Parameters
    ----------
    source, target, order, ksi, count, weight, only, group, exclude, day_first, decimal, encoding
        As for `crashsev.fit`.

    Returns
    -------
    Audit
        The findings. It prints as the command does.

    Examples
    --------
    >>> audit("simulated").findings[0].kind
    'shared_crashes'
    """
    choices = Choices.among(locals())
    source_data = open_source(source, choices, asking=False)
    d = source_data.data.declaration
    findings = auditing.audit(source_data, screen(source_data.data))
    return Audit(len(source_data.data), d.target, d.classes, d.classes[d.first_ksi :], findings)
