"""brat standoff: `X.txt` holds a note and `X.ann` its annotations."""

import re
from collections.abc import Iterator

from spacy_cner.corpus.offsets import Unchecked, Written, as_annotated, checked, offset
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines
from spacy_cner.text.entity import Entity

_ENTITY = re.compile(r"(T\S*)\s+(\S+) +(\d+ \d+(?:; ?\d+ \d+)*)(?:[\t ](.*))?", re.IGNORECASE)
# `A1 Negated T1`, `A2 Certainty T1 possible`, and `N1 Reference T1 ICD10:C16.9 name`.
_ABOUT_ENTITY = re.compile(r"([AMN])\w*\s+(\S+) +(T\S*)(?: +([^\t]+))?(?:\t.*)?", re.IGNORECASE)
_OTHER = re.compile(r"(?:[REAMN#]\w*|\*)\s", re.IGNORECASE)


def recognises(source: CorpusFile) -> bool:
    return source.path.suffix.lower() == ".ann"


def _parse(line: str) -> tuple[str, Written]:
    """The id and the entity that a line gives."""
    match = _ENTITY.fullmatch(line)
    if match is None:
        raise Invalid("not a brat annotation such as `T1<tab>Drug 0 4<tab>mention`")
    pairs = (pair.split() for pair in match[3].split(";"))
    pieces = tuple((offset(start), offset(end)) for start, end in pairs)
    if len(pieces) > 1 and any(start >= end for start, end in pieces):
        raise Invalid("an entity has an empty fragment")
    fragments = tuple(sorted(pieces)) if len(pieces) > 1 else ()
    entity = Entity(min(pieces)[0], max(end for _, end in pieces), match[2], None, fragments)
    return match[1], (entity, (match[4] or "").strip() or None)


def read(source: CorpusFile) -> Iterator[Record]:
    text = source.companion(source.path.with_suffix(".txt"))
    entities: list[Written] = []
    places, indices, others = [], {}, []
    for number, line in filled_lines(source.text):
        if _OTHER.match(line):
            others.append(_ABOUT_ENTITY.fullmatch(line.strip()))
            continue
        try:
            name, pair = _parse(line.strip())
        except Invalid as cause:
            source.tally.reject(source.where(number), cause)
            return
        indices[name] = len(entities)
        entities.append(pair)
        places.append(source.where(number))
    for match in others:
        if not match or match[3] not in indices:
            source.tally.remark("brat relations, events and comments left out")
            continue
        entity, mention = entities[index := indices[match[3]]]
        if match[1] not in "Nn":
            entity = entity._replace(attributes=(*entity.attributes, (match[2], match[4] or True)))
        elif entity.kb_id or not match[4]:
            source.tally.remark("brat normalisations after an entity's first, left out")
        else:
            # The code, without the name of its table.
            entity = entity._replace(kb_id=match[4].split()[0].split(":", 1)[-1])
        entities[index] = entity, mention
    text = as_annotated(text, entities, source.tally)
    note = Unchecked(text, entities, id=source.name, places=places)
    yield from checked([note], source.tally, inclusive=False)
