"""Dynamic Batch-Sensitive Adam."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.optimizer import Optimizer, ParamsT

from crashsev.settings import sections
from crashsev.support.errors import require

_DEFAULT = sections.DBSAdam()
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")
_OF_BATCHES = ("statistics", "difficulty")
_NO_LOSS = (
    "DBSAdam needs the batch's loss. Call step(loss=loss), or step(closure) with a closure that "
    "returns it. With a GradScaler, call scaler.step(optimizer, loss=loss), with the unscaled loss."
)


class DBSAdam(Optimizer):
    """Adam whose rate is scaled by how hard the batch is, judged by its gradient and its loss.

    Both signals become z-scores against running statistics. Their mix, clipped to
    `[d_min, d_max]`, is the difficulty, and Adam steps with `lr * difficulty`. A signal that is
    not finite counts as average, and leaves the statistics alone.

    Parameters
    ----------
    params : iterable
        The tensors to optimise, or groups of them.
    lr : float, default=1e-3
        The rate at a difficulty of 1.
    alpha : float, default=0.5
        The gradient's share of the mix. The loss has the rest.
    beta : float, default=0.9
        The decay of the running statistics.
    d_min, d_max : float, default=0.1 and 1.0
        The difficulty's bounds. With both at 1, this is Adam.
    z_max : float, default=5.0
        The z-score at which the "equations" form saturates.
    form : {"equations", "algorithm"}, default="equations"
        "equations" takes the gradient's L2 norm, and maps z-scores from `±z_max` to [0, 1].
        "algorithm" takes the mean of the tensors' norms, and the z-scores as they are.
    betas, eps, weight_decay
        Adam's own. A batch has one difficulty, so only these and `lr` may differ between groups.

    Attributes
    ----------
    difficulty : Tensor
        The last batch's, or 0 before the first.

    References
    ----------
    Kyei et al., "Novel Dynamic Batch-Sensitive Adam Optimiser for Vehicular Accident Injury
    Severity Prediction".

    Examples
    --------
    >>> weight = torch.ones(1, requires_grad=True)
    >>> optimizer = DBSAdam([weight], lr=0.1)
    >>> loss = weight.square().sum()
    >>> loss.backward()
    >>> _ = optimizer.step(loss=loss)
    >>> round(weight.item(), 3), optimizer.difficulty.item()
    (0.95, 0.5)
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        alpha: float = _DEFAULT.alpha,
        beta: float = _DEFAULT.beta,
        d_min: float = _DEFAULT.d_min,
        d_max: float = _DEFAULT.d_max,
        *,
        z_max: float = _DEFAULT.z_max,
        form: str = _DEFAULT.form,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-7,
        weight_decay: float = 0.0,
    ) -> None:
        arguments = dict(locals())
        rules = {
            "lr": (lr, lr >= 0, "at least 0"),
            "betas": (betas, len(betas) == 2 and all(0 <= b < 1 for b in betas), "two in [0, 1)"),
            "eps": (eps, eps > 0, "above 0"),
            "weight_decay": (weight_decay, weight_decay >= 0, "at least 0"),
        }
        for name, (value, holds, rule) in rules.items():
            require(name, value, holds, rule)
        shared = sections.DBSAdam.of_arguments(arguments, "DBSAdam")
        super().__init__(params, {name: arguments[name] for name in rules} | dict(shared))

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        for name in sections.DBSAdam.model_fields:
            if param_group.get(name, self.defaults[name]) != self.defaults[name]:
                raise ValueError(f"{name} holds for all groups, so one cannot have its own")
        # torch wraps this for its compiler, and importing that takes as long as a small fit.
        inspect.unwrap(Optimizer.add_param_group)(self, param_group)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """torch casts all state to the weights' type, which would round the statistics."""
        super().load_state_dict(state_dict)
        for group in self.param_groups:  # Adam's own state lacks our settings.
            group |= self.defaults | group
        for saved in (one for one in state_dict["state"].values() if "statistics" in one):
            state = self._batch_state()
            device, dtype = state["statistics"].device, _precise(state["statistics"].dtype)
            state |= {name: saved[name].to(device, dtype, copy=True) for name in _OF_BATCHES}

    @property
    def difficulty(self) -> Tensor:
        state = self._batch_state()
        return state["difficulty"] if state else torch.zeros(())

    @torch.no_grad()
    def step(  # type: ignore[override]
        self, closure: Callable[[], Any] | None = None, *, loss: Tensor | float | None = None
    ) -> Tensor | float | None:
        """Step on the batch whose loss `closure` returns, or whose `loss` is given."""
        if closure is not None:
            with torch.enable_grad():
                returned = closure()
            loss = loss if returned is None else returned
        live = [[p for p in group["params"] if p.grad is not None] for group in self.param_groups]
        gradients = [p.grad for params in live for p in params]
        if not gradients:
            return loss
        if any(gradient.is_sparse or gradient.is_complex() for gradient in gradients):
            raise RuntimeError("DBSAdam does not support sparse or complex gradients")
        # torch's checkpoint tools make the state by a step with no loss, at a rate of 0.
        if loss is None and any(group["lr"] for group in self.param_groups):
            raise ValueError(_NO_LOSS)
        if isinstance(loss, Tensor) and loss.numel() != 1:
            raise ValueError("DBSAdam needs one loss for the batch: give it loss.mean()")
        state = self._batch_state() or self._start(next(p for params in live for p in params))
        if loss is not None:
            self._rate_batch(state, gradients, loss)
        for group, params in zip(self.param_groups, live):
            if params:
                self._adam(group, params, state["difficulty"])
        return loss

    def _batch_state(self) -> dict[str, Tensor]:
        """Kept with one parameter's state, as L-BFGS does, so that it is saved with the rest."""
        return next((state for state in self.state.values() if "statistics" in state), {})

    def _start(self, param: Tensor) -> dict[str, Tensor]:
        state, dtype = self.state[param], _precise(param.dtype)
        state["statistics"] = torch.zeros(3, 2, dtype=dtype, device=param.device)
        state["difficulty"] = torch.zeros((), dtype=dtype, device=param.device)
        return state

    def _rate_batch(
        self, state: dict[str, Tensor], gradients: list[Tensor], loss: Tensor | float
    ) -> None:
        """Update the running statistics and the difficulty, without leaving the device."""
        shared, statistics = self.param_groups[0], state["statistics"]
        alpha, beta, bound = shared["alpha"], shared["beta"], shared["z_max"]
        equations = shared["form"] == "equations"
        each = [torch.linalg.vector_norm(g, dtype=_precise(g.dtype)) for g in gradients]
        norms = torch.stack([norm.to(statistics) for norm in each])
        signals: Any = statistics.new_empty(2)
        signals[0] = torch.linalg.vector_norm(norms) if equations else norms.mean()
        signals[1] = loss.reshape(()) if isinstance(loss, Tensor) else loss
        # NumPy's arithmetic on a few numbers costs far less than torch's.
        xp: Any = np if statistics.is_cpu else torch
        signals, difficulty = xp.asarray(signals), xp.asarray(state["difficulty"])
        started, mean, spread = xp.asarray(statistics)

        finite = xp.isfinite(signals)
        signals = xp.where(finite, signals, mean)
        mean[:] = xp.where(started != 0, mean + (1 - beta) * (signals - mean), signals)
        started[:] = xp.where(finite, 1, started)
        deviation = signals - mean
        spread += finite * ((1 - beta) * (abs(deviation) - spread))
        z = deviation / (spread + shared["eps"])
        if equations:
            z = (z.clip(-bound, bound) + bound) / (2 * bound)
        difficulty[...] = (alpha * z[0] + (1 - alpha) * z[1]).clip(shared["d_min"], shared["d_max"])

    def _adam(self, group: dict[str, Any], params: list[Tensor], difficulty: Tensor) -> None:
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
        # The fused kernel walks raw memory, so it needs tensors that are laid out alike.
        fused = params[0].device.type in ("cpu", "cuda") and all(
            p.stride() == gradient.stride() == average.stride()
            for p, gradient, average in zip(params, gradients, averages)
        )
        on_gpu = fused and params[0].is_cuda
        adam(
            *tensors,
            fused=fused,
            beta1=beta1,
            beta2=beta2,
            lr=group["lr"] * (difficulty.float() if on_gpu else difficulty.item()),
            eps=group["eps"],
            weight_decay=group["weight_decay"],
            amsgrad=False,
            maximize=False,
        )


def _precise(dtype: torch.dtype) -> torch.dtype:
    """float32 at least: a squared norm overflows half precision from 256 up."""
    return torch.promote_types(dtype, torch.float32)
