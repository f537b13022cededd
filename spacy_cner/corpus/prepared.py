"""The text files of a prepared corpus. Each has one fixed form, in UTF-8, and is read as that.

Their format version is in the folder's corpus.json.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy_cner.corpus.record import Record
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines, read_text
from spacy_cner.io.paths import exists

FORMAT = 1
ABOUT, NOTES, TERMS = "corpus.json", "unlabelled.jsonl", "terms.tsv"


def write_texts(
    folder: Path, about: dict, notes: Iterable[Record], terms: Iterable[tuple[str, str]]
) -> None:
    rows = ({"text": note.text, "group": note.group} for note in notes)
    for name, lines in {
        NOTES: (json.dumps(row, ensure_ascii=False) for row in rows),
        TERMS: (f"{term}\t{label}" for term, label in terms),
        ABOUT: [json.dumps({"format": FORMAT, **about}, ensure_ascii=False, indent=2)],
    }.items():
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines)


def read_about(folder: Path) -> dict[str, Any]:
    return json.loads(read_text(folder / ABOUT, "utf-8"))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    return filled_lines(read_text(path, "utf-8") if exists(path) else "")


def read_prepared_terms(folder: Path) -> list[tuple[str, str]]:
    """Each term with its label, which may be empty. A missing file holds none."""
    terms = []
    for number, line in _lines(path := folder / TERMS):
        term, _, label = line.partition("\t")
        if not term or "\t" in label:
            raise CnerError(f"{path}, line {number}: not a term, a tab and a label.")
        terms.append((term, label))
    return terms


def read_prepared_notes(folder: Path) -> list[tuple[str, str]]:
    """Each unlabelled note's text and group. A missing file holds none."""
    notes = []
    for number, line in _lines(path := folder / NOTES):
        try:
            row = json.loads(line)
        except ValueError, RecursionError:
            row = None
        match row:
            case {"text": str(text), "group": str(group)}:
                notes.append((text, group))
            case _:
                raise CnerError(f'{path}, line {number}: not an object with "text" and "group".')
    return notes
