"""Data augmentation: labelled prose laid out again as lists, table rows and wrapped text.

A corpus is mostly paragraphs, and exported notes are not. Where the clean view leaves a gap,
the model must tell from the words whether it parts two terms or splits one.
"""

import random
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from spacy_cner.pipeline.ner.gold import Sample
from spacy_cner.pipeline.ner.pieces import BARE, Piece, as_piece, as_sample, clauses_of, joined

# Normalised, as the model reads them.
_MARKERS = ("", "", "", "", "", "0.", "0、", "0. ", "(0)", "0", "0 ", "- ", "•", "• ")
_SEPARATORS = (" ", " ", " ", "、")
LONGEST_LIST = 6


class Layouts:
    """For about `share` of the windows, makes a short new sample in another layout."""

    def __init__(self, share: float) -> None:
        self.share = share
        # By group, since a sample sees the lexicon without its own group's entities.
        self.terms: dict[str, dict[int, dict[str, None]]] = defaultdict(dict)

    def __call__(self, samples: Iterable[Sample]) -> list[Sample]:
        made = []
        for sample in samples if self.share else ():
            if piece := as_piece(sample):
                terms = self.terms[sample.group]
                for start, end, label in piece[1]:
                    terms.setdefault(label, {})[sample.text[start:end]] = None
                if random.random() < self.share and (clauses := clauses_of(piece, BARE)):
                    made.append(as_sample(_laid_out(clauses, terms), sample.group))
        return made


def _laid_out(clauses: list[Piece], terms: dict[int, dict[str, None]]) -> Piece:
    first = random.randrange(len(clauses))
    run = clauses[first : first + random.randint(1, 4)]
    kind = random.random()
    if kind < 0.5 and terms:
        return _listed(terms, random.choice(clauses))
    if kind < 0.65:  # a clause to a line or a cell; alone, most clauses are no entity
        return joined(run, random.choice(_SEPARATORS))
    text, spans = joined(run, ",")
    if kind < 0.85:
        width = random.randint(4, 20)
        return _with_gaps((text, spans), range(random.randint(1, width), len(text), width))
    import rjieba

    ends = accumulate(map(len, rjieba.cut(text)))
    return _with_gaps((text, spans), [end for end in ends if random.random() < 0.7])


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
    body = joined([joined([(marker, []), item]) for item in items], random.choice(_SEPARATORS))
    return joined([clause, body], random.choice((":", ": "))) if role > 0.6 else body


def _with_gaps(piece: Piece, places: Iterable[int]) -> Piece:
    """Put a space before each of `places`. An entity takes in those that fall inside it."""
    text, spans = piece
    gaps = {at for at in places if at < len(text) and " " not in text[at - 1 : at + 1]}
    moved = list(accumulate(1 + (at in gaps) for at in range(len(text))))
    spaced = "".join(" " * (at in gaps) + char for at, char in enumerate(text))
    return spaced, [(moved[start] - 1, moved[end - 1], label) for start, end, label in spans]
