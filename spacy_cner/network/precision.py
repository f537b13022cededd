"""Matrix products in bfloat16, which some CPUs do four times as fast as in single precision."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

# The library compiles, and keeps, code for each new shape. Padding leaves few shapes.
ROWS = 128


@cache
def has_bfloat16() -> bool:
    """Other CPUs emulate it, more slowly than they do single precision."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def mixed_precision(wanted: bool) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=wanted and has_bfloat16())


def halved(x: Tensor) -> Tensor:
    """In bfloat16, with rows of zeros added."""
    out = x.new_empty((-(-len(x) // ROWS) * ROWS, x.shape[1]), dtype=torch.bfloat16)
    out[: len(x)], out[len(x) :] = x, 0
    return out


class HalvedProduct(torch.autograd.Function):
    """x @ weight.T + bias, from and to single precision."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(short := halved(x), weights := weight.bfloat16())
        return torch.nn.functional.linear(short, weights, bias)[: len(x)].float()

    @staticmethod
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), d_short = ctx.saved_tensors, halved(d_y)
        wanted = ctx.needs_input_grad
        d_x = (d_short @ weight)[: len(d_y)].float() if wanted[0] else None
        return d_x, (d_short.T @ x).float(), d_y.sum(0) if wanted[2] else None
