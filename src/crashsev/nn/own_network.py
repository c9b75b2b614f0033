"""A user's own `torch.nn.Module`, in the form that the training loop asks for."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


class OwnNetwork:
    """A `Network` of one member, which maps (batch, inputs) to logits and has its own dropout."""

    n_members = 1

    def __init__(self, module: nn.Module, n_classes: int) -> None:
        self.module, self.n_classes = module, n_classes

    def weights(self, member: int) -> dict[str, Any]:
        return copy.deepcopy(self.module.state_dict())

    def parameters(self, member: int, split: bool) -> list[Tensor]:
        return [weight for weight in self.module.parameters() if weight.requires_grad]

    def attach_gradients(self) -> None:
        """Autograd does so in each backward pass."""

    def forward(self, x: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        is_training = masks is not None
        with torch.set_grad_enabled(is_training):
            self._logits = self.module.train(is_training)(x[0].clone())
        wanted, found = (x.shape[1], self.n_classes), getattr(self._logits, "shape", ())
        if found != wanted:
            raise ValueError(
                f"the network should return one tensor of logits, (rows, classes), here {wanted}, "
                f"but gave {tuple(found) or type(self._logits).__name__}"
            )
        if not is_training and _are_probabilities(self._logits):
            raise ValueError("the network should return logits, so leave out its last softmax")
        return self._logits.detach()[None]

    def backward(self, gradient: Tensor) -> None:
        self.module.zero_grad()
        self._logits.backward(gradient[0])


def _are_probabilities(outputs: Tensor) -> bool:
    sums = outputs.sum(1)
    return len(sums) > 1 and bool((outputs >= 0).all()) and torch.allclose(sums, sums.new_ones(()))
