"""The CCKS-2017 test answers: CSV rows of patient, kind of note, and entities parted by `;`."""

import re
from collections.abc import Iterator
from pathlib import Path

from spacy_cner.corpus.formats.ccks_folder import NOTE_SUFFIX, paired, parse_entity
from spacy_cner.corpus.offsets import Unchecked, checked
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile, files_under, name_within
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines
from spacy_cner.io.paths import readable

# The last field is taken whole: copies differ in whether they quote one that holds a comma.
_ROW = re.compile(r'\s*"?(\d{1,12})"? ?([,;\t]) ?"?([^,;\t"]{1,50})"?(?:\2(.*))?')
_ENTITY_END = re.compile(r"(\d [^\s;]{1,50});")


def recognises(source: CorpusFile) -> bool:
    return any(
        _ROW.fullmatch(line) and re.search(r"\S \d+ \d+ [^\s;]{1,50};", line)
        for _, line in filled_lines(source.head)
    )


def _notes(source: CorpusFile) -> Iterator[Unchecked]:
    notes = {readable(path.name): path for path in files_under(source.path.parent)}
    begun = False
    for number, line in filled_lines(source.text):
        row = _ROW.fullmatch(line.rstrip())
        if not row and not (line.strip(' \t,;"') and (begun or _ENTITY_END.search(line))):
            source.tally.remark("Comment and heading lines passed over")
            continue
        begun = True
        with source.tally.checking(source.where(number)):
            if not row:
                raise Invalid("not a row of patient number, kind of note and entities")
            name = f"{row[3].strip()}-{row[1]}.txt{NOTE_SUFFIX}"
            if name not in notes:
                raise Invalid(f"its note is in no folder under {source.path.parent}")
            source.companions.add(notes[name])
            field = (row[4] or "").strip()
            if len(field) > 1 and field[0] == field[-1] == '"':
                field = field[1:-1].replace('""', '"')
            entries = filled_lines(_ENTITY_END.sub("\\1\n", field))
            entities = [parse_entity(entry) for _, entry in entries]
            inside = name_within(source.path.parent, notes[name])
            note = paired(source, notes[name], entities, [source.where(number)] * len(entities))
            note.id = (Path(source.name).parent / inside).as_posix()
            yield note


def read(source: CorpusFile) -> Iterator[Record]:
    return checked(_notes(source), source.tally, inclusive=True)
