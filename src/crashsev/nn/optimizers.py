"""Adam without its overhead, and AdaBound, which torch does not ship."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from crashsev.support.errors import require


class FusedAdam:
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
        # A user's network may leave some weights out of a pass.
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.params]
        moments = self.averages, self.squares, self.largest_squares
        self.kernel(self.params, gradients, *moments, self.steps, **self.settings)


class AdaBound(Optimizer):
    """Adam with each weight's rate clipped to bounds that close in on SGD's `final_lr`.

    From Luo et al., "Adaptive Gradient Methods with Dynamic Bound of Learning Rate" (2019).
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        final_lr: float = 0.1,
        gamma: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        defaults = {"lr": lr, "final_lr": final_lr, "gamma": gamma, "eps": eps}
        for name, value in defaults.items():
            if not value > 0:
                raise ValueError(f"{name} must be above 0, got {value!r}")
        super().__init__(params, defaults | {"betas": betas})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            for p in (p for p in group["params"] if p.grad is not None):
                state = self.state[p]
                if not state:
                    state["step"] = p.new_zeros((), dtype=torch.float64)
                    state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(p), torch.zeros_like(p)
                step = state["step"].add_(1)
                average = state["exp_avg"].lerp_(p.grad, 1 - beta1)
                squares = state["exp_avg_sq"].mul_(beta2).addcmul_(p.grad, p.grad, value=1 - beta2)
                rate = group["lr"] * (1 - beta2**step).sqrt() / (1 - beta1**step)
                lower = group["final_lr"] * (1 - 1 / (group["gamma"] * step + 1))
                upper = group["final_lr"] * (1 + 1 / (group["gamma"] * step))
                rates = squares.rsqrt().reciprocal_().add_(group["eps"]).reciprocal_().mul_(rate)
                p.addcmul_(rates.clamp_(lower.to(p), upper.to(p)), average, value=-1)
