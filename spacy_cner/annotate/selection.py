"""Choosing the notes that are most worth labelling.

A character n-gram is worth more the more notes hold it, and the less sure the pipeline is of the
entities around it. The next note is the one whose n-grams are worth most for its length, and they
are worth less from then on. That is greedy maximisation of a submodular coverage.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from spacy.language import Language

from spacy_cner.annotate.near_copies import NearCopies
from spacy_cner.corpus.record import Record
from spacy_cner.evaluation.results import predict
from spacy_cner.text.entity import Entity
from spacy_cner.text.ngrams import ngram_hashes
from spacy_cner.text.view import View, clean_view, model_text

# The numbers below were chosen on CCKS-2019's training and dev records.
SIZES = (1, 2, 3)
# The doubt about a character outside any entity, which may be in one that was missed; and the
# least doubt inside one, where the user's conventions may differ from the pipeline's.
OUTSIDE_DOUBT, ENTITY_DOUBT = 0.04, 0.15
# What is left of an n-gram's worth each time that a chosen note holds it.
DECAY = 0.25
# A note costs its length, and this share of the mean length for being one more note. With much
# more the longest notes win; with none short ones do, and N of them teach less.
OVERHEAD = 0.35


def select_notes(
    nlp: Language, texts: Sequence[str], n: int, *, labelled: Sequence[str] = ()
) -> list[int]:
    """The indices of the `n` texts that are most worth labelling, in order of choice.

    Blank texts, and near-copies of `labelled` texts or of chosen ones, are never chosen, so there
    may be fewer than `n`. The choice for a smaller `n` is the start of that for a larger one.
    """
    notes = [Record(f"text {index}", text) for index, text in enumerate(texts)]
    return [index for index, _ in islice(ranked(nlp, notes, labelled), n)]


def ranked(
    nlp: Language,
    notes: Sequence[Record],
    labelled: Sequence[str] = (),
    progress: Callable[[], object] = lambda: None,
) -> Iterator[tuple[int, Record]]:
    """Each note's index, and the note with the pipeline's entities, in order of choice."""
    views, predictions = [], []
    for note, entities in zip(notes, predict(nlp, notes), strict=True):
        views.append(clean_view(note.text))
        predictions.append(entities)
        progress()
    for index in _greedy(views, predictions, list(map(model_text, labelled))):
        yield index, replace(notes[index], entities=tuple(predictions[index]))


def _hashes(text: str) -> NDArray[np.uint64]:
    return np.concatenate([ngram_hashes(text, size) for size in SIZES])


def _doubts(view: View, entities: Sequence[Entity]) -> tuple[NDArray[np.uint64], NDArray]:
    """A note's distinct n-grams, each with the mean doubt about its characters where it is most."""
    doubt = np.full(len(view.text), OUTSIDE_DOUBT)
    for start, end, _, confidence, *_ in entities:
        inside = doubt[slice(*view.from_source(start, end))]
        inside[:] = inside.clip(ENTITY_DOUBT + (0 if confidence is None else 1 - confidence))
    sums = np.concatenate([[0], doubt.cumsum()])
    means = np.concatenate([(sums[size:] - sums[:-size]) / size for size in SIZES])
    ngrams, places = np.unique(_hashes(view.normalised), return_inverse=True)
    most = np.zeros(len(ngrams), np.float32)
    np.maximum.at(most, places, means.astype(np.float32))
    return ngrams, most


def _worths(
    views: Sequence[View], predictions: Sequence[Sequence[Entity]], labelled: Sequence[str]
) -> tuple[list[NDArray[np.int32]], NDArray[np.float64]]:
    """The numbers of each note's n-grams, and the worth of each number."""
    hashes, doubts = zip(*map(_doubts, views, predictions, strict=True), strict=True)
    ngrams = np.unique(np.concatenate(hashes))
    held = [ngrams.searchsorted(own).astype(np.int32) for own in hashes]
    worth = np.zeros(len(ngrams))
    for numbers, doubt in zip(held, doubts, strict=True):
        worth[numbers] += doubt
    for own in map(_hashes, labelled if len(ngrams) else ()):
        numbers = ngrams.searchsorted(own).clip(max=len(ngrams) - 1)
        worth[numbers[ngrams[numbers] == own]] *= DECAY
    return held, worth


def _greedy(
    views: Sequence[View], predictions: Sequence[Sequence[Entity]], labelled: Sequence[str]
) -> Iterator[int]:
    if not views:
        return
    (held, worth), copies = _worths(views, predictions, labelled), NearCopies(labelled)
    overhead = OVERHEAD * fmean(len(view.text) for view in views)

    def entry(index: int) -> tuple[float, int]:
        return -float(worth[held[index]].sum()) / (len(views[index].text) + overhead), index

    heap = sorted(entry(index) for index, view in enumerate(views) if view.text.strip())
    while heap:
        # Gains only fall, so a note that still leads when brought up to date is the best.
        _, index = current = entry(heapq.heappop(heap)[1])
        if heap and current > heap[0]:
            heapq.heappush(heap, current)
        elif views[index].normalised not in copies:
            copies.add(views[index].normalised)
            worth[held[index]] *= DECAY
            yield index
