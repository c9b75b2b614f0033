"""Adam for the training loop."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from crashsev.support.errors import require


class BareAdam:
    """torch's fused Adam kernel without `torch.optim`, whose hooks cost half as much again and
    whose first step imports the compiler. It takes the arguments of `torch.optim.Adam`.
    """

    def __init__(
        self,
        params: Sequence[Tensor],
        lr: float = 1e-3,
        betas: Sequence[float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        decoupled_weight_decay: bool = False,
    ) -> None:
        require("lr", lr, lr > 0, "above 0")
        require("betas", betas, len(betas) == 2 and all(0 <= b < 1 for b in betas), "two in [0, 1)")
        require("eps", eps, eps > 0, "above 0")
        require("weight_decay", weight_decay, weight_decay >= 0, "at least 0")
        self.params = list(params)
        self.averages = [torch.zeros_like(p) for p in params]
        self.squares = [torch.zeros_like(p) for p in params]
        self.largest_squares = [torch.zeros_like(p) for p in params] if amsgrad else []
        self.steps = [torch.zeros((), device=p.device) for p in params]
        self.kernel: Any = torch._fused_adamw_ if decoupled_weight_decay else torch._fused_adam_
        self.settings = {
            "lr": lr,
            "beta1": betas[0],
            "beta2": betas[1],
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": False,
        }

    def step(self) -> None:
        torch._foreach_add_(self.steps, 1)
        gradients = [p.grad for p in self.params]
        moments = self.averages, self.squares, self.largest_squares
        self.kernel(self.params, gradients, *moments, self.steps, **self.settings)
