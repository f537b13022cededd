"""Run `spacy train` on one core, and record dev F1 against CPU time."""

import json
import time
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin


@spacy.registry.loggers("benchmarks.Curve.v1")
def curve_logger(path: str):
    def setup(nlp, stdout, stderr):
        start, points = time.process_time(), []

        def log(info):
            if info is not None:
                seconds = time.process_time() - start
                points.append({"cpu": seconds, "chars": info["words"], "f": info["score"]})
                print(f"{seconds:7.0f} CPU seconds, dev F1 {100 * info['score']:.1f}", flush=True)

        return log, lambda: Path(path).write_text(json.dumps(points), "utf-8")

    return setup


def record(config: Path, overrides: dict, folder: Path) -> None:
    """Train into `folder`, leaving the curve there as curve.json."""
    logger = {"@loggers": "benchmarks.Curve.v1", "path": str(folder / "curve.json")}
    train(config, folder, overrides={**overrides, "training.logger": logger})


def record_spacy(corpus: Path, folder: Path, overrides: dict | None = None) -> None:
    """spaCy's own CNN `ner`, as `spacy init config --lang zh --pipeline ner` sets it up."""
    folder.mkdir(parents=True, exist_ok=True)
    nlp = spacy.blank("zh")
    for split in ("train", "dev"):
        docs = DocBin()
        for source in DocBin().from_disk(corpus / f"{split}.spacy").get_docs(nlp.vocab):
            doc = nlp.make_doc(source.text)
            # spaCy's ner cannot learn an entity with white space at an edge.
            trimmed = (
                (e.end_char - len(e.text.lstrip()), e.start_char + len(e.text.rstrip()), e.label_)
                for e in source.ents
            )
            doc.ents = [span for ent in trimmed if (span := doc.char_span(*ent))]
            docs.add(doc)
        docs.to_disk(folder / f"{split}.spacy")
    init_config(lang="zh", pipeline=["ner"], optimize="efficiency").to_disk(folder / "config.cfg")
    paths = {f"paths.{split}": str(folder / f"{split}.spacy") for split in ("train", "dev")}
    record(folder / "config.cfg", paths | (overrides or {}), folder)
