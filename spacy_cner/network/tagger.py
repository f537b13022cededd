"""The whole network: embedders side by side, encoders one on another, then the decoder."""

from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch, Ints, WordBatch
from spacy_cner.network.crf import Crf
from spacy_cner.network.dropout import Dropout
from spacy_cner.network.lattice import Lattice
from spacy_cner.network.softmax import PartOfSpeech
from spacy_cner.network.tags import edge_tags
from spacy_cner.text.segmenting import segment

Part = Callable[..., Any]


class Parts(NamedTuple):
    """Makers of modules, called once the data has settled their sizes."""

    embedders: Mapping[str, Part]
    encoders: Mapping[str, Part]
    decoder: Part
    pos: Part | None


class Tagger(nn.Module):
    edges: Tensor

    def __init__(self, parts: Parts, sizes: Mapping[str, Any]) -> None:
        super().__init__()
        self.sizes = sizes = dict(sizes)
        embedders = {name: make(sizes) for name, make in sorted(parts.embedders.items())}
        self.embedders, self.encoders = nn.ModuleDict(embedders), nn.ModuleDict()
        width, widths = sum(embedder.outputs for embedder in embedders.values()), {}
        for name, make in sorted(parts.encoders.items()):
            self.encoders[name] = encoder = make(sizes, width)
            width = widths[name] = encoder.outputs
        self.decoder: Crf = parts.decoder(sizes, width)
        self.pos: PartOfSpeech | None = parts.pos(sizes, widths) if parts.pos else None
        self.dropout = Dropout()
        edges = np.where(edge_tags(sizes["labels"]), -np.inf, 0).astype("f")
        self.register_buffer("edges", torch.from_numpy(edges), persistent=False)

        units = {hasattr(embedder, "reads_words") for embedder in embedders.values()}
        units |= {False for encoder in self.encoders.values() if isinstance(encoder, Lattice)}
        if len(units) > 1:
            raise CnerError(
                "The model mixes parts that read words with parts that read characters. "
                "Set the default ones, chars, bigrams and lattice, to null."
            )
        self.reads_words = True in units

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Dropout):
                module.rate = rate

    def batch(self, texts: list[str], matches: list[Ints], singles: Container[str]) -> Batch:
        """Windows and their lexicon matches, in this network's units."""
        if self.reads_words:
            return WordBatch(
                texts, list(map(partial(segment, singles=singles), texts, matches, strict=True))
            )
        return Batch(texts, matches)

    def embed(self, batch: Batch) -> Tensor:
        return torch.cat([embedder(batch) for embedder in self.embedders.values()], 1)

    def encode(self, x: Tensor, batch: Batch, *, after: str = "", until: str = "") -> Tensor:
        """Through the encoders: all, or those whose names sort after `after`, up to `until`."""
        for name, encoder in self.encoders.items():
            if after < name <= (until or name):
                x = encoder(self.dropout(x), batch)
        return x

    def score(self, h: Tensor, batch: Batch) -> Tensor:
        scores = self.decoder(self.dropout(h))
        # No entity starts or ends on white space.
        rows = torch.as_tensor(batch.blanks, device=h.device)
        return scores.index_add(0, rows, self.edges.expand(len(rows), -1))

    def forward(self, batch: Batch) -> Tensor:
        """Each unit's score for each tag, (N, tags)."""
        return self.score(self.encode(self.embed(batch), batch), batch)
