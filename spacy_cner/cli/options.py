"""Arguments and options of the commands that read unlabelled notes."""

from typing import Annotated, Any

import typer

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
