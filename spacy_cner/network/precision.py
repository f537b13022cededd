"""Training's matrix products in 16 bits, which most CPUs do faster than in 32.

They are in bfloat16 where the CPU has it. Other x86 CPUs do them in the kernels' integers.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

from spacy_cner.network.arrays import as_array

# The library compiles, and keeps, code for each new shape. Padding leaves few shapes.
ROWS = 128

_state = threading.local()


@cache
def has_bfloat16() -> bool:
    """Other CPUs emulate it, more slowly than they do single precision."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def has_short_integers() -> bool:
    from spacy_cner.network.kernels.lanes import FEATURES

    return not has_bfloat16() and "+avx2" in FEATURES


@contextmanager
def mixed_precision(wanted: bool) -> Iterator[None]:
    """Within this, on this thread, layers that train on a CPU use the products here."""
    before, _state.mixed = is_mixed(), wanted and (has_bfloat16() or has_short_integers())
    try:
        yield
    finally:
        _state.mixed = before


def is_mixed() -> bool:
    return getattr(_state, "mixed", False)


def _halved(x: Tensor) -> Tensor:
    """In bfloat16, with rows of zeros added. One that is in bfloat16 has them already."""
    if x.dtype == torch.bfloat16:
        return x
    out = x.new_empty((-(-len(x) // ROWS) * ROWS, x.shape[1]), dtype=torch.bfloat16)
    out[: len(x)], out[len(x) :] = x, 0
    return out


def _affine(x: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """x @ weights + bias."""
    bias = torch.zeros(weights.shape[1]) if bias is None else bias
    if has_bfloat16():
        return torch.addmm(bias.bfloat16(), _halved(x), weights.bfloat16()).float()
    from spacy_cner.network.kernels.matmul import affine, pack_shorts

    return torch.from_numpy(
        affine(as_array(x), pack_shorts(as_array(weights)), as_array(bias[None]))
    )


def tall_product(a: Tensor, b: Tensor) -> Tensor:
    """a.T @ b."""
    if has_bfloat16():
        return (_halved(a).T @ _halved(b)).float()
    from spacy_cner.network.kernels import matmul

    return torch.from_numpy(matmul.tall_product(as_array(a), as_array(b)))


class MixedProduct(torch.autograd.Function):
    """x @ weight.T + bias, from and to single precision."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(short := _halved(x) if has_bfloat16() else x, weight)
        return _affine(short, weight.T, bias)[: len(x)]

    @staticmethod
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), short = ctx.saved_tensors, _halved(d_y) if has_bfloat16() else d_y
        wanted = ctx.needs_input_grad
        d_x = _affine(short, weight, None)[: len(d_y)] if wanted[0] else None
        return d_x, tall_product(x, short).T, d_y.sum(0) if wanted[2] else None
