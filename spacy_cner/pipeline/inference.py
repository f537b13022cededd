"""Texts to mentions, as a stream: windows are scored in chunks on every core, then decoded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee

import numpy as np
from thinc.api import Model

from ..network.batch import Batch
from ..network.crf import Crf, Floats
from ..network.threads import spread
from ..text.matching import Matcher
from ..text.mention import Mention
from ..text.normalise import normalise
from ..text.windows import Window, cut
from .calibration import calibrated

# Characters scored at once. A CPU wants its caches to hold a chunk; a GPU wants many windows.
CPU_CHUNK, GPU_CHUNK = 3_000, 200_000

Piece = tuple[str, Window]


@dataclass
class Inference:
    model: Model
    crf: Crf
    matcher: Matcher
    calibration: Sequence[float]
    min_confidence: float

    def __call__(self, texts: Iterable[str]) -> Iterator[list[Mention]]:
        size = self.model.attrs["window"]
        ahead, behind = tee((text, list(cut(text, size))) for text in map(normalise, texts))
        pieces = (
            (text[w.start - w.before : w.end + w.after], w) for text, cuts in ahead for w in cuts
        )
        scores = chain.from_iterable(spread(self._score, self._chunks(pieces)))
        for _, windows in behind:
            yield list(self._decode(windows, scores))

    def _chunks(self, pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
        limit = CPU_CHUNK if self.crf.transitions.is_cpu else GPU_CHUNK
        chunk, size = [], 0
        for piece in pieces:
            chunk.append(piece)
            size += len(piece[0])
            if size >= limit:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _score(self, chunk: list[Piece]) -> list[Floats]:
        """Each window's tag scores, less its margins."""
        texts = [text for text, _ in chunk]
        batch = Batch(texts, [self.matcher(text) for text in texts])
        scores, offsets = self.model.predict(batch).cpu().numpy(), batch.offsets.tolist()
        return [
            scores[offsets[index] + window.before : offsets[index + 1] - window.after]
            for index, (_, window) in enumerate(chunk)
        ]

    def _decode(self, windows: list[Window], scores: Iterator[Floats]) -> Iterator[Mention]:
        """Windows are decoded as one sequence, so an entity may cross from one to the next.

        To bound memory, a long text's sequence starts afresh at the end of a sentence.
        """
        labels, offset, run = self.matcher.labels, 0, []
        for window in windows:
            run.append(next(scores))
            if window is windows[-1] or (not window.after and window.end - offset > CPU_CHUNK):
                joined, run = np.concatenate(run), []
                starts, ends, numbers, probabilities = self.crf.decode(joined)
                confidences = calibrated(probabilities, self.calibration)
                columns = (x.tolist() for x in (starts, ends, numbers, confidences))
                for start, end, number, confidence in zip(*columns, strict=True):
                    if confidence >= self.min_confidence:
                        yield Mention(offset + start, offset + end, labels[number], confidence)
                offset = window.end
