"""Texts to mentions, as a stream: windows are scored in chunks on every core, then decoded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee

import numpy as np
from thinc.api import Model

from spacy_cner.lexicon.matching import Matcher
from spacy_cner.network.batch import Ints, WordBatch
from spacy_cner.network.crf import Floats
from spacy_cner.network.tagger import Tagger
from spacy_cner.network.tags import OUTSIDE
from spacy_cner.network.threads import thread_map
from spacy_cner.pipeline.ner.calibration import calibrated
from spacy_cner.text.entity import Entity
from spacy_cner.text.normalise import normalise
from spacy_cner.text.windows import Window, cut

# Characters scored at once. A CPU wants its caches to hold a chunk; a GPU wants many windows.
CPU_CHUNK, GPU_CHUNK = 3_000, 200_000
LONGEST_RUN = 20_000

Piece = tuple[str, Window]
# A window's tag scores, less its margins. If its units are words, their offsets in the text.
Scored = tuple[Floats, Ints | None]


@dataclass
class Inference:
    model: Model
    network: Tagger
    matcher: Matcher
    calibration: Sequence[float]
    min_confidence: float

    def __call__(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        size = self.model.attrs["window"]
        ahead, behind = tee((text, list(cut(text, size))) for text in map(normalise, texts))
        pieces = (
            (text[w.start - w.before : w.end + w.after], w) for text, cuts in ahead for w in cuts
        )
        scores = chain.from_iterable(thread_map(self._score, self._chunks(pieces)))
        for _, windows in behind:
            yield list(self._decode(windows, scores))

    def _chunks(self, pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
        limit = CPU_CHUNK if self.network.edges.is_cpu else GPU_CHUNK
        chunk, size = [], 0
        for piece in pieces:
            chunk.append(piece)
            size += len(piece[0])
            if size >= limit:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _score(self, chunk: list[Piece]) -> list[Scored]:
        texts = [text for text, _ in chunk]
        batch = self.network.batch(texts, list(map(self.matcher, texts)), self.matcher.singles)
        scores, offsets = self.model.predict(batch).cpu().numpy(), batch.offsets.tolist()
        scored: list[Scored] = []
        for index, (_, window) in enumerate(chunk):
            own = scores[offsets[index] : offsets[index + 1]]
            if isinstance(batch, WordBatch):
                starts = batch.matches[index][:, 0] + window.start - window.before
                inside = (window.start <= starts) & (starts < window.end)
                scored.append((own[inside], starts[inside]))
            else:
                scored.append((own[window.before : len(own) - window.after], None))
        return scored

    def _decode(self, windows: list[Window], scores: Iterator[Scored]) -> Iterator[Entity]:
        """Windows are decoded as one sequence, so an entity may cross from one to the next.

        To bound memory, a long text's sequence starts afresh at the end of a sentence, or,
        where none comes, at a window whose last unit looks to be outside any entity.
        """
        crf, labels, offset, run = self.network.decoder, self.matcher.labels, 0, []
        for window in windows:
            run.append(next(scores))
            size = window.end - offset
            overdue = size > LONGEST_RUN and (run[-1][0][-1:].argmax(1) == OUTSIDE).all()
            if window is windows[-1] or (not window.after and size > CPU_CHUNK) or overdue:
                (tags, words), run = zip(*run, strict=True), []
                starts, ends, numbers, probabilities = crf.decode(np.concatenate(tags))
                if words[0] is not None:
                    edges = np.concatenate([*words, [window.end]]) - offset
                    starts, ends = edges[starts], edges[ends]
                confidences = calibrated(probabilities, self.calibration)
                columns = (x.tolist() for x in (starts, ends, numbers, confidences))
                for start, end, number, confidence in zip(*columns, strict=True):
                    if confidence >= self.min_confidence:
                        yield Entity(offset + start, offset + end, labels[number], confidence)
                offset = window.end
