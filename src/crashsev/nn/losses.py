"""Focal loss, of which cross-entropy is a special case, and a wrapper for any torch loss."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crashsev.settings.methods import Method


class FocalLoss(nn.Module):
    """`-alpha * (1 - p) ** gamma * log(p)`, where p is the true class's probability.

    Parameters
    ----------
    gamma : float, default=2.0
        How much easy rows are discounted. With 0, this is cross-entropy.
    alpha : float or sequence of float, default=1.0
        One weight, or one per class.
    reduction : {"mean", "sum", "none"}, default="mean"
        "mean" divides by the number of rows.

    References
    ----------
    Lin et al., "Focal Loss for Dense Object Detection" (2017).

    Examples
    --------
    >>> round(FocalLoss(gamma=2)(torch.zeros(1, 2), torch.tensor([0])).item(), 4)
    0.1733
    """

    alpha: Tensor

    def __init__(
        self,
        gamma: float = 2.0,
        alpha: float | Sequence[float] | Tensor = 1.0,
        reduction: str = "mean",
    ) -> None:
        super().__init__()
        weights = torch.as_tensor(alpha, dtype=torch.float32)
        if not gamma >= 0:
            raise ValueError(f"gamma must be at least 0, got {gamma!r}")
        if weights.ndim > 1 or not (weights >= 0).all():
            raise ValueError(
                f"alpha must be a weight, or one per class, of 0 or more, got {alpha!r}"
            )
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}")
        self.gamma, self.reduction = gamma, reduction
        self.register_buffer("alpha", weights)

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        """logits: (..., classes); target: (...), the true classes' indices."""
        _, log_p, _, weight = self._terms(logits, target.unsqueeze(-1))
        losses = -(weight * log_p).squeeze(-1)
        if self.reduction == "none":
            return losses
        return losses.mean() if self.reduction == "mean" else losses.sum()

    def with_gradient(self, logits: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Each member's mean loss and its gradient with respect to the logits, without autograd.

        logits: (members, batch, classes); target: (members, batch, 1).
        """
        log_all, log_p, miss, weight = self._terms(logits, target)
        weight = weight / -logits.shape[1]
        slope = weight  # The derivative with respect to log p.
        if self.gamma:
            slope = torch.addcmul(weight, weight, log_p.exp() * log_p / miss, value=-self.gamma)
        gradient = log_all.exp_().mul_(-slope).scatter_add_(-1, target, slope.expand_as(log_p))
        return (weight * log_p).sum((1, 2)), gradient

    def by_class(self, logits: Tensor, target: Tensor, shares: Tensor) -> Tensor:
        """Each member's loss on the same rows, in which each class counts by its share."""
        losses = FocalLoss(self.gamma, reduction="none")(logits, target.expand(len(logits), -1))
        weights = shares[target] / target.bincount()[target]
        scale = 1 if self.alpha.ndim else self.alpha  # As the training loss is scaled.
        return scale * (losses @ weights / weights.sum())

    def _terms(self, logits: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """All log-probabilities, the true class's, 1 - p, and the row's weight."""
        log_all = logits.log_softmax(-1)
        log_p = log_all.gather(-1, target)
        # The floor keeps the gradient finite at p = 1 when gamma is below 1.
        miss = (-log_p.expm1()).clamp(min=1e-12)
        alpha = self.alpha[target] if self.alpha.ndim else self.alpha
        return log_all, log_p, miss, alpha * miss.pow(self.gamma)


class AutogradLoss(nn.Module):
    """`loss` takes (rows, classes) logits and class indices. `weights` has one for each class."""

    def __init__(self, loss: Callable[[Tensor, Tensor], Tensor], weights: np.ndarray) -> None:
        super().__init__()
        if isinstance(loss, nn.NLLLoss):
            raise ValueError("NLLLoss takes log-probabilities, not logits. Use CrossEntropyLoss.")
        self.loss, self.weights = copy.deepcopy(loss), weights

    def with_gradient(self, logits: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """As `FocalLoss.with_gradient`, by autograd."""
        with torch.enable_grad():
            logits = logits.detach().requires_grad_()
            losses = torch.stack([self._weighted(z, y) for z, y in zip(logits, target.squeeze(-1))])
            return losses.detach(), torch.autograd.grad(losses.sum(), logits)[0]

    def by_class(self, logits: Tensor, target: Tensor, shares: Tensor) -> Tensor:
        """As `FocalLoss.by_class`."""
        classes = [target == label for label in target.unique()]
        by_class = [[self._mean(z[rows], target[rows]) for rows in classes] for z in logits]
        present = shares[target.unique()].cpu()
        return torch.tensor(by_class) @ present / present.sum()

    def _weighted(self, logits: Tensor, target: Tensor) -> Tensor:
        if (self.weights == 1).all():
            return self._mean(logits, target)
        total = logits.new_zeros(())
        for label in target.unique().tolist():
            rows = target == label
            share = self.weights[label] * rows.float().mean()
            total = total + share * self._mean(logits[rows], target[rows])
        return total

    def _mean(self, logits: Tensor, target: Tensor) -> Tensor:
        return self.loss(logits, target).mean()


def build_loss(method: Method) -> Any:
    """YAML has lists where torch's losses take their class `weight` as a tensor."""
    if isinstance(weight := method.params.get("weight"), list):
        method = method.with_params({"weight": torch.tensor(weight, dtype=torch.float32)})
    return method.build()
