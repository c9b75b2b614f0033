"""The models by name. A library is imported only when its model is asked for."""

import math
from typing import Any

from crashsev.config import ModelName, Settings
from crashsev.preparation.encoding import Encoder

# These take validation rows in `fit`, and record what they chose on them in `tuned_`.
SELF_TUNING = ("ridge", "lightgbm", "shallow_boost", "bilstm")
# These cope with millions of rows.
SCALABLE = ("ordered_logit", "ridge", "lightgbm", "shallow_boost")


def build(name: ModelName, settings: Settings, encoder: Encoder, balanced: bool = False) -> Any:
    """An unfitted estimator for the encoder's matrix. `balanced` weights the classes equally."""
    weighting: dict[str, Any] = {"class_weight": "balanced" if balanced else None}
    seeded: dict[str, Any] = weighting | {"random_state": settings.seed}
    # WEKA draws attributes at a node, not one-hot columns, so draw the same share of the columns.
    attributes = settings.classical.attributes or int(math.log2(len(encoder.fields))) + 1
    tree = seeded | {
        "criterion": "entropy",
        "max_features": min(1.0, attributes / len(encoder.fields)),
    }
    match name:
        case "random_tree":
            from sklearn.tree import DecisionTreeClassifier

            return DecisionTreeClassifier(**tree)
        case "random_forest":
            from sklearn.ensemble import RandomForestClassifier

            return RandomForestClassifier(settings.classical.trees, **tree)
        case "balanced_forest":
            from imblearn.ensemble import BalancedRandomForestClassifier

            return BalancedRandomForestClassifier(
                settings.classical.trees, min_samples_leaf=3, **seeded
            )
        case "logistic":
            from sklearn.linear_model import LogisticRegression

            return LogisticRegression(C=1e4, solver="newton-cholesky", **weighting)
        case "knn":
            from crashsev.models.knn import TiedNeighbours

            return TiedNeighbours(settings.classical.k, encoder.one_hot, **weighting)
        case "ordered_logit" | "ridge":
            from crashsev.models.ordered_logit import OrderedLogit

            return OrderedLogit(None if name == "ridge" else 1.0, **weighting)
        case "lightgbm" | "shallow_boost":
            from crashsev.models.boosting import Boosting

            return Boosting(shallow=name == "shallow_boost", **seeded)
        case "bilstm":
            from crashsev.models.bilstm import BiLSTMClassifier

            return BiLSTMClassifier(
                **settings.bilstm.model_dump(),
                optimizer=settings.optimizer,
                dbs=settings.dbs_adam.model_dump(),
                device=settings.device,
                **seeded,
            )
