"""A CRF over BILUO tags that gives no probability to an illegal sequence.

Its dynamic programs are serial and small, so they run on the CPU whatever the device.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spacy_cner.network.batch import Ints
from spacy_cner.network.linear import Linear
from spacy_cner.network.tags import UNKNOWN, legal_transitions, shared_tags

Floats = NDArray[np.float32]


class Marginals(NamedTuple):
    """All that the loss needs to know of a distribution over one window's tag sequences."""

    tags: NDArray[np.floating]  # (units, tags) the probability of each tag
    pairs: NDArray[np.floating]  # (tags, tags) the expected count of each transition


def _marginals(scores: Tensor, moves: Tensor, offsets: Ints) -> tuple[float, Floats, Floats]:
    """The sum of the windows' log partitions, and their marginals, as one array of each kind."""
    from spacy_cner.network.kernels.dynamic_programs import marginals

    arrays = (x.detach().float().cpu().contiguous().numpy() for x in (scores, moves))
    return marginals(*arrays, offsets)


class _LogPartition(torch.autograd.Function):
    """The log of (17)'s denominator, summed over windows. Its gradients are the marginals."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, transitions: Tensor, offsets: Ints) -> Tensor:
        total, tags, pairs = _marginals(scores, transitions, offsets)
        ctx.save_for_backward(*(torch.from_numpy(x).to(scores) for x in (tags, pairs.sum(0))))
        return torch.tensor(total, dtype=torch.float64)

    @staticmethod
    def backward(ctx: Any, d_total: Tensor) -> tuple[Tensor | None, ...]:
        return *(float(d_total) * x for x in ctx.saved_tensors), None


class Crf(nn.Module):
    """Scores each tag, (N, inputs) to (N, tags), and whole sequences of them by (16)."""

    barred: Tensor
    shared: Tensor

    def __init__(self, sizes: Mapping[str, int], inputs: int, *, scheme: str) -> None:
        super().__init__()
        shared = torch.from_numpy(shared_tags(sizes["labels"], scheme))
        tags = int(shared.max()) + 1
        self.emit = Linear(inputs, tags)
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        barred = torch.from_numpy(~legal_transitions(sizes["labels"]))
        self.register_buffer("barred", barred, persistent=False)
        self.register_buffer("shared", shared, persistent=False)

    def forward(self, h: Tensor) -> Tensor:
        return self._as_biluo(self.emit(h), 1)

    def legal(self) -> Tensor:
        moves = self._as_biluo(self._as_biluo(self.transitions, 0), 1)
        return moves.masked_fill(self.barred, -torch.inf)

    def _as_biluo(self, x: Tensor, dim: int) -> Tensor:
        return x if x.shape[dim] == len(self.shared) else x.index_select(dim, self.shared)

    def loss(self, scores: Tensor, tags: Ints, offsets: Ints) -> Tensor:
        """Minus the log of (17), summed over windows. An UNKNOWN tag stands for any."""
        wrong = (tags[:, None] != np.arange(scores.shape[1])) & (tags[:, None] != UNKNOWN)
        agreeing = scores.masked_fill(torch.as_tensor(wrong, device=scores.device), -torch.inf)
        moves = self.legal()
        every, right = (_LogPartition.apply(x, moves, offsets) for x in (scores, agreeing))
        return every - right

    def marginals(self, scores: Tensor, offsets: Ints) -> list[Marginals]:
        _, tags, pairs = _marginals(scores, self.legal(), offsets)
        return list(map(Marginals, np.split(tags, offsets[1:-1]), pairs, strict=True))

    def imitation(self, scores: Tensor, soft_labels: Sequence[Marginals], offsets: Ints) -> Tensor:
        """The loss averaged over a teacher's sequences. (16) is linear, so marginals suffice."""
        tags, pairs = (
            np.concatenate([m.tags for m in soft_labels]),
            sum(m.pairs for m in soft_labels),
        )
        moves = self.legal()
        expected = sum(
            (x.nan_to_num(neginf=0) * torch.as_tensor(weights).to(x)).sum()
            for x, weights in ((scores, tags), (moves, pairs))
        )
        return _LogPartition.apply(scores, moves, offsets) - expected

    @cached_property
    def _weights(self) -> tuple[Floats, ...]:
        from spacy_cner.network.kernels.dynamic_programs import weights_of

        return weights_of(self.legal().detach().cpu().numpy())

    def forget(self) -> None:
        vars(self).pop("_weights", None)

    def decode(self, scores: Floats, least: float = 1.0) -> NDArray[np.float64]:
        """The entities of one sequence's best tags, and any others likelier than `least`.

        Each is a column, in order of start. The rows are start, end, label number, probability,
        presence, and 1 for those of the best tags. The probability sums over all the sequences
        that hold the span. Presence is that of an entity of its label, at its likeliest unit.
        """
        from spacy_cner.network.kernels.dynamic_programs import likely_spans

        return likely_spans(np.ascontiguousarray(scores), self._weights, least)
