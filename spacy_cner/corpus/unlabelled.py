"""Unlabelled notes, each with the group that privacy thresholds count."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

from spacy_cner.corpus.formats.json_rows import Row, is_json, rows
from spacy_cner.corpus.groups import group_of_fields, patient_group
from spacy_cner.corpus.reading import check_record, corpus_files
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines

# A text file may be one note in many lines, or many notes. Counting each line as a patient
# would let a name that one note repeats pass for a common word, so lines are taken in long runs.
RUN_CHARACTERS = 10_000
_TEXT_KEYS = ("text", "originaltext", "note", "content", "文本", "内容", "正文", "病历")


def _text_key(names: list[str]) -> str | None:
    keys = {name.strip().lower(): name for name in names}
    return next((keys[key] for key in _TEXT_KEYS if key in keys), None)


def _table(source: Source) -> Iterator[tuple[int, str, Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), min(len(source.text), 2**31 - 1)))
    for separator in ",\t;":
        reader = csv.reader(io.StringIO(source.text, newline=""), delimiter=separator, strict=True)
        heading: list[str] = []
        try:
            for row in reader:
                if not heading:
                    heading = row if _text_key(row) else []
                    if not heading and reader.line_num > 10:
                        break
                elif any(cell.strip() for cell in row[len(heading) :]):
                    source.tally.reject(source.where(reader.line_num), "more cells than headings")
                elif any(cell.strip() for cell in row):
                    cells = dict(zip(heading, row, strict=False))
                    yield reader.line_num, source.where(reader.line_num), cells
        except csv.Error as error:
            if heading:
                raise CnerError(f"{source.where(reader.line_num)}: {error}.") from None
        if heading:
            return
    raise CnerError(f"{source.path}: no column is headed {' or '.join(_TEXT_KEYS)}.")


def _notes(source: Source, patient: str | None, run_characters: int) -> Iterator[Record]:
    if is_json(source) or source.path.suffix.lower() in (".csv", ".tsv"):
        for number, where, row in rows(source) if is_json(source) else _table(source):
            with source.tally.checking(where):
                text = row.get(_text_key(list(row)) or "text")
                if not isinstance(text, str):
                    raise Invalid('"text" is missing or is not text')
                name = f"{source.name}:{number}"
                yield Record(name, text.strip(), group_of_fields(row) or patient or name)
        return
    group, size = "", run_characters
    for number, line in filled_lines(source.text):
        name = f"{source.name}:{number}"
        if size >= run_characters:
            group, size = name, 0
        size += len(line)
        yield Record(name, line.strip(), patient or group)


def read_unlabelled(
    folder: Path, tally: Tally, encoding: str | None = None, *, note_a_line: bool = False
) -> list[Record]:
    """Text files, JSON Lines and CSV. A sub-folder is one patient."""
    notes: dict[str, Record] = {}
    for path in corpus_files(folder, tally):
        parts = path.relative_to(folder).parts
        patient = patient_group(parts[0]) if len(parts) > 1 else None
        source = Source(path, "/".join(("unlabelled", *parts)), encoding, tally)
        if not source.head:
            continue
        for note in _notes(source, patient, 0 if note_a_line else RUN_CHARACTERS):
            with tally.checking(note.id):
                check_record(note)
                tally.remark("Unlabelled texts that repeat another, kept once", note.text in notes)
                tally.remark("Records with no text, left out", not note.text)
                if note.text:
                    notes.setdefault(note.text, note)
    return list(notes.values())
