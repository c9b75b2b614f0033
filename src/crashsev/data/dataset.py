"""A data set's typed rows: what splitting, models and reports work on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crashsev.data.survey import Clusters
from crashsev.io.columns import Categories, Inputs, take
from crashsev.schema import privacy, times
from crashsev.schema.declaration import Declaration


@dataclass(frozen=True)
class Sample:
    """Labelled rows. `y` is the place in `classes`. Rows of one group never part in a split."""

    inputs: Inputs
    y: np.ndarray
    groups: np.ndarray
    classes: list[str]
    # A survey's: how many real rows each stands for.
    weight: np.ndarray | None = field(default=None, kw_only=True)
    first_ksi: int = field(default=1, kw_only=True)
    # The two inputs that are coordinates.
    place: tuple[str, str] | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays = {name: values[rows] for name, values in self._arrays().items()}
        return replace(self, inputs=take(self.inputs, rows), **arrays)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def without_rare_levels(self) -> Self:
        """For whatever is saved or shown: the levels that few crashes have are one, `RARE`."""
        inputs = {
            name: privacy.pooled(values, self.groups) if isinstance(values, Categories) else values
            for name, values in self.inputs.items()
        }
        return replace(self, inputs=inputs)

    def _arrays(self) -> dict[str, Any]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


@dataclass(frozen=True)
class Dataset(Sample):
    """A declared data set's rows, with when and where they happened.

    `crash` numbers the crashes as they are counted, and `counted_by` names the columns that did it.
    `keyed` has the groups that the crash id alone makes, or without one the moment.
    """

    declaration: Declaration
    row: np.ndarray
    date: np.ndarray | None = None
    latitude: np.ndarray | None = None
    longitude: np.ndarray | None = None
    borrowed: "Dataset | None" = None
    year: np.ndarray | None = None
    month: np.ndarray | None = None
    at_default_point: np.ndarray | None = None
    casualties: np.ndarray | None = None
    crash: np.ndarray | None = None
    counted_by: tuple[str, ...] = ()
    keyed: np.ndarray | None = None
    psu: np.ndarray | None = None  # A survey's primary sampling unit.
    stratum: np.ndarray | None = None
    is_copy: np.ndarray | None = None  # Or near copy, of a row of another crash.

    def __post_init__(self) -> None:
        d = self.declaration
        vars(self).update(first_ksi=d.first_ksi, place=d.coordinates)

    @property
    def is_ksi(self) -> np.ndarray:
        return self.y >= self.first_ksi

    @property
    def clusters(self) -> Clusters:
        return Clusters.of(self.groups, self.psu, self.stratum)

    @property
    def crash_or_group(self) -> np.ndarray:
        """Each row's crash, or its group where crashes have not been counted."""
        return self.groups if self.crash is None else self.crash

    @property
    def n_crashes(self) -> int:
        return len(self if self.crash is None else np.unique(self.crash))

    @property
    def ksi_share(self) -> float:
        return float(np.average(self.is_ksi, weights=self.weight))

    @property
    def starts(self) -> np.ndarray | None:
        """Each row's day, or as far as the file tells, its month or its year."""
        if self.date is not None or self.year is None:
            return self.date
        return times.starts_of(self.year, self.month)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        columns = {n: v.codes if isinstance(v, Categories) else v for n, v in self.inputs.items()}
        labels = {n: v.labels for n, v in self.inputs.items() if isinstance(v, Categories)}
        about = {"declaration": self.declaration.model_dump_json(), "labels": json.dumps(labels)}
        about["counted_by"] = json.dumps(self.counted_by)
        pq.write_table(pa.table(columns, metadata=about), folder / "inputs.parquet")
        pq.write_table(pa.table(self._arrays()), folder / "context.parquet")
        if self.borrowed:
            self.borrowed.save(folder / "borrowed")

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored, context = (
            pq.ParquetFile(folder / f"{n}.parquet").read() for n in ("inputs", "context")
        )
        about = stored.schema.metadata
        inputs: Inputs = {name: stored[name].to_numpy() for name in stored.column_names}
        for name, labels in json.loads(about[b"labels"]).items():
            inputs[name] = Categories(stored[name].to_numpy(), tuple(labels))
        declaration = Declaration.model_validate_json(about[b"declaration"])
        return cls(
            inputs,
            classes=declaration.classes,
            declaration=declaration,
            counted_by=tuple(json.loads(about[b"counted_by"])),
            **{name: context[name].to_numpy() for name in context.column_names},
            borrowed=cls.load(folder / "borrowed") if (folder / "borrowed").is_dir() else None,
        )


def stacked(parts: Sequence[Dataset]) -> Dataset:
    """Parts of one data set, one after another."""
    first, inputs = parts[0], Inputs()
    for name, values in first.inputs.items():
        own: list[Any] = [part.inputs[name] for part in parts]
        if isinstance(values, Categories):
            inputs[name] = Categories(np.concatenate([one.codes for one in own]), values.labels)
        else:
            inputs[name] = np.concatenate(own)
    arrays: Any = {n: np.concatenate([getattr(p, n) for p in parts]) for n in first._arrays()}
    return replace(first, inputs=inputs, **arrays)
