"""The evaluate command."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language

from spacy_cner.cli.app import command, use_gpu
from spacy_cner.cli.convert import Encoding, Labels, SkipInvalid, renames
from spacy_cner.errors import CnerError
from spacy_cner.io.paths import readable
from spacy_cner.text.entity import Entity


@command("evaluate")
def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A pipeline's name or folder.")],
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A labelled file or folder.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the scores as JSON.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Save a report page. It holds the notes' full text.")
    ] = None,
    base: Annotated[
        str,
        typer.Option(metavar="PIPELINE", help="Score this one beside MODEL, on the same answers."),
    ] = "",
    train: Annotated[
        list[Path] | None,
        typer.Option(help="The training data, to tell seen from unseen mentions. Repeatable."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL",
            help="Leave out predictions and answers with this label. Repeatable. SYMPTOM also "
            "leaves out the ANATOMY answers inside SYMPTOM predictions.",
        ),
    ] = None,
    keep_inside: Annotated[
        bool, typer.Option("--keep-inside", help="With --ignore SYMPTOM, score those answers too.")
    ] = False,
    outermost: Annotated[
        bool, typer.Option("--outermost", help="Leave out inner answers and inner predictions.")
    ] = False,
    by_type: Annotated[
        bool, typer.Option("--by-type", help="Also score each folder of notes as a note type.")
    ] = False,
    format: Annotated[
        str | None, typer.Option(help="The format of DATA, if its content does not tell.")
    ] = None,
    encoding: Encoding = None,
    skip_invalid: SkipInvalid = False,
    label: Labels = None,
    gpu_id: Annotated[int, typer.Option("--gpu-id", "-g", help="A GPU, or -1 for the CPU.")] = -1,
) -> None:
    """Score any pipeline's entities against a labelled corpus, in character offsets."""
    from tqdm import tqdm

    from spacy_cner.corpus import read_corpus
    from spacy_cner.evaluation.comparison import against_base
    from spacy_cner.evaluation.report import render
    from spacy_cner.evaluation.results import Result, compare, predict, seen_by, seen_in
    from spacy_cner.evaluation.scores import score
    from spacy_cner.evaluation.tokens import by_note_type
    from spacy_cner.io.atomic import replacing
    from spacy_cner.pipeline.loading import fingerprint, load, locate

    outputs = [path for path in (output, html) if path]
    _check_apart(outputs, [data, *(train or [])])
    reading: dict[str, Any] = {"encoding": encoding, "skip_invalid": skip_invalid}
    records, tally = read_corpus(data, format=format, labels=renames(label), **reading)
    remarks, training = tally.lines(), []
    for path in train or []:
        learned, its_tally = read_corpus(path, **reading)
        training += learned
        remarks += [f"--train: {line}" for line in its_tally.lines()]
    ignore = list(map(readable, ignore or ()))

    if base and fingerprint(locate(base)) == fingerprint(locate(model)):
        # Training or installing may have put the new pipeline in the place of its base.
        remarks.append(readable(f"The base {base} is now the model itself, so it was not scored."))
        base = ""

    def predictions(nlp: Language) -> list[list[Entity]]:
        return list(tqdm(predict(nlp, records), total=len(records), disable=None, leave=False))

    def compared(predicted: list[list[Entity]], *, keep_inside: bool) -> list[Result]:
        return [
            compare(record, entities, ignore=ignore, keep_inside=keep_inside, outermost=outermost)
            for record, entities in zip(records, predicted, strict=True)
        ]

    with ExitStack() as stack:
        # Opened first, so that a place that cannot be written is found before the long part.
        drafts = {path: stack.enter_context(replacing(path)) for path in outputs}
        use_gpu(gpu_id)
        nlp, base_nlp = load(model), load(base) if base else None
        predicted = predictions(nlp)
        results = compared(predicted, keep_inside=keep_inside)
        if not any(result.gold for result in results):
            raise CnerError(f"{data}: no answers to score against.")
        scores = score(results, seen_in(training) if train else seen_by(nlp))
        scores.update(ignored=ignore, outermost=outermost, skipped=len(tally.skipped))
        if by_type:
            scores["by_type"] = by_note_type(results)
        if "seen" in scores:
            scores["seen_from"] = "train" if train else "lexicon"
        if base_nlp is not None:
            # Answers inside predictions stay, or each pipeline would have answers of its own.
            new, old = (compared(p, keep_inside=True) for p in (predicted, predictions(base_nlp)))
            labels = [name for names in base_nlp.pipe_labels.values() for name in names]
            scores["base"] = {"name": readable(base), **against_base(new, old, labels)}
        if output:
            saved = json.dumps(scores, ensure_ascii=False, indent=2)
            drafts[output].write_text(f"{saved}\n", encoding="utf-8")
        if html:
            title = f"{readable(Path(model).name or model)} on {readable(data.resolve().name)}"
            with drafts[html].open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(render(results, scores, title))

    _print_scores(scores)
    for line in [*remarks, *(readable(f"Wrote {path}") for path in outputs)]:
        print(line)


def _check_apart(outputs: list[Path], inputs: list[Path]) -> None:
    for i, path in enumerate(outputs):
        for other in [*inputs, *outputs[:i]]:
            if path.resolve().is_relative_to(other.resolve()):
                raise CnerError(f"{path} is, or is inside, {other}. Write it elsewhere.")


def _print_table(rows: list[Sequence[str]]) -> None:
    """Names come last, as their widths on a terminal vary."""
    widths = [max(5, *map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("".join(map(str.rjust, cells, widths[1:], strict=True)), " ", name)


def _print_scores(scores: dict[str, Any]) -> None:
    from spacy_cner.evaluation import summary

    _print_table([summary.HEADER, *summary.label_rows(scores)])
    print()
    for name, value, basis in summary.findings(scores):
        print(f"{name:<27}{value:>6}  ({basis})")
    print("Errors:", ", ".join(f"{count} {kind}" for kind, count in scores["errors"].items()))
    for name, row in scores.get("by_type", {}).items():
        figures = (summary.percent(row[key]) for key in ("micro_f", "macro_f", "entity_accuracy"))
        print("Token micro F {}, macro F {}, entity accuracy {}:".format(*figures), name or ".")
    for line in summary.caveats(scores):
        print(line)
    if base := scores.get("base"):
        print(f"\nBeside the base, {base['name']}:")
        _print_table([summary.BASE_HEADER, *summary.base_rows(base)])
        print(*summary.base_caveats(base), summary.base_verdict(base), sep="\n")
