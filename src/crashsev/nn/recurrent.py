"""The BiLSTM on real sequences, built from `nn.LSTM`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from crashsev.nn.architecture import Architecture


class Layers(nn.Module):
    """The stock network. Steps past a sequence's end are NaN."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        a = self.architecture = architecture
        widths = [a.n_inputs, *a.hidden_widths, a.n_classes]
        self.lstms = nn.ModuleList(
            nn.LSTM(inputs, units, batch_first=True, bidirectional=a.directions == 2)
            for inputs, units in zip(widths, a.units)
        )
        self.linears = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths[len(a.units) :]))

    def forward(self, x: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        """x: (batch, steps, inputs). A mask is (batch, width), and holds for every step."""
        keep = iter(masks or [x.new_ones(1, 1)] * len(self.architecture.hidden_widths))
        lengths = (~x[..., 0].isnan()).sum(1).cpu()
        for depth, lstm in enumerate(self.lstms, 1):
            packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            output, (final, _) = lstm(packed)
            if depth < len(self.lstms):
                x = self._merge(pad_packed_sequence(output, batch_first=True)[0])
                x = x * next(keep).unsqueeze(1)
        x = self._merge(torch.cat(final.unbind(), -1)) * next(keep)
        *hidden, last = self.linears
        for linear in hidden:
            x = linear(x).relu() * next(keep)
        return last(x)

    def _merge(self, h: Tensor) -> Tensor:
        return torch.add(*h.chunk(2, -1)) if self.architecture.merge == "sum" else h


class Recurrent:
    """A `Network` on x of shape (members, batch, steps, inputs)."""

    def __init__(self, architecture: Architecture, flat: Tensor) -> None:
        self.flat, self.n_members = flat, len(flat)
        with torch.random.fork_rng(devices=[]):
            self.members = [Layers(architecture).to(flat) for _ in flat]
        for member, weights in zip(self.members, flat):
            vector_to_parameters(weights, member.parameters())

    @staticmethod
    def initial(architecture: Architecture, generator: torch.Generator) -> Tensor:
        """As `SingleStep` draws them."""
        with torch.device("meta"):
            shapes = [parameter.shape for parameter in Layers(architecture).parameters()]
        blocks = [torch.zeros(shape) for shape in shapes]
        for weight in (block for block in blocks if block.ndim == 2):
            nn.init.xavier_uniform_(weight, generator=generator)
        return parameters_to_vector(blocks)

    def weights(self, member: int) -> np.ndarray:
        return self.flat[member].cpu().numpy().copy()

    def parameters(self, member: int, split: bool) -> list[Tensor]:
        return list(self.members[member].parameters())

    def attach_gradients(self) -> None:
        """Autograd does so in each backward pass."""

    def forward(self, x: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        with torch.set_grad_enabled(masks is not None):
            self._logits = torch.stack(
                [
                    member(x[index], [mask[index] for mask in masks or ()])
                    for index, member in enumerate(self.members)
                ]
            )
        return self._logits.detach()

    def backward(self, gradient: Tensor) -> None:
        for member in self.members:
            member.zero_grad()
        self._logits.backward(gradient)
