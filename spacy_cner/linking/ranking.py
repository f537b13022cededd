"""The ranker that is learned from past coding: a linear model, then trees over its short list."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from spacy_cner.linking import differences
from spacy_cner.linking.catalogue import Candidates, Catalogue
from spacy_cner.linking.codes import Pair
from spacy_cner.linking.likeness import chances_of, cover
from spacy_cner.linking.memory import Memory, answers_of
from spacy_cner.linking.rivals import rivals_of
from spacy_cner.linking.search import best_of, ranks_of, values_at
from spacy_cner.linking.trees import Trees, fit_trees
from spacy_cner.linking.words import Floats, Ints

FOLDS = 7  # With the model of all the pairs and two heads, a feature's weights fill a cache line.
SHORT_LIST = 16
MOST_TAUGHT = 10_000  # pairs that the ranker is trained on; the memory holds them all
UNANSWERABLE = 0.1  # the weight of a mention that is taught again without its right answers


class Ranker(NamedTuple):
    weights: Floats
    trees: Trees


def short_list(
    catalogue: Catalogue, memory: Memory, weights: Floats, found: Candidates, recalled: Floats
) -> tuple[Candidates, Floats]:
    """The candidates that the linear model or the formula likes, and their features."""
    covering = cover(found.words, found.characters, found.layers)
    parts = differences.score(weights, found, covering)
    logistic, softmax = parts.sum(2).T
    rows = found.rows
    best = best_of(rows, softmax)[np.unique(rows, return_inverse=True)[1]]
    shares = np.exp(softmax - softmax[best])
    shares /= np.bincount(rows, shares)[rows]
    ranks = ranks_of(rows, logistic + softmax)
    likeness = chances_of(found.words, found.characters, covering)
    kept = np.flatnonzero((ranks < SHORT_LIST) | (covering[:, 0] > 0) | (likeness > 0.1))
    features: list[Any] = [
        *(found.words.measures, found.characters.measures, found.cosines, found.layers),
        *(covering, likeness, recalled, logistic, softmax, shares, ranks),
        *(softmax - softmax[best], parts[:, 0], parts[:, 1] - parts[best, 1]),
    ]
    chances = (expit(logistic + differences.BIAS) + shares)[kept] / 2
    found = found.take(kept)
    standing = rivals_of(found, chances, memory.together), catalogue.shapes[found.names]
    columns = [*(each[kept] for each in features), *standing]
    return found, np.column_stack([each.astype(np.float32) for each in columns])


class _Lesson(NamedTuple):
    features: Floats
    right: Floats
    weights: Floats


def fit_ranker(catalogue: Catalogue, pairs: Sequence[Pair], folds: Ints) -> tuple[Ranker, Ranker]:
    """A ranker from all the pairs, and one from all but those of fold 0.

    Whatever a pair's features draw from other pairs comes from the other folds. Otherwise the
    ranker would learn to trust a memory that always holds the answer.
    """
    taught = np.random.default_rng(0).permutation(len(pairs)) < MOST_TAUGHT
    memories, found, recalled, right = [], [], [], []
    for fold in range(FOLDS):
        memory = Memory(catalogue, list(compress(pairs, folds != fold)))
        own = list(compress(pairs, (folds == fold) & taught))
        candidates, features = memory.recall(catalogue.read([pair.mention for pair in own]))
        answers = answers_of(own, len(catalogue.concepts))
        memories.append((memory, answers))
        found.append(candidates)
        recalled.append(features)
        right.append(values_at(answers, candidates.rows, candidates.names))
    lanes = differences.train(found, right)

    lessons = []
    for fold, (memory, answers) in enumerate(memories):
        weights = _rounded(lanes[:, fold])
        wrong = np.flatnonzero(right[fold] == 0)
        for pairs_kept, weight in ((np.arange(len(right[fold])), 1), (wrong, UNANSWERABLE)):
            kept = found[fold].take(pairs_kept), recalled[fold][pairs_kept]
            short, features = short_list(catalogue, memory, weights, *kept)
            labels = values_at(answers, short.rows, short.names)
            lessons.append(_Lesson(features, labels, np.full(len(labels), weight, np.float32)))
    whole, held = _rounded(lanes[:, FOLDS]), _rounded(lanes[:, 0])
    del lanes
    return Ranker(whole, _trees(lessons)), Ranker(held, _trees(lessons[2:]))


def _rounded(weights: Floats) -> Floats:
    """As they are saved."""
    return weights.astype(np.float16).astype(np.float32)


def _trees(lessons: list[_Lesson]) -> Trees:
    features, right, weights = map(np.concatenate, zip(*lessons, strict=True))
    return fit_trees(features, right, weights)
