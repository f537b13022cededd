"""The train step: `spacy train`, calibration, a last fit, and a record of the data."""

import json
import shutil
from pathlib import Path
from typing import Any

from spacy.tokens import DocBin
from spacy.util import load_model

from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.errors import CnerError
from spacy_cner.io.atomic import replacing_folder
from spacy_cner.io.decoding import read_text
from spacy_cner.pipeline.loading import locate
from spacy_cner.pipeline.ner.recogniser import recogniser_of
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.fitting import fit, on_corpus
from spacy_cner.training.meta import KEY, corpora_of, read_meta
from spacy_cner.training.teaching import soft_labels_path, source_path

# The last fit starts from trained weights, at this share of the config's rate.
FINAL_RATE = 0.4
_TAUGHT, _RATE = "paths.taught", "training.optimizer.learn_rate.initial_rate"


def train(
    recipe: WorkflowConfig, corpus: Path, pretrained: Path, out: Path, *, base: str, gpu_id: int
) -> None:
    """Leave model-best and model-last in `out`. What was there stays until training ends well."""
    plan = recipe.plan
    if out.exists() and any(not path.name.startswith("model-") for path in out.iterdir()):
        raise CnerError(f"{out} holds other files than trained pipelines. Name another folder.")
    about = json.loads(read_text(corpus / "corpus.json", "utf-8"))
    earlier = corpora_of(read_meta(locate(base))) if base else []
    recipe = on_corpus(recipe, corpus, pretrained)
    if base:
        recipe = recipe.but({"paths.base": base})
    else:
        if plan.general_epochs:
            source = source_path(recipe, pretrained) / "model-best"
            recipe = recipe.but({"paths.transfer": source.as_posix()})
        if plan.teachers and (taught := soft_labels_path(recipe, pretrained)).exists():
            recipe = recipe.but({_TAUGHT: taught.as_posix()})

    with replacing_folder(out) as draft:
        fit(recipe, draft, gpu_id)
        nlp = load_model(draft / "model-best")
        recogniser_of(nlp).calibrate(DocBin().from_disk(corpus / "dev.spacy").get_docs(nlp.vocab))
        nlp.meta[KEY] = {"format": 1, "corpora": [*earlier, about]}
        nlp.to_disk(draft / "model-best")
        if plan.final_epochs:
            _fit_on_dev_too(recipe, corpus, draft, gpu_id)


def _fit_on_dev_too(recipe: WorkflowConfig, corpus: Path, folder: Path, gpu_id: int) -> None:
    """Keep model-best as model-dev, and put in its place one that went on to learn from dev."""
    held_out, scratch = (folder / "model-best").rename(folder / "model-dev"), folder / "final"
    records = [r for split in ("train", "dev") for r in read_docbin(corpus / f"{split}.spacy")]
    write_docbin(records, scratch / "train.spacy")
    settings: dict[str, Any] = {
        "paths.train": (scratch / "train.spacy").as_posix(),
        "paths.base": held_out.as_posix(),
        "workflow.epochs": recipe.plan.final_epochs,
    }
    before = load_model(held_out)
    if {e.label for r in records for e in r.entities}.difference(recogniser_of(before).labels):
        # The teachers never met a label of the dev set, so their lessons deny it.
        recipe = WorkflowConfig(
            recipe.path, {k: v for k, v in recipe.overrides.items() if k != _TAUGHT}
        )
    schedule = recipe.config["training"]["optimizer"]["learn_rate"]
    if isinstance(schedule, dict) and "initial_rate" in schedule:
        settings[_RATE] = FINAL_RATE * schedule["initial_rate"]
    print("A last fit on the training and dev sets. Its dev score is no measure.")
    fit(recipe.but(settings), scratch, gpu_id, evaluations=1)
    after = load_model(scratch / "model-last")
    recogniser_of(after).cfg["calibration"] = recogniser_of(before).cfg["calibration"]
    after.meta |= {key: before.meta[key] for key in (KEY, "performance")}
    after.to_disk(folder / "model-best")
    shutil.rmtree(scratch)
