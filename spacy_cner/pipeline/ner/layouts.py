"""Data augmentation: labelled prose laid out again as lists, table rows and wrapped text.

A corpus is mostly paragraphs, and exported notes are not. Where the clean view leaves a gap,
the model must tell from the words whether it parts two terms or splits one.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from spacy_cner.network.tags import OUTSIDE, UNKNOWN, read_spans, write_spans
from spacy_cner.pipeline.ner.gold import Sample

# Normalised, as the model reads them.
_MARKERS = ("", "", "", "", "", "0.", "0、", "0. ", "(0)", "0", "0 ", "- ", "•", "• ")
_SEPARATORS = (" ", " ", " ", "、")
_CLAUSE = re.compile(r"[^,。;:、 ]+")
LONGEST_LIST = 6

# A stretch of text, and its entities as (start, end, label number).
Piece = tuple[str, list[tuple[int, int, int]]]


class Layouts:
    """For about `share` of the windows, makes a short new sample in another layout."""

    def __init__(self, share: float) -> None:
        self.share = share
        # By group, since a sample sees the lexicon without its own group's entities.
        self.terms: dict[str, dict[int, dict[str, None]]] = defaultdict(dict)

    def __call__(self, samples: Iterable[Sample]) -> list[Sample]:
        made = []
        for sample in samples if self.share else ():
            if sample.soft_labels is None and UNKNOWN not in sample.tags:
                spans = list(zip(*(x.tolist() for x in read_spans(sample.tags)), strict=True))
                terms = self.terms[sample.group]
                for start, end, label in spans:
                    terms.setdefault(label, {})[sample.text[start:end]] = None
                if random.random() < self.share and (clauses := _clauses(sample.text, spans)):
                    made.append(_as_sample(_laid_out(clauses, terms), sample.group))
        return made


def _laid_out(clauses: list[Piece], terms: dict[int, dict[str, None]]) -> Piece:
    first = random.randrange(len(clauses))
    run = clauses[first : first + random.randint(1, 4)]
    kind = random.random()
    if kind < 0.5 and terms:
        return _listed(terms, random.choice(clauses))
    if kind < 0.65:  # a clause to a line or a cell; alone, most clauses are no entity
        return _joined(run, random.choice(_SEPARATORS))
    text, spans = _joined(run, ",")
    if kind < 0.85:
        width = random.randint(4, 20)
        return _with_gaps((text, spans), range(random.randint(1, width), len(text), width))
    import rjieba

    ends = accumulate(map(len, rjieba.cut(text)))
    return _with_gaps((text, spans), [end for end in ends if random.random() < 0.7])


def _clauses(text: str, spans: Sequence[tuple[int, int, int]]) -> list[Piece]:
    """The stretches between punctuation marks that lie outside entities."""
    masked = list(text)
    for start, end, _ in spans:
        masked[start:end] = "x" * (end - start)
    return [
        (text[a:b], [(start - a, end - a, label) for start, end, label in spans if a <= start < b])
        for a, b in (match.span() for match in _CLAUSE.finditer("".join(masked)))
    ]


def _listed(terms: dict[int, dict[str, None]], clause: Piece) -> Piece:
    """Terms, mostly of one label, or one alone. `clause` may be their heading, or an item."""
    label = random.choice(list(terms))
    labels = list(terms) if random.random() < 0.3 else [label]
    pool = [(term, label) for label in labels for term in terms[label]]
    chosen = random.sample(pool, min(len(pool), random.randint(1, LONGEST_LIST)))
    items: list[Piece] = [(term, [(0, len(term), label)]) for term, label in chosen]
    role = random.random()
    if role < 0.2:
        items.insert(random.randint(0, len(items)), clause)
    marker = random.choice(_MARKERS) if len(items) > 1 else ""
    body = _joined(
        [_joined([(marker, []), item], "") for item in items], random.choice(_SEPARATORS)
    )
    return _joined([clause, body], random.choice((":", ": "))) if role > 0.6 else body


def _joined(pieces: Sequence[Piece], separator: str) -> Piece:
    starts = accumulate((len(text) + len(separator) for text, _ in pieces), initial=0)
    spans = [
        (at + start, at + end, label)
        for at, (_, own) in zip(starts, pieces, strict=False)
        for start, end, label in own
    ]
    return separator.join(text for text, _ in pieces), spans


def _with_gaps(piece: Piece, places: Iterable[int]) -> Piece:
    """Put a space before each of `places`. An entity takes in those that fall inside it."""
    text, spans = piece
    gaps = {at for at in places if at < len(text) and " " not in text[at - 1 : at + 1]}
    moved = list(accumulate(1 + (at in gaps) for at in range(len(text))))
    spaced = "".join(" " * (at in gaps) + char for at, char in enumerate(text))
    return spaced, [(moved[start] - 1, moved[end - 1], label) for start, end, label in spans]


def _as_sample(piece: Piece, group: str) -> Sample:
    text, spans = piece
    write_spans(tags := np.full(len(text), OUTSIDE), spans)
    return Sample(text, tags, np.full(len(text), UNKNOWN), group)
