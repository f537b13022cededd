"""Writing entities, found in characters, onto a Doc with any tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE
from spacy.tokens import Doc, Span

from spacy_cner.pipeline.attributes import CONFIDENCE
from spacy_cner.pipeline.ner.splitting import BEGIN, INSIDE, OUTSIDE, split_at, token_edges
from spacy_cner.text.entity import Entity


def set_entities(
    doc: Doc,
    entities: Sequence[Entity],
    *,
    spans_key: str = "cner",
    split_tokens: bool = True,
    overwrite_ents: bool = False,
) -> None:
    """Put sorted, disjoint entities in `doc.spans[spans_key]` and, where they fit, in `doc.ents`.

    split_tokens: where an entity's edge is inside a token, split the token. If false, widen the
        entity to whole tokens; of two that then share a token, `doc.ents` gets the longer.
    overwrite_ents: where an entity overlaps entities already on the document, or tokens blocked
        from being one, remove those whole. If false, they stay and the entity is only in the
        span group. Neither side is ever cut short.
    """
    CONFIDENCE.register()  # this process may have unpickled the component, and not made it
    spans = _to_spans(doc, entities, split_tokens)
    doc.spans[spans_key] = spans
    for span, entity in zip(spans, entities, strict=True):
        if entity.confidence is not None:
            CONFIDENCE.set(span, float(entity.confidence))
    if not split_tokens:
        order = sorted(range(len(spans)), key=lambda i: entities[i].start - entities[i].end)
        spans = _disjoint([spans[i] for i in order], bytearray(len(doc)))
    _add_to_ents(doc, spans, overwrite_ents)


def _to_spans(doc: Doc, entities: Sequence[Entity], split_tokens: bool) -> list[Span]:
    if not entities:
        return []
    starts = np.array([entity.start for entity in entities])
    ends = np.array([entity.end for entity in entities])
    token_starts, token_ends = token_edges(doc)
    first = token_ends.searchsorted(starts, side="right")
    last = token_ends.searchsorted(ends)
    if split_tokens:
        cuts = np.concatenate([starts[token_starts[first] < starts], ends[token_ends[last] > ends]])
        if len(cuts):
            split_at(doc, cuts)
            return _to_spans(doc, entities, split_tokens=False)
    return [
        Span(doc, start, end + 1, label=entity.label)
        for start, end, entity in zip(first.tolist(), last.tolist(), entities, strict=True)
    ]


def _disjoint(spans: list[Span], taken: bytearray) -> list[Span]:
    """The spans that overlap neither a taken token nor a span kept before them."""
    kept = []
    for span in spans:
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * len(span)
            kept.append(span)
    return kept


def _add_to_ents(doc: Doc, spans: list[Span], overwrite: bool) -> None:
    iob: Any = doc.to_array([ENT_IOB])
    taken = (iob == BEGIN) | (iob == INSIDE)
    if taken.any():
        if overwrite:
            _remove_overlapped(doc, spans)
            iob = doc.to_array([ENT_IOB])
        else:
            spans = _disjoint(spans, bytearray(taken.tobytes()))
    # As spaCy's own `ner` leaves them; a later `ner` or ruler is free to claim "outside" tokens.
    if not iob.all():
        iob[iob == 0] = OUTSIDE
        doc.from_array([ENT_IOB], iob)
    doc.set_ents(spans, default="unmodified")


def _remove_overlapped(doc: Doc, spans: list[Span]) -> None:
    """Clear every entity that shares a token with a span."""
    names: list[int | str] = [ENT_IOB, ENT_TYPE, ENT_KB_ID, ENT_ID]
    table: Any = doc.to_array(names)
    # Each entity, and each token outside one, gets a number of its own.
    number = np.cumsum(table[:, 0] != INSIDE)
    covered = np.zeros(len(doc), dtype=bool)
    for span in spans:
        covered[span.start : span.end] = True
    table[np.isin(number, number[covered])] = (OUTSIDE, 0, 0, 0)
    doc.from_array(names, table)
