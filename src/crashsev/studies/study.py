"""What every study has to hand: its data sets, its runner and its folder."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from crashsev import experiment
from crashsev.config import Settings
from crashsev.datasets.dataset import Dataset
from crashsev.datasets.loading import load
from crashsev.datasets.sources import mirror_folder
from crashsev.models.ensemble import Fitted
from crashsev.params import Params, Variant
from crashsev.preparation.splitting import split
from crashsev.reporting.tables import markdown, write_csv
from crashsev.studies.fits.protocols import Outcome, Protocol, fit_variants
from crashsev.studies.runner import Runner
from crashsev.support.errors import InputError
from crashsev.support.files import write_json, write_text

Name = TypeVar("Name")
S = TypeVar("S", bound=Settings)

# How each protocol is named wherever a figure from it is shown.
LABELS: dict[str, str] = {
    "as_published": "as_published (test rows include synthetic ones)",
    "by_row": "by_row (crashes on both sides)",
    "leak_free": "leak_free",
}
_PUBLISHED = Path(__file__).with_name("published.csv")


def seeded(settings: S, seed: int, split_seed: int | None = None) -> S:
    return settings.changed(
        {"seed": seed} | ({} if split_seed is None else {"split": {"seed": split_seed}})
    )


class Study:
    def __init__(self, name: str, params: Params) -> None:
        if params.studies is None:
            raise InputError("params.yaml has no studies")
        self.name, self.params, self.plans = name, params, params.studies
        self.mirror = mirror_folder(params.mirror)
        self.runner = Runner(cluster=params.studies.cluster)
        self.folder = Path("reports", "studies", name)
        self._loaded: dict[str, Dataset] = {}
        self._sections: list[str] = []

    def data(self, name: str) -> Dataset:
        """Without its borrowed rows, which only `lender` needs."""
        if name not in self._loaded:
            self._loaded[name] = load(self.params.declaration(name), self.mirror)
        return replace(self._loaded[name], borrowed=None)

    def lender(self, name: str, settings: Settings) -> Fitted | None:
        """One model of the borrowed rows serves every split by crash: it never sees a local row."""
        if not self.data(name).declaration.borrow:
            return None
        data = self._loaded[name]
        lent = experiment.borrowable(data[split(data, settings.split)[0]], settings)
        job = partial(experiment.fit_lender, lent, settings)
        return self.runner.run(f"{name}'s borrowed model", {name: job})[name]

    def fit(
        self, title: str, cases: Mapping[Name, tuple[Protocol, Variant]]
    ) -> dict[Name, Outcome]:
        """Fit each variant on its data set. On a GPU, networks that share rows train together."""
        from crashsev.nn.training import resolve_device

        batches: dict[object, list[Name]] = {}
        for name, (protocol, variant) in cases.items():
            together = variant.model == "bilstm" and resolve_device(variant.device).type == "cuda"
            own = {"seed": True, "optimizer": True, "dbs_adam": True, "bilstm": {"lr", "dropout"}}
            shared = variant.model_dump_json(exclude=own) if together else name  # type: ignore[arg-type]
            batches.setdefault((protocol, shared), []).append(name)
        jobs = {}
        for names in batches.values():
            protocol, first = cases[names[0]]
            variants = [cases[name][1] for name in names]
            jobs[tuple(names)] = partial(fit_variants, self.data(first.run[0]), protocol, variants)
        results = self.runner.run(title, jobs)
        outcomes = {name: one for names, all in results.items() for name, one in zip(names, all)}
        return {name: outcomes[name] for name in cases}

    def table(
        self, name: str, title: str, table: pd.DataFrame, shown: pd.DataFrame | None = None
    ) -> None:
        """Write a table as CSV, and add it, or its `shown` form, to the study's page."""
        write_csv(self.folder / f"{name}.csv", table)
        self._sections.append(f"## {title}\n\n{markdown(table if shown is None else shown)}")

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

    def figure(self, name: str, title: str, png: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / f"{name}.png").write_bytes(png)
        self._sections.append(f"![{title}]({name}.png)\n")

    def finish(self, title: str, method: str, headline: Mapping[str, Any]) -> None:
        write_text(
            self.folder / "README.md", "\n".join([f"# {title}\n\n{method}\n", *self._sections])
        )
        write_json(Path("metrics", "studies", f"{self.name}.json"), headline)


def spread(samples: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean and standard deviation of `value`, in order of appearance."""
    return samples.groupby(keys, sort=False)["value"].agg(ours="mean", sd="std").reset_index()


def side_by_side(table: pd.DataFrame, keys: list[str], across: str) -> pd.DataFrame:
    """`spread`'s table for reading: a column of "mean ± sd" for each value of `across`."""

    def show(mean: float, sd: float) -> str:
        decimals = 0 if mean >= 100 or (mean % 1 == 0 and not sd > 0) else 2 if mean >= 2 else 4
        return f"{mean:.{decimals}f}" + (f" ± {sd:.{decimals}f}" if sd > 1e-12 else "")

    cells = table.assign(cell=list(map(show, table["ours"], table["sd"])))
    wide = cells.pivot(index=keys, columns=across, values="cell")[table[across].unique()]
    return table[keys].drop_duplicates().merge(wide.reset_index().rename_axis(columns=None))


def nested_means(samples: pd.DataFrame, keys: list[str]) -> dict[str, Any]:
    """`{key: {key: ... mean}}`, as a metrics file holds it."""
    nested: dict[str, Any] = {}
    for *path, last, mean, _ in spread(samples, keys).dropna(subset="ours").itertuples(index=False):
        level = nested
        for step in path:
            level = level.setdefault(step, {})
        level[last] = round(mean, 4)
    return nested


def long(scores: Mapping[tuple, Mapping[str, float]], keys: list[str]) -> pd.DataFrame:
    """A row for each name's parts, metric and value."""
    rows = [(*name, *item) for name, found in scores.items() for item in found.items()]
    return pd.DataFrame(rows, columns=[*keys, "metric", "value"])
