"""The models that a config learns from: teachers, and a recogniser of general text."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from spacy.util import load_model, registry

from spacy_cner.architectures.soft_labels import pack_soft_labels
from spacy_cner.corpus import Record, read_corpus
from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.corpus.splits import cut_missing
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing_folder
from spacy_cner.io.paths import exists
from spacy_cner.network.tagger import Part
from spacy_cner.network.transformer import Transformer
from spacy_cner.pipeline.ner.recogniser import recogniser_of
from spacy_cner.text.view import model_text
from spacy_cner.training import distillation
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.fitting import fit, on_corpus, recogniser_alone
from spacy_cner.training.meta import read_meta
from spacy_cner.training.pretraining import cached, digests, stamp_of
from spacy_cner.training.starter import (
    first_stage_of,
    from_starter,
    same_first_stage,
    starter_notes,
    train_starter,
)
from spacy_cner.training.transfer_set import windows_to_label


def read_general(folder: Path) -> list[Record]:
    if not exists(folder):
        raise CnerError(
            f"This config learns from general text. Put a corpus with named entities, in any "
            f"known format, in {folder}, or set vars.general."
        )
    return read_corpus(folder)[0]


def soft_labels_path(workflow: WorkflowConfig, pretrained: Path) -> Path:
    """Configs whose teachers label the same text share the file."""
    names = list(dict.fromkeys(teacher.path.stem for teacher in workflow.teachers))
    names = ["base"] if workflow.overrides.get("paths.base") else names
    names += ["varied"] * bool(workflow.settings.variations)
    return pretrained / f"taught-{'-'.join(names)}.safetensors"


def source_path(workflow: WorkflowConfig, pretrained: Path) -> Path:
    """Configs with the same first layer share a recogniser of general text."""
    model = _first_layer(workflow).config["components"]["ner"]["model"]
    parts = model["embedders"], list(filter(None, model["encoders"].values())), model["decoder"]
    return pretrained / f"general-{stamp_of(parts)[:8]}"


def _first_layer(workflow: WorkflowConfig) -> WorkflowConfig:
    model = workflow.config["components"]["ner"]["model"]
    later = sorted(name for name, encoder in model["encoders"].items() if encoder)[1:]
    parts = [f"encoders.{name}" for name in later] + ["pos"] * ("pos" in model)
    return workflow.overridden({f"components.ner.model.{part}": None for part in parts})


def train_source(workflow: WorkflowConfig, pretrained: Path, general: Path, gpu_id: int) -> str:
    folder, records = source_path(workflow, pretrained), read_general(general)
    workflow = _first_layer(workflow).overridden(
        {"system.seed": 0, "workflow.epochs": workflow.settings.general_epochs}
    )
    inputs = [[(r.text, r.entities) for r in records], workflow.settings.epochs]
    stamp = stamp_of([inputs, digests(workflow, pretrained)])
    how = "kept from an earlier run"
    if not exists(folder / stamp):
        with replacing_folder(folder) as draft:
            splits = cut_missing({"train": records, "test": []}, Tally())
            for split in ("train", "dev"):
                write_docbin(splits[split], draft / f"{split}.spacy")
            fit(on_corpus(workflow, draft, pretrained), draft, gpu_id)
            (draft / stamp).touch()
        how = "trained"
    score = read_meta(folder / "model-best")["performance"]["ents_f"]
    return f"Recogniser of general text ({how}): dev F1 {100 * score:.1f}"


def _embedders(workflow: WorkflowConfig) -> list[tuple[type, Part]]:
    """The class of each, and what makes it."""
    model = registry.resolve({"model": workflow.config["components"]["ner"]["model"]})["model"]
    return [(getattr(make, "func", make), make) for make in model.shims[0].parts.embedders.values()]


def _reads_words(workflow: WorkflowConfig) -> bool:
    return any(hasattr(kind, "reads_words") for kind, _ in _embedders(workflow))


def distil(
    workflow: WorkflowConfig, corpus: Path, pretrained: Path, starter: Sequence[Record], gpu_id: int
) -> Iterator[str]:
    """Train the teachers, and have them label unlabelled notes and variations of labelled ones."""
    kinds = {teacher.path: teacher for teacher in workflow.teachers}
    for side in filter(_reads_words, (workflow, *kinds.values())):
        raise CnerError(f"{side.path}: teachers and their student must read characters, not words.")
    path, train = soft_labels_path(workflow, pretrained), read_docbin(corpus / "train.spacy")
    if sum(len(model_text(record.text)) for record in train) < workflow.settings.teach_from:
        path.unlink(missing_ok=True)
        yield f"No teachers: they need {workflow.settings.teach_from:,} labelled characters to help"
        return
    if not (windows := windows_to_label(train, corpus, pretrained, workflow.settings.variations)):
        path.unlink(missing_ok=True)
        yield "No teachers: the corpus has no unlabelled notes for them to label"
        return
    for kind in kinds.values():
        if kind.settings.starter_epochs and not same_first_stage(kind, workflow):
            yield train_starter(kind, starter, pretrained, gpu_id)
    teachers = []
    # Their seeds stay clear of those that users give the student.
    for seed, teacher in enumerate(workflow.teachers, 1000):
        seeded = recogniser_alone(teacher).overridden({"system.seed": seed})
        teachers.append(from_starter(on_corpus(seeded, corpus, pretrained), pretrained))

    def label() -> tuple[dict, dict]:
        with TemporaryDirectory(prefix=".cner-", dir=pretrained) as scratch:
            folders = _train_teachers(teachers, Path(scratch), gpu_id)
            trained = [load_model(folder / "model-last") for folder in folders]
        labelled_windows = distillation.teach(list(map(recogniser_of, trained)), windows)
        tensors, header = pack_soft_labels(list(labelled_windows))
        return tensors, header | {"scores": [t.meta["performance"]["ents_f"] for t in trained]}

    files = [digests(teacher, pretrained, corpus / "train.spacy") for teacher in teachers]
    first_stage = [(record.text, record.entities) for record in starter]
    inputs = [windows, files, first_stage, [teacher.config for teacher in teachers]]
    header, how = cached(path, inputs, label)
    scores = ", ".join(f"{100 * score:.1f}" for score in header["scores"])
    size = sum(len(text) for text, _ in windows)
    yield f"Teachers ({how}), dev F1 {scores}, labelled {size:,} characters"


def _train_teachers(teachers: Sequence[WorkflowConfig], scratch: Path, gpu_id: int) -> list[Path]:
    # A transformer that cannot be had fails now, and not after the other teachers have trained.
    for kind, make in chain.from_iterable(map(_embedders, teachers)):
        if kind is Transformer:
            make({})
    folders = [scratch / str(number) for number in range(len(teachers))]
    workers = 1 if gpu_id >= 0 else min(torch.get_num_threads(), len(teachers))
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        list(pool.map(partial(fit, gpu_id=gpu_id, evaluations=1), teachers, folders))
    return folders


def teach(
    workflow: WorkflowConfig,
    corpus: Path,
    pretrained: Path,
    *,
    general: Path,
    starter: str,
    base: str,
    gpu_id: int,
) -> Iterator[str]:
    """Yield a line about each part that the config asks for. `starter` is a folder of notes."""
    notes = starter_notes(workflow, corpus, starter, base)
    if base:
        workflow = workflow.overridden({"paths.base": base})
    elif workflow.settings.general_epochs:
        yield train_source(workflow, pretrained, general, gpu_id)
    elif workflow.settings.starter_epochs:
        yield train_starter(first_stage_of(workflow), notes, pretrained, gpu_id)
    if workflow.settings.teachers:
        yield from distil(workflow, corpus, pretrained, notes, gpu_id)
