"""The terms that enter the lattice, and the text file that lists them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import ahocorasick
import numpy as np
from numpy.typing import NDArray

from spacy_cner.errors import CnerError
from spacy_cner.text.normalise import code_points, normalise
from spacy_cner.text.view import visible

HEADER = "# spacy-cner lexicon, format 2. Columns: term, label, source, vector, held, marked"
# A term's label is that of its first source here to give one, and its counts those of its first.
SOURCES = ("user", "entity", "base", "list", "clinical", "notes")
MAX_TERM = 200


class Entry(NamedTuple):
    term: str  # normalised
    label: str  # or empty
    source: str
    vector: int = 0  # its row in the table of word vectors; row 0 is all zeros
    held: int = 0  # the training groups that have it in their text
    marked: int = 0  # those that have it as an entity


@dataclass
class Evidence:
    """Which training groups gave the lexicon its entities and counts. Never saved."""

    groups: set[str] = field(default_factory=set)
    marks: dict[str, dict[str, set[str]]] = field(default_factory=dict)  # as `entity_groups` gives

    def markers(self, term: str) -> set[str]:
        return set().union(*self.marks.get(term, {}).values())


def as_term(text: str) -> str:
    """A term has no white space, and matches across any."""
    return normalise(visible(text)).replace(" ", "")


def entity_groups(mentions: Iterable[tuple[str, str, str]]) -> dict[str, dict[str, set[str]]]:
    """From (text, label, group), the groups that give each term each label."""
    groups: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for text, label, group in mentions:
        if 0 < len(term := as_term(text)) <= MAX_TERM:
            groups[term][label].add(group)
    return {term: dict(labels) for term, labels in groups.items()}


def commonest(groups: dict[str, set[str]], without: str | None = None) -> str:
    """The label that most groups give, leaving one group out; empty if there is none."""
    counts = Counter(
        {name: len(groups[name]) - (without in groups[name]) for name in sorted(groups)}
    )
    return next((label for label, _ in (+counts).most_common(1)), "")


def entity_entries(groups: dict[str, dict[str, set[str]]]) -> list[Entry]:
    return [Entry(term, commonest(labels), "entity") for term, labels in groups.items()]


class Lexicon:
    """An unchanging set of entries, one for each term and source."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        latest = {(SOURCES.index(entry.source), entry.term): entry for entry in entries}
        self.entries = [latest[key] for key in sorted(latest)]
        self.labels: dict[str, str] = {}
        self.vectors: dict[str, int] = {}
        self.counts: dict[str, tuple[int, int]] = {}
        for term, label, _, vector, held, marked in self.entries:
            self.counts.setdefault(term, (held, marked))
            self.labels[term] = self.labels.get(term) or label
            self.vectors[term] = self.vectors.get(term) or vector
        self.terms = list(self.labels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.entries,)

    @cached_property
    def _entities(self) -> set[str]:
        return {entry.term for entry in self.entries if entry.source in ("entity", "base")}

    def seen(self, text: str) -> bool:
        """Whether training had this text, once normalised, as an entity."""
        return as_term(text) in self._entities

    @cached_property
    def _automaton(self) -> ahocorasick.Automaton:
        automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
        for number, term in enumerate(self.terms):
            if len(term) > 1:
                automaton.add_word(term, number)
        automaton.make_automaton()
        return automaton

    @cached_property
    def _reaches(self) -> NDArray[np.int64]:
        return np.fromiter(map(len, self.terms), np.int64) - 1

    def find(self, text: str) -> NDArray[np.int64]:
        """Every match of two or more characters, across spaces too: (first, last, term number)."""
        letters = text.replace(" ", "")
        hits = self._automaton.iter(letters) if len(self._automaton) else ()
        found = np.fromiter(chain.from_iterable(hits), np.int64).reshape(-1, 2).repeat((2, 1), 1)
        found[:, 0] -= self._reaches[found[:, 2]]
        if len(letters) < len(text):
            found[:, :2] = np.flatnonzero(code_points(text) != ord(" "))[found[:, :2]]
        return found

    def features(self, labels: Sequence[str]) -> NDArray[np.int64]:
        """Each term's vector row and label number, which is 0 for none of `labels`."""
        numbers = {label: number for number, label in enumerate(labels, 1)}
        columns = list(self.vectors.values()), [numbers.get(x, 0) for x in self.labels.values()]
        return np.array(columns, dtype=np.int64).T

    def to_bytes(self) -> bytes:
        rows = ("\t".join(map(str, entry)) for entry in self.entries)
        return "".join(f"{line}\n" for line in (HEADER, *rows)).encode("utf-8")

    @classmethod
    def from_text(cls, text: str, name: str) -> Lexicon:
        header, *lines = text.replace("\r\n", "\n").split("\n")
        if header.strip() != HEADER:
            raise CnerError(
                f"{name}: not a lexicon of a known format. A newer spacy-cner may read it."
            )
        entries = []
        for number, line in enumerate(lines, 2):
            match line.split("\t"):
                case [term, label, source, *numbers] if (
                    source in SOURCES and len(numbers) == 3 and all(map(str.isdecimal, numbers))
                ):
                    term = normalise(term).replace(" ", "")
                    entries.append(Entry(term, label, source, *map(int, numbers)))
                case _ if line.strip():
                    raise CnerError(f"{name}, line {number}: expected the columns of the header.")
        return cls(entries)
