"""The lexicon: training entities, outside term lists, and words that many patients' notes share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import rjieba
from tqdm import tqdm

from spacy_cner.architectures.pretrained import MIN_GROUPS
from spacy_cner.corpus.record import Record
from spacy_cner.lexicon.entries import (
    MAX_TERM,
    Entry,
    Lexicon,
    as_term,
    entity_entries,
    entity_groups,
)
from spacy_cner.training.texts import Note


def shared_words(notes: Sequence[Note]) -> list[str]:
    groups: dict[str, set[str]] = defaultdict(set)
    for text, group in tqdm(notes, desc="Lexicon", unit=" notes"):
        # With its HMM off the segmenter coins no words, so it does not assemble patients' names.
        for word in rjieba.cut(text, False):
            if len(word) > 1 and len(groups[word]) < MIN_GROUPS:
                groups[word].add(group)
    shared = (word for word, sharing in groups.items() if len(sharing) == MIN_GROUPS)
    return [word for word in shared if any(map(str.isalpha, word))]


def build_lexicon(
    train: Iterable[Record], terms: Iterable[tuple[str, str | None]], notes: Sequence[Note]
) -> Lexicon:
    mentions = ((r.text[e.start : e.end], e.label, r.group) for r in train for e in r.flat)
    # Of two listings of a term the lexicon keeps the later, so those with a label go last.
    listed = sorted(terms, key=lambda pair: bool(pair[1]))
    entries = [Entry(as_term(term), label or "", "list") for term, label in listed]
    entries += [Entry(word, "", "notes") for word in shared_words(notes)]
    entries = [entry for entry in entries if 2 <= len(entry.term) <= MAX_TERM]
    return Lexicon(entries + entity_entries(entity_groups(mentions)))
