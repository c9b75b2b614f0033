"""Any torch loss, in the form that the training loop asks for."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crashsev.methods import Method


class OtherLoss(nn.Module):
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

    def balanced(self, logits: Tensor, target: Tensor) -> Tensor:
        """As `FocalLoss.balanced`."""
        classes = [target == label for label in target.unique()]
        by_class = [[self._mean(z[rows], target[rows]) for rows in classes] for z in logits]
        return torch.tensor(by_class).mean(1)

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
