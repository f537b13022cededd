"""`spacy cner pretrain`."""

from pathlib import Path
from typing import Annotated

import typer

from .app import command


@command("pretrain")
def pretrain(
    corpus: Annotated[Path, typer.Argument(help="A folder that `spacy cner prepare` wrote.")],
    out: Annotated[Path, typer.Argument(help="The folder to fill.")],
    elmo_width: Annotated[int, typer.Option(min=8, help="Units in each LSTM.")] = 64,
    elmo_epochs: Annotated[int, typer.Option(min=1, help="Passes over the text.")] = 4,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    base: Annotated[
        str, typer.Option(help="A pipeline to be trained further: only the lexicon is needed.")
    ] = "",
    gpu_id: Annotated[int, typer.Option("--gpu-id", "-g", help="GPU, or -1 for the CPU.")] = -1,
) -> None:
    """Build the lexicon, and train vectors and the language model unless they are current."""
    from spacy import require_gpu

    from ..pretraining import folder

    if gpu_id >= 0:
        require_gpu(gpu_id)
    for line in folder.pretrain(
        corpus,
        out,
        lexicon_only=bool(base),
        elmo_width=elmo_width,
        elmo_epochs=elmo_epochs,
        seed=seed,
    ):
        print(line, flush=True)
