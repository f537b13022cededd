"""The outputs of a frozen part, computed once for each window that training meets."""

from collections.abc import Callable

import torch
from torch import Tensor

from spacy_cner.network.batch import Batch

LIMIT = 1_500_000_000  # bytes


class WindowCache:
    def __init__(self) -> None:
        self.windows: dict[str, Tensor] = {}
        self.size = 0

    @torch.no_grad()
    def __call__(self, compute: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
        """`compute(batch)`, whose last dimension but one runs over the batch's characters."""
        fresh = {}
        if new := [text for text in dict.fromkeys(batch.texts) if text not in self.windows]:
            computed = compute(Batch(new, []))
            fresh = dict(zip(new, computed.split([len(text) for text in new], -2), strict=True))
            if self.size < LIMIT:
                self.windows |= fresh
                self.size += computed.nbytes
        return torch.cat([fresh[t] if t in fresh else self.windows[t] for t in batch.texts], -2)
