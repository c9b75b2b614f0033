"""What every study has to hand: its data sets, its runner and the files that it makes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from matplotlib.figure import Figure

from crashsev.data.dataset import Dataset
from crashsev.data.deriving import source_column
from crashsev.data.loading import load_declared
from crashsev.data.sources import fetch_pinned, mirror_folder
from crashsev.preprocessing.splitting import visible
from crashsev.reporting import wording
from crashsev.reporting.style import render
from crashsev.reporting.tables import as_csv, latex, markdown, plain
from crashsev.schema.declaration import Declaration
from crashsev.settings.params import Params
from crashsev.studies.aggregates import side_by_side, spread
from crashsev.studies.fits.outcome import Outcome
from crashsev.studies.fits.protocols import Protocol, fit_variants
from crashsev.studies.fits.variant import Variant
from crashsev.studies.runner import Runner
from crashsev.support.errors import InputError

Name = TypeVar("Name")

# How each protocol is named wherever a figure from it is shown.
LABELS: dict[str, str] = {
    "as_published": "as_published (test rows include synthetic ones)",
    "by_row": "by_row (crashes on both sides)",
    "leak_free": "leak_free",
}
_PUBLISHED = Path(__file__).with_name("published.csv")
# Networks that differ in nothing else can train in step.
_MAY_DIFFER = ("seed", "optimizer", "dbs_adam", "bilstm.lr", "bilstm.dropout")


class MissingExtraError(InputError):
    """A study needs a library that is not installed, or files that the mirror lacks."""


class Study:
    """`files` holds the content of its folder, and `metrics` that of its metrics file."""

    def __init__(self, name: str, params: Params, runner: Runner) -> None:
        self.params, self.runner = params, runner
        self.mirror = mirror_folder(params.mirror)
        self.folder = Path("reports", "studies", name)
        self.files: dict[str, bytes] = {}
        self.metrics: Mapping[str, Any] = {}
        self.conclusion = ""  # For the terminal.
        self._loaded: dict[str, Dataset] = {}
        self._sections: list[str] = []

    def data(self, name: str) -> Dataset:
        if name not in self._loaded:
            declaration = self.params.declaration(name)
            if declaration.files:
                fetch_pinned(declaration, self.mirror)
            self._loaded[name] = load_declared(declaration, self.mirror).data
        return self._loaded[name]

    def title(self, name: str) -> str:
        """A data set's declared title, or else its name."""
        declaration = self.params.declaration(name)
        is_titled = declaration.title != Declaration.model_fields["title"].default
        return declaration.title if is_titled else wording.field(name)

    def rows_for(self, variant: Variant, borrowing: bool = False) -> tuple[Dataset, Variant]:
        """The variant's data, and the variant to fit on it. Only `borrowing` needs borrowed rows.

        A variant that scores validation rows gets the main run's training rows to split.
        """
        data = _only(self.data(variant.dataset), variant.inputs)
        if not borrowing:
            data = replace(data, borrowed=None)
        if variant.split.score == "test":
            return data, variant
        train = visible(data, self.params.split.changed({"score": "validation"}))
        return data[train], variant.changed({"split": {"score": "test"}})

    def fit(
        self, title: str, cases: Mapping[Name, tuple[Protocol, Variant]]
    ) -> dict[Name, Outcome]:
        """Fit each variant on its data set. On a GPU, networks that share rows train together."""
        batches: dict[object, list[Name]] = {}
        for name, (protocol, variant) in cases.items():
            batches.setdefault((protocol, _batch(variant) or name), []).append(name)
        jobs = {}
        for names in batches.values():
            data, variants = zip(*(self.rows_for(cases[name][1]) for name in names))
            jobs[tuple(names)] = partial(fit_variants, data[0], cases[names[0]][0], variants)
        results = self.runner.run(title, jobs)
        outcomes = {name: one for names, own in results.items() for name, one in zip(names, own)}
        return {name: outcomes[name] for name in cases}

    def table(
        self, name: str, title: str, table: pd.DataFrame, shown: pd.DataFrame | None = None
    ) -> None:
        """Write a table as CSV, and add it, or its `shown` form, to the study's page."""
        self.files[f"{name}.csv"] = as_csv(table).encode()
        self._sections.append(f"## {title}\n\n{markdown(table if shown is None else shown)}")

    def typeset(self, name: str, title: str, table: pd.DataFrame, shown: pd.DataFrame) -> None:
        """As `table`, and write the `shown` form in LaTeX too."""
        self.table(name, title, table, shown)
        self.files[f"{name}.tex"] = latex(shown).encode()

    def beside_published(self, paper: str, name: str, title: str, samples: pd.DataFrame) -> None:
        """`samples` has a row, a figure, a protocol and a value for each seed or split."""
        published = pd.read_csv(_PUBLISHED, dtype={"row": str}, keep_default_na=False)
        published = published[(published["paper"] == paper) & (published["table"] == name)]
        keys = ["row", "figure"]
        table = spread(samples, [*keys, "protocol"]).merge(
            published[[*keys, "published"]], how="left"
        )
        table["protocol"] = table["protocol"].map(LABELS)
        shown = side_by_side(table, keys, "protocol")
        shown.insert(
            2,
            "published",
            table.drop_duplicates(keys)["published"].map("{:g}".format, "ignore").to_numpy(),
        )
        self.table(name, title, table[[*keys, "protocol", "published", "ours", "sd"]], shown)

    def figure(self, name: str, title: str, draw: Callable[[], Figure]) -> None:
        """As PNG for the study's page, and as PDF for a paper."""
        self.files |= {f"{name}.png": render(draw, "png"), f"{name}.pdf": render(draw, "pdf")}
        self._sections.append(f"![{title}]({name}.png)\n")

    def finish(self, title: str, method: str, headline: Mapping[str, Any]) -> None:
        if warned := self.runner.warnings:
            lines = (f"- In {fits} of the fits: {plain(said)}\n" for said, fits in warned.items())
            self._sections.append(f"## Warnings\n\n{''.join(lines)}")
        page = "\n".join([f"# {title}\n\n{method}\n", *self._sections])
        self.files["README.md"], self.metrics = page.encode(), headline


def _only(data: Dataset, columns: list[str] | None) -> Dataset:
    if columns is None:
        return data
    inputs = {n: v for n, v in data.inputs.items() if source_column(n, data.declaration) in columns}
    return replace(data, inputs=inputs, borrowed=data.borrowed and _only(data.borrowed, columns))


def _batch(variant: Variant) -> str | None:
    """What a network must share with others to train in step, if that pays."""
    if not (variant.estimator.can("network") and variant.estimator.build().trains_in_step()):
        return None
    shared = variant.identity().items()
    return repr([item for item in shared if not item[0].startswith(_MAY_DIFFER)])
