"""Testing a procedure: on one hold-out, or where that is too small, on every row in turn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crashsev.config import Split
from crashsev.datasets.dataset import Dataset
from crashsev.preparation.splitting import Fold, folds, split, visible

# A hold-out with fewer KSI crashes leaves the ROC-AUC uncertain by more than about ±0.04.
ENOUGH_FOR_A_HOLD_OUT = 200
FOLDS = 5


@dataclass
class Plan:
    """The rows of the model that is saved, and for each trial those to train and to test on."""

    final: np.ndarray
    trials: list[Fold]

    @classmethod
    def of(cls, data: Dataset, settings: Split) -> Self:
        train, test = split(data, settings)
        tested = len(np.unique(data.groups[test][data.is_ksi[test]]))
        is_asked_for = settings.test_size or settings.by_date(data.declaration)
        if tested >= ENOUGH_FOR_A_HOLD_OUT or is_asked_for:
            return cls(train, [(train, test)])
        rows = visible(data, settings)
        cut = folds(data.y[rows], data.groups[rows], FOLDS, settings.seed)
        return cls(rows, [(rows[kept], rows[held]) for kept, held in cut])

    @property
    def tested(self) -> np.ndarray:
        """The rows that get a score, trial after trial."""
        return np.concatenate([held for _, held in self.trials])
