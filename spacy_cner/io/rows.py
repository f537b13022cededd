"""What every table format is read from, and into."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spacy_cner.io.decoding import decode_lines
from spacy_cner.io.paths import readable

# How many rows are searched for the header and the separator.
HEAD = 100


@dataclass(frozen=True)
class Source:
    """A file or folder to read; a `path` of None is standard input.

    `notify` hears of choices that the user should know about, such as a sheet left out.
    """

    path: Path | None
    format: str | None = None
    encoding: str | None = None
    notify: Callable[[str], object] = lambda message: None

    def __str__(self) -> str:
        return readable(str(self.path or "Standard input"))

    def open(self) -> AbstractContextManager[BinaryIO]:
        return self.path.open("rb") if self.path else nullcontext(sys.stdin.buffer)

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from decode_lines(file, self.encoding, str(self))


class Unusable(str):
    """A cell that shows something other than a value, such as Excel's #N/A."""


class Nested(str):
    """A list or an object, written out as a cell."""


class Row(NamedTuple):
    """`number` is the row as a spreadsheet counts, or the line or record of JSON and Parquet.

    `fault` says why the cells cannot be trusted, if they cannot. JSON and Parquet give each row
    the `names` of its cells; in the other formats a header is a row like any other.
    """

    number: int
    cells: list[str]
    fault: str | None = None
    names: tuple[str, ...] | None = None

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())


class Table(NamedTuple):
    """A sheet, or a whole file. `unit` and a row's number make its place, such as "一月 row 7".

    Only delimited text has a `separator`. Logs give a sheet's `number`, as its name may be a
    patient's.
    """

    rows: Iterable[Row]
    unit: str = "row"
    name: str = ""
    separator: str | None = None
    number: int = 1

    def place(self, row: Row) -> str:
        return f"{self.unit} {row.number}"
