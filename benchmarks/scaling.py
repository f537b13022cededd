"""How a pipeline scales with text, and what it costs to load. Linux only.

python benchmarks/scaling.py training/ccks2019/lattice/model-best corpus/ccks2019
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import spacy
import torch


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def seconds(nlp, texts, threads):
    torch.set_num_threads(threads)
    start = time.perf_counter()
    sum(len(doc.ents) for doc in nlp.pipe(texts))
    return time.perf_counter() - start


def loading(model, notes):
    start = time.perf_counter()
    spacy.load(model)(notes[0])
    took = time.perf_counter() - start
    size = sum(path.stat().st_size for path in Path(model).rglob("*")) / 1e6
    return f"Loading {size:.1f} MB and annotating one note: {took:.2f} s after `import spacy`"


def one_document(model, text):
    nlp = spacy.load(model)
    nlp(text[:100])
    small, large = (seconds(nlp, [text[:size]], 2) for size in (100_000, 1_000_000))
    return f"{large / small:.1f}x the time of 100,000 characters, peak {peak_megabytes():,.0f} MB"


def length(model, notes):
    return "1,000,000 characters: " + one_document(model, "".join(notes) * 30)


def unpunctuated(model, notes):
    text = "".join(filter(str.isalnum, "".join(notes))) * 40
    return "1,000,000 characters, no punctuation: " + one_document(model, text)


def count(model, notes):
    """Notes of 100 characters, at changing offsets so that no two runs of them are alike."""
    nlp, text = spacy.load(model), "".join(notes)
    nlp(notes[0])
    texts = (text[start : start + 100] for start in cycle(range(len(text) - 100)))
    small, before = seconds(nlp, islice(texts, 10_000), 2), peak_megabytes()
    large = seconds(nlp, islice(texts, 100_000), 2)
    return (
        f"100,000 notes: {large / small:.1f}x the time of 10,000; "
        f"peak {peak_megabytes():,.0f} MB against {before:,.0f} MB"
    )


if __name__ == "__main__":
    from spacy_cner.corpus.docbin import read_docbin

    parts = {f.__name__: f for f in (loading, length, unpunctuated, count)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    args = parser.parse_args()
    notes = [record.text for record in read_docbin(args.corpus / "test.spacy")]
    for name in args.parts:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(fresh.submit(parts[name], args.model, notes).result(), flush=True)
