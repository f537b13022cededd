"""One `spacy train`, for as many steps as the corpus needs."""

from math import ceil
from pathlib import Path

from spacy.cli.train import train as spacy_train
from spacy.util import registry

from spacy_cner.architectures.soft_labels import read_soft_labels
from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.pipeline.ner.reader import repeats
from spacy_cner.text.view import model_text
from spacy_cner.text.windows import cut
from spacy_cner.training.config import WorkflowConfig

EVALUATIONS = 10
# However few the labelled notes, each epoch reads this share of what the teachers labelled.
SOFT_PASSES = 0.2


def on_corpus(workflow: WorkflowConfig, corpus: Path, pretrained: Path) -> WorkflowConfig:
    paths = {"train": corpus / "train.spacy", "dev": corpus / "dev.spacy", "pretrained": pretrained}
    return workflow.overridden({f"paths.{name}": path.as_posix() for name, path in paths.items()})


def recogniser_alone(workflow: WorkflowConfig) -> WorkflowConfig:
    return workflow.overridden({"nlp.pipeline": ["ner"], "training.annotating_components": []})


def at_share_of_rate(workflow: WorkflowConfig, share: float) -> WorkflowConfig:
    """A schedule with no initial rate, or none at all, stays as it is."""
    schedule = workflow.config["training"]["optimizer"]["learn_rate"]
    if not (isinstance(schedule, dict) and "initial_rate" in schedule):
        return workflow
    rate = share * schedule["initial_rate"]
    return workflow.overridden({"training.optimizer.learn_rate.initial_rate": rate})


def count_steps(workflow: WorkflowConfig) -> float:
    """The updates in which training meets each labelled window `epochs` times, or more if a small
    corpus needs them.
    """
    config = workflow.config
    size, paths = config["components"]["ner"]["model"].get("window", 200), config["paths"]
    texts = (model_text(record.text) for record in read_docbin(paths["train"]))
    windows = [text[w.start : w.end] for text in texts for w in cut(text, size)]
    taught = read_soft_labels(Path(paths["taught"])) if paths.get("taught") else []
    times, soft = repeats(sum(map(len, windows)), taught), [window.text for window in taught]
    batcher = registry.resolve({"batcher": config["training"]["batcher"]})["batcher"]
    a_pass, settings = sum(1 for _ in batcher(windows * times + soft)), workflow.settings
    passes = settings.epochs / times
    if soft and settings.min_steps:
        passes = max(passes, SOFT_PASSES * settings.epochs)
    return max(settings.min_steps, passes * a_pass)


def fit(
    workflow: WorkflowConfig, out: Path, gpu_id: int, *, evaluations: int = EVALUATIONS
) -> None:
    """Leave model-best and model-last in `out`."""
    steps = workflow.overrides.get("training.max_steps") or count_steps(workflow)
    # spaCy saves only where it evaluates, so the last step must be such a place.
    evaluations = min(evaluations, ceil(steps))
    between = ceil(steps / evaluations)
    settings = {
        "training.eval_frequency": between,
        **workflow.overrides,
        "training.max_steps": between * evaluations,
    }
    spacy_train(workflow.path, out, use_gpu=gpu_id, overrides=settings)
