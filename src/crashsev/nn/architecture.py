"""The network's shape, and what training asks of a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor


@dataclass(frozen=True)
class Architecture:
    """LSTM layers, a ReLU layer unless `dense` is 0, then logits. Dropout lies between them.

    `merge` says how the two directions meet: "sum", "concat", or "forward" for one direction only.
    """

    n_inputs: int
    n_classes: int
    units: tuple[int, ...] = (256, 128)
    dense: int = 64
    merge: str = "sum"

    def __post_init__(self) -> None:
        if self.merge not in ("sum", "concat", "forward"):
            raise ValueError(f"merge must be 'sum', 'concat' or 'forward', got {self.merge!r}")
        if not self.units or min(self.units) < 1 or self.dense < 0:
            raise ValueError(f"units must be positive, got {self.units!r} and dense={self.dense!r}")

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

    # (members, parameters). Every parameter is a view into it.
    flat: Tensor

    def parameters(self, member: int, split: bool) -> list[Tensor]:
        """One member's parameters with their gradients, as one tensor unless `split`."""

    def attach_gradients(self) -> None:
        """Undo an optimiser's `zero_grad`, which parts the parameters from their gradients."""

    def forward(self, x: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        """Logits (members, batch, classes). Training passes a dropout mask per hidden layer."""

    def backward(self, gradient: Tensor) -> None:
        """Set the parameters' gradients from that of the last training pass's logits."""
