"""Outputs that score each unit on its own: entity tags, and parts of speech as a second task."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Batch, Ints
from spacy_cner.network.crf import Crf
from spacy_cner.network.dropout import Dropout
from spacy_cner.network.linear import Linear
from spacy_cner.network.tags import UNKNOWN


def _cross_entropy(log_probabilities: Tensor, tags: Ints) -> Tensor:
    wanted = torch.as_tensor(tags, device=log_probabilities.device)
    return nn.functional.nll_loss(log_probabilities, wanted, ignore_index=UNKNOWN, reduction="sum")


class Softmax(Crf):
    """Trained unit by unit, with no transition scores. Decodes the likeliest legal sequence."""

    def __init__(self, sizes: Mapping[str, int], inputs: int, *, scheme: str) -> None:
        super().__init__(sizes, inputs, scheme=scheme)
        self.transitions.requires_grad_(False)

    def forward(self, h: Tensor) -> Tensor:
        return self._as_biluo(self.emit(h).log_softmax(1), 1)

    def loss(self, scores: Tensor, tags: Ints, offsets: Ints) -> Tensor:
        return _cross_entropy(scores, tags)


class PartOfSpeech(nn.Module):
    """A layer of its own and a softmax, on the output of the encoder named `reads`."""

    def __init__(
        self,
        sizes: Mapping[str, int],
        widths: Mapping[str, int],
        *,
        reads: str,
        encoder: Callable[..., Any],
        joint: bool,
    ) -> None:
        super().__init__()
        if reads not in widths:
            raise CnerError(f"The second task reads {reads}; the encoders are {', '.join(widths)}.")
        self.reads, self.joint = reads, joint
        self.encoder = encoder(sizes, widths[reads])
        self.emit = Linear(self.encoder.outputs, sizes["parts_of_speech"])
        self.dropout = Dropout()

    def loss(self, shared: Tensor, batch: Batch, tags: Ints) -> Tensor:
        h = self.encoder(self.dropout(shared), batch)
        return _cross_entropy(self.emit(self.dropout(h)).log_softmax(1), tags)
