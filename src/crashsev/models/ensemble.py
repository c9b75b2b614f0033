"""Fitted models that take typed inputs: estimators behind their encoding, and `best`'s blend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import softmax

from crashsev.data.dataset import Dataset, Sample
from crashsev.io.columns import Inputs, n_rows
from crashsev.io.text import label_key
from crashsev.models import decisions
from crashsev.models.calibration import Calibrator, NestedCalibrator
from crashsev.preprocessing.encoding import Encoding, OneHot
from crashsev.preprocessing.target_encoding import TargetEncoding, with_target_encodings
from crashsev.settings.sections import Rule
from crashsev.support.errors import InputError
from crashsev.support.validation import Counts, Matrix, Share, State


def probabilities(estimator: Any, X: np.ndarray, n_classes: int) -> np.ndarray:
    """One column per class, even where the estimator never saw the class.

    Without probabilities of its own, it gives the softmax of its scores, or else 0 and 1.
    """
    if not hasattr(estimator, "Saved"):  # Not one of ours, so it may alter what it is given.
        X = X.astype(float)
    if hasattr(estimator, "predict_proba"):
        known = np.asarray(estimator.predict_proba(X))
        if not ((known >= -1e-9).all() and (np.abs(known.sum(1) - 1) <= 1e-3).all()):
            raise InputError(
                f"{type(estimator).__name__}.predict_proba should give each row probabilities of 0 "
                "or more that sum to 1"
            )
    elif hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(X)
        known = softmax(scores if scores.ndim == 2 else np.outer(scores, [0, 1]), axis=1)
    else:
        known = np.reshape(estimator.predict(X), (-1, 1)) == estimator.classes_
    full = np.zeros((len(X), n_classes))
    full[:, estimator.classes_] = known
    return full


@dataclass
class Members:
    """Fitted estimators that share an encoding, of the inputs and any `rates` made from them."""

    class Saved(State):
        encoding: Encoding
        estimators: dict[str, Any] = Field(min_length=1)
        n_classes: int
        rates: list[TargetEncoding] = []

        @model_validator(mode="after")
        def _estimators_fit_the_encoding(self) -> Self:
            row = np.zeros((1, self.encoding.width), np.float32)
            for estimator in self.estimators.values():
                probabilities(estimator, row, self.n_classes)
            return self

    encoding: Encoding
    estimators: dict[str, Any]
    n_classes: int
    rates: list[TargetEncoding] = field(default_factory=list)

    def matrices(self, inputs: Inputs) -> Iterator[np.ndarray]:
        return self.encoding.transform_in_pieces(with_target_encodings(self.rates, inputs))

    @property
    def sources(self) -> list[str]:
        """The input behind each of the encoding's fields."""
        made = {name: one.sources[0] for one in self.rates for name in one.names}
        return [made.get(name, name) for name in self.encoding.fields]

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        """(estimators, rows, classes)"""
        if not n_rows(inputs):
            return np.empty((len(self.estimators), 0, self.n_classes))
        pieces = [
            np.array([probabilities(e, X, self.n_classes) for e in self.estimators.values()])
            for X in self.matrices(inputs)
        ]
        return np.concatenate(pieces, axis=1)


@dataclass
class Ensemble:
    """A calibrated blend with its decision rules. The calibrator's weights follow `members`.

    A model of format 1 has one pool for all its classes.
    """

    class Saved(State):
        parts: list[Members] = Field(min_length=1)
        calibrator: NestedCalibrator | Calibrator
        rules: dict[Rule, Matrix | Counts]
        rule: Rule
        recall_floor: Share
        thresholds: dict[str, float] = {}

        @model_validator(mode="after")
        def _shapes_agree(self) -> Self:
            k = self.calibrator.n_classes
            if len(self.calibrator.weights) != sum(len(part.estimators) for part in self.parts):
                raise ValueError("there is not one weight per member")
            if any(part.n_classes != k for part in self.parts):
                raise ValueError("there is not one bias per class")
            if self.rule not in self.rules or any(g.shape != (k, k) for g in self.rules.values()):
                raise ValueError("its rules are incomplete")
            return self

    parts: list[Members]
    calibrator: NestedCalibrator | Calibrator
    rules: dict[Rule, np.ndarray]
    rule: Rule
    recall_floor: float
    thresholds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def calibrate(
        cls,
        parts: Sequence[Members],
        raw: np.ndarray,
        rows: Sample,
        goal: decisions.DecisionRule,
        refitted: bool = False,
    ) -> Self:
        """Blend `parts`, given their `raw` risks for unseen rows, from before any refit."""
        calibrator, now = NestedCalibrator.fit(raw, rows), None
        if refitted:
            now = calibrator(np.concatenate([part.predict_proba(rows.inputs) for part in parts]))
        rules = decisions.fit_rules(p := calibrator(raw), rows, goal, now)
        thresholds = decisions.thresholds(p, rows, rules[goal.rule], now)
        return cls(list(parts), calibrator, rules, goal.rule, goal.recall_floor, thresholds)

    def recalibrated(self, raw: np.ndarray, rows: Dataset) -> Self:
        goal = decisions.DecisionRule(self.rule, self.recall_floor, rows.declaration.costs)
        return self.calibrate(self.parts, raw, rows, goal)

    @property
    def members(self) -> dict[str, float]:
        names = [name for part in self.parts for name in part.estimators]
        return dict(zip(names, self.calibrator.weights.tolist()))

    def knows(self, name: str, label: str) -> bool:
        """Whether this level of this input was common enough in training to be stored."""
        fields = (part.encoding.fields.get(name) for part in self.parts)
        return any(isinstance(one, OneHot) and label_key(label) in one.columns for one in fields)

    def raw_probabilities(self, inputs: Inputs) -> np.ndarray:
        return np.concatenate([part.predict_proba(inputs) for part in self.parts])

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.calibrator(self.raw_probabilities(inputs))

    def decide(self, p: np.ndarray, rule: Rule | None = None) -> np.ndarray:
        return decisions.decide(p, self.rules[rule or self.rule])

    def contributions(self, inputs: Inputs, first_ksi: int) -> dict[str, np.ndarray]:
        """By field, the members' SHAP values for the log-odds of KSI, weighted as in the blend.

        Forests, neighbours and the BiLSTM have none, and are left out.
        """
        total: dict[str, np.ndarray] = {}
        for part in self.parts:
            for name, estimator in part.estimators.items():
                if hasattr(estimator, "contributions"):
                    is_ksi = estimator.classes_ >= first_ksi
                    pieces = part.matrices(inputs)
                    by_field = [
                        part.encoding.by_field(estimator.contributions(X, is_ksi)) for X in pieces
                    ]
                    for source, values in zip(part.sources, np.concatenate(by_field).T):
                        total.setdefault(source, np.zeros(n_rows(inputs)))
                        total[source] += self.members[name] * values
        return total


# A model, and rows that it has not seen.
Trial = tuple[Ensemble, Dataset]
