"""Score and time the linker of diagnoses and operations. Linux only, as it reads peak memory.

python benchmarks/link.py DATA cdn --split dev   # DATA holds chip_cdn/ and yidu_n7k/
python benchmarks/link.py DATA n7k --split test
python benchmarks/link.py DATA cdn --split dev --copies 10   # time alone, with a larger table
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import spacy

from spacy_cner.io.tables import load_tables
from spacy_cner.linking.code_tables import read_concepts
from spacy_cner.linking.codes import Code, Concept
from spacy_cner.linking.measures import scores_of
from spacy_cner.linking.words import key_of

TABLES = {"cdn": "chip_cdn/国际疾病分类 ICD-10北京临床版v601.xlsx", "n7k": "yidu_n7k/code.txt"}
# In a new process, after spaCy's own start: loading, and a first mention.
LOAD = """
import spacy, sys, time
spacy.blank("zh")
start = time.process_time()
spacy.load(sys.argv[1]).get_pipe("cner_linker").rank(["胃癌"])
print(time.process_time() - start)
"""


def pairs_of(data: Path, corpus: str, split: str) -> tuple[list[list[str]], list[list[str]]]:
    """The pairs to learn from, and those to score."""

    def read(name: str) -> list[list[str]]:
        return [row.cells[:2] for row in list(load_tables(data / name)[0].rows)[1:]]

    if corpus == "cdn":
        train = read("chip_cdn/CHIP-CDN_train.json")
        train, dev, test = train[:-1000], train[-1000:], "chip_cdn/CHIP-CDN_dev.json"
    else:
        train, dev = read("yidu_n7k/train.xlsx"), read("yidu_n7k/val.xlsx")
        test = "yidu_n7k/answer.xlsx"
    return (train, dev) if split == "dev" else (train + dev, read(test))


def enlarged(concepts: list[Concept], copies: int) -> list[Concept]:
    """More rows, each a real name with two characters of another put into it."""
    rng, found = random.Random(0), list(concepts)
    for copy in range(1, copies):
        for code, name in concepts:
            at, other = rng.randrange(len(name)), rng.choice(concepts).name
            found.append(Concept(f"{code}y{copy}", name[:at] + other[:2] + name[at:]))
    return found


def write(path: Path, rows: list) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def run(*arguments: object) -> tuple[str, float, float]:
    """A Python process's output, CPU seconds and peak megabytes."""
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE)
    output = child.stdout.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def without_answers(linker, mentions: list[str], answers: list[set[str]]) -> np.ndarray:
    """Each mention's best score when its own right names, and no others, are out of the table."""
    catalogue, compare = linker.catalogue, linker.catalogue.compare
    codes = np.array([concept.code for concept in catalogue.concepts])
    linker._coded.clear()  # Pairs with such answers would have been left out.
    right, scores = dict(zip(mentions, answers, strict=True)), {}
    distinct = list(right)
    for first in range(0, len(distinct), 200):
        batch = distinct[first : first + 200]

        def compare_others(*arguments, batch=batch):
            found = compare(*arguments)
            pairs = zip(found.rows, codes[found.names], strict=True)
            return found.take(np.flatnonzero([code not in right[batch[i]] for i, code in pairs]))

        catalogue.compare = compare_others
        scores |= zip(batch, linker.rank(batch), strict=True)
    return np.array([scores[mention][0].score if scores[mention] else 0 for mention in mentions])


def accuracy(linker, ranked: list[list[Code]], held: list[list[str]]) -> dict:
    code_of = {key_of(name): code for code, name in linker.catalogue.concepts}
    # A name that is not in the table stays an answer, which no linker can give.
    answers = [{code_of.get(key_of(n), f"? {n}") for n in names.split("##")} for _, names in held]
    scores = scores_of(ranked, answers, linker.threshold)
    forced = [[code._replace(score=1) for code in codes[:1]] + codes[1:] for codes in ranked]
    both = list(zip(ranked, answers, strict=True))
    best = np.array([(c[0].score, c[0].code in right) if c else (0, 0) for c, right in both])
    every = np.array([(c.score, c.code in right) for codes, right in both for c in codes])
    removed = without_answers(linker, [mention for mention, _ in held], answers)
    bins = np.minimum(every[:, 0] * 5, 4).astype(int)
    return scores._asdict() | {
        "always answering": scores_of(forced, answers, linker.threshold)._asdict(),
        "threshold: passing, right, passing without the answers": {
            at: [
                np.mean(best[:, 0] >= at),
                best[best[:, 0] >= at, 1].mean(),
                np.mean(removed >= at),
            ]
            for at in filter(None, (linker.threshold, 0.7, 0.8, 0.9, scores.sure_threshold))
        },
        "mean score and share right, by fifths": [
            every[bins == i].mean(0).tolist() for i in np.unique(bins)
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", choices=TABLES)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--copies", type=int, default=1)
    args = parser.parse_args()
    train, held = pairs_of(args.data, args.corpus, args.split)
    mentions = [mention for mention, _ in held]
    with TemporaryDirectory() as scratch:
        table, pairs = args.data / TABLES[args.corpus], write(Path(scratch, "pairs.csv"), train)
        if args.copies > 1:
            table = write(Path(scratch, "table.csv"), enlarged(read_concepts(table), args.copies))
        for name, options in (("alone", ()), ("pairs", ("--pairs", pairs))):
            folder = Path(scratch, name)
            said, seconds, peak = run("-m", "spacy", "cner", "linker", table, folder, *options)
            linker = spacy.load(folder).get_pipe("cner_linker").linker
            linker.rank(["胃癌"])
            start = time.process_time()
            ranked = linker.rank(mentions)
            speed = len(set(mentions)) / (time.process_time() - start)
            loading, *_ = run("-c", LOAD, folder)
            found = {"linker": name, "names": len(linker.catalogue.concepts), "said": said}
            found |= {"build s": seconds, "build MB": peak, "load s": float(loading)}
            found |= {"mentions a second": speed}
            if args.copies == 1:
                found |= accuracy(linker, ranked, held)
            rounded = json.loads(json.dumps(found), parse_float=lambda x: round(float(x), 4))
            print(json.dumps(rounded, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
