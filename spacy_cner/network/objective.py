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
    """A batch's first windows have tags, and the rest a teacher's marginals."""

    tags: Ints  # (decoders, units)
    soft_labels: list[Marginals]  # those of all decoders, joined along the tags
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
    tagged, size = len(batch.texts) - len(targets.soft_labels), targets.tags.shape[1]
    loss, count = torch.zeros(()), len(network.decoders)
    for index, (crf, own) in enumerate(zip(network.decoders, scores.chunk(count, 1), strict=True)):
        loss = loss + crf.loss(own[:size], targets.tags[index], batch.offsets[: tagged + 1])
        columns = slice(index * own.shape[1], (index + 1) * own.shape[1])
        # Teachers that met no nested entities say nothing of the inner layer.
        if targets.soft_labels and targets.soft_labels[0].tags.shape[1] >= columns.stop:
            soft = [Marginals(*(x[:, columns] for x in both)) for both in targets.soft_labels]
            loss = loss + crf.imitation(own[size:], soft, batch.offsets[tagged:] - size)
    return loss
