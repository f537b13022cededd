"""The whole network: embedders side by side, encoders one on another, then the decoder."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .batch import Batch
from .crf import Crf
from .dropout import Dropout
from .tags import edge_tags

Part = Callable[..., Any]


class Parts(NamedTuple):
    """Makers of modules, called once the data has settled their sizes."""

    embedders: Mapping[str, Part]
    encoders: Mapping[str, Part]
    decoder: Part


class Tagger(nn.Module):
    edges: Tensor

    def __init__(self, parts: Parts, sizes: Mapping[str, int]) -> None:
        super().__init__()
        self.sizes = dict(sizes)
        embedders = {name: make(sizes) for name, make in sorted(parts.embedders.items())}
        self.embedders, self.encoders = nn.ModuleDict(embedders), nn.ModuleDict()
        width = sum(embedder.outputs for embedder in embedders.values())
        for name, make in sorted(parts.encoders.items()):
            self.encoders[name] = encoder = make(sizes, width)
            width = encoder.outputs
        self.decoder: Crf = parts.decoder(sizes, width)
        self.dropout = Dropout()
        edges = np.where(edge_tags(sizes["labels"]), -np.inf, 0).astype("f")
        self.register_buffer("edges", torch.from_numpy(edges), persistent=False)

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, Dropout):
                module.rate = rate

    def forward(self, batch: Batch) -> Tensor:
        """Each character's score for each tag, (N, tags)."""
        x = torch.cat([embedder(batch) for embedder in self.embedders.values()], 1)
        for encoder in self.encoders.values():
            x = encoder(self.dropout(x), batch)
        scores = self.decoder(self.dropout(x))
        # No entity starts or ends on white space, all of which is normalised to these two.
        (blank,) = ((batch.chars == ord(" ")) | (batch.chars == ord("\n"))).nonzero()
        rows = torch.as_tensor(blank, device=x.device)
        return scores.index_add(0, rows, self.edges.expand(len(rows), -1))
