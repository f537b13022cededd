"""The assertions of entities that lie inside others."""

from collections import defaultdict
from typing import NamedTuple

from spacy_cner.pipeline.assertion.cues import ASSERTIONS
from spacy_cner.pipeline.assertion.note import Note
from spacy_cner.pipeline.assertion.scopes import assertions_of
from spacy_cner.text.entity import Offsets


class Inner(NamedTuple):
    """An inner entity and the outermost that holds it, in the offsets of the clean view."""

    place: Offsets
    label: str
    outer: Offsets


def inner_assertions(note: Note, entities: list[Inner], outer: dict[Offsets, str]) -> list[str]:
    """Return the assertion of each: its outer entity's, or that of a cue inside the outer one.

    It is `present` if its label can have neither, as 胃癌 in 拟行胃癌根治术.
    """
    families = defaultdict(list)
    for entity in entities:
        families[entity.outer].append(entity)
    own = {}
    for place, family in families.items():
        if note.cues.acting_words.search(note.unmasked, *place):
            own.update(_by_cues_inside(note, place, family))
    assertions = []
    for entity in entities:
        applying = {outer[entity.outer], own.get(entity, "present")}
        applying -= note.cues.assertions_listing("never", entity.label)
        assertions.append(min(applying, key=ASSERTIONS.index, default="present"))
    return assertions


def _by_cues_inside(note: Note, outer: Offsets, family: list[Inner]) -> dict[Inner, str]:
    """Read the outer entity as a note of its own: 青霉素过敏, 腱反射消失."""
    start, end = outer
    places = {e: (e.place[0] - start, e.place[1] - start) for e in family if e.place != outer}
    labels = {place: entity.label for entity, place in places.items()}
    inside = Note(note.unmasked[start:end], labels, [], note.cues)
    found = assertions_of(inside, labels, dict.fromkeys(labels))
    return {entity: found[place] for entity, place in places.items()}
