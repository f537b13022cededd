"""CCKS-2017 and 2018: `X-1.txtoriginal.txt` holds a note and `X-1.txt` its entities."""

import re
from collections.abc import Iterator
from pathlib import Path

from spacy_cner.corpus.labels import CCKS_LABELS
from spacy_cner.corpus.offsets import Draft, Mark, as_annotated, offset, settle
from spacy_cner.corpus.record import Record, patient_group
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines

NOTE_SUFFIX = "original.txt"


def parse_entity(entry: str, where: str) -> Mark:
    """`mention start end label`, where the mention may hold spaces."""
    fields = entry.rsplit(None, 3)
    if len(fields) != 4:
        raise Invalid("an entity is not `mention start end label`")
    mention, start, end, label = fields
    return Mark(offset(start), offset(end), CCKS_LABELS.get(label, label), mention, (), where)


def draft(source: Source, note: Path, name: str, marks: list[Mark]) -> Draft:
    number = re.search(r"-(\d{1,12})\.txt", note.name)
    group = patient_group(number[1]) if number else name
    text = as_annotated(source.companion(note), marks, source.tally, inclusive=True)
    return Draft(str(source.path), name, text, group, marks)


def _note(source: Source) -> Path:
    return source.path.with_name(source.path.name + NOTE_SUFFIX)


def recognises(source: Source) -> bool:
    return _note(source).is_file()


def read(source: Source) -> Iterator[Record]:
    path = _note(source)
    source.companions.add(path)
    marks = []
    for number, line in filled_lines(source.text):
        try:
            marks.append(parse_entity(line, source.where(number)))
        except Invalid as cause:
            source.tally.reject(source.where(number), cause)
            return
    note = draft(source, path, source.name, marks)
    yield from settle([note], source.tally, inclusive=True)
