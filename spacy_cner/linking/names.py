"""The linker of diagnoses and operations, which goes by likeness and by past coding."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import batched

import numpy as np

from spacy_cner.linking.catalogue import Candidates, Catalogue
from spacy_cner.linking.codes import MAX_LENGTH, Code, Pair
from spacy_cner.linking.likeness import chances_of, cover
from spacy_cner.linking.memory import Memory
from spacy_cner.linking.ranking import Ranker, short_list
from spacy_cner.linking.search import ranks_of
from spacy_cner.linking.words import Floats, key_of

BATCH = 500
MOST_CODES = 12
_DOUBT = 0.25  # how many past codings of the very same words the model's own opinion is worth


class NameLinker:
    """Without a ranker, the pairs decide only the mentions that they hold word for word."""

    threshold = 0.35

    def __init__(
        self, catalogue: Catalogue, pairs: Sequence[Pair] = (), ranker: Ranker | None = None
    ) -> None:
        self.catalogue, self.pairs, self.ranker = catalogue, pairs, ranker
        self._memory = Memory(catalogue, list(dict.fromkeys(pairs))) if ranker else None
        self._coded: dict[str, list[tuple[int, ...]]] = defaultdict(list)
        for pair, count in Counter(pairs).items():
            self._coded[key_of(pair.mention)] += [pair.answers] * count

    def rank(self, mentions: Sequence[str]) -> list[list[Code]]:
        """Each mention's likeliest codes, best first. One that is too long has none."""
        ranked: dict[str, list[Code]] = {}
        distinct = dict.fromkeys(mention for mention in mentions if len(mention) <= MAX_LENGTH)
        for batch in batched(distinct, BATCH, strict=False):
            found, chances = self._chances(batch)
            kept = np.flatnonzero(ranks_of(found.rows, chances) < MOST_CODES)
            scores: list[dict[int, float]] = [{} for _ in batch]
            columns = (each[kept].tolist() for each in (found.rows, found.names, chances))
            for row, name, chance in zip(*columns, strict=True):
                scores[row][name] = chance
            ranked |= zip(batch, map(self._codes, batch, scores, strict=True), strict=True)
        return [ranked.get(mention, []) for mention in mentions]

    def _chances(self, batch: Sequence[str]) -> tuple[Candidates, Floats]:
        catalogue = self.catalogue
        mentions = catalogue.read(batch)
        if self.ranker and self._memory:
            recalled = self._memory.recall(mentions)
            found, features = short_list(catalogue, self._memory, self.ranker.weights, *recalled)
            return found, self.ranker.trees.chances(features)
        found = catalogue.compare(mentions, catalogue.search(mentions))
        covering = cover(found.words, found.characters, found.layers)
        return found, chances_of(found.words, found.characters, covering)

    def _codes(self, mention: str, scores: dict[int, float]) -> list[Code]:
        if self._coded and (coded := self._coded.get(key_of(mention))):
            counts = Counter(name for answers in coded for name in answers)
            scores = {
                name: (counts[name] + _DOUBT * scores.get(name, 0)) / (len(coded) + _DOUBT)
                for name in (*scores, *counts)
            }
        codes: dict[str, Code] = {}
        for name in sorted(scores, key=scores.__getitem__, reverse=True):
            code, text = self.catalogue.concepts[name]
            if code not in codes:
                codes[code] = Code(code, text, round(scores[name], 4))
        return list(codes.values())
