"""How a candidate stands among the others of its mention, given a first probability for each."""

import numpy as np
from scipy.sparse import csr_array

from spacy_cner.linking.alignment import Alignment, fill_credits
from spacy_cner.linking.catalogue import Candidates
from spacy_cner.linking.search import values_at
from spacy_cner.linking.words import Floats, Ints
from spacy_cner.network.kernels.compiling import kernel

_WIDTH = 17


def rivals_of(candidates: Candidates, chances: Floats, together: csr_array) -> Floats:
    """Each pair's features. `together` says how often each name was given with each other."""
    words, names = candidates.words, candidates.names
    found = np.zeros((len(names), _WIDTH), np.float32)
    chances = chances.astype(np.float32)
    _rivals(words, words.bounds(), chances, candidates.groups, candidates.layers, found)
    likely = csr_array(
        (chances, (words.rows, names)), (len(words.mentions.starts) - 1, together.shape[0])
    )
    return np.column_stack([found, values_at(likely @ together, words.rows, names)])


@kernel
def _rivals(
    words: Alignment, bounds: Ints, chances: Floats, groups: Ints, layers: Ints, found: Floats
) -> None:
    for row in range(len(bounds) - 1):
        first, count = bounds[row], bounds[row + 1] - bounds[row]
        a, b = words.mentions.starts[row], words.mentions.starts[row + 1]
        weights, credits = words.mentions.weights[a:b], np.zeros((count, b - a), np.float32)
        sizes, left = np.zeros(count), np.zeros(b - a)
        for c in range(count):
            fill_credits(words, first + c, credits[c])
            for j in range(b - a):
                sizes[c] += weights[j] * credits[c, j]
        for c in range(count):
            own = chances[first + c]
            rank = best = total = layer = overlap = overlaps = wider = narrower = same = 0.0
            category = subcategory = 0.0
            for j in range(b - a):
                left[j] = words.mentions.sources[a + j] == j
            for other in range(count):
                chance = chances[first + other]
                if other == c:
                    continue
                rank += chance > own
                best, total = max(best, chance), total + chance
                if layers[first + other] != layers[first + c]:
                    continue
                layer += chance
                category += chance * (groups[first + other, 0] == groups[first + c, 0])
                subcategory += chance * (groups[first + other, 1] == groups[first + c, 1])
                shared = 0.0
                for j in range(b - a):
                    shared += weights[j] * min(credits[c, j], credits[other, j])
                    left[j] *= 1 - chance * credits[other, j]
                mine, theirs = shared / (sizes[c] + 1e-3), shared / (sizes[other] + 1e-3)
                overlap, overlaps = max(overlap, chance * mine), overlaps + chance * mine * theirs
                if mine > 0.9 and theirs > 0.9:
                    same = max(same, chance)
                elif mine > 0.9:
                    wider = max(wider, chance)
                elif theirs > 0.9:
                    narrower = max(narrower, chance)
            new = rest = 0.0
            for j in range(b - a):
                new += weights[j] * left[j] * credits[c, j]
                rest += weights[j] * left[j] * (1 - credits[c, j])
            standing = (
                1.0 * own, rank, best, total, layer, overlap, overlaps, wider, narrower, same,
                category, subcategory, new, new / (sizes[c] + 1e-3), rest,
                own / (own + best + 1e-6), own / (own + overlaps + 1e-6),
            )  # fmt: skip
            for k in range(_WIDTH):
                found[first + c, k] = standing[k]
