"""One writer a format.

Workers `render` each batch to bytes. At the end one process must `join` them, so that does little.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from spacy_cner.annotate.entities import Annotated
from spacy_cner.annotate.writers import docbin, documents, tables
from spacy_cner.errors import CnerError


class Writer(NamedTuple):
    """`join` gets a function that yields the rendered batches, in order, each time it is called."""

    render: Callable[[list[Annotated]], bytes]
    join: Callable[[Callable[[], Iterator[bytes]], Path], None]
    max_characters: int | None = None


WRITERS = {
    ".jsonl": Writer(documents.render_jsonl, documents.concatenate),
    ".csv": Writer(tables.render_csv, tables.join_csv),
    ".xlsx": Writer(tables.render_arrow, tables.join_excel),
    ".parquet": Writer(tables.render_arrow, tables.join_parquet),
    ".spacy": Writer(docbin.render, docbin.join, docbin.MAX_CHARACTERS),
    ".html": Writer(documents.render_html, documents.join_html),
}


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise CnerError(f"{path}: the output's name must end in one of {', '.join(WRITERS)}.")
    return WRITERS[path.suffix.lower()]
