"""Vector tables for characters and bigrams."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from .batch import Batch, Ints


class Index(nn.Module):
    """Finds keys among `size` sorted ones: 0 for an unknown key, else its position plus one."""

    keys: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("keys", torch.zeros(size, dtype=torch.int64))

    def forward(self, wanted: Ints) -> Tensor:
        query = torch.as_tensor(wanted, device=self.keys.device)
        if not len(self.keys):
            return torch.zeros_like(query)
        after = torch.searchsorted(self.keys, query, right=True)
        return after * (self.keys[after - 1] == query)


class Table(nn.Module):
    """The vector of each of a batch's `unit`s, "chars" or "bigrams": (N, vector_width)."""

    def __init__(self, sizes: Mapping[str, int], *, unit: str, tune: bool) -> None:
        super().__init__()
        self.unit, self.outputs = unit, sizes["vector_width"]
        self.index = Index(sizes[unit])
        self.vectors = nn.Parameter(torch.zeros(sizes[unit] + 1, self.outputs), tune)

    def adopt(self, pretrained: Mapping[str, Tensor]) -> None:
        self.index.keys.copy_(pretrained[f"{self.unit}.keys"])
        self.vectors.data[1:] = pretrained[f"{self.unit}.vectors"]

    def forward(self, batch: Batch) -> Tensor:
        return self.vectors.index_select(0, self.index(getattr(batch, self.unit)))
