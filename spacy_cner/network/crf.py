"""A CRF over BILUO tags that gives no probability to an illegal sequence.

Its dynamic programs are serial and small, so they run on the CPU whatever the device.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .batch import Ints
from .linear import Linear
from .tags import UNKNOWN, legal_transitions, read_spans, tag_count

Floats = NDArray[np.float32]


class _LogPartition(torch.autograd.Function):
    """The log of (17)'s denominator, summed over windows. Its gradients are the marginals."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, transitions: Tensor, offsets: Ints) -> Tensor:
        from .crf_kernel import forward_backward

        marginals, moves = (x.detach().cpu().numpy().astype("f") for x in (scores, transitions))
        pairs, no_path = np.zeros(moves.shape), (np.empty(0, np.int64), np.empty(0))
        total = sum(
            forward_backward(marginals[start:end], moves, pairs, *no_path)
            for start, end in pairwise(offsets)
        )
        ctx.save_for_backward(*(torch.from_numpy(x).to(scores) for x in (marginals, pairs)))
        return torch.tensor(total, dtype=torch.float64)

    @staticmethod
    def backward(ctx: Any, d_total: Tensor) -> tuple[Tensor | None, ...]:
        return *(float(d_total) * x for x in ctx.saved_tensors), None


class Crf(nn.Module):
    """Scores each tag, (N, inputs) to (N, tags), and whole sequences of them by (16)."""

    barred: Tensor

    def __init__(self, sizes: Mapping[str, int], inputs: int) -> None:
        super().__init__()
        tags = tag_count(sizes["labels"])
        self.emit = Linear(inputs, tags)
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        barred = torch.from_numpy(~legal_transitions(sizes["labels"]))
        self.register_buffer("barred", barred, persistent=False)

    def forward(self, h: Tensor) -> Tensor:
        return self.emit(h)

    def legal(self) -> Tensor:
        return self.transitions.masked_fill(self.barred, -torch.inf)

    def loss(self, scores: Tensor, tags: Ints, offsets: Ints) -> Tensor:
        """Minus the log of (17), summed over windows. An UNKNOWN tag stands for any."""
        wrong = (tags[:, None] != np.arange(scores.shape[1])) & (tags[:, None] != UNKNOWN)
        agreeing = scores.masked_fill(torch.as_tensor(wrong, device=scores.device), -torch.inf)
        moves = self.legal()
        every, right = (_LogPartition.apply(x, moves, offsets) for x in (scores, agreeing))
        return every - right

    def decode(self, scores: Floats) -> tuple[Ints, Ints, Ints, NDArray[np.float64]]:
        """The spans of one sequence's best tags: starts, ends, label numbers and probabilities.

        A span's probability sums over all the sequences that hold it. `scores` is used up.
        """
        from .crf_kernel import forward_backward, viterbi

        moves = self.legal().detach().cpu().numpy()
        path, onward = np.empty(len(scores), np.int64), np.ones(len(scores))
        viterbi(scores, moves, path)
        forward_backward(scores, moves, np.empty((0, 0)), path, onward)
        starts, ends, labels = read_spans(path)
        logs = np.concatenate([[0], np.log(onward.clip(1e-30)).cumsum()])
        probabilities = scores[starts, path[starts]] * np.exp(logs[ends - 1] - logs[starts])
        return starts, ends, labels, probabilities.clip(0, 1)
