"""Leak-free prediction of road-crash injury severity. docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crashsev.api.audit import Audit, audit
    from crashsev.api.datasets import load_dataset
    from crashsev.api.fit import fit
    from crashsev.api.result import Result
    from crashsev.models.bilstm import BiLSTMClassifier
    from crashsev.nn.dbs_adam import DBSAdam
    from crashsev.nn.losses import FocalLoss
    from crashsev.predictor import Model, load_model
    from crashsev.preparation.encoder import Encoder
    from crashsev.training.severity_classifier import SeverityClassifier

__all__ = [
    "Audit",
    "BiLSTMClassifier",
    "DBSAdam",
    "Encoder",
    "FocalLoss",
    "Model",
    "Result",
    "SeverityClassifier",
    "audit",
    "fit",
    "load_dataset",
    "load_model",
]

_HOMES = {
    "Audit": "crashsev.api.audit",
    "BiLSTMClassifier": "crashsev.models.bilstm",
    "DBSAdam": "crashsev.nn.dbs_adam",
    "Encoder": "crashsev.preparation.encoder",
    "FocalLoss": "crashsev.nn.losses",
    "Model": "crashsev.predictor",
    "Result": "crashsev.api.result",
    "SeverityClassifier": "crashsev.training.severity_classifier",
    "audit": "crashsev.api.audit",
    "fit": "crashsev.api.fit",
    "load_dataset": "crashsev.api.datasets",
    "load_model": "crashsev.predictor",
}


def __getattr__(name: str) -> Any:
    """Import on first use: torch and scikit-learn take seconds to load."""
    if name not in _HOMES:
        raise AttributeError(f"module 'crashsev' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
