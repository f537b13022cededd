"""`lattice.scan` as Numba loops, with its backward pass derived by hand."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from spacy_cner.network.batch import Plan
from spacy_cner.network.kernels.matmul import Packed, multiply, pack, scratch
from spacy_cner.network.kernels.simd import (
    ONE,
    Floats,
    Ints,
    gate_exp,
    inline,
    kernel,
    sigmoid,
    tanh,
)
from spacy_cner.network.linear import rounded
from spacy_cner.network.precision import halved


@inline
def _activate(x: Floats, recurrent: Floats, out: Floats, width: int) -> None:
    """Sigmoid gates, then `width` tanh candidates."""
    split = len(out) - width
    for j in range(split):
        out[j] = sigmoid(x[j] + recurrent[j])
    x, recurrent, out = x[split:], recurrent[split:], out[split:]
    for j in range(width):
        out[j] = tanh(x[j] + recurrent[j])


@inline
def _part(row: Floats, index: int, width: int) -> Floats:
    return row[index * width : (index + 1) * width]


@inline
def _add(target: Floats, source: Floats) -> None:
    for j in range(len(target)):
        target[j] += source[j]


@inline
def _most_words(steps: Ints, arrivals: Ints) -> int:
    most = 0
    for t in range(len(steps) - 1):
        most = max(most, arrivals[steps[t + 1]] - arrivals[steps[t]])
    return most


@kernel
def _forward(
    x_c: Floats,
    x_w: Floats,
    weights: tuple[Packed, ...],
    plan: tuple[Ints, ...],
    state: tuple[Floats, ...],
) -> None:
    """Fill `state`. `gates` is kept for every visit if it has the rows, else for one step."""
    steps, rows, previous, arrivals, words, sources = plan
    h, c, gates, word_gates, c_w, links = state
    w_c, w_w, w_l = weights
    width = h.shape[1]
    from_h = scratch(steps[1], w_c)
    from_begin = scratch(_most_words(steps, arrivals), w_w)
    from_cell = scratch(len(from_begin), w_l)
    numbers = np.arange(len(words))
    for t in range(len(steps) - 1):
        first, stop = steps[t], steps[t + 1]
        first_word, stop_word = arrivals[first], arrivals[stop]
        if stop_word > first_word:
            multiply(h, sources[first_word:stop_word], w_w, from_begin)
            for m in range(first_word, stop_word):
                own = word_gates[m]
                _activate(x_w[words[m]], from_begin[m - first_word], own, width)
                i, f, g = _part(own, 0, width), _part(own, 1, width), _part(own, 2, width)
                cell, before = c_w[m], c[sources[m]]
                for j in range(width):
                    cell[j] = f[j] * before[j] + i[j] * g[j]
            multiply(c_w, numbers[first_word:stop_word], w_l, from_cell)
        multiply(h, previous[first:stop], w_c, from_h)
        for k in range(first, stop):
            own = gates[k if len(gates) == len(rows) else k - first]
            _activate(x_c[rows[k]], from_h[k - first], own, width)
            i, f = _part(own, 0, width), _part(own, 1, width)
            o, g = _part(own, 2, width), _part(own, 3, width)
            cell, before, hidden = c[rows[k]], c[previous[k]], h[rows[k]]
            if arrivals[k] == arrivals[k + 1]:
                for j in range(width):
                    cell[j] = f[j] * before[j] + i[j] * g[j]
            else:
                total = f  # (12) has no forget gate, so its place keeps the softmax's sum
                for j in range(width):
                    total[j] = gate_exp(i[j])
                    cell[j] = total[j] * g[j]
                x = _part(x_c[rows[k]], 4, width)
                for m in range(arrivals[k], arrivals[k + 1]):
                    link, recurrent, word_cell = links[m], from_cell[m - first_word], c_w[m]
                    for j in range(width):
                        link[j] = sigmoid(x[j] + recurrent[j])
                    for j in range(width):
                        weight = gate_exp(link[j])
                        total[j] += weight
                        cell[j] += weight * word_cell[j]
                for j in range(width):
                    cell[j] /= total[j]
            for j in range(width):
                hidden[j] = o[j] * tanh(cell[j])


@inline
def _cell_backward(
    d_cell: Floats, own: Floats, before: Floats, d_own: Floats, d_before: Floats, candidate: int
) -> None:
    """Through cell = f * before + i * g, as in (5) and (10), and through the three activations."""
    width = len(d_cell)
    i, f, g = _part(own, 0, width), _part(own, 1, width), _part(own, candidate, width)
    d_i, d_f, d_g = _part(d_own, 0, width), _part(d_own, 1, width), _part(d_own, candidate, width)
    for j in range(width):
        d_i[j] = d_cell[j] * g[j] * i[j] * (ONE - i[j])
        d_g[j] = d_cell[j] * i[j] * (ONE - g[j] * g[j])
    for j in range(width):
        d_f[j] = d_cell[j] * before[j] * f[j] * (ONE - f[j])
        d_before[j] += d_cell[j] * f[j]


@kernel
def _backward(
    d_h: Floats,
    transposed: tuple[Packed, ...],
    plan: tuple[Ints, ...],
    state: tuple[Floats, ...],
    gradients: tuple[Floats, ...],
) -> None:
    """Fill `gradients`, those of x_c, x_w and the sums inside (11). `d_h` is used up."""
    steps, rows, previous, arrivals, words, sources = plan
    _, c, gates, word_gates, c_w, links = state
    d_x_c, d_x_w, d_links = gradients
    w_c, w_w, w_l = transposed
    width = c.shape[1]
    back = scratch(max(steps[1], _most_words(steps, arrivals)), w_c)
    d_c, d_c_w = np.zeros_like(c), np.empty_like(c_w)
    numbers = np.arange(len(words))
    for t in range(len(steps) - 2, -1, -1):
        first, stop = steps[t], steps[t + 1]
        for k in range(first, stop):
            own, d_own = gates[k], d_x_c[rows[k]]
            cell, d_cell, d_hidden = c[rows[k]], d_c[rows[k]], d_h[rows[k]]
            o, d_o, d_x = _part(own, 2, width), _part(d_own, 2, width), _part(d_own, 4, width)
            for j in range(width):
                squashed = tanh(cell[j])
                d_o[j] = d_hidden[j] * squashed * o[j] * (ONE - o[j])
                d_cell[j] += d_hidden[j] * o[j] * (ONE - squashed * squashed)
            for j in range(len(d_x)):
                d_x[j] = 0
            if arrivals[k] == arrivals[k + 1]:
                _cell_backward(d_cell, own, c[previous[k]], d_own, d_c[previous[k]], 3)
                continue
            # In a softmax-weighted mean, a gate's gradient is weight * (its value - the mean).
            i, total, g = _part(own, 0, width), _part(own, 1, width), _part(own, 3, width)
            d_i, d_f, d_g = _part(d_own, 0, width), _part(d_own, 1, width), _part(d_own, 3, width)
            for j in range(width):
                d_cell[j] /= total[j]
                d_f[j] = 0
            for j in range(width):
                share = d_cell[j] * gate_exp(i[j])
                d_i[j] = share * (g[j] - cell[j]) * i[j] * (ONE - i[j])
                d_g[j] = share * (ONE - g[j] * g[j])
            for m in range(arrivals[k], arrivals[k + 1]):
                link, d_link, word_cell, d_word_cell = links[m], d_links[m], c_w[m], d_c_w[m]
                for j in range(width):
                    share = d_cell[j] * gate_exp(link[j])
                    d_word_cell[j] = share
                    d_link[j] = share * (word_cell[j] - cell[j]) * link[j] * (ONE - link[j])
                _add(d_x, d_link)
        multiply(d_x_c, rows[first:stop], w_c, back)
        for k in range(first, stop):
            _add(d_h[previous[k]], back[k - first])
        first_word, stop_word = arrivals[first], arrivals[stop]
        if stop_word > first_word:
            multiply(d_links, numbers[first_word:stop_word], w_l, back)
            for m in range(first_word, stop_word):
                _add(d_c_w[m], back[m - first_word])
                begin = sources[m]
                _cell_backward(d_c_w[m], word_gates[m], c[begin], d_x_w[words[m]], d_c[begin], 2)
            multiply(d_x_w, words[first_word:stop_word], w_w, back)
            for m in range(first_word, stop_word):
                _add(d_h[sources[m]], back[m - first_word])


def _arrays(*tensors: Tensor) -> tuple[Floats, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)


def _run(
    x_c: Tensor, x_w: Tensor, weights: tuple[Packed, ...], width: int, plan: Plan, *, keep: bool
) -> tuple[Floats, ...]:
    size, words = len(plan.rows), len(plan.words)
    shapes = [(size + 1, 1), (size + 1, 1), (size if keep else plan.steps[1], 4)]
    shapes += [(words, 3), (words, 1), (words, 1)]
    state = tuple([np.empty((height, parts * width), "f") for height, parts in shapes])
    state[0][-1] = state[1][-1] = 0
    _forward(*_arrays(x_c, x_w), weights, tuple(plan), state)
    return state


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Plan, *inputs: Tensor) -> Tensor:
        x_c, x_w, *weights = inputs
        packed = tuple(map(pack, _arrays(*weights)))
        state = list(
            map(torch.from_numpy, _run(x_c, x_w, packed, len(weights[0]), plan, keep=True))
        )
        ctx.plan, ctx.shapes = plan, [x.shape for x in inputs[:2]]
        ctx.mixed = torch.is_autocast_enabled("cpu")
        ctx.save_for_backward(*inputs[2:], *state)
        return state[0][:-1]

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor | None, ...]:
        w_c, w_w, w_l, *state = ctx.saved_tensors
        plan, h, c_w = ctx.plan, state[0], state[4]
        d_x_c, d_x_w, d_links = (h.new_empty(shape) for shape in (*ctx.shapes, c_w.shape))
        (d_h,) = _arrays(torch.cat([d_hidden, h[-1:]]))
        transposed = tuple(map(pack, _arrays(w_c.T, w_w.T, w_l.T)))
        _backward(d_h, transposed, tuple(plan), _arrays(*state), _arrays(d_x_c, d_x_w, d_links))

        def states(at: Ints, order: Ints) -> Tensor:
            return h.index_select(0, torch.from_numpy(at[order.argsort()]))

        def product(inputs: Tensor, d_outputs: Tensor) -> Tensor:
            if ctx.mixed:
                return (halved(inputs).T @ halved(d_outputs)).float()
            return inputs.T @ d_outputs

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
    return torch.from_numpy(_run(x_c, x_w, weights, w_c.shape[0], plan, keep=False)[0][:-1])
