"""The lexicon that training starts with, and what the training notes say of each of its terms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from spacy_cner.lexicon.clinical import Vote, labels_of_kinds
from spacy_cner.lexicon.entries import Entry, Evidence, Lexicon, entity_entries


def starting_lexicon(
    entries: Sequence[Entry],
    base: Lexicon,
    listed: Sequence[Entry],
    notes: Sequence[tuple[str, str]],
    evidence: Evidence,
    labels: Sequence[str],
    votes: Sequence[Vote],
) -> tuple[Lexicon, dict[str, str]]:
    """The lexicon, and the label that each kind of clinical term takes in it, if any.

    `entries` are the pretrained ones, `listed` the clinical terms, and `notes` pairs of normalised
    text and group. A kind that answers to no label stays under its own name.
    """
    rows = Lexicon([*entries, *base.entries]).vectors
    # The entities are those of these notes, or they could not be cross-fitted.
    entities = entity_entries(evidence.marks)
    entries = [e for e in entries if e.source not in ("entity", "clinical")]
    entries += _inherited(base, evidence.marks)
    held = _holders(Lexicon([*entries, *entities, *listed]), notes)
    given = {entry.term: entry.label for entry in entities}
    votes = [*votes, *((e.label, given.get(e.term)) for e in listed if e.term in held)]
    names = labels_of_kinds({e.label for e in listed} | {kind for kind, _ in votes}, labels, votes)
    entries += entities + [e._replace(label=names.get(e.label, e.label)) for e in listed]

    def counted(entry: Entry) -> Entry:
        term = entry.term
        if entry.source == "user":
            counts = entry.held, entry.marked
        elif term in held:
            counts = held[term], len(evidence.markers(term))
        else:
            counts = base.counts.get(term, (0, 0))
        return Entry(*entry[:3], rows.get(term, 0), *counts)

    return Lexicon(map(counted, entries)), names


def usual_entities(lexicon: Lexicon) -> list[Entry]:
    """As clinical terms, the starter's entities that it marks in most notes that hold them."""
    return [
        Entry(entry.term, entry.label, "clinical")
        for entry in lexicon.entries
        if entry.source == "entity" and len(entry.term) > 1 and 2 * entry.marked > entry.held
    ]


def _holders(lexicon: Lexicon, notes: Sequence[tuple[str, str]]) -> Counter[str]:
    """How many groups have each term in their text."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for text, group in notes:
        numbers[group].update(lexicon.find(text)[:, 2].tolist())
    return Counter(lexicon.terms[number] for own in numbers.values() for number in own)


def _inherited(lexicon: Lexicon, relabelled: Iterable[str]) -> list[Entry]:
    """A base pipeline's entries. It may have met the new notes, so their entities start afresh."""
    return [
        entry._replace(source="base") if entry.source == "entity" else entry
        for entry in lexicon.entries
        if entry.source not in ("entity", "base") or entry.term not in relabelled
    ]
