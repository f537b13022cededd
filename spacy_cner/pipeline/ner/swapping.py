"""Data augmentation: windows with other terms for their entities, and clauses from each other.

Synthetic notes are few and tidy. Multiplied like this, they teach the place where a kind of term
stands, and the look of the listed terms, rather than their own sentences.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from spacy_cner.lexicon.matching import Matcher
from spacy_cner.pipeline.ner.gold import Sample
from spacy_cner.pipeline.ner.pieces import Piece, as_piece, as_sample, clauses_of, joined

# Within a window that is changed: the shares of entities swapped, and of clauses replaced.
ENTITIES, CLAUSES = 0.4, 0.15
# The share of new terms that the lexicon must not give away, since real notes have unlisted ones.
UNLISTED = 0.5


class Swaps:
    """Replaces about `share` of the windows by variations of themselves."""

    def __init__(self, share: float) -> None:
        self.share = share
        self._matcher: Matcher | None = None
        self._terms: dict[int, list[str]] = {}

    def __call__(self, samples: Sequence[Sample], matcher: Matcher) -> list[Sample]:
        if not self.share:
            return list(samples)
        if self._matcher is not matcher:
            self._matcher, self._terms = matcher, _terms_by_label(matcher)
        clauses = [clauses_of(piece) if (piece := as_piece(s)) else [] for s in samples]
        pool = [clause for own in clauses for clause in own]
        return [
            self._varied(own, pool, sample.group)
            if own and random.random() < self.share
            else sample
            for sample, own in zip(samples, clauses, strict=True)
        ]

    def _varied(self, clauses: list[Piece], pool: list[Piece], group: str) -> Sample:
        text, spans = joined(
            [random.choice(pool) if random.random() < CLAUSES else c for c in clauses]
        )
        pieces: list[Piece] = []
        unlisted, done = [], 0
        for start, end, label in spans:
            swapped = label in self._terms and random.random() < ENTITIES
            term = random.choice(self._terms[label]) if swapped else text[start:end]
            pieces += (text[done:start], []), (term, [(0, len(term), label)])
            unlisted.append(swapped and random.random() < UNLISTED)
            done = end
        text, spans = joined([*pieces, (text[done:], [])])
        hidden = [(a, b - 1) for (a, b, _), hide in zip(spans, unlisted, strict=True) if hide]
        return as_sample((text, spans), group)._replace(hidden=hidden)


def _terms_by_label(matcher: Matcher) -> dict[int, list[str]]:
    terms = defaultdict(list)
    for entry in matcher.lexicon.entries:
        if entry.label in matcher.labels:
            terms[matcher.labels.index(entry.label)].append(entry.term)
    return dict(terms)
