"""Leak-free prediction of road-crash injury severity."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crashsev.models.bilstm import BiLSTMClassifier
    from crashsev.nn.dbs_adam import DBSAdam
    from crashsev.nn.losses import FocalLoss
    from crashsev.predictor import load_model

__all__ = ["BiLSTMClassifier", "DBSAdam", "FocalLoss", "load_model"]

_HOMES = {
    "BiLSTMClassifier": "crashsev.models.bilstm",
    "DBSAdam": "crashsev.nn.dbs_adam",
    "FocalLoss": "crashsev.nn.losses",
    "load_model": "crashsev.predictor",
}


def __getattr__(name: str) -> Any:
    """Import on first use: torch and scikit-learn take seconds to load."""
    if name not in _HOMES:
        raise AttributeError(f"module 'crashsev' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
