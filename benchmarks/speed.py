"""Pipelines, from string to doc.ents, on the same notes and one thread each.

    python benchmarks/speed.py training/ccks2019/lattice/model-best corpus/ccks2019

Run training.py first, for spaCy's model. Each system lives in a process of its own, and they
take turns at each task, so that a change in the machine's load meets them all.
"""

import argparse
import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"

import crfsuite
import spacy
from spacy.training import Example

from spacy_cner.corpus.docbin import read_docbin

OURS, FAST = "spacy-cner lattice", "spacy-cner fast"
# After a name of ours: with the rule components, and with every component. Else `ner` is alone.
RULES, WHOLE = " + rules", " whole"
LEFT_OUT = ["cner_sentences", "cner_sections", "cner_assertion", "cner_values", "drug_linker"]
SPACY, CRFSUITE, BERT = "spaCy ner", "CRFsuite", "bert-base-chinese"


def bert():
    """With an untrained `ner` on top, which does as much work as a trained one."""
    nlp = spacy.blank("zh")
    nlp.add_pipe("transformer", config={"model": {"name": "google-bert/bert-base-chinese"}})
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    }
    nlp.add_pipe("ner", config={"model": {"tok2vec": listener, "use_upper": False}})
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("胃癌"), {"entities": [(0, 2, "X")]})])
    return nlp


@cache
def load(system, model, corpus):
    if system == BERT:
        return bert()
    if system == CRFSUITE:
        return crfsuite.load(corpus)
    if system == SPACY:
        return spacy.load(crfsuite.WORK / "spacy/model-best")
    first = 5 if system.endswith(WHOLE) else 4 if system.endswith(RULES) else 0
    return spacy.load(model, exclude=LEFT_OUT[first:])


def rate(which, texts, batch_size):
    """Characters a CPU second: through nlp.pipe, or through nlp() if there is no batch size."""
    nlp = load(*which)
    nlp(texts[0][:100])
    start = time.process_time()
    docs = nlp.pipe(texts, batch_size=batch_size) if batch_size else map(nlp, texts)
    sum(len(doc.ents) for doc in docs)
    return sum(map(len, texts)) / (time.process_time() - start)


def accuracy(which, docbin):
    return None if which[0] == BERT else 100 * crfsuite.strict_f(load(*which), docbin)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def draw(points, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(6, 3.4), layout="constrained")
    for system, (speed, f) in points.items():
        face = "none" if f is None else "tab:red" if system in (OURS, FAST) else "tab:grey"
        # BERT is not trained here. 83.0 is the BERT-CRF figure that eznlp publishes.
        label, f = (f"{system}\n(published F1)", 83.0) if f is None else (system, f)
        axes.scatter(speed, f, s=70, facecolors=face, edgecolors="black")
        above = -18 if system == OURS else 9
        axes.annotate(label, (speed, f), (0, above), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Characters a second, one core", ylabel="Strict F1, CCKS-2019")
    axes.margins(0.18)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--fast", help="a pipeline of configs/fast.cfg, to time as well")
    parser.add_argument("--split", default="test")
    parser.add_argument("--peers", nargs="*", default=[CRFSUITE, BERT])
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()

    docbin = args.corpus / f"{args.split}.spacy"
    notes = [record.text for record in read_docbin(docbin)]
    joined = "".join(notes) * 3
    lines = [joined[i : i + 20] for i in range(0, 20_000, 20)]
    tasks = {
        "notes, nlp.pipe": (notes, (4, 16, 64)),
        "notes, nlp()": (notes[:150], (None,) * 3),
        "20-character lines, nlp.pipe": (lines, (64, 256, 1000)),
        "20-character lines, nlp()": (lines[:400], (None,) * 3),
        "50,000 characters, nlp()": ([joined[:50_000]], (None,) * 3),
    }
    if CRFSUITE in args.peers:
        crfsuite.trained(args.corpus)
    alone = [OURS, *([FAST] if args.fast else []), SPACY, *args.peers]
    systems = [*alone, OURS + RULES, OURS + WHOLE, *([FAST + WHOLE] if args.fast else [])]
    pools = {system: ProcessPoolExecutor(1, get_context("spawn")) for system in systems}

    def ask(system, function, *arguments):
        which = system, args.fast if system.startswith(FAST) else args.model, args.corpus
        return pools[system].submit(function, which, *arguments).result()

    best = {}
    for task, (texts, batch_sizes) in tasks.items():
        for batch_size in batch_sizes:
            for system in systems:
                if system != BERT or task.startswith("notes"):
                    found = ask(system, rate, texts[:8] if system == BERT else texts, batch_size)
                    best[task, system] = max(found, best.get((task, system), 0))
        print(task)
        for system in systems:
            if speed := best.get((task, system)):
                print(f"  {system:28}{speed:9,.0f} a second {speed / best[task, SPACY]:6.2f}x")

    added = 1e6 / best["notes, nlp.pipe", OURS + RULES] - 1e6 / best["notes, nlp.pipe", OURS]
    print(f"Sentences, sections, assertion and values add {added:.1f} microseconds a character")

    points = {}
    for system in alone:
        megabytes, f = pools[system].submit(peak_megabytes).result(), ask(system, accuracy, docbin)
        print(f"{system:20}peak {megabytes:,.0f} MB", f"F1 {f:.1f}" if f else "")
        points[system] = best["notes, nlp.pipe", system], f
    if args.plot:
        draw(points, args.plot)


if __name__ == "__main__":
    main()
