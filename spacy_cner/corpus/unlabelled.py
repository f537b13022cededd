"""Unlabelled notes in any format that `annotate` reads, each with its group."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spacy_cner.corpus.groups import (
    PATIENT_FIELDS,
    group_of_fields,
    group_of_text,
    patient_group,
    patient_in,
)
from spacy_cner.corpus.memory import no_cycle_collection
from spacy_cner.corpus.reading import corpus_files
from spacy_cner.corpus.record import MAX_RECORD_CHARACTERS, Record
from spacy_cner.corpus.source import name_within
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.notes import EXTENSIONS, Columns, Note, read_notes
from spacy_cner.io.rows import Source

# A text file may be one note in many lines, or many notes. Counting each line as a patient
# would let a name that one note repeats pass for a common word, so lines are taken in long runs.
RUN_CHARACTERS = 10_000
_TEXT_COLUMNS = ("text", "originalText", "note", "content", "文本", "内容", "正文", "病历")
_PATIENT_COLUMNS = (*PATIENT_FIELDS, "patientid", "patient-id")
_OPTIONAL: Any = (("group",), ("meta",), ("data",))
_COLUMNS = Columns(_TEXT_COLUMNS, ("id", *_PATIENT_COLUMNS), _PATIENT_COLUMNS, _OPTIONAL)


def _notes(path: Path, encoding: str | None, tally: Tally) -> tuple[str, list[Note]]:
    """A file's format and its notes. A file that is not a table has a note on each line."""

    def notify(message: str) -> None:
        tally.remark(message, "--id" not in message)  # Unlabelled notes need no ids.

    kind = EXTENSIONS.get(path.suffix.lower(), "text")
    if kind == "text":
        # CCKS publishes JSON Lines as .txt.
        start = "".join(islice(filter(str.strip, Source(path, None, encoding).lines()), 3))
        kind = "jsonl" if "".join(start[:99].split()).startswith(('{"', '[{"')) else "lines"
    source, notes = Source(path, kind, encoding, notify), []
    try:
        for item in read_notes(source, _COLUMNS):
            if isinstance(item, Note):
                notes.append(item)
            else:
                tally.reject(f"{source}, {item.place}", item.cause)
    except CnerError as error:
        if "has no column" in str(error):
            raise CnerError(
                f"{source}: no column is headed {' or '.join(_TEXT_COLUMNS)}."
            ) from None
        if "holds no notes" not in str(error):
            raise
    return kind, notes


def _group_of_row(note: Note) -> str:
    group, meta, data = note.kept
    row: dict[str, Any] = {"patient": note.patient, "group": group}
    for key, cell in (("meta", meta), ("data", data)):
        try:
            row[key] = cell.startswith("{") and json.loads(cell)
        except ValueError, RecursionError:
            continue
    return group_of_fields(row)


def _groups_of_lines(lines: list[str]) -> Iterator[str]:
    """One group for a file that opens with its only patient's number, else one for each run."""
    patient = patient_in("\n".join(lines[:20])[:500])
    whole = patient and set(map(patient_in, lines)) <= {patient, ""}
    start = size = 0
    for end, line in enumerate(lines, 1):
        size += len(line)
        if end == len(lines) or (size >= RUN_CHARACTERS and not whole):
            yield from [group_of_text("\n".join(lines[start:end]))] * (end - start)
            start, size = end, 0


@no_cycle_collection()
def read_unlabelled(
    folder: Path, tally: Tally, encoding: str | None = None, *, note_a_line: bool = False
) -> list[Record]:
    """Each distinct note. A sub-folder is one patient, unless it holds Parquet parts."""
    records: dict[str, Record] = {}
    for path in corpus_files(folder, tally):
        name = name_within(folder, path)
        kind, notes = _notes(path, encoding, tally)
        patient = patient_group(name.split("/")[0]) if "/" in name and kind != "parquet" else ""
        texts = [note.text.strip() for note in notes]
        if kind != "lines":
            groups = [_group_of_row(note) or patient for note in notes]
        elif patient or note_a_line:
            groups = [patient or f"{name} {note.place}" for note in notes]
        else:
            groups = list(_groups_of_lines(texts))
        for note, text, group in zip(notes, texts, groups, strict=True):
            if not text:
                tally.remark("Records with no text, left out")
            elif text in records:
                tally.remark("Unlabelled texts that repeat another, kept once")
            else:
                record = Record(f"unlabelled/{name} {note.place}", text, group)
                if len(text) > MAX_RECORD_CHARACTERS:
                    tally.reject(record.id, f"longer than {MAX_RECORD_CHARACTERS:,} characters")
                else:
                    records[text] = record
    return list(records.values())
