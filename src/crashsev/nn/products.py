"""Matrix products for a batch of a few rows."""

import torch
from torch import Tensor

# For one network in float32, oneDNN's take half as long as torch's usual ones on AMD processors.
_HAS_ONEDNN = (
    torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
)
_WORTH_A_CALL = 2**20  # Multiplications.


def product(a: Tensor, b: Tensor, bias: Tensor | None = None, out: Tensor | None = None) -> Tensor:
    """`a @ b + bias` for each member."""
    is_single = len(a) == 1 and a.is_cpu and a.dtype == torch.float32
    if not (_HAS_ONEDNN and is_single and a.shape[1] * b.numel() >= _WORTH_A_CALL):
        return torch.bmm(a, b, out=out) if bias is None else torch.baddbmm(bias, a, b, out=out)
    linear = torch.ops.mkldnn._linear_pointwise.default
    result = linear(a, b[0].T, bias if bias is None else bias.view(-1), "none", [], "")
    return result if out is None else out.copy_(result)
