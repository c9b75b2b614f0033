"""The BiLSTM on sequences of length one.

With no earlier state, the recurrent weights and the forget gate only multiply zeros. What is left
of a layer is one matrix product and three gates: `h = o * tanh(i * g)`. At batch size 32 autograd
would cost as much as the arithmetic, so the backward pass is written out.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from crashsev.nn.architecture import Architecture

_tanh_backward = torch.ops.aten.tanh_backward.grad_input
_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_relu_backward = torch.ops.aten.threshold_backward.default


class SingleStep:
    """A `Network` on x of shape (members, batch, inputs).

    A layer's weight is (members, inputs, outputs). An LSTM layer's outputs are the input, output
    and cell gates in turn, each with the forward direction before the backward one.
    """

    def __init__(self, architecture: Architecture, flat: Tensor) -> None:
        self.architecture, self.flat, self.n_members = architecture, flat, len(flat)
        self.flat_gradient = torch.zeros_like(flat)
        self.layers = self._views(flat)
        self.gradients = self._views(self.flat_gradient)
        self._transposed = [weight.mT for weight, _ in self.layers]
        self._zero, self._minus_one = flat.new_tensor([0, -1])
        self._handed_out: list[tuple[Tensor, Tensor]] = []
        self._inputs: list[Tensor] = []
        self._gates: list[tuple[Tensor, ...]] = []
        self._masks: Sequence[Tensor] = ()

    @staticmethod
    def shapes(architecture: Architecture) -> list[tuple[int, int]]:
        a = architecture
        gates = [3 * a.directions * units for units in a.units]
        outputs = [*gates, *([a.dense] if a.dense else []), a.n_classes]
        return list(zip([a.n_inputs, *a.hidden_widths], outputs))

    @classmethod
    def initial(cls, architecture: Architecture, generator: torch.Generator) -> Tensor:
        """One member's parameters as Keras draws them: Glorot's weights, and biases of zero."""
        blocks = []
        for depth, (inputs, outputs) in enumerate(cls.shapes(architecture)):
            is_lstm = depth < len(architecture.units)
            fan_out = 4 * architecture.units[depth] if is_lstm else outputs
            weights = torch.empty(inputs * outputs).uniform_(-1, 1, generator=generator)
            blocks += [weights * (6 / (inputs + fan_out)) ** 0.5, torch.zeros(outputs)]
        return torch.cat(blocks)

    def weights(self, member: int) -> np.ndarray:
        return self.flat[member].cpu().numpy().copy()

    def parameters(self, member: int, split: bool) -> list[Tensor]:
        pairs = [(self.flat, self.flat_gradient)]
        if split:
            pairs = [pair for both in zip(self.layers, self.gradients) for pair in zip(*both)]
        handed = [(value[member], gradient[member]) for value, gradient in pairs]
        self._handed_out += handed
        self.attach_gradients()
        return [param for param, _ in handed]

    def attach_gradients(self) -> None:
        for param, gradient in self._handed_out:
            param.grad = gradient

    def forward(self, x: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        self._inputs, self._gates, self._masks = [x], [], masks or ()
        for depth, (weight, bias) in enumerate(self.layers[:-1]):
            z = product(x, weight, bias)
            x = self._cell(z) if depth < len(self.architecture.units) else z.relu_()
            self._inputs.append(x.mul_(masks[depth]) if masks else x)
        weight, bias = self.layers[-1]
        return product(x, weight, bias)

    def backward(self, gradient: Tensor) -> None:
        for depth in reversed(range(len(self.layers))):
            x, (of_weight, of_bias) = self._inputs[depth], self.gradients[depth]
            product(x.mT, gradient, out=of_weight)
            torch.sum(gradient, 1, keepdim=True, out=of_bias)
            if depth:
                gradient = product(gradient, self._transposed[depth]).mul_(self._masks[depth - 1])
                if depth > len(self._gates):
                    gradient = _relu_backward(gradient, x, 0)
                else:
                    gradient = self._cell_backward(gradient, *self._gates[depth - 1])

    def _cell(self, z: Tensor) -> Tensor:
        # tanh(x) = 2 * sigmoid(2x) - 1, and torch's sigmoid is several times faster on a CPU.
        i, o, g = z.chunk(3, -1)
        g.add_(g)
        z.sigmoid_()
        torch.add(self._minus_one, g, alpha=2, out=g)
        squashed = torch.addcmul(self._zero, i, g, value=2).sigmoid_()
        torch.add(self._minus_one, squashed, alpha=2, out=squashed)
        self._gates.append((z, i, o, g, squashed))
        h = o * squashed
        return torch.add(*h.chunk(2, -1)) if self.architecture.merge == "sum" else h

    def _cell_backward(
        self, of_h: Tensor, z: Tensor, i: Tensor, o: Tensor, g: Tensor, squashed: Tensor
    ) -> Tensor:
        if self.architecture.merge == "sum":
            of_h = torch.cat([of_h, of_h], -1)
        of_z = torch.empty_like(z)
        of_i, of_o, of_g = of_z.chunk(3, -1)
        _sigmoid_backward(of_h * squashed, o, grad_input=of_o)
        of_cell = _tanh_backward(of_h.mul_(o), squashed, grad_input=of_h)
        _sigmoid_backward(of_cell * g, i, grad_input=of_i)
        _tanh_backward(of_cell.mul_(i), g, grad_input=of_g)
        return of_z

    def _views(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each layer's weight and bias. The bias is stored as one more row of the weight."""
        shapes = self.shapes(self.architecture)
        blocks = flat.split([(inputs + 1) * outputs for inputs, outputs in shapes], 1)
        matrices = [block.unflatten(1, (-1, shape[1])) for block, shape in zip(blocks, shapes)]
        return [(matrix[:, :-1], matrix[:, -1:]) for matrix in matrices]


def product(a: Tensor, b: Tensor, bias: Tensor | None = None, out: Tensor | None = None) -> Tensor:
    """`a @ b + bias` for each member. On a CPU, NumPy's is quicker than torch's at these sizes."""
    if not a.is_cpu:
        return torch.bmm(a, b, out=out) if bias is None else torch.baddbmm(bias, a, b, out=out)
    result = np.matmul(a.numpy(), b.numpy(), out=None if out is None else out.numpy())
    if bias is not None:
        result += bias.numpy()
    return torch.from_numpy(result)
