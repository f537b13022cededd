"""Embedders whose units are words: a word's vector, and a summary of its characters."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from spacy_cner.network.batch import WordBatch
from spacy_cner.network.embed import RandomTable, Table
from spacy_cner.network.lattice import BiLstm
from spacy_cner.network.linear import Linear


class Words(nn.Module):
    """(N, vector_width). A word of one character has that character's vector."""

    reads_words = True

    def __init__(self, sizes: Mapping[str, int], *, tune: bool) -> None:
        super().__init__()
        self.outputs = sizes["vector_width"]
        self.vectors = nn.Parameter(torch.zeros(sizes["words"] + 1, self.outputs), tune)
        self.chars = Table(sizes, name="chars", tune=tune)

    def adopt(self, pretrained: Mapping[str, Tensor]) -> None:
        self.vectors.data[1:] = pretrained["words.vectors"]

    def forward(self, batch: WordBatch) -> Tensor:
        spelling = batch.spelling
        rows, first, single = (
            torch.as_tensor(array, device=self.vectors.device)
            for array in (batch.words[:, 2].copy(), spelling.offsets[:-1], spelling.lengths == 1)
        )
        chars = self.chars(spelling).index_select(0, first)
        return torch.where(single[:, None], chars, self.vectors.index_select(0, rows))


class CharCnn(nn.Module):
    """The maximum over a word of a convolution three characters wide: (N, width)."""

    reads_words = True

    def __init__(self, sizes: Mapping[str, int], *, char_width: int, width: int) -> None:
        super().__init__()
        self.outputs = width
        self.chars = RandomTable(sizes, width=char_width)
        self.convolve = Linear(3 * char_width, width)

    def forward(self, batch: WordBatch) -> Tensor:
        x, lengths = self.chars(batch.spelling), batch.spelling.lengths
        word = torch.as_tensor(np.repeat(np.arange(len(lengths)), lengths), device=x.device)
        joined = (word[1:] == word[:-1])[:, None]
        before = nn.functional.pad(x[:-1] * joined, (0, 0, 1, 0))
        after = nn.functional.pad(x[1:] * joined, (0, 0, 0, 1))
        y = self.convolve(torch.cat([before, x, after], 1))
        pooled = y.new_zeros(len(lengths), self.outputs)
        return pooled.scatter_reduce(0, word[:, None].expand_as(y), y, "amax", include_self=False)


class CharLstm(nn.Module):
    """Each direction's last state over a word's characters: (N, 2 * width)."""

    reads_words = True

    def __init__(self, sizes: Mapping[str, int], *, char_width: int, width: int) -> None:
        super().__init__()
        self.outputs = 2 * width
        self.chars = RandomTable(sizes, width=char_width)
        self.lstm = BiLstm(sizes, char_width, width=width)

    def forward(self, batch: WordBatch) -> Tensor:
        forward, backward = self.lstm(self.chars(batch.spelling), batch.spelling).chunk(2, 1)
        edges = torch.as_tensor(batch.spelling.offsets, device=forward.device)
        ends = forward.index_select(0, edges[1:] - 1), backward.index_select(0, edges[:-1])
        return torch.cat(ends, 1)
