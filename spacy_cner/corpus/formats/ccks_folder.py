"""CCKS-2017 and 2018: `X-1.txtoriginal.txt` holds a note and `X-1.txt` its entities."""

import re
from collections.abc import Iterator
from pathlib import Path

from spacy_cner.corpus.groups import patient_group
from spacy_cner.corpus.offsets import Unchecked, Written, as_annotated, checked, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines
from spacy_cner.io.paths import is_file
from spacy_cner.text.label_names import CCKS_LABELS

NOTE_SUFFIX = "original.txt"


def parse_entity(entry: str) -> Written:
    """`mention start end label`, where the mention may hold spaces."""
    fields = entry.rsplit(None, 3)
    if len(fields) != 4:
        raise Invalid("an entity is not `mention start end label`")
    mention, start, end, label = fields
    return written(start, end, CCKS_LABELS.get(label, label), mention)


def paired(source: CorpusFile, note: Path, entities: list[Written], places: list[str]) -> Unchecked:
    """Entities with the note that they point into. The number in its name is its patient."""
    number = re.search(r"-(\d{1,12})\.txt", note.name)
    group = patient_group(number[1]) if number else ""
    text = as_annotated(source.companion(note), entities, source.tally)
    return Unchecked(text, entities, id=source.name, group=group, places=places)


def _note(source: CorpusFile) -> Path:
    return source.path.with_name(source.path.name + NOTE_SUFFIX)


def recognises(source: CorpusFile) -> bool:
    return is_file(_note(source))


def read(source: CorpusFile) -> Iterator[Record]:
    path = _note(source)
    source.companions.add(path)
    entities, places = [], []
    for number, line in filled_lines(source.text):
        try:
            entities.append(parse_entity(line))
            places.append(source.where(number))
        except Invalid as cause:
            source.tally.reject(source.where(number), cause)
            return
    yield from checked([paired(source, path, entities, places)], source.tally, inclusive=True)
