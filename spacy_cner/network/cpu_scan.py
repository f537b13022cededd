"""The recurrence's CPU kernels as a torch operation."""

from typing import Any

import torch
from torch import Tensor

from spacy_cner.network.arrays import as_array
from spacy_cner.network.batch import Plan
from spacy_cner.network.kernels.compiling import Floats, Ints
from spacy_cner.network.kernels.matmul import pack, pack_shorts
from spacy_cner.network.kernels.recurrence import backward, forward
from spacy_cner.network.linear import rounded
from spacy_cner.network.precision import has_short_integers, is_mixed, tall_product


def _arrays(*tensors: Tensor) -> tuple[Floats, ...]:
    return tuple(map(as_array, tensors))


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Plan, *inputs: Tensor) -> Tensor:
        x_c, x_w, *weights = _arrays(*inputs)
        ctx.mixed = is_mixed()
        ctx.pack = pack_shorts if ctx.mixed and has_short_integers() else pack
        state = forward(x_c, x_w, tuple(map(ctx.pack, weights)), tuple(plan), len(weights[0]), True)
        ctx.plan, ctx.shapes = plan, [x.shape for x in inputs[:2]]
        ctx.save_for_backward(*inputs[2:], *map(torch.from_numpy, state))
        return torch.from_numpy(state[0][:-1])

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor | None, ...]:
        w_c, w_w, w_l, *state = ctx.saved_tensors
        plan, h, c_w = ctx.plan, state[0], state[2]
        d_x_c, d_x_w, d_links = (h.new_empty(shape) for shape in (*ctx.shapes, c_w.shape))
        (d_h,) = _arrays(torch.cat([d_hidden, h[-1:]]))
        transposed = tuple(map(ctx.pack, _arrays(w_c.T, w_w.T, w_l.T)))
        backward(d_h, transposed, tuple(plan), _arrays(*state), _arrays(d_x_c, d_x_w, d_links))

        def states(at: Ints, order: Ints) -> Tensor:
            places = at.copy()
            places[order] = at
            return h.index_select(0, torch.from_numpy(places))

        def product(inputs: Tensor, d_outputs: Tensor) -> Tensor:
            return tall_product(inputs, d_outputs) if ctx.mixed else inputs.T @ d_outputs

        d_w_c = product(states(plan.previous, plan.rows), d_x_c[:, : w_c.shape[1]])
        if not len(w_w):
            return None, d_x_c, None, d_w_c, None, None
        d_w_w = product(states(plan.sources, plan.words), d_x_w)
        return None, d_x_c, d_x_w, d_w_c, d_w_w, product(c_w, d_links)


def scan_on_cpu(
    x_c: Tensor, x_w: Tensor, w_c: Tensor, w_w: Tensor, w_l: Tensor, plan: Plan
) -> Tensor:
    if torch.is_grad_enabled():
        return _Scan.apply(plan, x_c, x_w, w_c, w_w, w_l)
    weights = rounded(w_c), rounded(w_w), rounded(w_l)
    h = forward(*_arrays(x_c, x_w), weights, tuple(plan), len(w_c), False)[0]
    return torch.from_numpy(h[:-1])
