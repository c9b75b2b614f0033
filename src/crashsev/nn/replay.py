"""Replaying a training step as a CUDA graph. Launching its small kernels is most of its cost."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UPS = 2  # Optimisers make their state, and cuBLAS its workspace, on the first calls.


def replayed(step: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`step`, recorded once for each shape of arguments. It must never wait for the device."""
    calls: Counter[tuple[torch.Size, ...]] = Counter()
    graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def run(*arguments: Tensor) -> Tensor:
        shapes = tuple(argument.shape for argument in arguments)
        calls[shapes] += 1
        if calls[shapes] <= _WARM_UPS:
            return step(*arguments)
        if shapes not in graphs:
            graph, inputs = torch.cuda.CUDAGraph(), [argument.clone() for argument in arguments]
            with torch.cuda.graph(graph):
                graphs[shapes] = graph, inputs, step(*inputs)
        graph, inputs, output = graphs[shapes]
        for slot, argument in zip(inputs, arguments):
            slot.copy_(argument)
        graph.replay()
        return output.clone()

    return run
