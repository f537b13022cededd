"""Linking with nothing learned: the few names that together say most of a mention, and no more."""

import numpy as np
from scipy.special import expit

from spacy_cner.linking.alignment import Alignment, fill_credits
from spacy_cner.linking.words import Floats, Ints
from spacy_cner.network.kernels.compiling import kernel

# What counts against a name, in the weight of a common word.
_COSTS = {
    "missing": 0.75,
    "share_missing": 3,
    "skipped": 0.05,
    "jumps": 0.2,
    "turns": 0.2,
    "crossings": 1.5,
    "negated": 2,
}
_LEAST_GAIN = 0.6  # of a name after the first


def _costs(words: Alignment, characters: Alignment) -> Floats:
    """Of two names that say the same, the one in the doctor's own characters costs less."""
    costs = 0.4 * (1 - characters.measure("share_matched") + characters.measure("share_missing"))
    for name, cost in _COSTS.items():
        costs += cost * words.measure(name)
    return costs


def chances_of(words: Alignment, characters: Alignment, covering: Floats) -> Floats:
    """The probability that each name is right, given what `cover` made of them."""
    turn, _, lead, unexplained = covering.T
    says_more = words.measure("worst_missing") > 0.5
    contradicts = says_more & (words.measure("nearby") > 0.5)  # as 1型糖尿病 does 2型糖尿病
    same = (words.measure("share_matched") > 0.999) & (characters.measure("missing") == 0)
    return expit(
        np.where(turn > 0, 0.7, -1)
        - 0.5 * (turn > 1)
        + 1.2 * np.minimum(lead, 1)
        + same
        - 0.4 * np.log1p(unexplained)
        - says_more
        - 0.5 * contradicts
        - 5 * words.measure("share_missing")
        - 0.5 * characters.measure("share_missing")
        - 0.3 * words.measure("jumps") * (1 + (turn > 1))
        - 0.5 * words.measure("crossings")
        - 3 * words.measure("negated")
    )


def gains_of(words: Alignment, characters: Alignment) -> Floats:
    return words.measure("matched") - _costs(words, characters)


def cover(words: Alignment, characters: Alignment, layers: Ints) -> Floats:
    """Choose names one by one, each for what it adds to those before it.

    A tumour has a site and a morphology, so each of these `layers` covers the mention anew.
    Returns a pair's turn (0 if not chosen), gain, lead over its best rival, and the weight that no
    chosen name accounts for in its clauses.
    """
    found = np.zeros((len(layers), 4), np.float32)
    _cover(words, words.bounds(), _costs(words, characters), layers, found)
    return found


@kernel
def _cover(words: Alignment, bounds: Ints, costs: Floats, layers: Ints, found: Floats) -> None:
    mentions = words.mentions
    for row in range(len(bounds) - 1):
        first, count = bounds[row], bounds[row + 1] - bounds[row]
        a, b = mentions.starts[row], mentions.starts[row + 1]
        weights, clauses = mentions.weights[a:b], mentions.clauses[a:b]
        credits = np.zeros((count, b - a), np.float32)
        for c in range(count):
            fill_credits(words, first + c, credits[c])
        covered, gains = np.zeros((2, b - a), np.float32), np.zeros(count, np.float32)
        settled = np.zeros(count, np.float32)
        for turn in range(1, count + 1):
            best = -1
            for c in range(count):
                gains[c] = -costs[first + c]
                for j in range(b - a):
                    gains[c] += weights[j] * max(0, credits[c, j] - covered[layers[first + c], j])
                if not found[first + c, 0] and (best < 0 or gains[c] > gains[best]):
                    best = c
            if turn > 1 and gains[best] < _LEAST_GAIN:
                break
            # A name that would have added mostly the same words has lost to this one.
            layer, lead = layers[first + best], 3.0
            for c in range(count):
                if c == best or found[first + c, 0] or layers[first + c] != layer:
                    continue
                shared = 0.0
                for j in range(b - a):
                    both = min(credits[c, j], credits[best, j])
                    shared += weights[j] * max(0, both - covered[layer, j])
                if shared > 0.5 * (gains[c] + costs[first + c]):
                    lead = min(lead, gains[best] - gains[c])
                    if not settled[c]:
                        settled[c] = 1
                        found[first + c, 1], found[first + c, 2] = gains[c], gains[c] - gains[best]
            found[first + best, 0], found[first + best, 1] = turn, gains[best]
            found[first + best, 2] = lead
            for j in range(b - a):
                covered[layer, j] = max(covered[layer, j], credits[best, j])
        for c in range(count):
            if not settled[c] and not found[first + c, 0]:
                found[first + c, 1], found[first + c, 2] = gains[c], min(0, gains[c] - _LEAST_GAIN)
            low, high = 1 << 60, -1  # the clauses that the name matches in
            for j in range(b - a):
                if credits[c, j] and weights[j] > 0.5:
                    low, high = min(low, clauses[j]), max(high, clauses[j])
            for j in range(b - a):
                if mentions.sources[a + j] == j and low <= clauses[j] <= high:
                    found[first + c, 3] += weights[j] * (1 - max(covered[0, j], covered[1, j]))
