"""The whole lattice network as one kernel, for inference. `network/compiled.py` gives its weights.

One call costs a short line almost nothing in Python, and lets a thread work through a batch
without waiting for Python's lock.
"""

import numpy as np

from spacy_cner.network.kernels.compiling import Floats, Ints, inline, kernel
from spacy_cner.network.kernels.indices import covering, rows_of, walk
from spacy_cner.network.kernels.lanes import LANES, filled, lane_sum, load, store
from spacy_cner.network.kernels.matmul import Packed, affine, product_plus
from spacy_cner.network.kernels.recurrence import forward


@inline
def _add_row(out: Floats, row: int, column: int, table: Floats, source: int, scale: float) -> None:
    width = table.shape[1]
    for j in range(0, width, LANES):
        total = load(out, row, column + j, width - j) + scale * load(table, source, j, width - j)
        store(out, row, column + j, width - j, total)


@kernel
def _put(out: Floats, column: int, table: Floats, rows: Ints) -> int:
    """Copy table[rows] into `out`, from a column on. Returns the column after them."""
    width = table.shape[1]
    for row in range(len(out)):
        source = rows[row]
        for j in range(0, width, LANES):
            store(out, row, column + j, width - j, load(table, source, j, width - j))
    return column + width


@kernel
def _add_normalised(out: Floats, layer: Floats, share: float) -> None:
    """out += share * layer_norm(layer)."""
    width = out.shape[1]
    for row in range(len(out)):
        sums, squares = filled(0), filled(0)
        for j in range(0, width, LANES):
            x = load(layer, row, j, width - j)
            sums, squares = sums + x, squares + x * x
        mean = lane_sum(sums) / np.float32(width)
        variance = max(lane_sum(squares) / np.float32(width) - mean * mean, np.float32(0))
        scale = share / np.sqrt(variance + np.float32(1e-5))
        for j in range(0, width, LANES):
            x = (load(layer, row, j, width - j) - mean) * scale
            store(out, row, j, width - j, load(out, row, j, width - j) + x)


@kernel
def _taken(table: Floats, rows: Ints) -> Floats:
    out = np.empty((len(rows), table.shape[1]), np.float32)
    _put(out, np.int64(0), table, rows)
    return out


@kernel
def _lstm(x: Floats, w_c: Packed, plan: tuple[Ints, ...]) -> Floats:
    return forward(x, x, (w_c, w_c, w_c), plan, x.shape[1] // 4, np.bool_(False))[0][:-1]


@kernel
def _elmo(chars: Ints, plan: tuple[Ints, ...], weights: tuple) -> Floats:
    """One direction of (14) and (15)."""
    keys, vectors, projected, w_lower, project, w_upper, shares, projection = weights
    rows = rows_of(keys, chars)
    lower = _lstm(_taken(projected, rows), w_lower, plan)
    upper = _lstm(affine(lower, *project), w_upper, plan)
    for row in range(len(rows)):
        _add_row(upper, row, 0, lower, row, 1)
    mixed = np.zeros_like(lower)
    for depth, layer in enumerate((_taken(vectors, rows), lower, upper)):
        _add_normalised(mixed, layer, shares[depth])
    return affine(mixed, *projection)


@kernel
def _rows_where(rows: Ints, arrivals: Ints, words_end: bool) -> Ints:
    """The rows of the visits at which words end, or of the others."""
    found, count = np.empty_like(rows), 0
    for k in range(len(rows)):
        found[count] = rows[k]
        count += (arrivals[k + 1] > arrivals[k]) == words_end
    return found[:count]


@inline
def _scores(bigrams: Ints, chars: Ints, lengths: Ints, words: Ints, weights: tuple) -> Floats:
    (char_keys, bigram_keys, bigram_vectors), elmo, matches, lattice, emit = weights
    inputs, width, word_tables, directions = lattice
    size, in_order = len(chars), np.arange(len(chars))
    x = np.zeros((size, inputs), np.float32)
    column = _put(x, np.int64(0), bigram_vectors, rows_of(bigram_keys, bigrams))
    for index in range(2 if column + matches.shape[1] < inputs else 0):
        plan = walk(lengths, words[:0], index == 1)
        column = _put(x, column, _elmo(chars, plan, elmo[index]), in_order)
    rows, keys, scales = covering(words, size, len(word_tables[2]))
    for at, row in enumerate(rows):
        _add_row(x, row, column, matches, keys[at], scales[at])

    x_words = np.zeros((len(words), word_tables[0].shape[1]), np.float32)
    for index, table in enumerate(word_tables):
        for m in range(len(words)):
            _add_row(x_words, m, 0, table, words[m, 2 + index], 1)
    h, char_rows = np.empty((size, 2 * width), np.float32), rows_of(char_keys, chars)
    x_c = np.empty((size, 4 * width), np.float32)
    for index, (projections, project_words, recurrent) in enumerate(directions):
        plan = walk(lengths, words, index == 1)
        _, visited, _, arrivals, _, _ = plan
        for ends_words, (packed, by_char) in enumerate(projections):
            own = _rows_where(visited, arrivals, ends_words == 1)
            product_plus(x, own, packed, by_char, char_rows, x_c)
        x_w = affine(x_words, *project_words)
        states = forward(x_c, x_w, recurrent, plan, width, np.bool_(False))
        _put(h, index * width, states[0], in_order)
    return affine(h, *emit)


@kernel
def tag_scores(
    bigrams: Ints, chars: Ints, lengths: Ints, words: Ints, weights: tuple, at_once: int
) -> Floats:
    """Each character's score for each tag. ELMo and the matches count only where the lattice's
    inputs have room for them. Windows go through in groups of about `at_once` characters.
    """
    scores = np.empty((len(chars), weights[-1][1].shape[1]), np.float32)
    window = start = word = 0
    while window < len(lengths):
        first_window, first_word, end = window, word, start
        while window < len(lengths) and end - start < at_once:
            window, end = window + 1, end + lengths[window]
        while word < len(words) and words[word, 0] < end:
            word += 1
        own, part = words[first_word:word].copy(), slice(start, end)
        for m in range(len(own)):
            own[m, 0], own[m, 1] = own[m, 0] - start, own[m, 1] - start
        found = _scores(bigrams[part], chars[part], lengths[first_window:window], own, weights)
        _put(scores[part], np.int64(0), found, np.arange(end - start))
        start = end
    return scores
