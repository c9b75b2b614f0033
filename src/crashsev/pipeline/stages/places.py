"""Where a data set's files lie between stages. dvc.yaml names the same paths."""

from pathlib import Path

import numpy as np

from crashsev.data.dataset import Dataset
from crashsev.schema.declaration import Paths


class StageFiles:
    def __init__(self, name: str) -> None:
        data = Path("data", name)
        self.raw = data / "raw"
        self.clean = data / "clean"
        self.encoded = data / "encoded"
        self.split = data / "split.npz"
        self.resampled = data / "resampled"
        self.evaluation = data / "results" / "evaluation.json"
        self.explanation = data / "results" / "explanation.json"
        self.card = data / "results" / "card.json"
        self.audit = data / "results" / "audit.json"
        self.predictions = {
            kind: data / "predictions" / f"{kind}.parquet"
            for kind in ("best", "bilstm", "classical")
        }
        self.model = Path("models", name)
        self.metrics = Path("metrics", f"{name}.json")
        self.reports = Path("reports", name)

    def raw_files(self, whose: str = "own") -> Paths:
        """By table: the data set's "own" files, or the "borrowed" ones."""
        tables = sorted((self.raw / whose).glob("*"))
        return {table.name: sorted(table.glob("*/*")) for table in tables}

    def train_test(self) -> tuple[Dataset, Dataset]:
        """The training rows and the test rows."""
        data = Dataset.load(self.encoded)
        with np.load(self.split) as rows:
            return data[rows["train"]], data[rows["test"]]

    def prepared(self, resampler: str, tuning: bool) -> Path:
        return self.resampled / f"{resampler}-{'with-validation' if tuning else 'whole'}.zip"
