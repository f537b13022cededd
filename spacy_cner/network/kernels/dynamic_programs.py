"""The CRF's dynamic programs. Every sequence is taken to stand between two O tags (tag 0).

Rows of tags are padded to whole vectors with barred ones. Forward-backward works in probabilities,
rescaled at each unit, which takes one exp a tag and none a transition.
"""

import numpy as np

from spacy_cner.network.kernels.activations import floored_exp
from spacy_cner.network.kernels.compiling import Floats, Ints, inline, kernel
from spacy_cner.network.kernels.lanes import (
    LANES,
    Vector,
    aligned,
    filled,
    lane_max,
    lane_sum,
    larger,
    load,
    store,
)
from spacy_cner.network.tags import BEGIN, INSIDE, LAST, OUTSIDE, UNIT

# Keeps a legal but hopeless path from underflowing to no path at all.
_LEAST = 1e-18


@inline
def _padded(rows: Floats, padding: float) -> Floats:
    out, width = aligned(*rows.shape), rows.shape[1]
    for t in range(len(rows)):
        store(out, t, out.shape[1] - LANES, LANES, filled(padding))
        for j in range(0, width, LANES):
            store(out, t, j, width - j, load(rows, t, j, width - j))
    return out


@kernel
def weights_of(transitions: Floats) -> tuple[Floats, ...]:
    """The transitions' scores, their exponentials, and those transposed."""
    moves = np.exp(transitions)
    return _padded(transitions, -np.inf), _padded(moves, 0), _padded(moves.T.copy(), 0)


@inline
def _viterbi(scores: Floats, transitions: Floats) -> Ints:
    """The tags that maximise (16)."""
    size, tags = len(scores), len(transitions)
    best, path = aligned(size + 1, tags), np.empty(size, np.int64)
    best[0], best[0, 0], peak = -np.inf, 0, np.float32(0)
    for t in range(size):
        most = filled(-np.inf)
        for j in range(0, tags, LANES):
            # There are 4n + 1 tags. Two chains of maxima take half as long as one.
            even, odd = best[t, 0] + load(transitions, 0, j, LANES), filled(-np.inf)
            for i in range(1, tags, 2):
                odd = larger(odd, best[t, i] + load(transitions, i, j, LANES))
                even = larger(even, best[t, i + 1] + load(transitions, i + 1, j, LANES))
            # Taking off the peak keeps single precision exact enough over any length.
            reached = larger(even, odd) + load(scores, t, j, LANES) - peak
            store(best, t + 1, j, LANES, reached)
            most = larger(most, reached)
        peak = lane_max(most)
    tag = 0
    for t in range(size - 1, -1, -1):
        following, top = tag, np.float32(-np.inf)
        for i in range(tags):
            score = best[t + 1, i] + transitions[i, following]
            if score > top:
                tag = i
                top = score
        path[t] = tag
    return path


@inline
def _product(rows: Floats, t: int, moves: Floats, j: int) -> Vector:
    """One vector of rows[t] @ moves."""
    even, odd = rows[t, 0] * load(moves, 0, j, LANES), filled(0)
    for i in range(1, len(moves), 2):
        odd = odd + rows[t, i] * load(moves, i, j, LANES)
        even = even + rows[t, i + 1] * load(moves, i + 1, j, LANES)
    return even + odd


@inline
def _rescale(rows: Floats, t: int, total: float, least: float) -> None:
    for j in range(0, rows.shape[1], LANES):
        store(rows, t, j, LANES, larger(load(rows, t, j, LANES) * (1 / total), least))


@kernel
def _forward_backward(scores: Floats, moves: Floats, moves_back: Floats) -> tuple[Floats, ...]:
    """alpha, beta, ahead and scales, in which the probability

    of tag j at unit t is alpha[t + 1, j] * beta[t + 1, j], and
    of tag j at unit t, given tag i before it, is moves[i, j] * ahead[t, j] / beta[t, i].
    The log of (17)'s denominator is the sum of scales[0] and of the logs of scales[1].
    """
    size, tags = len(scores), len(moves)
    alpha, beta, ahead = aligned(size + 1, tags), aligned(size + 1, tags), aligned(size, tags)
    scales = np.zeros((2, size + 1), np.float32)
    for t in range(size):
        most = filled(-np.inf)
        for j in range(0, tags, LANES):
            most = larger(most, load(scores, t, j, LANES))
        scales[0, t] = peak = lane_max(most)
        for j in range(0, tags, LANES):
            store(ahead, t, j, LANES, floored_exp(load(scores, t, j, LANES) - peak))
    alpha[0], alpha[0, 0] = 0, 1
    for t in range(size):
        sums = filled(0)
        for j in range(0, tags, LANES):
            reached = _product(alpha, t, moves, j) * load(ahead, t, j, LANES)
            store(alpha, t + 1, j, LANES, reached)
            sums = sums + reached
        scales[1, t] = total = lane_sum(sums)
        _rescale(alpha, t + 1, total, _LEAST)
    for t in range(size, -1, -1):
        sums = filled(0)
        for j in range(0, tags if t < size else 0, LANES):
            store(ahead, t, j, LANES, load(ahead, t, j, LANES) * load(beta, t + 1, j, LANES))
        for j in range(0, tags, LANES):
            back = _product(ahead, t, moves_back, j) if t < size else load(moves_back, 0, j, LANES)
            store(beta, t, j, LANES, back)
            sums = sums + back * load(alpha, t, j, LANES)
        total = lane_sum(sums)
        _rescale(beta, t, total, _LEAST)
        if t < size:
            _rescale(ahead, t, total, 0)
        else:
            scales[1, size] = total
    return alpha, beta, ahead, scales


@kernel
def marginals(scores: Floats, transitions: Floats, offsets: Ints) -> tuple[float, Floats, Floats]:
    """For windows laid end to end: the sum of the logs of (17)'s denominator, each unit's
    probability of each tag, and each window's expected count of each transition.
    """
    (_, moves, moves_back), tags = weights_of(transitions), len(transitions)
    probabilities, pairs = np.empty_like(scores), np.empty((len(offsets) - 1, tags, tags), "f4")
    log_total = 0.0
    for w in range(len(pairs)):
        first, size, own = offsets[w], offsets[w + 1] - offsets[w], pairs[w]
        padded = _padded(scores[first : first + size], -np.inf)
        alpha, beta, ahead, scales = _forward_backward(padded, moves, moves_back)
        for t in range(size + 1):
            log_total += scales[0, t] + np.log(np.float64(scales[1, t]))
        for j in range(0, tags, LANES):
            for t in range(size):
                both = load(alpha, t + 1, j, LANES) * load(beta, t + 1, j, LANES)
                store(probabilities, first + t, j, tags - j, both)
            for i in range(tags):
                sums = filled(0)
                for t in range(size):
                    sums = sums + alpha[t, i] * load(ahead, t, j, LANES)
                store(own, i, j, tags - j, sums * load(moves, i, j, LANES))
        for i in range(tags):
            own[i, 0] += alpha[size, i] * beta[size, i]
    return log_total, probabilities, pairs


@kernel
def likely_spans(scores: Floats, weights: tuple[Floats, ...], least: float) -> np.ndarray:
    """What `Crf.decode` returns.

    A span's probability is that of its first tag, times that of each next tag given the last.
    """
    transitions, moves, moves_back = weights
    padded = _padded(scores, -np.inf)
    path = _viterbi(padded, transitions)
    alpha, beta, ahead, _ = _forward_backward(padded, moves, moves_back)
    found = [(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)][:0]
    for start in range(len(scores)):
        if path[start] == OUTSIDE and alpha[start + 1, 0] * beta[start + 1, 0] > 1 - least:
            continue
        for label in range(len(moves) // 4):
            tag = 4 * label + 1
            before, going, presence, is_best = tag, 1.0, 0.0, True
            for t in range(start, len(scores)):
                opening, closing = (INSIDE, LAST) if t > start else (BEGIN, UNIT)
                opening, closing = tag + opening, tag + closing
                if t > start:
                    going /= beta[t, before]
                    whole = going * moves[before, closing] * ahead[t, closing]
                    going *= moves[before, opening] * ahead[t, opening]
                else:
                    whole = alpha[t + 1, closing] * beta[t + 1, closing]
                    going = alpha[t + 1, opening] * beta[t + 1, opening]
                here = 0.0
                for j in range(tag, tag + 4):
                    here += alpha[t + 1, j] * beta[t + 1, j]
                presence, ends = max(presence, here), is_best and path[t] == closing
                if ends or whole > least:
                    found.append((start + 0.0, t + 1.0, label + 0.0, whole, presence, ends + 0.0))
                before, is_best = opening, is_best and path[t] == opening
                if not (is_best or going > least):
                    break
    table = np.empty((6, len(found)))
    for column, span in enumerate(found):
        for row in range(6):
            table[row, column] = span[row]
    return table
