"""A first stage of training, on the starter's synthetic notes, from which any corpus goes on."""

from collections.abc import Sequence
from pathlib import Path
from shutil import rmtree
from typing import Any

from spacy_cner.corpus import Record, read_corpus
from spacy_cner.corpus.docbin import write_docbin
from spacy_cner.corpus.prepared import read_about
from spacy_cner.io.atomic import replacing_folder
from spacy_cner.io.paths import exists
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.fitting import (
    at_share_of_rate,
    count_steps,
    fit,
    on_corpus,
    recogniser_alone,
)
from spacy_cner.training.pretraining import digests, stamp_of

# Synthetic notes are multiplied as they are learned.
SYNTHETIC = {"components.ner.augment_terms": 0.5}
# After a first stage, a small corpus takes this share of the updates and of the rate.
# With more, it forgets what the first stage taught.
GENTLE = 0.6
# The starter itself gains nothing from more epochs. Its dev set is synthetic too, so the threshold
# fitted there is too low for real notes.
STARTER = SYNTHETIC | {"workflow.epochs": 6, "components.ner.min_confidence": 0.6}
_QUICK = {"system.seed": 0, "workflow.min_steps": 0, "components.ner.adversarial": 0.0}


def starter_notes(workflow: WorkflowConfig, corpus: Path, folder: str, base: str) -> list[Record]:
    """The notes in `folder`, unless this run has no first stage."""
    wanted = folder and workflow.settings.starter_epochs and not base
    return read_corpus(Path(folder))[0] if wanted and not read_about(corpus)["synthetic"] else []


def _model(workflow: WorkflowConfig) -> dict[str, Any]:
    return workflow.config["components"]["ner"]["model"]


def _folder(workflow: WorkflowConfig, pretrained: Path) -> Path:
    return pretrained / f"starter-{stamp_of(_model(workflow))[:8]}"


def same_first_stage(a: WorkflowConfig, b: WorkflowConfig) -> bool:
    return bool(a.settings.starter_epochs and b.settings.starter_epochs) and _model(a) == _model(b)


def first_stage_of(workflow: WorkflowConfig) -> WorkflowConfig:
    """A teacher's config, if it shares the stage, so that no result depends on which ran first."""
    for teacher in workflow.teachers:
        alike = teacher.settings.starter_epochs == workflow.settings.starter_epochs
        if alike and same_first_stage(teacher, workflow):
            return teacher.overridden(workflow.overrides)
    return workflow


def from_starter(workflow: WorkflowConfig, pretrained: Path) -> WorkflowConfig:
    """`workflow`, which has its corpus, set to go on from the first stage if there is one."""
    model = _folder(workflow, pretrained) / "model-last"
    if workflow.overrides.get("paths.base") or not (
        workflow.settings.starter_epochs and exists(model)
    ):
        return workflow
    if count_steps(workflow) == (least := workflow.settings.min_steps):
        fewer = {"workflow.min_steps": round(GENTLE * least)}
        workflow = at_share_of_rate(workflow, GENTLE).overridden(fewer | workflow.overrides)
    return workflow.overridden({"initialize.components.ner.starter": model.as_posix()})


def train_starter(
    workflow: WorkflowConfig, notes: Sequence[Record], pretrained: Path, gpu_id: int
) -> str:
    """With no notes, remove what an earlier run made."""
    folder, epochs = _folder(workflow, pretrained), workflow.settings.starter_epochs
    if not notes:
        rmtree(folder, ignore_errors=True)
        return ""
    stamp = stamp_of([[(r.text, r.entities) for r in notes], epochs, digests(workflow, pretrained)])
    how = "kept from an earlier run"
    if not exists(folder / stamp):
        with replacing_folder(folder) as draft:
            write_docbin(notes, draft / "train.spacy")
            write_docbin(notes[:10], draft / "dev.spacy")
            stage = on_corpus(recogniser_alone(workflow), draft, pretrained)
            fit(
                stage.overridden(SYNTHETIC | _QUICK | {"workflow.epochs": epochs}),
                draft,
                gpu_id,
                evaluations=1,
            )
            rmtree(draft / "model-best")
            (draft / stamp).touch()
        how = "trained"
    return f"First stage ({how}) on the starter's {len(notes):,} notes"
