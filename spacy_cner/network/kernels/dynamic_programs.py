"""The CRF's dynamic programs. Every sequence is taken to stand between two O tags (tag 0)."""

import numpy as np
from numpy.typing import NDArray

from spacy_cner.network.kernels.simd import Floats, Ints, inline, kernel

Doubles = NDArray[np.float64]


@kernel
def viterbi(scores: Floats, transitions: Floats, path: Ints) -> None:
    """Fill `path` with the tags that maximise (16)."""
    size, tags = scores.shape
    came_from = np.zeros((size, tags), np.int16)
    best = np.full(tags, -np.inf, np.float32)
    best[0] = 0
    reached, origin = np.empty(tags, np.float32), np.zeros(tags, np.int32)
    for t in range(size):
        reached[:] = -np.inf
        for i in range(tags):
            for j in range(tags):
                score = best[i] + transitions[i, j]
                origin[j] = i if score > reached[j] else origin[j]
                reached[j] = max(score, reached[j])
        for j in range(tags):
            best[j] = reached[j] + scores[t, j]
            came_from[t, j] = origin[j]
        best -= best.max()  # keeps single precision exact enough over any length
    tag = int(np.argmax(best + transitions[:, 0]))
    for t in range(size - 1, -1, -1):
        path[t] = tag
        tag = int(came_from[t, tag])


@inline
def _step(vector: Doubles, matrix: Doubles, out: Doubles) -> None:
    out[:] = 0
    for i in range(len(vector)):
        for j in range(len(out)):
            out[j] += vector[i] * matrix[i, j]


@kernel
def forward_backward(
    scores: Floats, transitions: Floats, pairs: Doubles, path: Ints, onward: Doubles
) -> float:
    """Return the log of (17)'s denominator, and overwrite `scores` with each tag's probability.

    If `pairs` has rows, the expected count of each transition is added to it. If `path` has,
    onward[t] becomes the probability of path[t + 1] given path[t].
    """
    size, tags = scores.shape
    moves = np.exp(transitions.astype(np.float64))
    moves_back = moves.T.copy()
    # Probabilities, not logs, each row rescaled to sum to one: one exp a tag, none a transition.
    alpha = np.zeros((size + 1, tags), np.float32)
    alpha[0, 0] = 1
    beta, ahead = moves[:, 0].copy(), np.empty(tags)
    log_total = 0.0
    for t in range(size):
        peak = scores[t].max()
        _step(alpha[t], moves, ahead)
        for j in range(tags):
            # The floor keeps a legal but hopeless path from underflowing to no path at all.
            barred = scores[t, j] == -np.inf
            scores[t, j] = 0 if barred else np.exp(max(scores[t, j] - peak, np.float32(-60)))
            ahead[j] *= scores[t, j]
        total: float = ahead.sum()
        for j in range(tags):
            alpha[t + 1, j] = ahead[j] / total
        log_total += peak + np.log(total)
    total = (alpha[size] * beta).sum()
    log_total += np.log(total)
    beta /= total
    if len(pairs):
        pairs[:, 0] += alpha[size] * beta
    for t in range(size - 1, -1, -1):
        for j in range(tags):
            ahead[j] = scores[t, j] * beta[j]
            scores[t, j] = alpha[t + 1, j] * beta[j]
        _step(ahead, moves_back, beta)
        if len(path) and t:
            onward[t - 1] = moves[path[t - 1], path[t]] * ahead[path[t]] / beta[path[t - 1]]
        total = 0.0
        for i in range(tags):
            total += alpha[t, i] * beta[i]
        for i in range(len(pairs)):
            weight = alpha[t, i] / total
            for j in range(tags):
                pairs[i, j] += weight * moves[i, j] * ahead[j]
        for i in range(tags):
            beta[i] /= total
    return log_total
