"""The train step: `spacy train`, calibration, a last fit, and a record of the data."""

import shutil
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import DocBin
from spacy.util import load_model

from spacy_cner.architectures import storage
from spacy_cner.architectures.pretrained import VECTORS
from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.corpus.prepared import read_about
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing_folder
from spacy_cner.io.decoding import read_bytes
from spacy_cner.io.paths import exists
from spacy_cner.pipeline.loading import locate
from spacy_cner.pipeline.ner.recogniser import recogniser_of
from spacy_cner.pipeline.rules import PhraseComponent
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.fitting import at_share_of_rate, fit, on_corpus, recogniser_alone
from spacy_cner.training.meta import KEY, corpora_of, read_meta
from spacy_cner.training.starter import STARTER, from_starter
from spacy_cner.training.teaching import soft_labels_path, source_path

# The last fit starts from trained weights, at this share of the config's rate.
FINAL_RATE = 0.4
# With fewer dev entities, which evaluation scores best is luck, and the last one is kept.
ENOUGH_TO_CHOOSE = 500
_SOFT_LABELS = "paths.taught"


def train(
    workflow: WorkflowConfig, corpus: Path, pretrained: Path, out: Path, *, base: str, gpu_id: int
) -> None:
    """Leave model-best and model-last in `out`. What was there stays until training ends well."""
    settings = workflow.settings
    if exists(out) and any(not path.name.startswith("model-") for path in out.iterdir()):
        raise CnerError(f"{out} holds other files than trained pipelines. Name another folder.")
    about = read_about(corpus)
    inherited = read_meta(locate(base)) if base else {}
    earlier = corpora_of(inherited) if base else []
    workflow = on_corpus(workflow, corpus, pretrained)
    if base:
        workflow = workflow.overridden({"paths.base": base})
    elif settings.general_epochs:
        source = source_path(workflow, pretrained) / "model-best"
        workflow = workflow.overridden({"paths.transfer": source.as_posix()})
    elif about["synthetic"]:
        workflow = workflow.overridden(STARTER | workflow.overrides)
    if settings.teachers and exists(path := soft_labels_path(workflow, pretrained)):
        workflow = workflow.overridden({_SOFT_LABELS: path.as_posix()})
    workflow = from_starter(workflow, pretrained)

    with replacing_folder(out) as draft:
        fit(workflow, draft, gpu_id)
        answers = sum(len(record.entities) for record in read_docbin(corpus / "dev.spacy"))
        nlp = load_model(draft / ("model-best" if answers >= ENOUGH_TO_CHOOSE else "model-last"))
        recogniser_of(nlp).calibrate(DocBin().from_disk(corpus / "dev.spacy").get_docs(nlp.vocab))
        if base:
            _keep_added_phrases(nlp, load_model(base))
        vectors = inherited.get(KEY, {}).get("vectors") if base else _vectors_of(pretrained)
        nlp.meta[KEY] = {"format": 1, "corpora": [*earlier, about], "vectors": vectors}
        nlp.to_disk(draft / "model-best")
        if settings.final_epochs:
            _fit_on_dev_too(workflow, nlp, corpus, draft, gpu_id)


def _vectors_of(pretrained: Path) -> str:
    _, header = storage.load(read_bytes(pretrained / VECTORS), str(pretrained / VECTORS))
    return "random" if "random" in header else "skip-gram"


def _keep_added_phrases(nlp: Language, base: Language) -> None:
    """Give each rule component the cues, headings or units that a user added to the base's."""
    for name, component in nlp.components:
        if isinstance(component, PhraseComponent) and name in base.component_names:
            component.from_bytes(base.get_pipe(name).to_bytes())  # type: ignore[attr-defined]


def _fit_on_dev_too(
    workflow: WorkflowConfig, nlp: Language, corpus: Path, folder: Path, gpu_id: int
) -> None:
    """Keep model-best, which is `nlp`, as model-dev. In the new model-best, the recogniser has
    gone on to learn from the dev set too, and every other component is as it was.
    """
    held_out, scratch = (folder / "model-best").rename(folder / "model-dev"), folder / "final"
    records = [r for split in ("train", "dev") for r in read_docbin(corpus / f"{split}.spacy")]
    write_docbin(records, scratch / "train.spacy")
    recogniser = recogniser_of(nlp)
    overrides: dict[str, Any] = {
        "paths.train": (scratch / "train.spacy").as_posix(),
        "paths.base": held_out.as_posix(),
        "workflow.epochs": workflow.settings.final_epochs,
    }
    if {e.label for r in records for e in r.entities}.difference(recogniser.labels):
        # The teachers never met a label of the dev set, so their soft labels deny it.
        kept = {k: v for k, v in workflow.overrides.items() if k != _SOFT_LABELS}
        workflow = WorkflowConfig(workflow.path, kept)
    workflow = at_share_of_rate(workflow, FINAL_RATE)
    print("A last fit on the training and dev sets. Its dev score is no measure.")
    fit(recogniser_alone(workflow).overridden(overrides), scratch, gpu_id, evaluations=1)
    fitted = {key: recogniser.cfg[key] for key in ("calibration", "threshold")}
    recogniser.from_disk(scratch / "model-last" / recogniser.name).cfg.update(fitted)
    nlp.to_disk(folder / "model-best")
    shutil.rmtree(scratch)
