"""An encoder's two directions, which train on two cores if there are two.

Each direction has a graph and weights of its own, and the gradients of their shared inputs are
added in one order, so the result is the same on any number of cores.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from spacy_cner.network.batch import Plan
from spacy_cner.network.precision import is_mixed, mixed_precision
from spacy_cner.network.threads import thread_map


class _SideBySide(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, sides: Sequence[tuple[Callable, Plan]], *inputs: Tensor) -> Tensor:
        mixed = is_mixed()

        def run(side: tuple[Callable, Plan]) -> tuple[list[Tensor], Tensor]:
            leaves = [x.detach().requires_grad_(x.requires_grad) for x in inputs[:-1]]
            with torch.enable_grad(), mixed_precision(mixed):
                return leaves, side[0](*leaves, side[1])

        ctx.graphs = list(thread_map(run, sides, borrow=True))
        return torch.cat([output for _, output in ctx.graphs], 1)

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (ours, first), (theirs, second) = vars(ctx).pop("graphs")
        work = zip((first, second), d_outputs.chunk(2, 1), strict=True)
        list(thread_map(lambda pair: pair[0].backward(pair[1]), work, borrow=True))
        pairs = zip(ours, theirs, strict=True)
        return None, *(None if a.grad is None else a.grad.add_(b.grad) for a, b in pairs), None


def both_ways(directions: Sequence[Callable], plans: Sequence[Plan], *inputs: Tensor) -> Tensor:
    """direction(*inputs, plan) for each of the two, side by side."""
    sides = list(zip(directions, plans, strict=True))
    if torch.is_grad_enabled() and inputs[0].is_cpu:
        # The last input has the backward pass run even if no other needs a gradient.
        return _SideBySide.apply(sides, *inputs, torch.zeros((), requires_grad=True))
    return torch.cat([direction(*inputs, plan) for direction, plan in sides], 1)
