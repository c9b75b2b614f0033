"""The optimisers that the paper compares, by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import SGD, Optimizer

from crashsev.nn.adabound import AdaBound
from crashsev.nn.dbs_adam import DBSAdam

NAMES = ("adam", "dbs_adam", "amsgrad", "adamw", "adabound", "sgd")
_EPS = 1e-7  # The paper's, for every optimiser.


class BareAdam:
    """torch's fused Adam kernel without `torch.optim`'s hooks, which cost half as much again."""

    def __init__(self, params: Sequence[Tensor], lr: float, amsgrad: bool, decay: float) -> None:
        self.params = list(params)
        self.moments = [[torch.zeros_like(p) for p in params if used] for used in (1, 1, amsgrad)]
        self.steps = [torch.zeros((), device=p.device) for p in params]
        self.settings = {"lr": lr, "beta1": 0.9, "beta2": 0.999, "eps": _EPS, "weight_decay": decay}
        self.settings |= {"amsgrad": amsgrad, "maximize": False}

    def step(self) -> None:
        torch._foreach_add_(self.steps, 1)
        kernel: Any = torch._fused_adamw_ if self.settings["weight_decay"] else torch._fused_adam_
        kernel(
            self.params, [p.grad for p in self.params], *self.moments, self.steps, **self.settings
        )


def build(
    name: str, params: Sequence[Tensor], lr: float, dbs: Mapping[str, Any]
) -> Optimizer | BareAdam:
    if not lr > 0:
        raise ValueError(f"lr must be above 0, got {lr!r}")
    match name:
        case "adam" | "amsgrad" | "adamw":
            return BareAdam(params, lr, amsgrad=name == "amsgrad", decay=0.01 * (name == "adamw"))
        case "dbs_adam":
            return DBSAdam(params, lr, eps=_EPS, **dbs)
        case "adabound":
            return AdaBound(params, lr, eps=_EPS)
        case "sgd":
            return SGD(params, lr, fused=True)
    raise ValueError(f"optimizer must be one of {', '.join(NAMES)}, got {name!r}")
