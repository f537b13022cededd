"""Pairing each answer with at most one prediction. Every score and error count comes from this."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from spacy_cner.text.entity import Entity

CORRECT = "correct"
BOUNDARY, LABEL, MISSED, SPURIOUS = ERROR_KINDS = ("boundary", "label", "missed", "spurious")


class Match(NamedTuple):
    """An answer and its prediction. A missed answer or a spurious prediction stands alone."""

    gold: Entity | None
    predicted: Entity | None

    @property
    def kind(self) -> str:
        if self.predicted is None:
            return MISSED
        if self.gold is None:
            return SPURIOUS
        if self.gold.label != self.predicted.label:
            return LABEL
        return CORRECT if self.gold[:2] == self.predicted[:2] else BOUNDARY


def match(gold: Sequence[Entity], predicted: Sequence[Entity]) -> list[Match]:
    """Pair mentions that overlap: the same label first, then the fewest characters in dispute.

    Mentions may nest or cross. Predictions are sorted by their starts.
    """
    reach = list(accumulate((mention.end for mention in predicted), max))
    candidates = []
    for g, answer in enumerate(gold):
        for p in range(bisect_right(reach, answer.start), len(predicted)):
            guess = predicted[p]
            if guess.start >= answer.end:
                break
            if guess.end <= answer.start:
                continue
            disputed = abs(guess.start - answer.start) + abs(guess.end - answer.end)
            candidates.append((guess.label != answer.label, disputed, g, p))

    partner: dict[int, Entity] = {}
    unpaired = dict(enumerate(predicted))
    for _, _, g, p in sorted(candidates):
        if g not in partner and p in unpaired:
            partner[g] = unpaired.pop(p)
    matches = [Match(answer, partner.get(g)) for g, answer in enumerate(gold)]
    return matches + [Match(None, guess) for guess in unpaired.values()]
