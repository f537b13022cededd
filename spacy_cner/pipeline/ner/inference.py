"""Clean views to entities, as a stream: windows are scored on every core, then decoded."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, tee

import numpy as np
from thinc.api import Model

from spacy_cner.architectures.layers import batch_of
from spacy_cner.network.batch import Ints, WordBatch
from spacy_cner.network.crf import Floats
from spacy_cner.network.tagger import Tagger
from spacy_cner.network.tags import OUTSIDE, tag_count
from spacy_cner.network.threads import thread_map
from spacy_cner.pipeline.ner.decoding import Decoding
from spacy_cner.text.entity import Entity
from spacy_cner.text.view import View
from spacy_cner.text.windows import Window, cut

# Characters scored at once: by one thread of a CPU, or by a GPU, which wants many windows.
CPU_CHUNK, GPU_CHUNK = 6_000, 200_000
# Characters decoded at once: usually, and where no sentence ends.
USUAL_RUN, LONGEST_RUN = 3_000, 20_000
# What an entity pays, in log-odds, to cross a gap that no term does. A small corpus teaches too
# little of lists, and its model would join their items. Chosen on dev data.
GAP_COST = 4.0

Piece = tuple[str, Window]
# A window's tag scores, less its margins. If its units are words, their offsets in the text.
Scored = tuple[Floats, Ints | None]


@dataclass
class Inference:
    model: Model
    network: Tagger
    labels: Sequence[str]
    decoding: Decoding

    def __call__(self, views: Iterable[View]) -> Iterator[list[Entity]]:
        size = self.model.attrs["window"]
        ahead, behind = tee((view, list(cut(view.normalised, size))) for view in views)
        pieces = (
            (view.normalised[w.start - w.before : w.end + w.after], w)
            for view, windows in ahead
            for w in windows
        )
        scores = chain.from_iterable(thread_map(self._score, self._chunks(pieces)))
        for view, windows in behind:
            yield list(self._decode(view, windows, scores))

    def _chunks(self, pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
        limit = CPU_CHUNK if self.network.decoder.transitions.is_cpu else GPU_CHUNK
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
        batch = batch_of(self.model, [text for text, _ in chunk])
        scores, offsets = self.network.infer(batch), batch.offsets.tolist()
        if not isinstance(batch, WordBatch) and len(batch.blanks):
            scores[batch.open_gaps] -= GAP_COST * self.network.entity_tags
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

    def _decode(
        self, view: View, windows: list[Window], scores: Iterator[Scored]
    ) -> Iterator[Entity]:
        """Windows are decoded as one sequence, so an entity may cross from one to the next.

        To bound memory, a long text's sequence starts afresh at the end of a sentence, or,
        where none comes, at a window whose last unit looks to be outside any entity.
        """
        offset, run = 0, []
        for window in windows:
            run.append(next(scores))
            size = window.end - offset
            overdue = size > LONGEST_RUN and not self._ends_in_entity(run[-1][0])
            if window is windows[-1] or (not window.after and size > USUAL_RUN) or overdue:
                yield from self._entities(view, run, offset, window.end)
                offset, run = window.end, []

    def _ends_in_entity(self, scores: Floats) -> bool:
        return bool((scores[-1:, : tag_count(len(self.labels))].argmax(1) != OUTSIDE).any())

    def _entities(self, view: View, run: list[Scored], start: int, end: int) -> list[Entity]:
        """Decode the scores of view.text[start:end], and give offsets in the view's source."""
        tags, words = zip(*run, strict=True)
        scores = np.concatenate(tags) if len(tags) > 1 else tags[0]
        # The offset at which each unit starts, and the last one's end.
        edges = range(start, end + 1) if words[0] is None else [*np.hstack(words).tolist(), end]
        first, stop = bisect_left(view.boundaries, start), bisect_left(view.boundaries, end)
        if first < stop and len(scores):
            rows = [max(bisect_right(edges, at) - 1, 0) for at in view.boundaries[first:stop]]
            scores[np.ix_(rows, self.network.entity_tags)] = -np.inf
        return [
            Entity(*view.to_source(edges[a], edges[b]), self.labels[label], confidence)
            for a, b, label, confidence, _ in self.decoding(scores)
        ]
