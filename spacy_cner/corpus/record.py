"""The record that every reader yields."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import itemgetter

from spacy_cner.corpus.groups import group_of_text
from spacy_cner.text.entity import Entity

MAX_RECORD_CHARACTERS = 1_000_000
# All that tells one entity from another: start, end, label, fragments and code.
identity = itemgetter(0, 1, 2, 4, 5)
_offsets = itemgetter(0, 1)


@dataclass(frozen=True)
class Record:
    """A labelled text. Its group is its patient, else its note, else a run of sentences.

    An empty group is replaced by one that follows from the text. `spans` holds span groups other
    than the entities, by their key in `doc.spans`, and `cats` becomes `doc.cats`.
    """

    id: str
    text: str
    group: str = ""
    entities: tuple[Entity, ...] = ()
    # One for each character, if the corpus has them.
    parts_of_speech: tuple[str, ...] = field(default=(), compare=False)
    spans: Mapping[str, tuple[Entity, ...]] = field(default_factory=dict, hash=False)
    cats: Mapping[str, float] = field(default_factory=dict, hash=False)
    # Where the record is, for messages, if its id does not say. A note's id may identify a patient.
    place: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        # Of two predictions with the same offsets, the first stays the outer one.
        is_predicted = bool(self.entities) and self.entities[0].confidence is not None
        order = _offsets if is_predicted else identity
        object.__setattr__(self, "entities", tuple(sorted(self.entities, key=order)))
        if not self.group:
            object.__setattr__(self, "group", group_of_text(self.text))

    @property
    def where(self) -> str:
        return self.place or self.id

    def is_unbroken(self, entity: Entity) -> bool:
        """Whether only white space, such as a line break, lies between an entity's fragments."""
        pieces = entity.fragments
        return not (pieces and any(self.text[a[1] : b[0]].strip() for a, b in pairwise(pieces)))

    @property
    def unbroken(self) -> list[Entity]:
        return [e for e in self.entities if not e.fragments or self.is_unbroken(e)]

    @cached_property
    def flat(self) -> tuple[Entity, ...]:
        """The longest unbroken entities that do not overlap, in order."""
        if all(a.end <= b.start for a, b in pairwise(self.entities)):
            return tuple(self.unbroken)
        taken = bytearray(len(self.text))
        kept = []
        for entity in sorted(self.entities, key=lambda e: e.start - e.end):
            # No kept entity is shorter than this one, so an overlap must cover one of its ends.
            if not taken[entity.start] and not taken[entity.end - 1] and self.is_unbroken(entity):
                taken[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
                kept.append(entity)
        return tuple(sorted(kept, key=identity))

    @cached_property
    def nested(self) -> tuple[Entity, ...]:
        """Each entity of `flat`, followed by the unbroken ones that lie wholly inside it."""
        if len(flat := self.flat) == len(self.entities):
            return flat
        starts, families = [entity.start for entity in flat], [[entity] for entity in flat]
        for entity in sorted(self.unbroken, key=lambda e: (e.start, -e.end)):
            at = bisect_right(starts, entity.start) - 1
            if at >= 0 and entity.end <= flat[at].end and entity is not flat[at]:
                families[at].append(entity)
        return tuple(entity for family in families for entity in family)
