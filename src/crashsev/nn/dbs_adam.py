"""Dynamic Batch-Sensitive Adam."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.optimizer import Optimizer, ParamsT


class DBSAdam(Optimizer):
    """Adam whose rate is scaled by how hard the batch is, judged by its gradient and its loss.

    From Kyei et al., "Novel Dynamic Batch-Sensitive Adam Optimiser for Vehicular Accident Injury
    Severity Prediction". Both signals become z-scores against running statistics. Their mix,
    clipped to `[d_min, d_max]`, is the difficulty, and Adam steps with `lr * difficulty`.

    Args:
        alpha: the gradient's share of the mix; the loss has the rest.
        beta: the decay of the running statistics. `betas` are Adam's own.
        form: "equations" takes the gradient's L2 norm, and maps z-scores from `±z_max` to [0, 1].
            "algorithm" takes the mean of the tensors' norms, and the z-scores as they are.

    A batch has one difficulty, so `alpha`, `beta`, `d_min`, `d_max`, `z_max` and `form` hold for all
    parameter groups. `difficulty` is the last batch's.

    >>> weight = torch.ones(1, requires_grad=True)
    >>> optimizer = DBSAdam([weight], lr=0.1)
    >>> loss = weight.square().sum()
    >>> loss.backward()
    >>> _ = optimizer.step(loss=loss)
    >>> round(weight.item(), 3), optimizer.difficulty.item()
    (0.95, 0.5)
    """

    _SHARED = ("alpha", "beta", "d_min", "d_max", "z_max", "form")

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        alpha: float = 0.5,
        beta: float = 0.9,
        d_min: float = 0.1,
        d_max: float = 1.0,
        *,
        z_max: float = 5.0,
        form: str = "equations",
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-7,
        weight_decay: float = 0.0,
    ) -> None:
        rules = {
            "lr": (lr, lr >= 0, "at least 0"),
            "alpha": (alpha, 0 <= alpha <= 1, "in [0, 1]"),
            "beta": (beta, 0 <= beta < 1, "in [0, 1)"),
            "d_min": (d_min, 0 <= d_min <= d_max, f"in [0, d_max={d_max}]"),
            "d_max": (d_max, d_max > 0, "above 0"),
            "z_max": (z_max, z_max > 0, "above 0"),
            "form": (form, form in ("equations", "algorithm"), "'equations' or 'algorithm'"),
            "betas": (betas, len(betas) == 2 and all(0 <= b < 1 for b in betas), "two in [0, 1)"),
            "eps": (eps, eps > 0, "above 0"),
            "weight_decay": (weight_decay, weight_decay >= 0, "at least 0"),
        }
        for name, (value, holds, rule) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {rule}, got {value!r}")
        super().__init__(params, {name: value for name, (value, _, _) in rules.items()})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        for name in self._SHARED:
            if param_group.get(name, self.defaults[name]) != self.defaults[name]:
                raise ValueError(f"{name} holds for all groups, so one cannot have its own")
        super().add_param_group(param_group)

    @property
    def difficulty(self) -> Tensor:
        return self._batch_state["difficulty"]

    @property
    def _batch_state(self) -> dict[str, Tensor]:
        """Kept with the first parameter, as L-BFGS does, so that it is saved and moved with it."""
        return self.state[self.param_groups[0]["params"][0]]

    @torch.no_grad()
    def step(  # type: ignore[override]
        self, closure: Callable[[], Any] | None = None, *, loss: Tensor | float | None = None
    ) -> Tensor | float:
        """Step on the batch whose loss `closure` computes, or whose `loss` is given."""
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        if loss is None:
            raise ValueError(
                "DBSAdam needs the batch's loss: call step(closure) or step(loss=loss)"
            )
        live = [[p for p in group["params"] if p.grad is not None] for group in self.param_groups]
        gradients = [p.grad for params in live for p in params]
        if any(gradient.is_sparse or gradient.is_complex() for gradient in gradients):
            raise RuntimeError("DBSAdam does not support sparse or complex gradients")
        if gradients:
            difficulty = self._rate_batch(gradients, loss)
            for group, params in zip(self.param_groups, live):
                if params:
                    self._adam(group, params, group["lr"] * difficulty)
        return loss

    def _rate_batch(self, gradients: list[Tensor], loss: Tensor | float) -> Tensor:
        """Update the running statistics and return the difficulty, all without leaving the device."""
        shared, state = self.param_groups[0], self._batch_state
        equations = shared["form"] == "equations"
        norms = torch.stack(torch._foreach_norm(gradients))
        size = torch.linalg.vector_norm(norms) if equations else norms.mean()
        signals = torch.stack([size, torch.as_tensor(loss).to(size).reshape(())])
        if "signal_mean" not in state:
            state["signal_mean"], state["signal_spread"] = (
                signals.clone(),
                torch.zeros_like(signals),
            )
            state["difficulty"] = torch.zeros_like(size)
        deviation = signals - state["signal_mean"].lerp_(signals, 1 - shared["beta"])
        spread = state["signal_spread"].lerp_(deviation.abs(), 1 - shared["beta"])
        z = deviation.div_(spread + shared["eps"])
        if equations:
            z.clamp_(-shared["z_max"], shared["z_max"]).div_(2 * shared["z_max"]).add_(0.5)
        of_gradient, of_loss = z.unbind()
        mixed = of_loss.lerp(of_gradient, shared["alpha"])
        return torch.clamp(mixed, shared["d_min"], shared["d_max"], out=state["difficulty"])

    def _adam(self, group: dict[str, Any], params: list[Tensor], lr: Tensor) -> None:
        states = [self.state[p] for p in params]
        for p, state in zip(params, states):
            if "step" not in state or state["step"].device != p.device:
                state["step"] = state.get("step", torch.zeros(())).to(p.device)
                state.setdefault("exp_avg", torch.zeros_like(p))
                state.setdefault("exp_avg_sq", torch.zeros_like(p))
        gradients = [p.grad for p in params if p.grad is not None]
        averages = [state["exp_avg"] for state in states]
        # The fused kernel walks raw memory, so all four tensors must be laid out alike.
        fused = all(
            p.stride() == gradient.stride() == average.stride()
            for p, gradient, average in zip(params, gradients, averages)
        )
        adam(
            params,
            gradients,
            averages,
            [state["exp_avg_sq"] for state in states],
            [],
            [state["step"] for state in states],
            fused=fused,
            foreach=False,
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=lr.float() if fused and lr.is_cuda else lr.item(),
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            maximize=False,
        )
