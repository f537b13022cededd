"""Train and score every system of docs/results.md from the raw files, and rewrite its tables.

    python benchmarks/grid.py DATA [PATTERN ...] [--jobs 2]

A run is named corpus/system-seed, as in ccks2019/papers/lattice-0, and patterns such as
'ccks2017/*' choose among them. A run whose file is in benchmarks/scores is not made again, so the
command continues where it stopped: delete a file to repeat its run. Nothing is installed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from fnmatch import fnmatch
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import comparators
import spacy
import tables
from runs import ROOT, RUNS, TENTH

from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.evaluation.results import compare, predict, seen_in
from spacy_cner.evaluation.scores import score
from spacy_cner.evaluation.tokens import by_note_type
from spacy_cner.io.atomic import replacing
from spacy_cner.training import teaching, train_step
from spacy_cner.training.config import WorkflowConfig
from spacy_cner.training.pretraining import pretrain
from spacy_cner.training.starter import starter_notes
from spacy_cner.training.texts import distinct_windows, read_notes

GENERAL, STARTER = "general/people_daily", str(ROOT / "assets/sample")


def corpus_of(run):
    return Path("corpus", run.corpus)


def pretrained_of(run):
    """The papers' systems do not read the starter's notes, so they have a folder of their own."""
    kind = "papers" if run.system.startswith("papers/") else ""
    return Path("pretrained", kind, run.corpus.removesuffix(TENTH))


def workflow_of(run):
    workflow = WorkflowConfig(ROOT / f"configs/{run.system}.cfg", {"system.seed": run.seed})
    if run.corpus.endswith(TENTH):
        return workflow.overridden({"workflow.epochs": 3 * workflow.settings.epochs})
    if "extra_vectors" in workflow.config["paths"]:
        return workflow.overridden(
            {"paths.extra_vectors": (pretrained_of(run) / "cbow.txt").as_posix()}
        )
    return workflow


@cache
def prepare(corpus, data):
    folder, whole = Path("corpus", corpus), Path("corpus", corpus.removesuffix(TENTH))
    if folder == whole:
        command = [sys.executable, "-m", "spacy", "cner", "prepare", corpus, data, folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return
    prepare(whole.name, data)
    records = read_docbin(whole / "train.spacy")
    kept = set(sorted({record.group for record in records})[::10])
    write_docbin([record for record in records if record.group in kept], folder / "train.spacy")
    for name in ("dev.spacy", "test.spacy", "corpus.json"):
        (folder / name).write_bytes((whole / name).read_bytes())


def write_vectors(corpus, path):
    """The paper adds GloVe vectors of its notes. These are a second kind of word2vec: CBOW."""
    from gensim.models import Word2Vec

    notes = read_notes(read_docbin(corpus / "train.spacy"), corpus)
    windows = distinct_windows(text for text, _ in notes)
    sentences = [[char for char in window if not char.isspace()] for window in windows]
    with replacing(path) as draft:
        Word2Vec(sentences, min_count=1, workers=1, window=10).wv.save_word2vec_format(str(draft))


def pretrain_and_teach(workflows, corpus, folder, data):
    wanted = [elmo for workflow in workflows for elmo in workflow.language_models]
    reader = partial(teaching.read_general, data / GENERAL)
    notes = starter_notes(workflows[0], corpus, STARTER, "")
    print(
        *pretrain(corpus, folder, language_models=wanted, general=reader, starter=notes), sep="\n"
    )
    places = {"general": data / GENERAL, "starter": STARTER, "base": ""}
    for workflow in workflows:
        print(*teaching.teach(workflow, corpus, folder, **places, gpu_id=-1), sep="\n")


def get_ready(runs, data):
    """The steps that runs share, each of which is cached."""
    for run in runs:
        prepare(run.corpus, data)
    workflows = {run: workflow_of(run) for run in runs if run.system not in comparators.SYSTEMS}
    for folder in dict.fromkeys(map(pretrained_of, workflows)):
        own = {run.system: workflows[run] for run in workflows if pretrained_of(run) == folder}
        corpus = Path("corpus", folder.name)
        pretrain_and_teach(list(own.values()), corpus, folder, data)
        if any("paths.extra_vectors" in workflow.overrides for workflow in own.values()):
            write_vectors(corpus, folder / "cbow.txt")


def measure(nlp, corpus):
    records = read_docbin(corpus / "test.spacy")
    results = list(map(compare, records, predict(nlp, records), strict=True))
    seen = seen_in(r for name in ("train", "dev") for r in read_docbin(corpus / f"{name}.spacy"))
    scores = score(results, seen)
    kept = {
        **{key: scores["strict"][key] for key in "prf"},
        "by_label": {label: row["f"] for label, row in scores["strict"]["by_label"].items()},
        "unseen": scores["unseen"]["r"],
        "inner": scores.get("inner", {}).get("r"),
        "ece": scores.get("calibration", {}).get("ece"),
        "dev": nlp.meta.get("performance", {}).get("ents_f"),
        "tokens": scores["tokens"],
    }
    return kept | ({"by_type": types} if len(types := by_note_type(results)) > 1 else {})


def make(run):
    out = Path("training/grid", run.name)
    out.parent.mkdir(parents=True, exist_ok=True)
    start = time.process_time()
    with out.with_suffix(".log").open("w", encoding="utf-8") as log, redirect_stdout(log):
        if run.system in comparators.SYSTEMS:
            nlp = comparators.SYSTEMS[run.system](corpus_of(run))
        else:
            places = corpus_of(run), pretrained_of(run), out
            train_step.train(workflow_of(run), *places, base="", gpu_id=-1)
            nlp = spacy.load(out / "model-best")
    keep(run, {"seconds": round(time.process_time() - start), **measure(nlp, corpus_of(run))})


def keep(run, scores):
    rounded = json.loads(json.dumps(scores), parse_float=lambda text: round(float(text), 4))
    with replacing(run.path) as draft:
        draft.write_text(json.dumps(rounded, ensure_ascii=False) + "\n", "utf-8")
    print(f"{run.name}: F1 {100 * scores['f']:.1f}", flush=True)


def make_all(maker, runs, jobs):
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        list(pool.map(maker, runs))
    tables.write()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    chosen = [run for run in RUNS if any(fnmatch(run.name, glob) for glob in args.patterns)]
    due = [run for run in chosen if not run.path.exists()]
    get_ready(due, args.data)
    make_all(make, due, args.jobs)
