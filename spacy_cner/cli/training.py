"""The workflow's pretrain, teach and train steps. Each takes config overrides too."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_cner.cli.app import command, use_gpu

if TYPE_CHECKING:
    from spacy_cner.training.config import WorkflowConfig

Config = Annotated[Path, typer.Argument(help="A training config.")]
Corpus = Annotated[Path, typer.Argument(help="A folder that `spacy cner prepare` wrote.")]
Pretrained = Annotated[Path, typer.Argument(help="The folder of pretrained files.")]
General = Annotated[Path, typer.Option(help="Labelled general text, if the config needs it.")]
Base = Annotated[str, typer.Option(help="A trained pipeline to continue from.")]
Starter = Annotated[str, typer.Option(help="The starter's notes, to learn from first.")]
Gpu = Annotated[int, typer.Option("--gpu-id", "-g", help="GPU, or -1 for the CPU.")]

step = partial(command, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})


def _start(context: typer.Context, config: Path, gpu_id: int) -> WorkflowConfig:
    from spacy.cli._util import parse_config_overrides

    from spacy_cner.training.config import WorkflowConfig

    use_gpu(gpu_id)
    return WorkflowConfig(config, parse_config_overrides(context.args))


@step("pretrain")
def pretrain(
    context: typer.Context,
    config: Config,
    corpus: Corpus,
    pretrained: Pretrained,
    general: General = Path("data/general"),
    starter: Starter = "",
    base: Base = "",
    gpu_id: Gpu = -1,
) -> None:
    """Build the lexicon, and train vectors and language models unless they are current."""
    from spacy_cner.training import pretraining
    from spacy_cner.training.starter import starter_notes
    from spacy_cner.training.teaching import read_general
    from spacy_cner.training.vectors import require_vectors

    workflow = _start(context, config, gpu_id)
    if not base:
        require_vectors(workflow)
    for line in pretraining.pretrain(
        corpus,
        pretrained,
        language_models=workflow.language_models,
        general=partial(read_general, general),
        starter=starter_notes(workflow, corpus, starter, base),
        base=base,
    ):
        print(line, flush=True)


@step("teach")
def teach(
    context: typer.Context,
    config: Config,
    corpus: Corpus,
    pretrained: Pretrained,
    general: General = Path("data/general"),
    starter: Starter = "",
    base: Base = "",
    gpu_id: Gpu = -1,
) -> None:
    """Train the first stage and the teachers that a config learns from, unless current."""
    from spacy_cner.training import teaching

    workflow = _start(context, config, gpu_id)
    lines = teaching.teach(
        workflow, corpus, pretrained, general=general, starter=starter, base=base, gpu_id=gpu_id
    )
    for line in filter(None, lines):
        print(line, flush=True)


@step("train")
def train(
    context: typer.Context,
    config: Config,
    corpus: Corpus,
    pretrained: Pretrained,
    out: Annotated[Path, typer.Argument(help="The folder for model-best and model-last.")],
    epochs: Annotated[int, typer.Option(min=0, help="In place of the config's, unless 0.")] = 0,
    vectors: Annotated[str, typer.Option(help="A vector file, if the config needs one.")] = "",
    base: Base = "",
    gpu_id: Gpu = -1,
) -> None:
    """Run `spacy train` for a number of epochs, then calibrate."""
    from spacy_cner.training import train_step

    given = {"workflow.epochs": epochs, "paths.extra_vectors": vectors}
    workflow = _start(context, config, gpu_id).overridden({k: v for k, v in given.items() if v})
    if "workflow.epochs" in workflow.overrides:  # the user's number is obeyed, however small
        last = min(workflow.settings.final_epochs, workflow.settings.epochs)
        obeyed = {"workflow.min_steps": 0, "workflow.final_epochs": last}
        workflow = workflow.overridden(obeyed | workflow.overrides)
    train_step.train(workflow, corpus, pretrained, out, base=base, gpu_id=gpu_id)
    print(f"Wrote {out / 'model-best'}")
