"""What a few labelled notes give on CCKS-2019's test set.

    python benchmarks/few_notes.py DATA fifty   # the whole workflow, on every eighth note of part 1
    python benchmarks/few_notes.py DATA curve --starter zh_cner_lattice

The curve chooses among the 900 training notes, at random and by `spacy cner select`. Its runs share
one pretraining and first stage, which read those notes as unlabelled, and have no teachers. As in
grid.py, a run whose file is in benchmarks/scores is not made again.
"""

import argparse
import random
import shutil
import time
from pathlib import Path

import grid
import spacy
import tables
from runs import CURVE, FIFTY, ROOT

from spacy_cner.annotate.selection import select_notes
from spacy_cner.corpus.docbin import read_docbin, write_docbin
from spacy_cner.corpus.prepared import read_about, write_texts
from spacy_cner.corpus.preparing import load, save
from spacy_cner.corpus.splits import cut_missing
from spacy_cner.corpus.tally import Tally
from spacy_cner.training import train_step

WHOLE, POOL = Path("corpus/ccks2019"), Path("corpus/ccks2019-pool")
NO_TEACHERS = {"workflow.teachers": 0}


def fifty(data):
    """A user's folder of fifty notes, CCKS-2019's unlabelled ones, and the test set."""
    own, source = Path("corpus/data"), data / "ccks2019"
    folder = own / FIFTY[0].corpus
    shutil.rmtree(own, ignore_errors=True)
    (folder / "unlabelled").mkdir(parents=True)
    lines = (source / "subtask1_training_part1.txt").read_text("utf-8-sig").splitlines()
    (folder / "train.txt").write_text("\n".join(lines[::8]), "utf-8")
    shutil.copyfile(source / "subtask1_test_set_with_answer.json", folder / "test.json")
    shutil.copyfile(data / "unlabelled/ccks2019.txt", folder / "unlabelled/notes.txt")
    shutil.copytree(data / "lexicon", own / "lexicon", copy_function=shutil.copyfile)
    start = time.perf_counter()
    due = [run for run in FIFTY if not run.path.exists()]
    grid.get_ready(due, own)
    for run in due:
        grid.make(run)
        print(f"{(time.perf_counter() - start) / 60:.1f} minutes so far")


def ready_pool(data):
    """Pretrain on the text of all the training notes, with none of their labels."""
    prepared = load("ccks2019", data, ROOT / "assets")
    notes = prepared.splits["train"]
    prepared.unlabelled = notes + [n for n in prepared.unlabelled if "ccks2019" in n.where]
    prepared.splits["train"] = []
    save(prepared, POOL)
    workflow = grid.workflow_of(CURVE[0]).overridden(NO_TEACHERS)
    grid.pretrain_and_teach([workflow], POOL, Path("pretrained", POOL.name), data)
    return notes


def curve(data, starter):
    notes = ready_pool(data)
    order = select_notes(spacy.load(starter), [note.text for note in notes], len(notes))
    orders = {"select": [notes[i] for i in order], "random": random.Random(0).sample(notes, 900)}
    for run in (run for run in CURVE if not run.path.exists()):
        way, count = run.corpus.split("-")[1:]
        corpus, out = grid.corpus_of(run), Path("training/grid", run.name)
        splits = {"train": orders[way][: int(count)], "test": read_docbin(WHOLE / "test.spacy")}
        for name, records in cut_missing(splits, Tally()).items():
            write_docbin(records, corpus / f"{name}.spacy")
        write_texts(corpus, read_about(POOL), [], [])
        workflow = grid.workflow_of(run).overridden(NO_TEACHERS)
        train_step.train(workflow, corpus, Path("pretrained", POOL.name), out, base="", gpu_id=-1)
        size = sum(len(record.text) for record in splits["train"])
        grid.keep(run, {"characters": size, **grid.measure(spacy.load(out / "model-best"), corpus)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["fifty", "curve"])
    parser.add_argument("--starter", default="zh_cner_lattice")
    args = parser.parse_args()
    grid.prepare("ccks2019", args.data)
    fifty(args.data) if args.part == "fifty" else curve(args.data, args.starter)
    tables.write()
