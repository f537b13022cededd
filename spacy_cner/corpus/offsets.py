"""Checking a file's offsets against its text, and settling how it counts them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from spacy_cner.corpus.record import Record
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.text.entity import Entity
from spacy_cner.text.normalise import fold

# An entity as written, whose end may be inclusive, and its text if the file gives that.
type Written = tuple[Entity, str | None]

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


@dataclass(slots=True)
class Unchecked:
    """A record as its file gives it. `where` is for messages, as is each entity's in `places`."""

    text: str
    entities: list[Written]
    cats: dict[str, float] = field(default_factory=dict)
    where: str = ""
    id: str = ""
    group: str = ""
    places: Sequence[str] = ()


class Utf16:
    """Converts JavaScript's offsets, in which a rare character such as 𬌗 counts twice."""

    def __init__(self, text: str) -> None:
        self.doubled = [match.start() for match in _ASTRAL.finditer(text)]
        self.starts = [start + number for number, start in enumerate(self.doubled)]

    def units(self, characters: int) -> int:
        return characters + bisect_left(self.doubled, characters)

    def in_characters(self, entity: Entity) -> Entity | None:
        """The entity that was given in units, or None if it begins or ends inside a character."""
        start, end = (units - bisect_left(self.starts, units) for units in entity[:2])
        whole = (self.units(start), self.units(end)) == entity[:2]
        return entity._replace(start=start, end=end) if whole else None


def offset(value: Any) -> int:
    digits = str(value).strip().removesuffix(".0")
    # Messages quote offsets, and a longer number is more likely a patient's.
    if not (digits.isdecimal() and len(digits) < 8):
        raise Invalid("an offset is not a whole number from 0 to 9,999,999")
    return int(digits)


def written(start: Any, end: Any, label: Any, mention: Any = None) -> Written:
    """An entity and its mention, from values of any type."""
    if type(label) not in (str, int) or not (label := str(label).strip()):
        raise Invalid("an entity has no label")
    if mention is not None and not isinstance(mention, str):
        raise Invalid("a mention is not text")
    if not (type(start) is type(end) is int and 0 <= start <= end < 10**7):
        start, end = offset(start), offset(end)
    return Entity(start, end, label), mention


def _same(found: str, mention: str) -> bool:
    # White space at a mention's edge does not survive editors and line-based formats.
    return found == mention or fold(found).split() == fold(mention).split()


def _end_shift(text: str, entity: Entity, mention: str | None, usual: int) -> int | None:
    """What to add to an entity's end: 1 if inclusive, 0 if exclusive, None if neither fits."""
    start, end = entity.start, entity.end
    if mention is None:
        return usual if start < end + usual <= len(text) else None
    if entity.fragments:
        pieces = [text[a:b] for a, b in entity.fragments]
        fits = _same(" ".join(pieces), mention) or _same("".join(pieces), mention)
        return 0 if fits and end <= len(text) else None
    # Try first the reading that makes the entity as long as its mention.
    likely = start + len(mention) - end
    if likely in (0, 1) and mention and text.startswith(mention, start):
        return likely
    for extra in (likely, 1 - likely) if likely in (0, 1) else (usual, 1 - usual):
        if start < end + extra <= len(text) and _same(text[start : end + extra], mention):
            return extra
    return None


def _all_fit(text: str, entities: Iterable[tuple[Entity | None, str | None]]) -> bool:
    return all(e and m is not None and _end_shift(text, e, m, 0) is not None for e, m in entities)


def _forms(text: str) -> Iterator[str]:
    yield text
    unix = text.replace("\r\n", "\n")
    yield unix
    yield unix.replace("\n", "\r\n")
    yield "\n".join(line.rstrip(" \t") for line in unix.split("\n"))
    yield "\ufeff" + text


def as_annotated(text: str, entities: list[Written], tally: Tally) -> str:
    """A note's text as its offsets count it.

    Editors and git change line ends, and brat counts a byte-order mark. Another form of the text
    is taken only if every mention then fits.
    """
    form = next((form for form in _forms(text) if _all_fit(form, entities)), text)
    tally.remark("Notes read with the line ends that their offsets count", form != text)
    return form


def in_characters(text: str, entities: list[Written], *, utf16: bool) -> list[Written]:
    """Entities with offsets in characters. Mentions tell the unit; with none, `utf16` does."""
    if not _ASTRAL.search(text):
        return entities
    convert = Utf16(text).in_characters
    moved = [(convert(entity), mention) for entity, mention in entities]
    if any(mention is not None for _, mention in entities):
        utf16 = _all_fit(text, moved) and (utf16 or not _all_fit(text, entities))
    if not utf16:
        return entities
    if not all(entity for entity, _ in moved):
        raise Invalid("an entity begins or ends inside a character, counted in UTF-16 units")
    return [(entity, mention) for entity, mention in moved if entity]


def checked(records: Iterable[Unchecked], tally: Tally, *, inclusive: bool) -> Iterator[Record]:
    """One file's records. Its mentions say how it writes ends; with none, `inclusive` does."""
    records = list(records)
    given = (pair for record in records for pair in record.entities)
    votes = Counter(e.start + len(mention) - e.end for e, mention in given if mention is not None)
    usual = int(inclusive if votes[0] == votes[1] else votes[1] > votes[0])
    for record in records:
        entities = []
        for index, (entity, mention) in enumerate(record.entities):
            extra = _end_shift(record.text, entity, mention, usual)
            if extra is None:
                fault = (
                    f"is empty or outside the text's {len(record.text):,} characters"
                    if mention is None
                    else "does not match its mention, with an inclusive end or an exclusive one"
                )
                where = record.places[index] if record.places else record.where
                tally.reject(where, f"entity {index + 1} {entity[:2]} {fault}")
                break
            if extra != usual:
                tally.remark("Entities whose end is written unlike their file's others")
            entities.append(Entity(entity[0], entity[1] + 1, *entity[2:]) if extra else entity)
        else:
            yield Record(record.id, record.text, record.group, tuple(entities), cats=record.cats)
