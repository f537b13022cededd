"""The lexicon as an embedder. A word's cell reaches only its ends; this reaches every character."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.batch import Batch

PLACES = 3  # first, middle and last


class Matches(nn.Module):
    """(N, width): over the matches that cover a character, the scaled sum of a vector for the
    match's label, the character's place in it, and its usage.
    """

    def __init__(self, sizes: Mapping[str, int], *, width: int) -> None:
        super().__init__()
        self.outputs, labels = width, sizes["labels"] + sizes.get("kinds", 0) + 1
        # Rare combinations lean on the vectors that they share with others.
        self.labels = nn.Parameter(0.15 * torch.randn(labels, PLACES, 1, width))
        self.usages = nn.Parameter(0.15 * torch.randn(PLACES, USAGES, width))
        self.used_labels = nn.Parameter(0.06 * torch.randn(labels, PLACES, USAGES, width))

    def table(self) -> Tensor:
        return (self.labels + self.usages + self.used_labels).flatten(0, 2)

    def forward(self, batch: Batch) -> Tensor:
        from spacy_cner.network.kernels.indices import covering

        table, size = self.table(), len(batch.chars)
        rows, keys, scales = (
            torch.from_numpy(x).to(table.device) for x in covering(batch.words, size, USAGES)
        )
        sums = table.new_zeros(size, self.outputs)
        return sums.index_add(0, rows, scales[:, None] * table.index_select(0, keys))
