"""Characters a second on a GPU, and on one core of the same machine, by the clock.

    python benchmarks/gpu.py corpus/sample pretrained/sample [--config configs/fast.cfg]

Each device trains a pipeline for two rounds, of which the second is timed, and annotates with it.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import torch
from spacy.cli.train import train

from spacy_cner.corpus.docbin import read_docbin

STEPS = 150  # about one pass over the sample
marks = []


@spacy.registry.loggers("benchmarks.Marks.v1")
def marks_logger():
    def log(info):
        if info is not None:
            marks.append((time.perf_counter(), info["words"]))

    return lambda nlp, stdout, stderr: (log, lambda: None)


def training_rate(args, gpu_id, folder):
    paths = {f"paths.{split}": str(args.corpus / f"{split}.spacy") for split in ("train", "dev")}
    settings = {
        "paths.pretrained": args.pretrained,
        "corpora.dev.limit": 1,
        "training.eval_frequency": STEPS,
        "training.max_steps": 2 * STEPS,
        "training.logger": {"@loggers": "benchmarks.Marks.v1"},
    }
    train(args.config, folder, use_gpu=gpu_id, overrides=paths | settings)
    (start, before), (end, after) = marks[-2:]
    return (after - before) / (end - start)


def best_rate(annotate, texts):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        for _ in annotate(texts):
            pass
        seconds.append(time.perf_counter() - start)
    return sum(map(len, texts)) / min(seconds)


def rates(args, gpu_id):
    with TemporaryDirectory() as folder:
        found = {"Training": training_rate(args, gpu_id, folder)}
        nlp = spacy.load(Path(folder, "model-last"))
    texts = [record.text for record in read_docbin(args.corpus / "train.spacy")]
    found["nlp.pipe"] = best_rate(nlp.pipe, texts)
    found["nlp()"] = best_rate(lambda some: map(nlp, some), texts[::10])
    with nlp.select_pipes(enable="ner"):
        found["nlp.pipe, ner alone"] = best_rate(nlp.pipe, texts)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("pretrained")
    parser.add_argument("--config", type=Path, default=Path("configs/lattice.cfg"))
    args = parser.parse_args()
    torch.set_num_threads(1)
    on_cpu, on_gpu = rates(args, -1), rates(args, 0)
    for task, rate in on_cpu.items():
        print(f"{task}: {on_gpu[task]:,.0f} on {torch.cuda.get_device_name()}, {rate:,.0f} on CPU")
