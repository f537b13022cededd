"""Arguments and options of the commands that read unlabelled notes."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from spacy_cner.io.notes import Columns
    from spacy_cner.io.rows import Source

Model = Annotated[str, typer.Argument(help="An installed pipeline's name, or its folder.")]
IdColumn = Annotated[str | None, typer.Option("--id", help="The column of ids.", show_default="id")]
TextColumn = Annotated[str | None, typer.Option(help="The column of notes.", show_default="text")]
PatientColumn = Annotated[str | None, typer.Option(help="The column that says whose note it is.")]
NotesFormat = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="The notes' format: text (one note), lines (a note a line), jsonl, csv, tsv, excel "
        "or parquet.",
        show_default="by extension",
    ),
]
NotesEncoding = Annotated[
    str | None, typer.Option(help="The notes' encoding.", show_default="UTF-8, GBK, Big5 or UTF-16")
]


def notes_argument(name: str) -> Any:
    return typer.Argument(
        metavar=name,
        help="Text, JSON, CSV, TSV, Excel or Parquet; a folder of text files or Parquet parts; "
        "or - for standard input.",
    )


def say(message: str) -> None:
    """Print to standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)


def path_of(source: Path) -> Path | None:
    """None stands for standard input."""
    return None if str(source) == "-" else source


def source_of(
    source: Path, format: str | None, encoding: str | None, notify: Callable[[str], None] = say
) -> Source:
    from spacy_cner.io.rows import Source

    return Source(path_of(source), format, encoding, notify)


def distinct(names: list[str] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names or ()))


def columns_of(
    text: str | None,
    id_column: str | None,
    patient: str | None = None,
    keep: list[str] | None = None,
) -> Columns:
    from spacy_cner.io.notes import Columns

    return Columns(text or ("text",), id_column or ("id",), patient or (), distinct(keep))
