"""The annotate command."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from spacy_cner.annotate.batches import MAX_LENGTH
from spacy_cner.cli import options
from spacy_cner.cli.app import command
from spacy_cner.cli.options import say

SOME_REJECTED = 3
INTERRUPTED = 130


@command("annotate")
def annotate(
    model: options.Model,
    source: Annotated[Path, options.notes_argument("IN")],
    out: Annotated[
        Path, typer.Argument(help="A .jsonl, .csv, .xlsx, .parquet, .spacy or .html file.")
    ],
    id_column: options.IdColumn = None,
    text: options.TextColumn = None,
    patient: options.PatientColumn = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="A column to copy to the output. Repeatable.")
    ] = None,
    context: Annotated[
        int | None, typer.Option(min=0, help="Write this many characters around each entity.")
    ] = None,
    attribute: Annotated[
        list[str] | None, typer.Option(help="A name under span._ to write. Repeatable.")
    ] = None,
    spans: Annotated[
        str | None, typer.Option(help="A key of doc.spans to write in place of doc.ents.")
    ] = None,
    outermost: Annotated[
        bool, typer.Option("--outermost", help="Leave out entities that lie inside another.")
    ] = False,
    linker: Annotated[
        list[Path] | None,
        typer.Option(help="A folder from `spacy cner linker`, to give codes. Repeatable."),
    ] = None,
    input_format: options.NotesFormat = None,
    encoding: options.NotesEncoding = None,
    processes: Annotated[
        int | None, typer.Option(min=1, help="Worker processes.", show_default="one a core")
    ] = None,
    max_length: Annotated[
        int, typer.Option(min=1, help="Reject notes of more characters than this.")
    ] = MAX_LENGTH,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results.")
    ] = False,
) -> None:
    """Find the entities in an archive of notes. Repeat the command to continue a stopped run.

    Notes that cannot be annotated are listed in OUT.rejects.csv, and the exit status is then 3.
    """
    from tqdm import tqdm

    from spacy_cner.annotate.fields import Fields
    from spacy_cner.annotate.run import annotate_archive

    started = time.monotonic()
    # A log file gets a line a minute.
    interval = 0.5 if sys.stderr.isatty() else 60
    try:
        with tqdm(
            unit=" notes", mininterval=interval, delay=interval, smoothing=0.05, leave=False
        ) as bar:
            summary = annotate_archive(
                model,
                options.source_of(source, input_format, encoding),
                out,
                columns=options.columns_of(text, id_column, patient, keep),
                fields=Fields(spans, context, options.distinct(attribute), outermost),
                linkers=linker or (),
                processes=processes,
                max_length=max_length,
                overwrite=overwrite,
                progress=bar.update,
            )
    except KeyboardInterrupt:
        say("Interrupted. The same command continues the run.")
        raise typer.Exit(INTERRUPTED) from None
    seconds = time.monotonic() - started
    say(f"Wrote {summary.entities:,} entities from {summary.notes:,} notes to {out}.")
    if summary.inner:
        say(
            f"{summary.inner:,} of them lie inside another entity, which their `inside` names. "
            "Pass --outermost to leave those out."
        )
    earlier = summary.notes + summary.rejected - bar.n
    continued = f", continuing after {earlier:,} notes from an earlier run" if earlier else ""
    say(f"Took {seconds:,.1f} s at {bar.n / seconds:,.1f} notes a second{continued}.")
    if summary.repeated:
        say(f"{summary.repeated:,} notes repeat an earlier note's id. Their row tells them apart.")
    if summary.rejected:
        say(f"Rejected {summary.rejected:,} notes: see {summary.rejects_file}.")
        raise typer.Exit(SOME_REJECTED)
