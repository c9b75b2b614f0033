"""The optimisers that the paper compares, by name."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor
from torch.optim import SGD, Adam, AdamW, Optimizer

from crashsev.nn.adabound import AdaBound
from crashsev.nn.dbs_adam import DBSAdam

NAMES = ("adam", "dbs_adam", "amsgrad", "adamw", "adabound", "sgd")
_EPS = 1e-7  # The paper's, for every optimiser.


def build(name: str, params: Sequence[Tensor], lr: float, dbs: Mapping[str, Any]) -> Optimizer:
    fast: dict[str, Any] = {"eps": _EPS, "fused": True, "capturable": params[0].is_cuda}
    match name:
        case "adam" | "amsgrad":
            return Adam(params, lr, amsgrad=name == "amsgrad", **fast)
        case "adamw":
            return AdamW(params, lr, **fast)
        case "dbs_adam":
            return DBSAdam(params, lr, eps=_EPS, **dbs)
        case "adabound":
            return AdaBound(params, lr, eps=_EPS)
        case "sgd":
            return SGD(params, lr, fused=True)
    raise ValueError(f"optimizer must be one of {', '.join(NAMES)}, got {name!r}")
