"""The network's shape, and what training asks of a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor


@dataclass(frozen=True)
class Architecture:
    """LSTM layers, a ReLU layer unless `dense` is 0, then logits. Dropout lies between them.

    `merge` says how the two directions meet: "sum", "concat", or "forward" for one direction only.
    """

    n_inputs: int
    n_classes: int
    units: tuple[int, ...]
    dense: int
    merge: str

    @property
    def directions(self) -> int:
        return 1 if self.merge == "forward" else 2

    @property
    def hidden_widths(self) -> list[int]:
        """The width of each hidden layer's output."""
        recurrent = [units * 2 if self.merge == "concat" else units for units in self.units]
        return [*recurrent, self.dense] if self.dense else recurrent


class Network(Protocol):
    """Several networks of one architecture, the members, that are trained in step."""

    n_members: int

    def weights(self, member: int) -> Any:
        """A copy of all that one member has learned."""

    def parameters(self, member: int, split: bool) -> list[Tensor]:
        """One member's parameters with their gradients, as one tensor unless `split`."""

    def attach_gradients(self) -> None:
        """Undo an optimiser's `zero_grad`, which parts the parameters from their gradients."""

    def forward(self, x: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        """Logits (members, batch, classes). Training passes a dropout mask per hidden layer."""

    def backward(self, gradient: Tensor) -> None:
        """Set the parameters' gradients from that of the last training pass's logits."""
