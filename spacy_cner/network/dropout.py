"""Dropout that draws 16 random bits an element. On a CPU torch's costs as much as a layer."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """The rate is `[training] dropout`, set before each update."""

    rate = 0.0

    def forward(self, x: Tensor) -> Tensor:
        if not self.rate or not torch.is_grad_enabled():
            return x
        draws = x.new_empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        uniform = draws.view(torch.int16)[: x.numel()].view(x.shape).to(x.dtype)
        return x * uniform.ge_(self.rate * 2**16 - 2**15).div_(1 - self.rate)
