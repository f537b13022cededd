"""`lattice.scan` as Numba loops, with its backward pass derived by hand.

In each innermost loop, `j` is the first of a vector's units, and `n` counts the units left.
"""

import numpy as np

from spacy_cner.network.kernels.activations import gate_exp, sigmoid, tanh
from spacy_cner.network.kernels.compiling import Floats, Ints, inline, kernel
from spacy_cner.network.kernels.lanes import LANES, Vector, filled, load, store
from spacy_cner.network.kernels.matmul import Packed, multiply, scratch


@inline
def _add(array: Floats, row: int, column: int, count: int, vector: Vector) -> None:
    store(array, row, column, count, load(array, row, column, count) + vector)


@inline
def _most_words(steps: Ints, arrivals: Ints) -> int:
    most = 0
    for t in range(len(steps) - 1):
        most = max(most, arrivals[steps[t + 1]] - arrivals[steps[t]])
    return most


@kernel
def forward(
    x_c: Floats,
    x_w: Floats,
    weights: tuple[Packed, ...],
    plan: tuple[Ints, ...],
    width: int,
    keep: bool,
) -> tuple[Floats, ...]:
    """The states h and c, each with a last row of zeros, and the words' cells. Then, if `keep`
    asks for what the backward pass needs, the gates of characters, of words, and of (11).

    A character at which words end has no forget gate. So x_c may have four blocks, with its share
    of (11) in that one's place.
    """
    steps, rows, previous, arrivals, words, sources = plan
    w_c, w_w, w_l = weights
    size, count, second, third, fourth = len(rows), len(words), width, 2 * width, 3 * width
    linking = 4 * width if x_c.shape[1] > 4 * width else second
    h, c = np.empty((size + 1, width), np.float32), np.empty((size + 1, width), np.float32)
    h[size] = c[size] = 0
    c_w, links = np.empty((count, width), np.float32), np.empty((keep * count, width), np.float32)
    gates = np.empty((keep * size, 4 * width), np.float32)
    word_gates = np.empty((keep * count, 3 * width), np.float32)
    from_h, from_begin = scratch(steps[1], w_c), scratch(_most_words(steps, arrivals), w_w)
    from_cell, numbers = scratch(len(from_begin), w_l), np.arange(count)
    for t in range(len(steps) - 1):
        first, stop = steps[t], steps[t + 1]
        first_word, stop_word = arrivals[first], arrivals[stop]
        if stop_word > first_word:
            multiply(h, sources[first_word:stop_word], w_w, from_begin)
            for m in range(first_word, stop_word):
                word, slot, begin = words[m], m - first_word, sources[m]
                for j in range(0, width, LANES):
                    n, j_f, j_g = width - j, second + j, third + j
                    i = sigmoid(load(x_w, word, j, n) + load(from_begin, slot, j, n))
                    f = sigmoid(load(x_w, word, j_f, n) + load(from_begin, slot, j_f, n))
                    g = tanh(load(x_w, word, j_g, n) + load(from_begin, slot, j_g, n))
                    store(c_w, m, j, n, f * load(c, begin, j, n) + i * g)  # (10)
                    if keep:
                        store(word_gates, m, j, n, i)
                        store(word_gates, m, j_f, n, f)
                        store(word_gates, m, j_g, n, g)
            multiply(c_w, numbers[first_word:stop_word], w_l, from_cell)
        multiply(h, previous[first:stop], w_c, from_h)
        for k in range(first, stop):
            row, slot, before = rows[k], k - first, previous[k]
            for j in range(0, width, LANES):
                n, j_f, j_o, j_g = width - j, second + j, third + j, fourth + j
                i = sigmoid(load(x_c, row, j, n) + load(from_h, slot, j, n))
                g = tanh(load(x_c, row, j_g, n) + load(from_h, slot, j_g, n))
                if arrivals[k] == arrivals[k + 1]:
                    f = sigmoid(load(x_c, row, j_f, n) + load(from_h, slot, j_f, n))
                    cell = f * load(c, before, j, n) + i * g  # (5)
                else:
                    total = gate_exp(i)
                    cell, x = total * g, load(x_c, row, linking + j, n)
                    for m in range(arrivals[k], arrivals[k + 1]):
                        link = sigmoid(x + load(from_cell, m - first_word, j, n))  # (11)
                        weight = gate_exp(link)
                        total, cell = total + weight, cell + weight * load(c_w, m, j, n)
                        if keep:
                            store(links, m, j, n, link)
                    # (12) has no forget gate, so its place keeps the softmax's sum.
                    cell, f = cell / total, total
                store(c, row, j, n, cell)
                if keep:
                    store(gates, k, j, n, i)
                    store(gates, k, j_f, n, f)
                    store(gates, k, j_g, n, g)
            # A loop of its own, as a CPU overlaps the turns of a short loop better.
            for j in range(0, width, LANES):
                n, j_o = width - j, third + j
                o = sigmoid(load(x_c, row, j_o, n) + load(from_h, slot, j_o, n))
                store(h, row, j, n, o * tanh(load(c, row, j, n)))  # (6)
                if keep:
                    store(gates, k, j_o, n, o)
    return h, c, c_w, gates, word_gates, links


@inline
def _through_cell(d_cell: Vector, i: Vector, f: Vector, g: Vector, before: Vector) -> tuple:
    """The gradients of the sums inside i, f and g, for cell = f * before + i * g."""
    return d_cell * g * i * (1 - i), d_cell * before * f * (1 - f), d_cell * i * (1 - g * g)


@kernel
def backward(
    d_h: Floats,
    transposed: tuple[Packed, ...],
    plan: tuple[Ints, ...],
    state: tuple[Floats, ...],
    gradients: tuple[Floats, ...],
) -> None:
    """Fill `gradients`, those of x_c, x_w and the sums inside (11). `d_h` is used up."""
    steps, rows, previous, arrivals, words, sources = plan
    _, c, c_w, gates, word_gates, links = state
    d_x_c, d_x_w, d_links = gradients
    w_c, w_w, w_l = transposed
    width = c.shape[1]
    second, third, fourth = width, 2 * width, 3 * width
    back = scratch(max(steps[1], _most_words(steps, arrivals)), w_c)
    d_c, d_c_w = np.zeros_like(c), np.empty_like(c_w)
    numbers = np.arange(len(words))
    for t in range(len(steps) - 2, -1, -1):
        first, stop = steps[t], steps[t + 1]
        for k in range(first, stop):
            row, before = rows[k], previous[k]
            for j in range(0, width, LANES):
                n, j_f, j_o, j_g = width - j, second + j, third + j, fourth + j
                i, f = load(gates, k, j, n), load(gates, k, j_f, n)
                o, g = load(gates, k, j_o, n), load(gates, k, j_g, n)
                cell, d_hidden = load(c, row, j, n), load(d_h, row, j, n)
                squashed, d_x = tanh(cell), filled(0)
                d_cell = load(d_c, row, j, n) + d_hidden * o * (1 - squashed * squashed)
                if arrivals[k] == arrivals[k + 1]:
                    d_i, d_f, d_g = _through_cell(d_cell, i, f, g, load(c, before, j, n))
                    _add(d_c, before, j, n, d_cell * f)
                else:
                    # In a softmax-weighted mean, a gate's gradient is weight * (its value - mean).
                    d_cell, d_f = d_cell / f, filled(0)
                    share = d_cell * gate_exp(i)
                    d_i, d_g = share * (g - cell) * i * (1 - i), share * (1 - g * g)
                    for m in range(arrivals[k], arrivals[k + 1]):
                        link = load(links, m, j, n)
                        share = d_cell * gate_exp(link)
                        d_link = share * (load(c_w, m, j, n) - cell) * link * (1 - link)
                        store(d_c_w, m, j, n, share)
                        store(d_links, m, j, n, d_link)
                        d_x = d_x + d_link
                store(d_x_c, row, j, n, d_i)
                store(d_x_c, row, j_f, n, d_f)
                store(d_x_c, row, j_o, n, d_hidden * squashed * o * (1 - o))
                store(d_x_c, row, j_g, n, d_g)
                if d_x_c.shape[1] > 4 * width:
                    store(d_x_c, row, 4 * width + j, n, d_x)
        multiply(d_x_c, rows[first:stop], w_c, back)
        for k in range(first, stop):
            for j in range(0, width, LANES):
                _add(d_h, previous[k], j, width - j, load(back, k - first, j, LANES))
        first_word, stop_word = arrivals[first], arrivals[stop]
        if stop_word > first_word:
            multiply(d_links, numbers[first_word:stop_word], w_l, back)
            for m in range(first_word, stop_word):
                word, begin = words[m], sources[m]
                for j in range(0, width, LANES):
                    n, j_f, j_g = width - j, second + j, third + j
                    d_cell = load(d_c_w, m, j, n) + load(back, m - first_word, j, n)
                    i, f = load(word_gates, m, j, n), load(word_gates, m, j_f, n)
                    g = load(word_gates, m, j_g, n)
                    d_i, d_f, d_g = _through_cell(d_cell, i, f, g, load(c, begin, j, n))
                    store(d_x_w, word, j, n, d_i)
                    store(d_x_w, word, j_f, n, d_f)
                    store(d_x_w, word, j_g, n, d_g)
                    _add(d_c, begin, j, n, d_cell * f)
            multiply(d_x_w, words[first_word:stop_word], w_w, back)
            for m in range(first_word, stop_word):
                for j in range(0, width, LANES):
                    _add(d_h, sources[m], j, width - j, load(back, m - first_word, j, LANES))
