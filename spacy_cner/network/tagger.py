"""The whole network: embedders side by side, encoders one on another, then the decoder."""

from collections.abc import Callable, Container, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch, Ints, WordBatch
from spacy_cner.network.compiled import compiled
from spacy_cner.network.crf import Crf, Floats
from spacy_cner.network.dropout import Dropout
from spacy_cner.network.lattice import Lattice
from spacy_cner.network.softmax import PartOfSpeech
from spacy_cner.network.tags import OUTSIDE, edge_tags
from spacy_cner.network.threads import one_thread
from spacy_cner.text.segmenting import segment

Part = Callable[..., Any]


class Parts(NamedTuple):
    """Makers of modules, called once the data has settled their sizes."""

    embedders: Mapping[str, Part]
    encoders: Mapping[str, Part]
    decoder: Part
    pos: Part | None


class Tagger(nn.Module):
    """With sizes["nested"], a second decoder tags the entities that lie inside the first one's."""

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
        self.inner: Crf | None = parts.decoder(sizes, width) if sizes.get("nested") else None
        self.decoders = (self.decoder, self.inner) if self.inner else (self.decoder,)
        self.pos: PartOfSpeech | None = parts.pos(sizes, widths) if parts.pos else None
        self.dropout = Dropout()
        # No entity starts or ends on white space.
        edges = np.where(edge_tags(sizes["labels"]), -np.inf, 0).astype("f")
        self.edges = np.tile(edges, len(self.decoders))
        self.entity_tags = np.arange(len(self.edges)) % len(edges) != OUTSIDE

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
        h = self.dropout(h)
        scores = torch.cat([decoder(h) for decoder in self.decoders], 1)
        rows, edges = (torch.as_tensor(x, device=h.device) for x in (batch.blanks, self.edges))
        return scores.index_add(0, rows, edges.expand(len(rows), -1))

    def forward(self, batch: Batch) -> Tensor:
        """Each unit's score for each tag of each decoder, (N, decoders * tags)."""
        return self.score(self.encode(self.embed(batch), batch), batch)

    @cached_property
    @one_thread()
    def _compiled(self) -> Callable[[Batch], Floats] | None:
        return compiled(dict(self.embedders), list(self.encoders.values()), self.decoders)

    def infer(self, batch: Batch) -> Floats:
        """`forward`, with no gradients and by the quickest way."""
        if self._compiled is None:
            with one_thread(), torch.inference_mode():
                return self(batch).cpu().numpy()
        scores = self._compiled(batch)
        if len(batch.blanks):
            scores[batch.blanks] += self.edges
        return scores

    def forget(self) -> None:
        """Drop what inference made of the weights. To be called whenever they change."""
        vars(self).pop("_compiled", None)
        for decoder in self.decoders:
            decoder.forget()
        for parameter in self.parameters():
            if parameter.requires_grad:
                vars(parameter).pop("rounded", None)
