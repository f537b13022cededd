"""What training minimises."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .batch import Batch, Ints
from .crf import Marginals
from .precision import mixed_precision
from .tagger import Tagger


class Targets(NamedTuple):
    """A batch's first windows have a tag for each unit, and the rest a teacher's marginals."""

    tags: Ints
    taught: list[Marginals]
    parts_of_speech: Ints


@dataclass
class Objective:
    mixed_precision: bool
    adversarial: float = 0.0
    consistency: float = 0.0
    steps: int = 0

    def __call__(self, network: Tagger, batch: Batch, targets: Targets) -> float:
        """Add the gradients of one batch to the network's, and return the loss on its entities."""
        self.steps += 1
        pos, shared = network.pos, ""
        with mixed_precision(self.mixed_precision):
            h, losses = network.embed(batch), []
            if pos:
                h, shared = network.encode(h, batch, until=pos.reads), pos.reads
                if pos.joint or self.steps % 2:
                    losses.append(pos.loss(h, batch, targets.parts_of_speech))
                if not pos.joint and losses:
                    losses[0].backward()
                    return 0.0
            x = h.detach().requires_grad_()
            scores = network.score(network.encode(x, batch, after=shared), batch)
            loss = _entity_loss(network, scores, batch, targets)
            if self.consistency:
                other = network.score(network.encode(x, batch, after=shared), batch)
                crf = network.decoder
                a, b = (crf.marginals(s, batch.offsets) for s in (scores, other))
                extra = crf.imitation(scores, b, batch.offsets) + crf.imitation(
                    other, a, batch.offsets
                )
                loss = (
                    loss + _entity_loss(network, other, batch, targets) + self.consistency * extra
                )
            with mixed_precision(False):
                loss.backward()
            if self.adversarial:
                window = torch.as_tensor(np.repeat(np.arange(len(batch.lengths)), batch.lengths))
                g = x.grad
                norm = (
                    torch.zeros(len(batch.lengths)).index_add(0, window, g.square().sum(1)).sqrt()
                )
                r = g * (self.adversarial / (norm + 1e-9))[window, None]
                scores = network.score(network.encode(x + r, batch, after=shared), batch)
                _entity_loss(network, scores, batch, targets).backward()
            if h.requires_grad:
                torch.autograd.backward([h, *losses], [x.grad, *(None for _ in losses)])
        return loss.item()


def _entity_loss(network: Tagger, scores: Tensor, batch: Batch, targets: Targets) -> Tensor:
    tagged, size = len(batch.texts) - len(targets.taught), len(targets.tags)
    loss = network.decoder.loss(scores[:size], targets.tags, batch.offsets[: tagged + 1])
    if targets.taught:
        offsets = batch.offsets[tagged:] - size
        loss = loss + network.decoder.imitation(scores[size:], targets.taught, offsets)
    return loss
