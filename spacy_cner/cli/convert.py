"""The convert command."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_cner.cli.app import command
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import check_free
from spacy_cner.io.paths import readable

Encoding = Annotated[
    str | None, typer.Option(help="The files' encoding, if not UTF-8, UTF-16 or GB18030 (GBK).")
]
SkipInvalid = Annotated[
    bool, typer.Option("--skip-invalid", help="List and leave out invalid records; do not stop.")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="OLD=NEW", help="Rename a label; OLD= drops it. Repeatable."),
]
LabelledOut = Annotated[
    Path,
    typer.Argument(
        metavar="OUT",
        help="A .spacy, .bio, .jsonl (doccano), .json (Label Studio) or .txt (inline) file.",
    ),
]


def renames(labels: list[str] | None) -> dict[str, str]:
    from spacy_cner.corpus.labels import parse_renames

    return parse_renames((f"--label {pair}", pair) for pair in map(readable, labels or ()))


def check_output(out: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Refuse, before any work is done, a name under which a corpus may not be written."""
    from spacy_cner.corpus.writing import check_name

    check_name(out)
    # A second run would read the first one's output as part of its input.
    if any(out.resolve().is_relative_to(source.resolve()) for source in inputs):
        raise CnerError(f"{out} is, or is inside, the input. Write it elsewhere.")
    check_free(out, overwrite=overwrite)


def print_counts(columns: dict[str, dict[str, Any]]) -> None:
    """Records and entities by label, a column for each set. Names come last, as widths vary."""
    labels = sorted({label for counts in columns.values() for label in counts["labels"]})
    print("".join(f"{name:>12}" for name in columns))
    for key in ("records", "groups", "characters", "entities"):
        print("".join(f"{counts[key]:>12,}" for counts in columns.values()), key)
    for label in labels:
        row = "".join(f"{counts['labels'].get(label, 0):>12,}" for counts in columns.values())
        print(row, " ", label)


@command("convert")
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A labelled file or folder.")],
    out: LabelledOut,
    format: Annotated[
        str | None, typer.Option(help="The format of IN, if its content does not tell.")
    ] = None,
    encoding: Encoding = None,
    skip_invalid: SkipInvalid = False,
    label: Labels = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
) -> None:
    """Convert a labelled corpus to a DocBin, BIO or inline text, or for doccano or Label Studio."""
    from spacy_cner.corpus import read_corpus
    from spacy_cner.corpus.tally import summarise
    from spacy_cner.corpus.writing import write_corpus

    check_output(out, [source], overwrite=overwrite)
    records, tally = read_corpus(
        source, format=format, encoding=encoding, skip_invalid=skip_invalid, labels=renames(label)
    )
    write_corpus(records, out, tally, overwrite=overwrite)
    print("Files read:", ", ".join(f"{count:,} {name}" for name, count in tally.formats.items()))
    print_counts({"total": summarise(records)})
    print(*tally.lines(), readable(f"Wrote {out}"), sep="\n")
