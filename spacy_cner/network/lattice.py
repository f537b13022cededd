"""The lattice LSTM (Zhang and Yang, 2018). With no words it is a plain LSTM.

Equation numbers are those of Li et al. (2020), the ELMo-lattice paper; see docs/model.md.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.batch import Batch, Plan
from spacy_cner.network.directions import both_ways
from spacy_cner.network.dropout import Dropout
from spacy_cner.network.linear import Linear

_NO_WORDS = torch.zeros(0, 0)


def scan(x_c: Tensor, x_w: Tensor, w_c: Tensor, w_w: Tensor, w_l: Tensor, plan: Plan) -> Tensor:
    """Run one direction over a batch, giving the hidden states (N, H).

    x_c: (N, 5H) the characters' share of gates i, f, o, the candidate, and the word gate of (11),
        biases included. With no words, (N, 4H) will do.
    x_w: (M, 3H) the words' share of their gates i, f and candidate.
    w_c, w_w, w_l: the recurrent weights of (1)-(4), (7)-(9) and (11): (H, 4H), (H, 3H), (H, H).
    """
    if x_c.is_cpu and x_c.dtype == torch.float32:
        from spacy_cner.network.cpu_scan import scan_on_cpu

        return scan_on_cpu(x_c, x_w, w_c, w_w, w_l, plan)
    return scan_in_torch(x_c, x_w, w_c, w_w, w_l, plan)


def scan_in_torch(
    x_c: Tensor, x_w: Tensor, w_c: Tensor, w_w: Tensor, w_l: Tensor, plan: Plan
) -> Tensor:
    """The definition of `scan`, for any device and precision.

    Every size comes from the plan, so that no step waits for a GPU to answer.
    """
    width, sizes, arriving = len(w_c), np.diff(plan.steps), np.diff(plan.arrivals)
    # Each visit's place in its step. A word's slot is the place of the visit that ends it.
    places = np.arange(len(x_c)) - plan.steps[:-1].repeat(sizes)
    by_visit = plan.rows, plan.previous, arriving[:, None] > 0
    by_word = plan.words, plan.sources, plan.rows.repeat(arriving), places.repeat(arriving)
    rows, previous, reached, words, sources, ends, slots = (
        torch.as_tensor(array, device=x_c.device) for array in (*by_visit, *by_word)
    )
    per_step = zip(
        *(x.split(sizes.tolist()) for x in (x_c[rows, : 4 * width], rows, previous, reached)),
        *(
            x.split(np.diff(plan.arrivals[plan.steps]).tolist())
            for x in (x_w.to(x_c)[words], x_c[ends, 4 * width :], sources, slots)
        ),
        strict=True,
    )
    h, c = (x_c.new_zeros(len(x_c) + 1, width) for _ in range(2))
    for x, here, before, has_words, x_word, x_link, begin, slot in per_step:
        gates, candidate = x.addmm(h.index_select(0, before), w_c).split(3 * width, 1)
        i, f, o = gates.sigmoid().chunk(3, 1)  # (3), (1), (2)
        candidate = candidate.tanh()  # (4)
        cell = f * c.index_select(0, before) + i * candidate  # (5)
        if len(slot):
            gates, candidate_w = x_word.addmm(h.index_select(0, begin), w_w).split(2 * width, 1)
            i_w, f_w = gates.sigmoid().chunk(2, 1)  # (8), (7)
            c_w = f_w * c.index_select(0, begin) + i_w * candidate_w.tanh()  # (9), (10)
            own, weight = i.exp(), x_link.addmm(c_w, w_l).sigmoid().exp()  # (11)
            mixed = (own * candidate).index_add(0, slot, weight * c_w)
            cell = torch.where(has_words, mixed / own.index_add(0, slot, weight), cell)  # (12)
        c.index_copy_(0, here, cell)
        h.index_copy_(0, here, o * cell.tanh())  # (6)
    return h[:-1]


def _recurrent(width: int, gates: int) -> nn.Parameter:
    blocks = [nn.init.orthogonal_(torch.empty(width, width)) for _ in range(gates)]
    return nn.Parameter(torch.cat(blocks, 1))


class Lstm(nn.Module):
    """One direction of a plain LSTM, over a plan with no words: (N, inputs) to (N, width)."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = Linear(inputs, 4 * width)
        self.w_c = _recurrent(width, 4)

    def forward(self, x: Tensor, plan: Plan) -> Tensor:
        return self.recur(self.project(x), plan)

    def recur(self, projected: Tensor, plan: Plan) -> Tensor:
        return scan(projected, _NO_WORDS, self.w_c, _NO_WORDS, _NO_WORDS, plan)


class BiLstm(nn.Module):
    """The plain encoder: (N, inputs) to (N, 2 * width)."""

    def __init__(self, sizes: Mapping[str, int], inputs: int, *, width: int) -> None:
        super().__init__()
        self.outputs = 2 * width
        self.directions = nn.ModuleList(Lstm(inputs, width) for _ in range(2))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        return both_ways(list(self.directions), batch.plain_plans, x)


class LatticeLstm(nn.Module):
    """One direction: characters (N, inputs) and words (M, word_inputs) to (N, width)."""

    def __init__(self, inputs: int, word_inputs: int, width: int) -> None:
        super().__init__()
        self.project = Linear(inputs, 5 * width)
        self.project_words = Linear(word_inputs, 3 * width)
        self.w_c, self.w_w, self.w_l = (_recurrent(width, gates) for gates in (4, 3, 1))

    def forward(self, x: Tensor, words: Tensor, plan: Plan) -> Tensor:
        x_c, x_w = self.project(x), self.project_words(words)
        return scan(x_c, x_w, self.w_c, self.w_w, self.w_l, plan)


class Lattice(nn.Module):
    """The bidirectional encoder: (N, inputs) to (N, 2 * width)."""

    vectors: Tensor

    def __init__(
        self, sizes: Mapping[str, int], inputs: int, *, width: int, labels: bool, usages: bool
    ) -> None:
        super().__init__()
        self.outputs = 2 * width
        # Row 0 serves a term with no vector, and a term with no label.
        self.register_buffer("vectors", torch.zeros(sizes["words"] + 1, sizes["vector_width"]))
        shape = sizes["labels"] + sizes.get("kinds", 0) + 1, sizes["vector_width"]
        self.labels = nn.Parameter(0.2 * labels * torch.randn(shape), requires_grad=labels)
        self.usages = nn.Parameter(0.2 * torch.randn(USAGES, shape[1])) if usages else None
        self.dropout = Dropout()
        self.directions = nn.ModuleList(
            LatticeLstm(inputs, sizes["vector_width"], width) for _ in range(2)
        )

    def adopt(self, pretrained: Mapping[str, Tensor]) -> None:
        self.vectors[1:] = pretrained["words.vectors"]

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        vector, label, usage = torch.as_tensor(batch.words[:, 2:].T.copy(), device=x.device)
        words = self.vectors.index_select(0, vector) + self.labels.index_select(0, label)
        if self.usages is not None:
            words = words + self.usages.index_select(0, usage)
        return both_ways(list(self.directions), batch.plans, x, self.dropout(words))
