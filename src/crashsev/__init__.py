"""Prediction of road-crash injury severity. docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crashsev.api import audit, before_after, corridors, fit, load_dataset, logit, sites
    from crashsev.models.saved_model import Model, load_model
    from crashsev.models.severity_classifier import SeverityClassifier
    from crashsev.nn.bilstm import BiLSTMClassifier
    from crashsev.nn.dbs_adam import DBSAdam
    from crashsev.nn.losses import FocalLoss
    from crashsev.pipeline.audit_result import Audit
    from crashsev.pipeline.logit_result import LogitResult
    from crashsev.pipeline.result import Result
    from crashsev.pipeline.safety_result import SafetyResult
    from crashsev.preprocessing.encoder import Encoder

__all__ = [
    "Audit",
    "BiLSTMClassifier",
    "DBSAdam",
    "Encoder",
    "FocalLoss",
    "LogitResult",
    "Model",
    "Result",
    "SafetyResult",
    "SeverityClassifier",
    "audit",
    "before_after",
    "corridors",
    "fit",
    "load_dataset",
    "load_model",
    "logit",
    "sites",
]

_HOMES = {
    "Audit": "crashsev.pipeline.audit_result",
    "BiLSTMClassifier": "crashsev.nn.bilstm",
    "DBSAdam": "crashsev.nn.dbs_adam",
    "Encoder": "crashsev.preprocessing.encoder",
    "FocalLoss": "crashsev.nn.losses",
    "LogitResult": "crashsev.pipeline.logit_result",
    "Model": "crashsev.models.saved_model",
    "Result": "crashsev.pipeline.result",
    "SafetyResult": "crashsev.pipeline.safety_result",
    "SeverityClassifier": "crashsev.models.severity_classifier",
    "audit": "crashsev.api",
    "before_after": "crashsev.api",
    "corridors": "crashsev.api",
    "fit": "crashsev.api",
    "load_dataset": "crashsev.api",
    "load_model": "crashsev.models.saved_model",
    "logit": "crashsev.api",
    "sites": "crashsev.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use: torch and scikit-learn take seconds to load."""
    if name not in _HOMES:
        raise AttributeError(f"module 'crashsev' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
