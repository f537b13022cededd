"""The prepare command."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_cner.cli.app import command
from spacy_cner.cli.convert import Encoding, Labels, SkipInvalid, print_counts, renames
from spacy_cner.io.paths import readable


@command("prepare")
def prepare(
    corpus: Annotated[
        str, typer.Argument(help="sample, ccks2017, ccks2019, cmedqaner, cmeee, or your folder.")
    ],
    data: Annotated[Path, typer.Argument(help="The folder that holds the corpora.")],
    out: Annotated[Path, typer.Argument(help="The folder to write.")],
    assets: Annotated[Path, typer.Option(help="The folder that holds sample.")] = Path("assets"),
    encoding: Encoding = None,
    skip_invalid: SkipInvalid = False,
    label: Labels = None,
    thuocl: Annotated[bool, typer.Option(help="Add the THUOCL medical word list.")] = True,
) -> None:
    """Check and split a corpus, and write the files that training reads."""
    from spacy_cner.corpus.preparing import check_destination, corpus_folder, load, save

    check_destination(out, corpus_folder(corpus, data, assets))
    prepared = load(
        corpus,
        data,
        assets,
        encoding=encoding,
        skip_invalid=skip_invalid,
        labels=renames(label),
        thuocl=thuocl,
    )
    save(prepared, out)
    print(prepared.about["title"])
    print_counts(prepared.about["splits"])
    notes = "Unlabelled texts: {records:,} (groups: {groups:,}, characters: {characters:,})"
    print(notes.format(**prepared.about["unlabelled"]))
    print(f"Terms: {len(prepared.terms):,}", *prepared.report, readable(f"Wrote {out}"), sep="\n")
