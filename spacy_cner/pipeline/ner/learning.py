"""Examples to gradients."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from spacy.training import Example

from spacy_cner.lexicon.entries import Evidence
from spacy_cner.lexicon.matching import CrossFit, Matcher
from spacy_cner.network.batch import Batch, Ints, WordBatch
from spacy_cner.network.objective import Objective, Targets
from spacy_cner.network.tagger import Tagger
from spacy_cner.network.tags import UNKNOWN, widen
from spacy_cner.pipeline.ner.gold import Sample, samples_of
from spacy_cner.pipeline.ner.layouts import Layouts
from spacy_cner.pipeline.ner.swapping import Swaps


@dataclass
class Learner:
    objective: Objective
    match_dropout: float
    cross_fit: bool
    layouts: Layouts
    swaps: Swaps
    evidence: Evidence = field(default_factory=Evidence)
    _matches: CrossFit | None = None

    def __call__(
        self,
        network: Tagger,
        matcher: Matcher,
        examples: Iterable[Example],
        window: int,
        parts_of_speech: Sequence[str],
    ) -> float:
        """Add the examples' gradients to the network's, and return their loss."""
        samples = [
            sample
            for example in examples
            for sample in samples_of(example.reference, matcher.labels, window, parts_of_speech)
        ]
        if not samples:
            return 0.0
        samples = self.swaps(samples, matcher) + self.layouts(samples)
        if self._matches is None or self._matches.matcher is not matcher:
            self._matches = CrossFit(matcher, self.evidence if self.cross_fit else Evidence())
        samples.sort(key=lambda sample: sample.soft_labels is not None)
        matches = [_shown(s, self._matches(s.text, s.group, self.match_dropout)) for s in samples]
        batch = network.batch([sample.text for sample in samples], matches, matcher.singles)
        return self.objective(network, batch, _targets(samples, batch, len(network.decoders)))


def _shown(sample: Sample, matches: Ints) -> Ints:
    for first, last in sample.hidden:
        matches = matches[(matches[:, 0] != first) | (matches[:, 1] != last)]
    return matches


def _targets(samples: Sequence[Sample], batch: Batch, decoders: int) -> Targets:
    tagged = [sample for sample in samples if sample.soft_labels is None]
    inner = [
        np.full_like(s.tags, UNKNOWN) if s.inner_tags is None else s.inner_tags for s in tagged
    ]
    layers = [[sample.tags for sample in tagged], inner][:decoders]
    pos = [sample.parts_of_speech for sample in samples]
    if isinstance(batch, WordBatch):
        starts = [words[:, 0] for words in batch.matches]
        layers = [list(map(widen, tags, starts, strict=True)) for tags in layers]
        # A compound's last part is its head.
        pos = [row[words[:, 1]] for row, words in zip(pos, batch.matches, strict=True)]
    soft = [sample.soft_labels for sample in samples if sample.soft_labels is not None]
    return Targets(np.stack(list(map(_joined, layers))), soft, _joined(pos))


def _joined(arrays: list[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *arrays])
