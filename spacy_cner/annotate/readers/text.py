"""Plain text: a note a file, or a note a line."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from spacy_cner.annotate.notes import Item, Note, Reject
from spacy_cner.annotate.readers.lines import LONGEST_RECORD, decoded_lines
from spacy_cner.annotate.readers.source import Source
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import decode


def read_whole(source: Source) -> Iterator[Item]:
    note = _whole(source, source.path.name if source.path else "stdin")
    if isinstance(note, Reject) or "\n" in note.text.strip():
        source.notify(f"{source} is read as one note. For a note a line, pass --format lines.")
    if isinstance(note, Reject) or note.text:
        yield note


def _whole(source: Source, name: str) -> Item:
    with source.open() as file:
        data = file.read(LONGEST_RECORD + 1)
    if len(data) > LONGEST_RECORD:
        return Reject(name, name, f"larger than {LONGEST_RECORD:,} bytes")
    try:
        return Note(name, name, decode(data, source.encoding, "the file"))
    except CnerError as error:
        return Reject(name, name, str(error))


def read_lines(source: Source, prefix: str = "") -> Iterator[Item]:
    for number, line in enumerate(decoded_lines(source), 1):
        if line.strip():
            place = f"{prefix}line {number}"
            yield Note(place, place, line.rstrip("\r\n"))


def read_folder(source: Source, by_line: bool) -> Iterator[Item]:
    """Every .txt file at any depth, in order of name. A note's id is its path in the folder."""
    root = Path(source.path or "")
    left_out = 0
    for path in _walk(root):
        if isinstance(path, OSError):
            name = Path(path.filename).relative_to(root).as_posix()
            yield Reject(name, name, f"cannot be read: {path.strerror}")
            continue
        if path.suffix.lower() != ".txt":
            left_out += 1
            continue
        name, file = path.relative_to(root).as_posix(), replace(source, path=path)
        try:
            yield from read_lines(file, f"{name} ") if by_line else [_whole(file, name)]
        except (CnerError, OSError) as error:
            yield Reject(name, name, f"cannot be read: {getattr(error, 'strerror', error)}")
    if left_out:
        source.notify(f"{source}: left out {left_out:,} files or links not named *.txt.")


def _walk(folder: Path) -> Iterator[Path | OSError]:
    try:
        with os.scandir(folder) as entries:
            names = sorted((e.name, e.is_dir(follow_symlinks=False)) for e in entries)
    except OSError as error:
        yield error
        return
    for name, is_folder in names:
        if not name.startswith("."):  # Such as the ._note.txt that macOS leaves on a shared drive.
            yield from _walk(folder / name) if is_folder else [folder / name]
