"""A saved model: raw crash records in, checked probabilities out."""

import os
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from crashsev.config import Rule
from crashsev.datasets import cleaning, deriving, linking
from crashsev.datasets.dataset import Categories, Inputs
from crashsev.datasets.declaration import Declaration, TableName
from crashsev.models import storage
from crashsev.models.ensemble import Ensemble
from crashsev.preparation.encoding import OneHot
from crashsev.reading import text
from crashsev.reading.frames import from_frame
from crashsev.reading.headers import Wanted
from crashsev.reading.tables import read_table
from crashsev.support.errors import InputError, quoted

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "pd.DataFrame | str | os.PathLike[str]"

MODEL_FILE = "model.zip"
_LIBRARIES = ("crashsev", "lightgbm", "numpy", "scikit-learn")


@dataclass
class Unknowns:
    """Values that were scored as unknown, and notes, gathered over any number of batches."""

    values: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notes: dict[str, None] = field(default_factory=dict)

    def add(self, name: str, counts: dict[str, int]) -> None:
        for value, count in counts.items():
            seen = self.values[name]
            seen[value if value in seen or len(seen) < 5 else "…"] += count

    def messages(self) -> list[str]:
        counted = [
            f"{name}: {seen.total():,} rows have a value that is new or unreadable, and were "
            f"scored as unknown ({quoted(seen)})"
            for name, seen in self.values.items()
        ]
        return [*self.notes, *counted]


@dataclass(frozen=True, repr=False)
class Model:
    """`best`, with the declaration that turns raw rows into its inputs.

    Its methods take a raw data frame or a file's path. A model of linked STATS19 tables also needs
    `vehicles` and `casualties`.

    Attributes
    ----------
    classes : list of str
        Least severe first, as in the columns of `predict_proba`.
    inputs : list of str
        The columns that it reads.

    Examples
    --------
    >>> import crashsev
    >>> crashsev.fit("simulated", settings={"best.candidates": ["ridge"]}).model
    <Model of 'severity' (Slight < Serious < Fatal) from 11 columns: ridge>
    """

    declaration: Declaration
    ensemble: Ensemble
    data_sha256: dict[str, str]
    libraries: dict[str, str] = field(default_factory=lambda: {n: version(n) for n in _LIBRARIES})

    @property
    def classes(self) -> list[str]:
        """Least severe first, as in the columns of `predict_proba`."""
        return self.declaration.classes

    @property
    def inputs(self) -> list[str]:
        """The columns that it reads."""
        return list(self.declaration.inputs)

    def __repr__(self) -> str:
        return (
            f"<Model of {self.declaration.target!r} ({' < '.join(self.classes)}) from "
            f"{len(self.inputs)} columns: {', '.join(self.ensemble.members)}>"
        )

    def predict_proba(self, rows: Rows, **parties: Rows) -> np.ndarray:
        """Each row's calibrated probabilities. A warning counts the values scored as unknown."""
        unknowns = Unknowns()
        table = self.conform(self.read(rows, parties, self.inputs), unknowns)
        inputs = self.derive(table, unknowns)
        for message in unknowns.messages():
            warnings.warn(message, stacklevel=2)
        return self.ensemble.predict_proba(inputs)

    def predict(self, rows: Rows, rule: Rule | None = None, **parties: Rows) -> np.ndarray:
        """Each row's class, under the model's own decision rule or this one."""
        if rule is not None and rule not in self.ensemble.rules:
            raise InputError(f"rule should be one of {quoted(self.ensemble.rules)}, not {rule!r}")
        return np.array(self.classes)[
            self.ensemble.decide(self.predict_proba(rows, **parties), rule)
        ]

    def recalibrate(self, rows: Rows, **parties: Rows) -> Self:
        """A copy whose calibration and rules are refitted on newer rows, with their target."""
        d = self.declaration.model_copy(update={"borrow": None})
        recent = deriving.encode(
            cleaning.clean(d, self.read(rows, parties, cleaning.columns(d))), d
        )
        raw = self.ensemble.raw_probabilities(recent.inputs)
        return replace(self, ensemble=self.ensemble.recalibrated(raw, recent))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write model.zip in this folder."""
        about = {
            "classes": self.classes,
            "inputs": self.inputs,
            "data_sha256": self.data_sha256,
            "libraries": self.libraries,
            "declaration": self.declaration.without_paths().model_dump(mode="json"),
        }
        storage.save(Path(folder, MODEL_FILE), self.ensemble, about)

    def wanted(self, table: TableName, columns: list[str]) -> Wanted:
        return cleaning.wanted_from(table, columns, self.declaration)

    def read(
        self, rows: "Rows | None", parties: dict[str, Any], columns: list[str]
    ) -> cleaning.Tables:
        if unknown := parties.keys() - linking.FIELDS.keys():
            raise TypeError(f"expected vehicles and casualties, got {quoted(unknown)}")
        tables: cleaning.Tables = {}
        for name in ("crashes", *cleaning.PARTIES):
            source = rows if name == "crashes" else parties.get(name)
            if source is not None:
                wanted = self.wanted(name, columns)
                is_path = isinstance(source, str | os.PathLike)
                tables[name] = (
                    read_table(Path(source), wanted) if is_path else from_frame(source, wanted)
                )
        return tables

    def conform(self, tables: cleaning.Tables, unknowns: Unknowns) -> text.Table:
        table, notes = cleaning.conform(self.declaration, tables, self.inputs)
        unknowns.notes |= dict.fromkeys(notes)
        return table

    def derive(self, table: text.Table, unknowns: Unknowns) -> Inputs:
        """With `conform`, the same path that the training rows took."""
        inputs = deriving.derive(table, self.declaration)
        known = {
            name: kind
            for part in self.ensemble.parts
            for name, kind in part.encoding.fields.items()
        }
        for name, values in inputs.items():
            if isinstance(kind := known.get(name), OneHot) and isinstance(values, Categories):
                unknowns.add(name, kind.unseen(values))
        for name, counts in deriving.unreadable(table, inputs, self.declaration).items():
            unknowns.add(name, counts)
        return inputs


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Open the model that `crashsev fit` or the pipeline saved. It runs no code from the file.

    Parameters
    ----------
    folder : path
        The folder that holds model.zip, in this or any earlier format.

    Returns
    -------
    Model

    Examples
    --------
    >>> import crashsev, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     crashsev.fit("simulated", settings={"best.candidates": ["ridge"]}).model.save(folder)
    ...     load_model(folder).classes
    ['Slight', 'Serious', 'Fatal']
    """
    path = Path(folder, MODEL_FILE)
    if not path.is_file():
        raise InputError(f"there is no model in {folder}: {MODEL_FILE} is missing")
    ensemble, about = storage.load(path)
    if not (
        isinstance(ensemble, Ensemble)
        and about.keys() >= {"declaration", "data_sha256", "libraries"}
    ):
        raise InputError(f"{path} is not a crashsev model")
    declaration = Declaration.parse(about["declaration"], str(path))
    return Model(declaration, ensemble, about["data_sha256"], about["libraries"])
