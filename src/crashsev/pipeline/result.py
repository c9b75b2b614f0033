"""What `fit` gives."""

import os
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from crashsev.data import counting
from crashsev.evaluation.summary import headline
from crashsev.io.files import write_json, write_yaml
from crashsev.models.saved_model import Model
from crashsev.pipeline.output import DECLARATION, publishing
from crashsev.reporting import wording
from crashsev.reporting.content import Report
from crashsev.reporting.page import answer, draw_figures, write_report
from crashsev.reporting.table_files import write_tables
from crashsev.schema.declaration import Declaration, read_declaration
from crashsev.support.errors import InputError, quoted
from crashsev.support.progress import doing


@dataclass(repr=False)
class Result(Report):
    """A tested model, with its scores and tables. `crashsev.fit` makes one.

    Attributes
    ----------
    metrics : dict
        ``{model: {resampler: {metric: value}}}``, as in metrics.json.
    tables : dict of DataFrame
        By name: "scores" with intervals, "per_class", "confusion", "rules", "odds_ratios",
        "sites" and the rest of the report's.
    figures : dict of bytes
        The report's figures as PNG: "roc", "precision_recall", "calibration" and the rest.
    model : Model
        `best`: the one that was tested, or after cross-validation, the one of all the rows.
    findings : list
        The audit's.

    Examples
    --------
    >>> import crashsev
    >>> result = crashsev.fit("simulated", settings={"best.candidates": ["ridge"]})
    >>> result.summary().index[0], result.model.classes
    ('Chosen model', ['Slight', 'Serious', 'Fatal'])
    """

    model: Model

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return headline(self.tables, self.scored_on)

    @property
    def answer(self) -> str:
        """How far to trust the model, in plain words."""
        return answer(self)

    @cached_property
    def figures(self) -> dict[str, bytes]:
        """The report's figures by name, as PNG. A notebook shows them with the result."""
        return draw_figures(self)

    def summary(self) -> pd.DataFrame:
        """Each model's leading scores with their 95% intervals, to print, or for `to_latex`.

        Only the chosen model has a decision rule, so only ROC-AUC compares it fairly with others.
        """
        cells: dict[str, dict[str, str]] = {}
        for row in self.tables["scores"].itertuples():
            if row.metric in wording.METRICS:
                scores = cells.setdefault(self.label(row.model, row.resampler), {})
                reach = "too few" if pd.isna(row.low) else f"{row.low:.3f}–{row.high:.3f}"
                shown = f"{row.value:.3f} ({reach})"
                scores[wording.METRICS[row.metric]] = shown
        return pd.DataFrame(cells).T[list(wording.METRICS.values())]

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Write what `crashsev fit --out` does: the model, declaration, metrics, tables and report.

        Only `force` replaces a file that crashsev did not write, or that has been edited.
        """
        doing("Writing the report")
        declaration = self.model.declaration
        with publishing(Path(folder), force) as scratch:
            self.model.save(scratch)
            write_json(scratch / "metrics.json", self.metrics)
            if not _declares(Path(folder, DECLARATION), declaration):  # Or it keeps its comments.
                write_yaml(scratch / DECLARATION, declaration.as_written())
            write_tables(scratch, self.tables)
            write_report(scratch, self, markdown_name="report.md")

    def __repr__(self) -> str:
        return "\n\n".join([self.answer, self.summary().to_string(), *self._notes()])

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(note)}</li>" for note in self._notes())
        images = "".join(
            f'<img src="data:image/png;base64,{b64encode(png).decode()}" alt="{name}" width="330">'
            for name, png in self.figures.items()
        )
        return f"<p>{escape(self.answer)}</p>{self.summary().to_html()}{images}<ul>{notes}</ul>"

    def _notes(self) -> list[str]:
        d = self.model.declaration
        ksi = " or ".join(d.classes[d.first_ksi :])
        notes = [f"The target is {d.target!r}: {' < '.join(d.classes)}. KSI is {ksi}."]
        if self.tables["scores"]["model"].nunique() > 1:
            notes.append(
                "Compare the models by ROC-AUC. The other scores depend on a decision rule, and "
                "all but the chosen model simply answer with their likeliest class."
            )
        notes += [f"{line}." for line in self.row_counts.lines()]
        notes.append(counting.in_words(self.rows))
        notes += [f"Left out {quoted(names)}: {reason}." for reason, names in d.reasons().items()]
        notes += [str(finding) for finding in self.findings if finding.kind == "held_back"]
        return notes + [f"Warning: {finding}" for finding in self.findings if finding.is_pressing]


def _declares(path: Path, declaration: Declaration) -> bool:
    try:
        return path.is_file() and read_declaration(path) == declaration
    except InputError:
        return False
