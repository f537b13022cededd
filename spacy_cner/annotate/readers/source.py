"""What to read, and how."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spacy_cner.annotate.columns import find_column, missing_column
from spacy_cner.errors import CnerError

# How many rows, or JSON records, are searched for the columns' names.
HEAD = 100


class Columns(NamedTuple):
    """Indices into a row."""

    text: int
    id: int | None


@dataclass(frozen=True)
class Source:
    """A file or folder of notes; a `path` of None is standard input.

    `notify` hears of choices that the user should know about, such as a sheet left out.
    """

    path: Path | None
    format: str | None = None
    id: str | None = None
    text: str | None = None
    encoding: str | None = None
    notify: Callable[[str], object] = lambda message: None

    def __str__(self) -> str:
        return str(self.path or "Standard input")

    def open(self) -> AbstractContextManager[BinaryIO]:
        return self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer)

    def find(self, names: Sequence[str]) -> Columns | None:
        """The columns, if these names are the header."""
        text = find_column(names, self.text or "text", str(self))
        if text is None:
            return None
        name = find_column(names, self.id or "id", str(self))
        return None if self.id and name is None else Columns(text, name)

    def require(self, names: Sequence[str]) -> Columns:
        columns = self.find(names)
        if columns is None:
            raise self.missing(names)
        if columns.id is None:
            self.notify(f"{self} has no 'id' column, so each id is the note's place; see --id.")
        return columns

    def missing(self, names: Sequence[str]) -> CnerError:
        text = self.text or "text"
        wanted = text if find_column(names, text, str(self)) is None else self.id or "id"
        return missing_column(str(self), wanted, names, " Name them with --id and --text.")
