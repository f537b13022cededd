"""The link command."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_cner.cli.annotate import SOME_REJECTED
from spacy_cner.cli.app import command
from spacy_cner.cli.options import columns_of, path_of, say, source_of


@command("link")
def link(
    linker: Annotated[Path, typer.Argument(help="A folder from `spacy cner linker`.")],
    source: Annotated[
        Path,
        typer.Argument(
            metavar="IN",
            help="JSON, CSV, TSV, Excel or Parquet; text with a name a line; or - for such lines.",
        ),
    ],
    out: Annotated[Path, typer.Argument(help="A .jsonl, .csv, .xlsx or .parquet file.")],
    text: Annotated[
        str | None, typer.Option(help="The column to code.", show_default="text")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", help="The column that names a row.", show_default="id")
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(help="A column to copy. Repeatable.")] = None,
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The least score of a code.", show_default="the linker's"),
    ] = None,
    runners_up: Annotated[
        int, typer.Option(min=0, max=10, help="How many other codes to list for a coder.")
    ] = 5,
    input_format: Annotated[
        str | None,
        typer.Option("--format", help="lines, jsonl, csv, tsv, excel or parquet."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="The encoding of IN.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
) -> None:
    """Give codes to a column of diagnoses, operations or drugs.

    Rows that cannot be read are listed in OUT.rejects.csv, and the exit status is then 3.
    """
    from tqdm import tqdm

    from spacy_cner.annotate.link import link_column

    path = path_of(source)
    if not input_format and (path is None or path.suffix.lower() == ".txt"):
        input_format = "tsv" if text or id_column or keep else "lines"
    with tqdm(unit=" rows", disable=None, leave=False) as bar:
        done = link_column(
            linker,
            source_of(source, input_format, encoding),
            out,
            columns=columns_of(text, id_column, keep=keep),
            threshold=threshold,
            runners_up=runners_up,
            overwrite=overwrite,
            progress=bar.update,
        )
    say(f"Gave codes to {done.coded:,} of {done.mentions:,} rows, and wrote them all to {out}.")
    if done.rejected:
        say(f"Rejected {done.rejected:,} rows: see {done.rejects_file}.")
        raise typer.Exit(SOME_REJECTED)
