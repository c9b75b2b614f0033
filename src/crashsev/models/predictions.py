"""What training hands on: predictions for the test rows, and the model card."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crashsev.data.dataset import Dataset
from crashsev.data.survey import Clusters

# A model and its resampler.
RunName = tuple[str, str]
_SURVEY = ("weight", "psu", "stratum")


@dataclass
class Run:
    """`by_rule` holds other decision rules' classes, and `about` facts about the fit."""

    probabilities: np.ndarray
    predicted: np.ndarray
    by_rule: dict[str, np.ndarray] = field(default_factory=dict)
    about: dict = field(default_factory=dict)
    # After cross-validation: the classes that the model of all the rows gives them.
    saved: np.ndarray | None = None
    # The classes under the one rule by which models are compared: the class that is likeliest
    # relative to the model's mean probability of that class on training rows.
    balanced: np.ndarray | None = None

    def under_the_same_rule(self) -> "Run | None":
        return None if self.balanced is None else Run(self.probabilities, self.balanced)

    @classmethod
    def pooled(cls, runs: Sequence[Self], about: dict) -> Self:
        """One run's rows after another's, as those of folds."""
        p, predicted = zip(*((run.probabilities, run.predicted) for run in runs))
        by_rule = {r: np.concatenate([run.by_rule[r] for run in runs]) for r in runs[0].by_rule}
        warned = [
            said for one in (about, *(r.about for r in runs)) for said in one.get("warnings", [])
        ]
        about = about | {"warnings": list(dict.fromkeys(warned))}
        return cls(np.concatenate(p), np.concatenate(predicted), by_rule, about)


@dataclass
class Predictions:
    classes: list[str]
    first_ksi: int
    row: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    runs: dict[RunName, Run]
    weight: np.ndarray | None = None  # A survey's, with a mean of 1.
    psu: np.ndarray | None = None
    stratum: np.ndarray | None = None
    cross_validated: bool = False

    @classmethod
    def on(cls, test: Dataset, runs: dict[RunName, Run]) -> Self:
        d = test.declaration
        weight = None if test.weight is None else test.weight / test.weight.mean()
        return cls(
            d.classes,
            d.first_ksi,
            test.row,
            test.y,
            test.groups,
            runs,
            weight,
            test.psu,
            test.stratum,
        )

    @property
    def clusters(self) -> Clusters:
        return Clusters.of(self.groups, self.psu, self.stratum)

    @property
    def is_ksi(self) -> np.ndarray:
        return self.y >= self.first_ksi

    def p_ksi(self, run: Run) -> np.ndarray:
        return run.probabilities[:, self.first_ksi :].sum(1)

    def save(self, path: Path) -> None:
        columns = {"row": self.row, "y": self.y, "group": self.groups}
        columns |= {name: own for name in _SURVEY if (own := getattr(self, name)) is not None}
        for (model, resampler), run in self.runs.items():
            own = {f"p{label}": p for label, p in enumerate(run.probabilities.T)}
            own |= {"predicted": run.predicted, **run.by_rule}
            own |= {} if run.balanced is None else {"balanced": run.balanced}
            columns |= {f"{model}/{resampler}/{name}": values for name, values in own.items()}
        runs = [[*name, list(run.by_rule), run.about] for name, run in self.runs.items()]
        about = {"classes": self.classes, "first_ksi": self.first_ksi, "runs": runs}
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns, metadata={"about": json.dumps(about)}), path)

    @classmethod
    def load(cls, *paths: Path) -> Self:
        """The runs of several files on the same rows."""
        runs = {}
        for path in paths:
            table = pq.ParquetFile(path).read()
            about = json.loads(table.schema.metadata[b"about"])
            column = {name: table[name].to_numpy() for name in table.column_names}
            for model, resampler, rules, details in about["runs"]:
                own = f"{model}/{resampler}/"
                p = np.column_stack([column[f"{own}p{i}"] for i in range(len(about["classes"]))])
                by_rule = {rule: column[own + rule] for rule in rules}
                predicted, balanced = column[own + "predicted"], column.get(own + "balanced")
                runs[model, resampler] = Run(p, predicted, by_rule, details, balanced=balanced)
        survey: dict[str, Any] = {name: column.get(name) for name in _SURVEY}
        rows = column["row"], column["y"], column["group"]
        return cls(about["classes"], about["first_ksi"], *rows, runs, **survey)


@dataclass
class Card:
    """`members` has each one's weight."""

    members: dict[str, float]
    rule: str
    recall_floor: float
    libraries: dict[str, str]
    data_sha256: dict[str, str]
