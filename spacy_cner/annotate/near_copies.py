"""Telling whether a note is mostly made of passages that other notes hold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text.ngrams import ngram_hashes

PASSAGE = 12  # characters
COPIED_SHARE = 0.8


def _passages(text: str) -> NDArray[np.uint64]:
    """A hash of the passage at each offset. A short text is one passage."""
    return ngram_hashes(text.replace(" ", "").ljust(PASSAGE), PASSAGE)


class NearCopies:
    """Holds every text that is mostly passages of those given, all as the model reads them.

    So a copy is found whatever its numbers, white space and markup, and with a few words changed.
    """

    def __init__(self, texts: Sequence[str] = ()) -> None:
        # Joined, since a corpus may hold a note as sentences.
        short = (text for text in texts if len(text) - text.count(" ") < PASSAGE)
        self._given = np.sort(np.concatenate(list(map(_passages, ["".join(texts), *short]))))
        self._added: set[int] = set()

    def add(self, text: str) -> None:
        self._added.update(_passages(text).tolist())

    def __contains__(self, text: str) -> bool:
        passages = _passages(text)
        known = self._given.take(self._given.searchsorted(passages), mode="clip") == passages
        known |= [passage in self._added for passage in passages.tolist()]
        return bool((np.convolve(known, np.ones(PASSAGE)) > 0).mean() >= COPIED_SHARE)
