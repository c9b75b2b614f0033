"""What a study keeps of one fit."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from crashsev.evaluation import metrics
from crashsev.evaluation.reliability import calibration
from crashsev.models.predictions import Predictions, Run

Scores = dict[str, float]


@dataclass
class Outcome:
    """A fit's test scores, and the ratio of its test rows to its real training rows.

    A split by date cannot be repeated, so it has the scores of bootstrap `resamples` instead.
    """

    scores: Scores
    confusion: np.ndarray
    test_per_train: float
    resamples: dict[str, np.ndarray] | None
    # Under the one rule by which models are compared.
    balanced: "Outcome | None" = None
    # Of `best`: its outcome under each of its rules, and its calibration on later rows.
    by_rule: dict[str, "Outcome"] = field(default_factory=dict)
    drift: Scores = field(default_factory=dict)
    # Of another model: the rows per class on each side, after resampling.
    counts: dict[str, np.ndarray] = field(default_factory=dict)
    # Of a network, per batch.
    difficulty: np.ndarray | None = None
    batch_counts: np.ndarray | None = None

    @classmethod
    def of(cls, test: Predictions, run: Run, training_rows: int, by_date: bool) -> Self:
        balanced = run.under_the_same_rule()
        return cls(
            metrics.score(test, run) | calibration(test.is_ksi, test.p_ksi(run), test.weight),
            metrics.confusion(test.y, run.predicted, len(test.classes))[0],
            len(test.y) / training_rows,
            metrics.bootstrapped(test, run) if by_date else None,
            cls.of(test, balanced, training_rows, by_date) if balanced else None,
        )
