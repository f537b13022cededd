"""The lexicon that training starts with, and what the training notes say of each of its terms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from spacy_cner.lexicon.clinical import clinical_entries, in_labels
from spacy_cner.lexicon.entries import Entry, Evidence, Lexicon, entity_entries


def starting_lexicon(
    entries: Sequence[Entry],
    base: Lexicon,
    notes: Sequence[tuple[str, str]],
    evidence: Evidence,
    labels: Sequence[str],
    *,
    clinical_terms: bool,
) -> Lexicon:
    """`entries` are the pretrained ones, and `notes` pairs of normalised text and group."""
    rows = Lexicon([*entries, *base.entries]).vectors
    # The entities are those of these notes, or they could not be cross-fitted.
    entities = entity_entries(evidence.marks)
    entries = [e for e in [*entries, *_inherited(base, evidence.marks)] if e.source != "entity"]
    listed = clinical_entries() if clinical_terms else []
    held = _holders(Lexicon([*entries, *entities, *listed]), notes)
    entries += entities + in_labels(listed, labels, entities, held)

    def counted(entry: Entry) -> Entry:
        term = entry.term
        if entry.source == "user":
            counts = entry.held, entry.marked
        elif term in held:
            counts = held[term], len(evidence.markers(term))
        else:
            counts = base.counts.get(term, (0, 0))
        return Entry(*entry[:3], rows.get(term, 0), *counts)

    return Lexicon(map(counted, entries))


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
