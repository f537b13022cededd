"""The lexicon that training starts with."""

from collections.abc import Sequence

from ..text.lexicon import Entry, Lexicon


def starting_lexicon(
    pretrained: Sequence[Entry], base: Lexicon, entities: Sequence[Entry], clinical: Sequence[Entry]
) -> Lexicon:
    """`entities` replace any pretrained ones, which could not be cross-fitted."""
    rows = Lexicon([*pretrained, *base.entries]).vectors
    earlier = [*pretrained, *_inherited(base, {entry.term for entry in entities})]
    entries = [*(entry for entry in earlier if entry.source != "entity"), *entities, *clinical]
    return Lexicon(entry._replace(vector=rows.get(entry.term, 0)) for entry in entries)


def _inherited(lexicon: Lexicon, relabelled: set[str]) -> list[Entry]:
    """A base pipeline's entries. It may have met the new notes, so their entities start afresh."""
    return [
        entry._replace(source="base") if entry.source == "entity" else entry
        for entry in lexicon.entries
        if entry.source not in ("entity", "base") or entry.term not in relabelled
    ]
