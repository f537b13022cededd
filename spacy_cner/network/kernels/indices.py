"""Where things lie in a batch: the order of a walk, and the matches over each character."""

import numpy as np

from spacy_cner.network.kernels.compiling import Floats, Ints, kernel

FIRST, MIDDLE, LAST = 0, 1, 2


@kernel
def _grouped(keys: Ints, size: int) -> tuple[Ints, Ints]:
    """A counting sort: order[edges[key] : edges[key + 1]] are the places of each key, in turn."""
    edges, order = np.zeros(size + 2, np.int64), np.empty(len(keys), np.int64)
    for key in keys:
        edges[key + 2] += 1
    for key in range(size):
        edges[key + 2] += edges[key + 1]
    for place, key in enumerate(keys):
        order[edges[key + 1]] = place
        edges[key + 1] += 1
    return edges[:-1], order


@kernel
def walk(lengths: Ints, words: Ints, reverse: bool) -> tuple[Ints, ...]:
    """The fields of `batch.Plan`, for windows of `lengths`, and rows of (first, last, ...)."""
    size, longest = 0, 0
    for length in lengths:
        size, longest = size + length, max(longest, length)
    step, row = np.empty(size, np.int64), 0
    for length in lengths:
        for t in range(length):
            step[row + t] = length - 1 - t if reverse else t
        row += length
    steps, rows = _grouped(step, longest)
    previous, visit = np.empty(size, np.int64), np.empty(size, np.int64)
    for k, row in enumerate(rows):
        previous[k], visit[row] = size if step[row] == 0 else row + (1 if reverse else -1), k
    targets, sources = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    for m in range(len(words)):
        targets[m] = visit[words[m, 0 if reverse else 1]]
    arrivals, order = _grouped(targets, size)
    for m, word in enumerate(order):
        sources[m] = words[word, 1 if reverse else 0]
    return steps, rows, previous, arrivals, order, sources


@kernel
def covering(words: Ints, size: int, usages: int) -> tuple[Ints, Ints, Floats]:
    """For each character of each match: its row, its key by (label, place in the match, usage),
    and one over the root of the number of matches there.
    """
    total, counts = 0, np.zeros(size, np.float32)
    for m in range(len(words)):
        total += words[m, 1] - words[m, 0] + 1
    rows, keys, at = np.empty(total, np.int64), np.empty(total, np.int64), 0
    for m in range(len(words)):
        first, last, label, usage = words[m, 0], words[m, 1], words[m, 3], words[m, 4]
        for row in range(first, last + 1):
            place = FIRST if row == first else LAST if row == last else MIDDLE
            rows[at], keys[at] = row, (3 * label + place) * usages + usage
            counts[row] += 1
            at += 1
    scales = np.empty(total, np.float32)
    for at in range(total):
        scales[at] = 1 / np.sqrt(counts[rows[at]])
    return rows, keys, scales


@kernel
def rows_of(keys: Ints, wanted: Ints) -> Ints:
    """Each wanted key's place among the sorted `keys` plus one, or 0 if it is not there."""
    rows = np.zeros(len(wanted), np.int64)
    left = len(keys)
    # All the searches halve together, with no branch, so that their reads overlap.
    while left > 1:
        half = left // 2
        for i in range(len(wanted)):
            rows[i] += half * (keys[rows[i] + half] <= wanted[i])
        left -= half
    for i in range(len(wanted) if left else 0):
        rows[i] = (rows[i] + 1) * (keys[rows[i]] == wanted[i])
    return rows
