"""A sparse linear model of the ways in which a mention and a name differ.

It learns, for instance, that 息肉 against 病损 is free and that 左 against 双 is not. It has two
heads: a logistic one for whether a name is right, and a softmax one for which name is.
"""

from collections.abc import Sequence

import numpy as np

from spacy_cner.linking.alignment import Alignment, fill_credits, places_of, uncounted
from spacy_cner.linking.catalogue import Candidates
from spacy_cner.linking.likeness import cover
from spacy_cner.linking.words import Floats, Ints
from spacy_cner.network.kernels.compiling import kernel

SIZE = 1 << 21
HEADS = 2
BIAS = -4.0  # of the logistic head, as few candidates are right
EPOCHS, RATES = 2, (0.09, 0.13)
_PARTS = 4  # groups of features: measures, identity, words and characters
_CROSSED = 12  # units of each kind that are crossed with others
_STEPS = np.array([1, 2, 10, 10, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2], np.float32)

type Described = tuple[Alignment, Alignment, Ints, int]


def _described(found: Candidates, covering: Floats) -> Described:
    """The alignments, each pair's traits, and a bound on the features of one pair.

    The traits are the code's groups, the name, and then measures in steps.
    """
    words, chars = found.words, found.characters
    measures = [
        words.measures[:, : len(_STEPS)] * _STEPS,
        chars.measures[:, :9] * _STEPS[:9],
        covering * np.array([1, 1, 2, 1], np.float32),
        found.cosines * 10,
    ]
    steps = np.clip(np.ceil(np.column_stack(measures)), -12, 12).astype(np.int64)
    mention = sum(np.diff(each.mentions.starts).max(initial=0) for each in (words, chars))
    name = sum(each.lengths().max(initial=0) for each in (words, chars))
    most = int(100 + 2 * _CROSSED * (_CROSSED + 2) + 5 * mention + 3 * name)
    return words, chars, np.column_stack([found.groups, steps]), most


def score(weights: Floats, found: Candidates, covering: Floats) -> Floats:
    """What each group of features adds to each head: (pairs, HEADS, groups)."""
    scores = np.zeros((len(found.names), HEADS, _PARTS), np.float32)
    _score(weights, _described(found, covering), scores)
    return scores


def train(folds: Sequence[Candidates], right: Sequence[Floats]) -> Floats:
    """Train a model without each fold, and a last with all: (SIZE, folds + 1, HEADS).

    They lie side by side and share their features, so all of them cost little more than one.
    """
    shape = SIZE, (len(folds) + 1) * HEADS
    weights, squares = np.zeros(shape, np.float32), np.full(shape, 0.3, np.float32)
    rates = np.tile(np.array(RATES, np.float32), len(folds) + 1)
    described = [_described(f, cover(f.words, f.characters, f.layers)) for f in folds]
    bounds = [words.bounds() for words, *_ in described]
    order = [(fold, row) for fold, each in enumerate(bounds) for row in range(len(each) - 1)]
    random = np.random.default_rng(0)
    for _ in range(EPOCHS):
        for fold, row in random.permutation(order):
            first, last = bounds[fold][row : row + 2]
            _learn(weights, squares, rates, fold, described[fold], first, right[fold][first:last])
    return weights.reshape(SIZE, -1, HEADS)


@uncounted
def _mix(a: int, b: int) -> int:
    mixed = (a * 1_000_003 + b) * -0x61C8864680B583EB
    return mixed ^ (mixed >> 29)


@uncounted
def _identify(
    words: Alignment, characters: Alignment, pair: int, traits: Ints, out: Ints, n: int
) -> int:
    """Add to `out`, from `n`, the features that hold for one name or group of codes."""
    row = words.rows[pair]
    for k in range(3):
        out[n] = _mix(300 + k, traits[k])
        n += 1
        for j in range(words.mentions.starts[row], words.mentions.starts[row + 1]):
            out[n] = _mix(_mix(310 + k, traits[k]), words.mentions.units[j])
            n += 1
    units = characters.mentions.units
    for j in range(characters.mentions.starts[row] + 1, characters.mentions.starts[row + 1]):
        out[n] = _mix(_mix(traits[2], units[j]), units[j - 1])
        n += 1
    return n


@uncounted
def _contrast(
    found: Alignment, pair: int, group: int, salt: int, out: Ints, n: int, credits: Floats
) -> int:
    """Add to `out`, from `n`, the features of what matches and what does not."""
    a, b = found.mentions.starts[found.rows[pair]], found.mentions.starts[found.rows[pair] + 1]
    mention, sources = found.mentions.units[a:b], found.mentions.sources[a:b]
    clauses = found.mentions.clauses[a:b]
    name = found.names.units[found.names.starts[found.forms[pair]] :]
    places = places_of(found, pair)
    fill_credits(found, pair, credits)
    low, high, lacking, spare = 1 << 60, -1, 0, 0
    for i in range(len(places)):
        if places[i] < 0:
            lacking = _mix(lacking, name[i])
            out[n] = _mix(salt + 1, name[i])
            out[n + 1] = _mix(_mix(salt + 2, name[i]), name[i - 1] if i else 0)
            out[n + 2] = _mix(_mix(salt + 3, name[i]), name[i + 1] if i + 1 < len(places) else 0)
            n += 3
        else:
            low, high = min(low, clauses[places[i]]), max(high, clauses[places[i]])
            out[n] = _mix(_mix(salt + 4, name[i]), mention[sources[places[i]]])
            n += 1
    crossed = 0
    for j in range(b - a):
        if sources[j] != j or (high >= 0 and not low <= clauses[j] <= high):
            continue
        if j and (credits[j] > 0) != (credits[j - 1] > 0):  # an edge of the match
            begins = credits[j] > 0
            out[n] = _mix(salt + 5 + begins, mention[j - begins])
            out[n + 1] = _mix(_mix(salt + 7 + begins, mention[j]), mention[j - 1])
            n += 2
        if credits[j] == 1 or crossed == _CROSSED:
            continue
        crossed += 1
        spare = _mix(spare, mention[j])
        out[n] = _mix(salt + 11, mention[j])
        out[n + 1] = _mix(_mix(salt + 12, lacking), mention[j])
        n += 2
        for i in range(min(len(places), _CROSSED)):
            if places[i] < 0:
                out[n] = _mix(_mix(salt + 13, name[i]), mention[j])
                n += 1
    out[n], out[n + 1] = _mix(salt + 14, lacking), _mix(salt + 15, spare)
    out[n + 2] = _mix(_mix(salt + 16, lacking), spare)
    out[n + 3] = _mix(_mix(salt + 17, lacking), group)
    return n + 4


@uncounted
def _features(
    described: Described, pair: int, part: int, out: Ints, n: int, credits: Floats
) -> int:
    """Add one group of a pair's hashed features to `out` from `n`, and return where they end."""
    words, characters, traits, _ = described
    end = n
    if part == 0:
        for k in range(3, traits.shape[1]):
            out[end] = _mix(k, traits[pair, k])
            end += 1
    elif part == 1:
        end = _identify(words, characters, pair, traits[pair], out, n)
    else:
        found = words if part == 2 else characters
        end = _contrast(found, pair, traits[pair, 0], 100 * part, out, n, credits)
    for k in range(n, end):
        out[k] &= SIZE - 1
    return end


@kernel
def _score(weights: Floats, described: Described, scores: Floats) -> None:
    out, credits = np.empty(described[3], np.int64), np.empty(described[3], np.float32)
    for pair in range(len(scores)):
        for part in range(_PARTS):
            logistic = softmax = 0.0
            for k in range(_features(described, pair, part, out, np.int64(0), credits)):
                logistic += weights[out[k], 0]
                softmax += weights[out[k], 1]
            scores[pair, 0, part], scores[pair, 1, part] = logistic, softmax


@kernel
def _learn(
    weights: Floats,
    squares: Floats,
    rates: Floats,
    fold: int,
    described: Described,
    first: int,
    right: Floats,
) -> None:
    """Take one step of AdaGrad on one mention's candidates, in every model but its fold's."""
    count, lanes = len(right), len(rates)
    out, credits = np.empty(count * described[3], np.int64), np.empty(described[3], np.float32)
    ends, scores = np.zeros(count + 1, np.int64), np.zeros((count, lanes), np.float32)
    for c in range(count):
        ends[c + 1] = ends[c]
        for part in range(_PARTS):
            ends[c + 1] = _features(described, first + c, part, out, ends[c + 1], credits)
        for feature in out[ends[c] : ends[c + 1]]:
            for lane in range(lanes):
                scores[c, lane] += weights[feature, lane]
    slopes = np.zeros((count, lanes), np.float32)
    for lane in range(0, lanes, HEADS):
        if lane == fold * HEADS:
            continue
        wrong = pushed = 0.0
        for c in range(count):
            slopes[c, lane] = 1 / (1 + np.exp(min(30, -BIAS - scores[c, lane]))) - right[c]
            scores[c, lane + 1] = np.exp(min(40, max(-40, scores[c, lane + 1])))
            wrong += scores[c, lane + 1] * (1 - right[c])
        for c in range(count):  # each right name competes with all the wrong ones
            if right[c]:
                slopes[c, lane + 1] = -wrong / (wrong + scores[c, lane + 1])
                pushed += 1 / (wrong + scores[c, lane + 1])
        for c in range(count):
            if not right[c]:
                slopes[c, lane + 1] = pushed * scores[c, lane + 1]
    for c in range(count):
        largest = 0.0
        for lane in range(lanes):
            largest = max(largest, abs(slopes[c, lane]))
        if largest > 0.01:
            for feature in out[ends[c] : ends[c + 1]]:
                for lane in range(lanes):
                    slope = slopes[c, lane]
                    squares[feature, lane] += slope * slope
                    weights[feature, lane] -= rates[lane] * slope / np.sqrt(squares[feature, lane])
