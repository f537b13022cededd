"""The linker command."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_cner.cli.app import command
from spacy_cner.cli.options import say


@command("linker")
def linker(
    table: Annotated[
        Path,
        typer.Argument(
            help="A workbook, CSV or text file of codes and names; or one to download: icd10, "
            "icd9, icd10-insurance or icd9-insurance."
        ),
    ],
    out: Annotated[Path, typer.Argument(help="The folder to save the linker in.")],
    pairs: Annotated[
        Path | None,
        typer.Option(help="Past coding: what the doctor wrote, and its names or codes."),
    ] = None,
    exclude: Annotated[
        Path | None,
        typer.Option(help="A file of codes never to give; or icd10-grey or icd9-grey."),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(help="An entity label to link. Repeatable.", show_default="by the codes"),
    ] = None,
    code: Annotated[str | None, typer.Option(help="The table's column of codes.")] = None,
    name: Annotated[str | None, typer.Option(help="The table's column of names.")] = None,
    text: Annotated[str | None, typer.Option(help="The pairs' column of doctors' words.")] = None,
    answer: Annotated[str | None, typer.Option(help="The pairs' column of answers.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The files' encoding.", show_default="by their bytes")
    ] = None,
    data: Annotated[Path, typer.Option(help="The folder that keeps downloads.")] = Path("data"),
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier linker.")
    ] = False,
) -> None:
    """Build a linker that gives diagnoses, operations or drugs the codes of a table."""
    from spacy_cner.linking.building import build_linker
    from spacy_cner.linking.published import table_path
    from spacy_cner.pipeline.linker.folders import check_target, save_linker

    check_target(out, overwrite=overwrite)
    built = build_linker(
        table_path(table, data),
        pairs,
        exclude and table_path(exclude, data),
        labels=label or (),
        code=code,
        name=name,
        text=text,
        answer=answer,
        encoding=encoding,
        notify=say,
    )
    save_linker(built.linker, built.labels, out, overwrite=overwrite)
    if scores := built.held_out:
        print(
            f"On {scores.mentions:,} held-out pairs: accuracy {scores.accuracy:.1%}, "
            f"precision {scores.precision:.1%}, recall {scores.recall:.1%}, F1 {scores.f1:.1%}; "
            f"{scores.top_five:.1%} of the answers are in the top five."
        )
        if scores.sure_threshold is not None:
            print(
                f"A best code that scores {scores.sure_threshold} or more is right 95% of the "
                f"time, and {scores.sure_share:.1%} of mentions have one."
            )
    say(f"Saved a linker for {', '.join(built.labels)} to {out}.")
    if pairs:
        say("It holds the doctors' words from the pairs, so keep it as private as they are.")
