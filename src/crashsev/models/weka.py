"""WEKA's random trees, which the York paper used, as scikit-learn's."""

import math
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from crashsev.preprocessing.encoding import Encoding


def random_tree(
    encoding: Encoding,
    attributes: int | None = None,
    class_weight: str | None = None,
    random_state: int = 0,
    **params: Any,
) -> DecisionTreeClassifier:
    params = _splitting(encoding, attributes) | params
    return DecisionTreeClassifier(class_weight=class_weight, random_state=random_state, **params)


def random_forest(
    encoding: Encoding,
    attributes: int | None = None,
    class_weight: str | None = None,
    random_state: int = 0,
    **params: Any,
) -> RandomForestClassifier:
    params = _splitting(encoding, attributes) | params
    return RandomForestClassifier(class_weight=class_weight, random_state=random_state, **params)


def _splitting(encoding: Encoding, attributes: int | None) -> dict[str, Any]:
    """WEKA draws attributes at a node, not one-hot columns, so draw the same share of those."""
    fields = len(encoding.fields)
    attributes = attributes or int(math.log2(fields)) + 1
    return {"criterion": "entropy", "max_features": min(1.0, attributes / fields)}
