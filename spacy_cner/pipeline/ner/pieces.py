"""Stretches of labelled text, from which augmentation makes new samples."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from spacy_cner.network.tags import OUTSIDE, UNKNOWN, read_spans, write_spans
from spacy_cner.pipeline.ner.gold import Sample

# Normalised text, and its entities as (start, end, label number).
Piece = tuple[str, list[tuple[int, int, int]]]

WITH_STOP, BARE = re.compile(r"[^,。;]+[,。;]*"), re.compile(r"[^,。;:、 ]+")


def as_piece(sample: Sample) -> Piece | None:
    """None, unless all of the sample's tags are known."""
    if sample.soft_labels is not None or UNKNOWN in sample.tags:
        return None
    return sample.text, list(zip(*(x.tolist() for x in read_spans(sample.tags)), strict=True))


def as_sample(piece: Piece, group: str) -> Sample:
    text, spans = piece
    write_spans(tags := np.full(len(text), OUTSIDE), spans)
    return Sample(text, tags, np.full(len(text), UNKNOWN), group)


def clauses_of(piece: Piece, pattern: re.Pattern[str] = WITH_STOP) -> list[Piece]:
    """The stretches between punctuation marks that lie outside entities."""
    text, spans = piece
    masked = list(text)
    for start, end, _ in spans:
        masked[start:end] = "x" * (end - start)
    return [
        (text[a:b], [(start - a, end - a, label) for start, end, label in spans if a <= start < b])
        for a, b in (match.span() for match in pattern.finditer("".join(masked)))
    ]


def joined(pieces: Sequence[Piece], separator: str = "") -> Piece:
    starts = accumulate((len(text) + len(separator) for text, _ in pieces), initial=0)
    spans = [
        (at + start, at + end, label)
        for at, (_, own) in zip(starts, pieces, strict=False)
        for start, end, label in own
    ]
    return separator.join(text for text, _ in pieces), spans
