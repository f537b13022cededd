"""The select command."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from spacy_cner.cli import options
from spacy_cner.cli.app import command
from spacy_cner.cli.convert import LabelledOut, check_output, print_counts
from spacy_cner.errors import CnerError
from spacy_cner.io.paths import is_dir, readable

SAMPLE, SAMPLE_PER_NOTE = 5_000, 10


@command("select")
def select(
    model: options.Model,
    source: Annotated[Path, options.notes_argument("NOTES")],
    out: LabelledOut,
    n: Annotated[int, typer.Option("--n", "-n", min=1, help="How many notes to choose.")] = 50,
    labelled: Annotated[
        list[Path] | None,
        typer.Option(help="A corpus folder or file whose notes to leave out. Repeatable."),
    ] = None,
    id_column: options.IdColumn = None,
    text: options.TextColumn = None,
    patient: options.PatientColumn = None,
    input_format: options.NotesFormat = None,
    encoding: options.NotesEncoding = None,
    sample_size: Annotated[
        int | None,
        typer.Option(
            "--sample",
            min=1,
            help="Choose among this many notes of a larger archive.",
            show_default=f"{SAMPLE:,}, or {SAMPLE_PER_NOTE} times N if that is more",
        ),
    ] = None,
    max_length: Annotated[
        int, typer.Option(min=1, help="Leave out notes of more characters than this.")
    ] = 5_000,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Pass over invalid records in --labelled.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
) -> None:
    """Choose the notes that are most worth labelling, and write them with entities to correct."""
    from tqdm import tqdm

    from spacy_cner.annotate.pool import sample
    from spacy_cner.annotate.selection import ranked
    from spacy_cner.corpus.reading import labelled_texts
    from spacy_cner.corpus.tally import Tally, summarise
    from spacy_cner.corpus.writing import write_corpus
    from spacy_cner.io.notes import read_notes
    from spacy_cner.pipeline.loading import load, locate

    def say(message: str) -> None:
        if "--id" not in message:  # Notes to label need no ids.
            options.say(message)

    path = options.path_of(source)
    check_output(out, filter(None, [path, *(labelled or ())]), overwrite=overwrite)
    locate(model)
    size = sample_size or max(SAMPLE, SAMPLE_PER_NOTE * n)
    if size < n:
        raise CnerError(f"--sample {size} is less than --n {n}.")
    tally = Tally(skip_invalid)
    done = [text for corpus in labelled or () for text in labelled_texts(corpus, tally)]
    notes = options.source_of(source, input_format, encoding, say)
    columns = options.columns_of(text, id_column, patient)
    pool = sample(read_notes(notes, columns), size, max_length, done)
    tally.remark("Notes that are already labelled, left out", pool.labelled)
    tally.remark(f"Notes of more than {max_length:,} characters (--max-length)", pool.too_long)
    tally.remark("Notes that cannot be read, which `annotate` would list", pool.rejected)
    # The name of a file in a folder may be a patient's.
    for reject in () if path and is_dir(path) else pool.first_rejects:
        say(f"{notes}, {reject.place}: {reject.cause}.")

    with tqdm(total=len(pool.notes), unit=" notes", leave=False, disable=None) as bar:
        chosen = [note for _, note in islice(ranked(load(model), pool.notes, done, bar.update), n)]
    if not chosen:
        raise CnerError("\n".join([f"{notes}: no note is left to label.", *tally.lines()]))
    write_corpus(chosen, out, tally, overwrite=overwrite)
    print(f"Read {pool.read:,} notes, and chose {len(chosen):,} among {len(pool.notes):,}.")
    if len(chosen) < min(n, len(pool.notes)):
        print("The others are near-copies of chosen or labelled notes.")
    print_counts({"total": summarise(chosen)})
    print(*tally.lines(), readable(f"Wrote {out}"), sep="\n")
