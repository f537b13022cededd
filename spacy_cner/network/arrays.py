"""Tensors as the CPU kernels take them."""

from typing import Any

from torch import Tensor


def as_array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()
