"""The lexicon as an embedder. A word's cell reaches only its ends; this reaches every character."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.batch import Batch

FIRST, MIDDLE, LAST = PLACES = range(3)


class Matches(nn.Module):
    """(N, width): over the matches that cover a character, the scaled sum of a vector for the
    match's label, the character's place in it, and its usage.
    """

    def __init__(self, sizes: Mapping[str, int], *, width: int) -> None:
        super().__init__()
        self.outputs, labels = width, sizes["labels"] + 1
        # Rare combinations lean on the vectors that they share with others.
        self.labels = nn.Parameter(0.15 * torch.randn(labels, len(PLACES), 1, width))
        self.usages = nn.Parameter(0.15 * torch.randn(len(PLACES), USAGES, width))
        self.used_labels = nn.Parameter(0.06 * torch.randn(labels, len(PLACES), USAGES, width))

    def forward(self, batch: Batch) -> Tensor:
        lengths = batch.words[:, 1] - batch.words[:, 0] + 1
        first, last, _, label, usage = batch.words.repeat(lengths, 0).T
        rows = last - (lengths.cumsum().repeat(lengths) - 1 - np.arange(len(last)))
        place = MIDDLE - (rows == first) + (rows == last)
        table = (self.labels + self.usages + self.used_labels).flatten(0, 2)
        keys = (label * len(PLACES) + place) * USAGES + usage
        scale = np.bincount(rows)[rows, None].astype("f") ** -0.5
        rows, keys, scale = (torch.as_tensor(x, device=table.device) for x in (rows, keys, scale))
        sums = table.new_zeros(len(batch.chars), self.outputs)
        return sums.index_add(0, rows, scale * table.index_select(0, keys))
