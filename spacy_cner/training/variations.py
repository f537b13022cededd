"""New sentences for teachers to label: the training ones, with other terms and words in them.

They need not make sense, and their old labels are dropped. A teacher's reading of them shows the
student how it treats words that the corpus lacks.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random

import rjieba

from spacy_cner.corpus.record import Record
from spacy_cner.lexicon.clinical import labels_of_kinds
from spacy_cner.lexicon.entries import Entry
from spacy_cner.text.view import model_text
from spacy_cner.text.windows import cut
from spacy_cner.training.texts import WINDOW, Note

# How often an entity becomes another entity of its label, a listed term of its label, or a listed
# term that has no label; how often its words vary; and how often it stays.
SHARES = (20, 30, 15, 15, 20)
# The share of nouns, verbs and adjectives that become others.
WORDS = 0.15


class Variations:
    """Terms come from the lexicon's `entries`, and other words from the normalised `texts`."""

    def __init__(self, entries: Sequence[Entry], records: Sequence[Record], texts: Iterable[str]):
        self.random = Random(0)
        self.records = [record for record in records if model_text(record.text).strip()]
        given = {e.term: e.label for e in entries if e.source == "entity"}
        listed = [e for e in entries if e.source in ("list", "clinical")]
        votes = [(e.label, given[e.term]) for e in listed if e.label and e.term in given]
        names = labels_of_kinds({e.label for e in listed}, sorted({*given.values()}), votes)
        self.entities = _grouped(given.items())
        self.listed = _grouped((e.term, names.get(e.label, e.label)) for e in listed)
        self.words = _grouped(
            (word, tag)
            for text in texts
            for word, tag in rjieba.tag(text, False)
            if len(word) > 1 and tag.startswith(("n", "v", "a"))
        )

    def __call__(self, size: int) -> Iterator[Note]:
        """Windows of about `size` characters in all, each with the group of its record."""
        while self.records:
            for record in self.random.sample(self.records, len(self.records)):
                text = model_text(self._varied(record))
                yield from ((text[w.start : w.end], record.group) for w in cut(text, WINDOW))
                if (size := size - max(len(text), 1)) <= 0:
                    return

    def _varied(self, record: Record) -> str:
        pieces: list[str] = []
        done = 0
        for start, end, label, *_ in record.flat:
            mention = record.text[start:end]
            pools = self.entities[label], self.listed[label], self.listed[""]
            (pool,) = self.random.choices([*pools, [self._reworded(mention)], []], SHARES)
            pieces += self._reworded(record.text[done:start]), self.random.choice(pool or [mention])
            done = end
        return "".join([*pieces, self._reworded(record.text[done:])])

    def _reworded(self, text: str) -> str:
        return "".join(
            self.random.choice(self.words[tag])
            if len(word) > 1 and tag in self.words and self.random.random() < WORDS
            else word
            for word, tag in rjieba.tag(text, False)
        )


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The distinct texts of each kind, from (text, kind) pairs."""
    groups = defaultdict(list)
    for text, kind in dict.fromkeys(pairs):
        groups[kind].append(text)
    return groups
