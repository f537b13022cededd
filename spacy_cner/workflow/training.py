"""`spacy train` for as long as the corpus needs, then calibration and a record of the data."""

import json
from math import ceil
from pathlib import Path
from typing import Any

from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin
from spacy.util import load_config, load_model

from ..annotate.models import locate
from ..corpus.decoding import read_text
from ..corpus.output import replacing_folder
from ..errors import CnerError
from ..pipeline.recogniser import recogniser_of
from .meta import KEY, corpora_of, read_meta

EVALUATIONS = 10
# However few the notes, fewer updates than this leave the network untrained.
MIN_STEPS = 200


def train(
    config: Path,
    corpus: Path,
    out: Path,
    *,
    pretrained: Path,
    base: str,
    epochs: int,
    gpu_id: int,
    overrides: dict[str, Any],
) -> None:
    """Leave model-best and model-last in `out`. What was there stays until training ends well."""
    if not config.is_file():
        raise CnerError(f"{config}: no such config.")
    if out.exists() and any(not path.name.startswith("model-") for path in out.iterdir()):
        raise CnerError(f"{out} holds other files than trained pipelines. Name another folder.")
    about = json.loads(read_text(corpus / "corpus.json", "utf-8"))
    earlier = corpora_of(read_meta(locate(base))) if base else []
    size = load_config(config, overrides, interpolate=True)["training"]["batcher"]["size"]
    steps = max(MIN_STEPS, epochs * about["splits"]["train"]["characters"] / size)
    # spaCy saves only where it evaluates, so the last step must be such a place.
    between = ceil(overrides.get("training.max_steps", steps) / EVALUATIONS)
    settings = {
        "paths.train": (corpus / "train.spacy").as_posix(),
        "paths.dev": (corpus / "dev.spacy").as_posix(),
        "paths.pretrained": pretrained.as_posix(),
        "paths.base": base or None,
        "training.eval_frequency": between,
        **overrides,
        "training.max_steps": between * EVALUATIONS,
    }
    with replacing_folder(out) as draft:
        spacy_train(config, draft, use_gpu=gpu_id, overrides=settings)
        nlp = load_model(draft / "model-best")
        recogniser_of(nlp).calibrate(DocBin().from_disk(corpus / "dev.spacy").get_docs(nlp.vocab))
        nlp.meta[KEY] = {"format": 1, "corpora": [*earlier, about]}
        nlp.to_disk(draft / "model-best")
