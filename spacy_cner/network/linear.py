"""A linear layer that infers on a CPU with rounded weights."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from spacy_cner.network.arrays import as_array
from spacy_cner.network.precision import MixedProduct, is_mixed

if TYPE_CHECKING:
    from spacy_cner.network.kernels.compiling import Floats
    from spacy_cner.network.kernels.matmul import Packed


def rounded(weights: Tensor, *, transposed: bool = False) -> Packed:
    """`weights` as the kernels take them, packed on first use and kept on the tensor."""
    if (packed := vars(weights).get("rounded")) is None:
        from spacy_cner.network.kernels.matmul import pack_rounded

        array = as_array(weights.T if transposed else weights)
        packed = vars(weights)["rounded"] = pack_rounded(array)
    return packed


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if x.is_cpu and torch.is_grad_enabled() and is_mixed():
            return MixedProduct.apply(x, self.weight, self.bias)
        if torch.is_grad_enabled() or not x.is_cpu or x.dtype != torch.float32:
            return super().forward(x)
        from spacy_cner.network.kernels.matmul import affine

        rows = affine(as_array(x.flatten(0, -2)), *self.packed())
        return torch.from_numpy(rows).unflatten(0, x.shape[:-1])

    def packed(self) -> tuple[Packed, Floats]:
        """The weights, and the bias as one row, as the kernels take them."""
        bias = torch.zeros(self.out_features) if self.bias is None else self.bias.detach()
        return rounded(self.weight, transposed=True), bias.numpy()[None]
