"""What training minimises."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_cner.network.batch import Batch, Ints
from spacy_cner.network.crf import Marginals
from spacy_cner.network.precision import mixed_precision
from spacy_cner.network.tagger import Tagger


class Targets(NamedTuple):
    """A batch's first windows have a tag for each unit, and the rest a teacher's marginals."""

    tags: Ints
    soft_labels: list[Marginals]
    parts_of_speech: Ints


@dataclass
class Objective:
    mixed_precision: bool
    adversarial: float
    steps: int = 0

    def __call__(self, network: Tagger, batch: Batch, targets: Targets) -> float:
        """Add the gradients of one batch to the network's, and return the loss on its entities."""
        self.steps += 1
        pos, shared, rest = network.pos, "", torch.zeros(())
        with mixed_precision(self.mixed_precision):
            h = network.embed(batch)
            if pos:
                h, shared = network.encode(h, batch, until=pos.reads), pos.reads
                if pos.joint or self.steps % 2:
                    rest = pos.loss(h, batch, targets.parts_of_speech)
        if pos and not pos.joint and self.steps % 2:
            rest.backward()
            return 0.0

        def learn(x: Tensor) -> float:
            with mixed_precision(self.mixed_precision):
                scores = network.score(network.encode(x, batch, after=shared), batch)
                loss = _entity_loss(network, scores, batch, targets)
            loss.backward()
            return loss.item()

        # The graph is cut here, so that the layers below are walked once for all the losses.
        x = h.detach().requires_grad_(h.requires_grad or self.adversarial > 0)
        loss = learn(x)
        if self.adversarial and x.grad is not None:
            learn(x + self.adversarial * _unit_in_each_window(x.grad, batch))
        if h.requires_grad and x.grad is not None:
            (rest + (h * x.grad).sum()).backward()
        return loss


def _unit_in_each_window(gradient: Tensor, batch: Batch) -> Tensor:
    """The direction in which a window's input hurts most (Miyato et al., 2017, equation 5)."""
    count = len(batch.lengths)
    window = torch.as_tensor(np.repeat(np.arange(count), batch.lengths), device=gradient.device)
    norms = gradient.new_zeros(count).index_add(0, window, gradient.square().sum(1)).sqrt()
    return gradient / (norms + 1e-9)[window, None]


def _entity_loss(network: Tagger, scores: Tensor, batch: Batch, targets: Targets) -> Tensor:
    tagged, size = len(batch.texts) - len(targets.soft_labels), len(targets.tags)
    loss = network.decoder.loss(scores[:size], targets.tags, batch.offsets[: tagged + 1])
    if targets.soft_labels:
        offsets = batch.offsets[tagged:] - size
        loss = loss + network.decoder.imitation(scores[size:], targets.soft_labels, offsets)
    return loss
