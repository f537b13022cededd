"""The record that every reader yields."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from spacy_cner.text.entity import Entity
from spacy_cner.text.normalise import fold

MAX_RECORD_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Record:
    """A labelled text. Its group is its patient, else its note, else a run of sentences."""

    id: str
    text: str
    group: str
    entities: tuple[Entity, ...] = ()
    # One for each character, if the corpus has them.
    parts_of_speech: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "entities", tuple(sorted(self.entities)))

    def is_unbroken(self, entity: Entity) -> bool:
        """Whether no more than white space, such as a line break, parts an entity's fragments."""
        pieces = entity.fragments
        return not (pieces and any(self.text[a[1] : b[0]].strip() for a, b in pairwise(pieces)))

    @cached_property
    def flat(self) -> tuple[Entity, ...]:
        """The longest unbroken entities that do not overlap, in order."""
        if all(a.end <= b.start for a, b in pairwise(self.entities)):
            return tuple(filter(self.is_unbroken, self.entities))
        taken = bytearray(len(self.text))
        kept = []
        for entity in sorted(self.entities, key=lambda e: e.start - e.end):
            # No kept entity is shorter than this one, so an overlap must cover one of its ends.
            if not taken[entity.start] and not taken[entity.end - 1] and self.is_unbroken(entity):
                taken[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
                kept.append(entity)
        return tuple(sorted(kept))


def patient_group(patient: object) -> str:
    """One group however a spreadsheet wrote the number: 007, 7 or 7.0."""
    name = fold(str(patient)).removesuffix(".0")
    return f"patient {(name.lstrip('0') or '0') if name.isdecimal() else name}"
