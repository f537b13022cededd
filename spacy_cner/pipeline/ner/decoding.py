"""Tag scores to the entities worth returning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spacy_cner.network.crf import Crf, Floats
from spacy_cner.pipeline.ner.calibration import calibrated

# An entity this likely to be there is kept, however doubtful its edges. Chosen on dev data.
SURE = 0.8
# A span less likely than this, in one decoder, is not worth looking at.
LEAST = 0.05


class Candidate(NamedTuple):
    """A span of units, with the number of its label."""

    start: int
    end: int
    label: int
    confidence: float
    is_inner: bool  # whether the inner decoder finds it, so that it may lie in another


@dataclass
class Decoding:
    """Keeps the best tags' entities that reach `min_confidence`, or that are surely there.

    With `beyond_best`, any other span that reaches it competes with them.
    """

    decoders: Sequence[Crf]
    calibration: Sequence[float]
    min_confidence: float
    beyond_best: bool

    def __call__(self, scores: Floats) -> list[Candidate]:
        """In order of start, with each inner entity after the one that holds it."""
        nested = len(self.decoders) > 1
        table = self._both(scores) if nested else self._outer(scores)
        if not table.shape[1]:
            return []
        table[3:5] = calibrated(table[3:5], self.calibration)
        least, sure, beyond = self.min_confidence, max(self.min_confidence, SURE), self.beyond_best
        found = [
            Candidate(int(start), int(end), int(label), confidence, any(inner))
            for start, end, label, confidence, presence, best, *inner in table.T.tolist()
            if (confidence >= least and (best or beyond)) or (best and presence >= sure)
        ]
        return list(_compatible(found)) if nested or beyond else found

    def _outer(self, scores: Floats) -> np.ndarray:
        return self.decoders[0].decode(scores, LEAST if self.beyond_best else 1.0)

    def _both(self, scores: Floats) -> np.ndarray:
        """No answer is both outer and inner, so a span's two probabilities add."""
        width, spans = scores.shape[1] // 2, dict[tuple[float, ...], list[float]]()
        for is_inner, crf in enumerate(self.decoders):
            own = crf.decode(scores[:, is_inner * width : (is_inner + 1) * width], LEAST)
            for start, end, label, probability, presence, best in own.T.tolist():
                sums = spans.setdefault((start, end, label), [0, 0, 0, 0])
                sums[:] = sums[0] + probability, sums[1] + presence, sums[2] or best, is_inner
        return np.array([[*key, *spans[key]] for key in sorted(spans)]).reshape(-1, 7).T


def _compatible(spans: Sequence[Candidate]) -> Iterator[Candidate]:
    """Of spans in order of start, those that clash with no likelier one."""
    overlapping: list[Candidate] = []
    reach = 0
    for span in spans:
        if span.start >= reach:
            yield from _likeliest(overlapping) if len(overlapping) > 1 else overlapping
            overlapping = []
        overlapping.append(span)
        reach = max(reach, span.end)
    yield from _likeliest(overlapping)


def _likeliest(spans: list[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for span in sorted(spans, key=lambda span: -span.confidence):
        if all(_may_stand_together(span, other) for other in kept):
            kept.append(span)
    return sorted(kept, key=lambda span: (span.start, -span.end, span.is_inner))


def _may_stand_together(a: Candidate, b: Candidate) -> bool:
    """They are apart, or an inner one lies within the other. Two labels of a span are rivals,
    unless only one of them is inner.
    """
    if a.end <= b.start or b.end <= a.start:
        return True
    if a[:2] == b[:2]:
        return a.is_inner != b.is_inner
    return any(x.is_inner and y.start <= x.start and x.end <= y.end for x, y in ((a, b), (b, a)))
