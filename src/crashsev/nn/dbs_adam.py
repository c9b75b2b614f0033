"""Dynamic Batch-Sensitive Adam."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.optimizer import Optimizer, ParamsT

_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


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

    A batch has one difficulty, so `alpha`, `beta`, `d_min`, `d_max`, `z_max` and `form` hold for
    all parameter groups. `difficulty` is the last batch's.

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
                    self._adam(group, params, difficulty)
        return loss

    def _rate_batch(self, gradients: list[Tensor], loss: Tensor | float) -> Any:
        """Update the running statistics and return the difficulty, without leaving the device."""
        shared, state = self.param_groups[0], self._batch_state
        alpha, beta, bound = shared["alpha"], shared["beta"], shared["z_max"]
        equations, is_first = shared["form"] == "equations", "statistics" not in state
        norms = torch.stack(torch._foreach_norm(gradients))
        if is_first:
            state["statistics"], state["difficulty"] = norms.new_zeros(3, 2), norms.new_zeros(())
        norms, difficulty = _quick(norms), _quick(state["difficulty"])
        signals, mean, spread = _quick(state["statistics"])
        signals[0] = (norms * norms).sum() ** 0.5 if equations else norms.mean()
        signals[1] = loss.reshape(()) if isinstance(loss, Tensor) else loss
        mean += (1 if is_first else 1 - beta) * (signals - mean)
        deviation = signals - mean
        spread += (1 - beta) * (abs(deviation) - spread)
        z = deviation / (spread + shared["eps"])
        if equations:
            z = (z.clip(-bound, bound) + bound) / (2 * bound)
        difficulty[...] = (alpha * z[0] + (1 - alpha) * z[1]).clip(shared["d_min"], shared["d_max"])
        return difficulty

    def _adam(self, group: dict[str, Any], params: list[Tensor], difficulty: Any) -> None:
        states = [self.state[p] for p in params]
        for p, state in zip(params, states):
            if "step" not in state or state["step"].device != p.device:
                state["step"] = state.get("step", torch.zeros(())).to(p.device)
                state.setdefault("exp_avg", torch.zeros_like(p))
                state.setdefault("exp_avg_sq", torch.zeros_like(p))
        gradients = [p.grad for p in params if p.grad is not None]
        averages, squares, steps = ([state[name] for state in states] for name in _MOMENTS)
        tensors = params, gradients, averages, squares, list[Tensor](), steps
        beta1, beta2 = group["betas"]
        lr = group["lr"] * (difficulty.float() if params[0].is_cuda else difficulty.item())
        settings = {"beta1": beta1, "beta2": beta2, "amsgrad": False, "maximize": False}
        settings |= {"lr": lr, "eps": group["eps"], "weight_decay": group["weight_decay"]}
        # The fused kernel walks raw memory, so it needs tensors of one kind, laid out alike.
        if len({(p.device, p.dtype) for p in params}) == 1 and all(
            p.stride() == gradient.stride() == average.stride()
            for p, gradient, average in zip(params, gradients, averages)
        ):
            torch._foreach_add_(steps, 1)
            torch._fused_adam_(*tensors, **settings)
        else:
            settings["lr"] = float(lr)
            adam(*tensors, foreach=False, **settings)


def _quick(tensor: Tensor) -> Any:
    """On a CPU, a NumPy view of the tensor: its arithmetic on a few numbers costs far less."""
    return tensor.numpy() if tensor.is_cpu and tensor.dtype != torch.bfloat16 else tensor
