"""The lexicon: training entities, outside term lists, and words that many patients' notes share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

import rjieba
from tqdm import tqdm

from spacy_cner.lexicon.clinical import clinical_entries
from spacy_cner.lexicon.entries import (
    MAX_TERM,
    Entry,
    Lexicon,
    as_term,
    entity_entries,
    entity_groups,
)
from spacy_cner.lexicon.privacy import MIN_GROUPS, NAME_TAGS, without_names
from spacy_cner.text.entity import Entity


class Labelled(Protocol):
    """What the lexicon reads of a corpus's record."""

    @property
    def text(self) -> str: ...
    @property
    def group(self) -> str: ...
    @property
    def flat(self) -> tuple[Entity, ...]: ...


def shared_words(notes: Sequence[tuple[str, str]]) -> list[str]:
    """The words, other than names, that enough groups of (normalised text, group) pairs share."""
    clinical = {entry.term for entry in clinical_entries()}
    groups: dict[str, set[str]] = defaultdict(set)
    for text, group in tqdm(without_names(notes), desc="Lexicon", unit=" passages"):
        # With its HMM off, jieba gives only the words of its dictionary.
        for word, tag in rjieba.tag(text, False):
            is_name = tag.startswith(NAME_TAGS) and word not in clinical
            if len(word) > 1 and not is_name and len(groups[word]) < MIN_GROUPS:
                groups[word].add(group)
    shared = (word for word, sharing in groups.items() if len(sharing) == MIN_GROUPS)
    return [word for word in shared if any(map(str.isalpha, word))]


def build_lexicon(
    train: Iterable[Labelled],
    terms: Iterable[tuple[str, str | None]],
    notes: Sequence[tuple[str, str]],
) -> Lexicon:
    mentions = ((r.text[e.start : e.end], e.label, r.group) for r in train for e in r.flat)
    # Of two listings of a term the lexicon keeps the later, so those with a label go last.
    listed = sorted(terms, key=lambda pair: bool(pair[1]))
    entries = [Entry(as_term(term), label or "", "list") for term, label in listed]
    entries += [Entry(word, "", "notes") for word in shared_words(notes)]
    # Training lists these again, if it wants them. Here they only get their vectors.
    entries += clinical_entries()
    entries = [entry for entry in entries if 2 <= len(entry.term) <= MAX_TERM]
    return Lexicon(entries + entity_entries(entity_groups(mentions)))
