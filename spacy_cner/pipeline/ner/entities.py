"""Writing entities, found in characters, onto a Doc with any tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE
from spacy.tokens import Doc, Span

from spacy_cner.pipeline.attributes import CONFIDENCE
from spacy_cner.pipeline.ner.splitting import BEGIN, INSIDE, OUTSIDE, split_at, token_edges
from spacy_cner.pipeline.nesting import labelled
from spacy_cner.pipeline.tokenizer import text_of
from spacy_cner.text.entity import NESTED_KEY, Entity


def set_entities(
    doc: Doc,
    entities: Sequence[Entity],
    *,
    spans_key: str = NESTED_KEY,
    split_tokens: bool = True,
    overwrite_ents: bool = False,
) -> None:
    """Put all entities in `doc.spans[spans_key]` and, where they fit, the outermost in `doc.ents`.

    entities: in order, with each inner one after the one that wholly holds it.
    split_tokens: where an entity's edge is inside a token, split the token. If false, widen the
        entity to whole tokens; of two that then share a token, `doc.ents` gets the longer.
    overwrite_ents: where an entity overlaps entities already on the document, or tokens blocked
        from being one, remove those whole. If false, they stay and the entity is only in the
        span group. Neither side is ever cut short.
    """
    CONFIDENCE.register()  # this process may have unpickled the component, and not made it
    spans = _to_spans(doc, entities, split_tokens)
    if not split_tokens:
        spans, entities = _distinct(spans, entities)
    doc.spans[spans_key] = spans
    CONFIDENCE.write_all(doc, spans, entities)
    outer = _outermost(entities)
    if split_tokens:
        spans = [spans[i] for i in outer]
    else:
        outer.sort(key=lambda i: entities[i].start - entities[i].end)
        spans = _disjoint([spans[i] for i in outer], bytearray(len(doc)))
    _add_to_ents(doc, spans, overwrite_ents)


def _outermost(entities: Sequence[Entity]) -> list[int]:
    indices, reach = [], 0
    for index, entity in enumerate(entities):
        if entity.start >= reach:
            indices.append(index)
            reach = entity.end
    return indices


def _distinct(spans: list[Span], entities: Sequence[Entity]) -> tuple[list[Span], list[Entity]]:
    """Leave out each inner entity that widening has made the same as an earlier one."""
    outer, seen, kept = set(_outermost(entities)), set(), []
    for index, place in enumerate(labelled(spans)):
        if index in outer or place not in seen:
            kept.append(index)
        seen.add(place)
    return [spans[i] for i in kept], [entities[i] for i in kept]


def _to_spans(doc: Doc, entities: Sequence[Entity], split_tokens: bool) -> list[Span]:
    if not entities:
        return []
    if len(doc) == len(text_of(doc)):  # one token a character
        return [Span(doc, entity.start, entity.end, entity.label) for entity in entities]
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
    if np.count_nonzero(iob) and (taken := (iob == BEGIN) | (iob == INSIDE)).any():
        if overwrite:
            _remove_overlapped(doc, spans)
            iob = doc.to_array([ENT_IOB])
        else:
            spans = _disjoint(spans, bytearray(taken.tobytes()))
    # As spaCy's own `ner` leaves them; a later `ner` or ruler is free to claim "outside" tokens.
    if np.count_nonzero(iob) < len(iob):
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
