"""Training ELMo's forward and backward character language models, by (13)."""

from collections.abc import Iterator, Sequence
from math import ceil, exp
from typing import Any

import numpy as np
import torch
from thinc.api import get_torch_default_device
from torch import Tensor, nn
from tqdm import tqdm

from spacy_cner.network.batch import Batch
from spacy_cner.network.elmo import BiLm
from spacy_cner.network.threads import thread_map

WINDOWS_A_STEP = 16
PEAK_RATE = 0.008
# The softmax over a few thousand characters would cost more than the LSTMs. The commonest get
# one of their own, and the rest share a narrower second stage.
COMMON = 300


class _Direction(nn.Module):
    """One direction's language model with a softmax, which pretraining then discards."""

    ranks: Tensor

    def __init__(self, bilm: BiLm, direction: int, width: int, counts: Tensor) -> None:
        super().__init__()
        self.index, self.model, self.direction = bilm.index, bilm.directions[direction], direction
        self.register_buffer("ranks", counts.argsort(descending=True, stable=True).argsort())
        cutoffs = sorted({min(cutoff, len(counts) - 1) for cutoff in (COMMON, 3 * COMMON)})
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(width, len(counts), cutoffs, 1.5, True)

    def forward(self, windows: list[str]) -> Tensor:
        """Minus the log-probability of each character that has one before it."""
        batch = Batch(windows, [])
        settings, ids = batch.plans[self.direction], self.index(batch.chars)
        later = slice(settings.steps[1], None)
        before, here = (
            torch.as_tensor(a[later]).to(ids) for a in (settings.previous, settings.rows)
        )
        top = self.model(*ids.unique(return_inverse=True), settings)[-1]
        return -self.softmax(top.index_select(0, before), self.ranks[ids[here]]).output


def _batches(windows: Sequence[str], order: Sequence[int]) -> Iterator[list[str]]:
    for start in range(0, len(order), WINDOWS_A_STEP):
        yield [windows[index] for index in order[start : start + WINDOWS_A_STEP]]


def _carry_over(start: BiLm, bilm: BiLm) -> None:
    """Copy the weights. A new character starts as the unknown one, which it has been so far."""
    rows = start.index(bilm.index.keys.numpy()).cpu()
    for old, new in zip(start.directions, bilm.directions, strict=True):
        state = old.state_dict()
        new.load_state_dict(state | {"vectors": state["vectors"][[0, *rows.tolist()]]})


def train_language_model(
    windows: Sequence[str],
    held_out: Sequence[str],
    *,
    width: int,
    epochs: int,
    seed: int,
    start: BiLm | None = None,
    rate_share: float = 1.0,
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The weights, and a header with their sizes and each direction's held-out perplexity.

    A model that goes on from `start` keeps its characters, and learns at `rate_share` of the rate.
    """
    windows, held_out = ([w for w in part if len(w) > 1] for part in (windows, held_out))
    keys, seen = np.unique(Batch(windows, []).chars, return_counts=True)
    # Characters seen once stand in for the unknown character, so that it is trained too.
    known = (seen > 1) | (seen == seen.max())
    kept = np.union1d(keys[known], start.index.keys.cpu()) if start else keys[known]
    torch.manual_seed(seed)
    bilm = BiLm(len(kept), width)
    bilm.index.keys.copy_(torch.from_numpy(kept))
    counts = torch.bincount(bilm.index(keys), torch.from_numpy(seen), len(kept) + 1)
    if start:
        _carry_over(start, bilm)
    device = get_torch_default_device()
    directions = [_Direction(bilm, d, width, counts).to(device) for d in range(2)]
    steps = epochs * ceil(len(windows) / WINDOWS_A_STEP)
    progress = tqdm(total=2 * steps, desc="Language model", unit=" steps", mininterval=1)

    def train(model: _Direction) -> float:
        groups = [{"params": part.parameters()} for part in (model.model, model.softmax)]
        optimiser = torch.optim.AdamW(groups, weight_decay=0.03, fused=True)
        random = np.random.default_rng(seed)
        orders = (random.permutation(len(windows)).tolist() for _ in range(epochs))
        for step, batch in enumerate(b for order in orders for b in _batches(windows, order)):
            rate = PEAK_RATE * min((step + 1) / (0.05 * steps), (steps - step) / steps)
            # The softmax is new. A trained model waits while it learns.
            waits = start is not None and step < 0.05 * steps
            for group, share in zip(
                optimiser.param_groups, (0 if waits else rate_share, 1), strict=True
            ):
                group["lr"] = share * rate
            model(batch).mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            progress.update()
        with torch.no_grad():
            losses = [model(batch) for batch in _batches(held_out, range(len(held_out)))]
        return exp(torch.cat(losses).mean()) if losses else float("nan")

    with progress:
        perplexities = dict(
            zip(("forward", "backward"), thread_map(train, directions), strict=True)
        )
    tensors = {f"elmo.{name}": tensor for name, tensor in bilm.half().state_dict().items()}
    sizes = {"elmo_chars": len(counts) - 1, "elmo_width": width}
    return tensors, {"sizes": sizes, "perplexity": perplexities}
