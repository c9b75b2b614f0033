"""Fitted models that take typed inputs: estimators behind their encoder, and `best`'s blend."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from crashsev.config import Rule
from crashsev.datasets.dataset import Dataset, Inputs, n_rows
from crashsev.models import decisions
from crashsev.models.calibration import Pool
from crashsev.preparation.encoding import Encoder


def probabilities(estimator: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """One column per class, even where the estimator never saw the class."""
    full = np.zeros((len(X), n_classes))
    full[:, estimator.classes_] = estimator.predict_proba(X)
    return full


@dataclass
class Fitted:
    """Estimators that share an encoder."""

    encoder: Encoder
    estimators: dict[str, Any]
    n_classes: int

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        """(estimators, rows, classes)"""
        pieces = [
            np.array([probabilities(e, X, self.n_classes) for e in self.estimators.values()])
            for X in self.encoder.transform_in_pieces(inputs)
        ]
        return np.concatenate(pieces, axis=1)


@dataclass
class Ensemble:
    """A calibrated blend with its decision rules. The pool's weights follow `members`."""

    parts: list[Fitted]
    pool: Pool
    rules: dict[Rule, np.ndarray]
    rule: Rule
    recall_floor: float

    @property
    def members(self) -> dict[str, float]:
        names = [name for part in self.parts for name in part.estimators]
        return dict(zip(names, self.pool.weights.tolist()))

    def raw_probabilities(self, inputs: Inputs) -> np.ndarray:
        return np.concatenate([part.predict_proba(inputs) for part in self.parts])

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.pool(self.raw_probabilities(inputs))

    def decide(self, p: np.ndarray, rule: Rule | None = None) -> np.ndarray:
        return decisions.decide(p, self.rules[rule or self.rule])

    def calibrated(self, raw: np.ndarray, rows: Dataset) -> Self:
        """A copy with the pool and rules fitted to `raw` predictions for unseen rows."""
        pool, d = Pool.fit(raw, rows.y), rows.declaration
        rules = decisions.fit_rules(pool(raw), rows.y, d.first_ksi, self.recall_floor, d.costs)
        return replace(self, pool=pool, rules=rules)

    def contributions(self, inputs: Inputs, first_ksi: int) -> dict[str, np.ndarray]:
        """By field, the members' SHAP values for the log-odds of KSI, weighted as in the blend.

        Forests, neighbours and the BiLSTM have none, and are left out.
        """
        total: dict[str, np.ndarray] = {}
        for part in self.parts:
            for name, estimator in part.estimators.items():
                if hasattr(estimator, "contributions"):
                    is_ksi = estimator.classes_ >= first_ksi
                    pieces = part.encoder.transform_in_pieces(inputs)
                    by_field = [
                        part.encoder.by_field(estimator.contributions(X, is_ksi)) for X in pieces
                    ]
                    for field, values in zip(part.encoder.fields, np.concatenate(by_field).T):
                        total.setdefault(field, np.zeros(n_rows(inputs)))
                        total[field] += self.members[name] * values
        return total
