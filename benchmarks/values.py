"""Score and time `cner_values` on gold entity spans.

python benchmarks/values.py DATA          # DATA holds ccks2019/, dcic_pathology/ and diakg/
python benchmarks/values.py DATA --draw   # print the sample to label, with no predictions
"""

import argparse
import csv
import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_cner.corpus import Entity, Record, read_corpus
from spacy_cner.io.decoding import read_text
from spacy_cner.pipeline.tokenizer import CharTokenizer
from spacy_cner.pipeline.values import Values
from spacy_cner.pipeline.values.keys import DETAIL_TYPES
from spacy_cner.pipeline.views import view_of

LABELS = Path(__file__).with_name("values_labels.tsv")
CCKS_TEST = "ccks2019/subtask1_test_set_with_answer.json"
CCKS_TRAINING = ("ccks2019/subtask1_training_part1.txt", "ccks2019/subtask1_training_part2.txt")
SAMPLE = {"LAB": 300, "DRUG": 200}
SEED = 0
DCIC_LABELS = {"Tsize": "SIZE", "TNM": "TNM"}
DIAKG_LABELS = {"Amount": "DOSE", "Frequency": "FREQUENCY", "Method": "ROUTE"}
HALVES = {"development": slice(0, None, 2), "held out": slice(1, None, 2), "whole": slice(None)}


def document(nlp: Language, text: str, entities: list[Entity]) -> Doc:
    """A document as the recogniser leaves it, with entities in `doc.ents` and in a span group."""
    doc = nlp.tokenizer(text)
    doc.spans["cner"] = [Span(doc, e.start, e.end, e.label) for e in entities]
    doc.ents = spacy.util.filter_spans(doc.spans["cner"])
    return doc


def share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f} ({part}/{whole})" if whole else "-"


def report(title: str, parts: list[Counter[Any]], rows: dict[str, tuple[Any, Any]]) -> None:
    """Print, for each half of the files, one count as a share of another."""
    print(f"\n{title:28}" + "".join(f"{half:>18}" for half in HALVES))
    totals = [sum(parts[half], Counter()) for half in HALVES.values()]
    for name, (part, whole) in rows.items():
        print(f"{name:28}" + "".join(f"{share(each[part], each[whole]):>18}" for each in totals))


def score_dcic(nlp: Language, data: Path) -> None:
    parts = []
    for line in read_text(data / "dcic_pathology/reports.jsonl").splitlines():
        row, counts = json.loads(line), Counter[Any]()
        doc = nlp(row["text"])
        found = {(s.start_char, s.end_char, s.label_) for s in doc.spans["values"]}
        for start, end, name in row["labels"]:
            if label := DCIC_LABELS.get(name):
                counts[label] += 1
                counts[label, "found"] += (start, end, label) in found
        parts.append(counts)
    rows = {f"{label} recall, exact": ((label, "found"), label) for label in DCIC_LABELS.values()}
    report("DCIC", parts, rows)


def diakg_sentences(path: Path) -> Iterator[dict[str, Any]]:
    for paragraph in json.loads(read_text(path))["paragraphs"]:
        yield from paragraph["sentences"]


def overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def count_diakg(nlp: Language, values: Values, sentence: dict[str, Any]) -> Counter[Any]:
    counts = Counter[Any]()
    text = sentence["sentence"]
    marked = {e["entity_id"]: e for e in sentence["entities"]}
    places = {key: (e["start_idx"], min(e["end_idx"], len(text))) for key, e in marked.items()}
    drugs = [
        Entity(*places[key], "DRUG") for key, e in marked.items() if e["entity_type"] == "Drug"
    ]
    doc = document(nlp, text, [drug for drug in drugs if drug.start < drug.end])
    view = view_of(doc)
    _, found = values.read(doc)
    for key, entity in marked.items():
        if not (label := DIAKG_LABELS.get(entity["entity_type"])):
            continue
        ours = [
            value
            for value in found
            if value.label == label and overlap(view.to_source(value.start, value.end), places[key])
        ]
        counts.update({label: 1, (label, "found"): bool(ours), "values": 1, "found": bool(ours)})
        owners = [
            places[relation["tail_entity_id"]]
            for relation in sentence["relations"]
            if relation["head_entity_id"] == key and relation["relation_type"].endswith("_Drug")
        ]
        if not owners:
            continue
        given = {view.to_source(m.start, m.end) for value in ours for m in value.owners}
        counts["links"] += len(owners)
        counts["recalled"] += sum(any(overlap(o, g) for g in given) for o in owners)
        counts["given"] += len(given)
        counts["agreed"] += sum(any(overlap(o, g) for o in owners) for g in given)
    return counts


def score_diakg(nlp: Language, values: Values, data: Path) -> None:
    parts = [
        sum((count_diakg(nlp, values, each) for each in diakg_sentences(path)), Counter())
        for path in sorted((data / "diakg").glob("*.json"), key=lambda path: int(path.stem))
    ]
    rows = {
        f"{label} recall, overlap": ((label, "found"), label) for label in DIAKG_LABELS.values()
    }
    rows |= {"all three": ("found", "values"), "attachments that agree": ("agreed", "given")}
    report("DiaKG", parts, rows | {"attachment recall": ("recalled", "links")})


def drawn(records: list[Record]) -> list[tuple[int, Entity]]:
    """The sample, as record numbers from 0 and entities."""
    generator, sample = random.Random(SEED), []
    for label, size in SAMPLE.items():
        pool = [(i, e) for i, r in enumerate(records) for e in r.entities if e.label == label]
        sample += generator.sample(pool, size)
    return sorted(sample, key=lambda item: (item[0], item[1].start))


def draw(records: list[Record]) -> None:
    """Print each note's drawn entities as «number:text», with the text around them."""
    for number, items in groupby(enumerate(drawn(records)), key=lambda item: item[1][0]):
        text, shown, position = records[number].text, "", 0
        for index, (_, entity) in items:
            gap = text[position : entity.start]
            if len(gap) > 280:
                gap = f"{gap[:80] if position else ''} … {gap[-160:]}"
            shown += f"{gap}«{index}:{text[entity.start : entity.end]}»"
            position = entity.end
        print(*(shown + text[position : position + 80]).split())


def score_sample(nlp: Language, records: list[Record]) -> None:
    """Compare every key but `result`, which only repeats the text of the other keys."""
    with LABELS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    labels = {(int(r["record"]), int(r["start"])): json.loads(r["model_label"]) for r in rows}
    counts = Counter[Any]()
    for number, entity in drawn(records):
        doc = nlp(document(nlp, records[number].text, list(records[number].entities)))
        given, right = doc[entity.start : entity.end]._.details, labels[number, entity.start]
        for key in given.keys() - {"result"} | right.keys():
            for group in ("all", entity.label, key):
                counts[group, "given"] += key in given
                counts[group, "written"] += key in right
                counts[group, "right"] += key in given and given[key] == right.get(key)
    print(f"\n{'CCKS-2019 test sample':28}{'right':>18}{'given':>18}")
    for group in ("all", *SAMPLE, *DETAIL_TYPES):
        right, given, written = (counts[group, each] for each in ("right", "given", "written"))
        if given or written:
            print(f"{group:28}{share(right, given):>18}{share(right, written):>18}")


def microseconds(values: Values, docs: list[Doc]) -> float:
    """CPU time a character. The clean view is made first, as the recogniser has made it."""
    characters = sum(len(view_of(doc).source) for doc in docs)
    start = time.process_time()
    for doc in docs:
        values(doc)
    return 1e6 * (time.process_time() - start) / characters


def time_all(nlp: Language, values: Values, data: Path) -> None:
    records = [record for name in CCKS_TRAINING for record in read_corpus(data / name)[0]]
    docs = [document(nlp, record.text, list(record.entities)) for record in records]
    # Each note is read once, so that no timing gains from values remembered on another pass.
    times = [microseconds(values, docs[i::5]) for i in range(5)]
    print(f"\nCCKS-2019 training notes, μs a character: median {statistics.median(times):.2f}")
    print("fifths:", *(f"{each:.2f}" for each in times))
    print(f"\n{'μs a character, repeated':28}{'100,000':>12}{'1,000,000':>12}")
    for piece in ("7", "1.5", "mg", "mg/", "5mg", "1×", "2021-"):
        sizes = (100_000, 1_000_000)
        docs = [
            document(nlp, "钾" + piece * (size // len(piece)), [Entity(0, 1, "LAB")])
            for size in sizes
        ]
        print(f"{piece:28}" + "".join(f"{microseconds(values, [doc]):12.2f}" for doc in docs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draw", action="store_true")
    parser.add_argument("--only", choices=("dcic", "diakg", "sample", "speed"))
    arguments = parser.parse_args()
    data, only = arguments.data, arguments.only
    if arguments.draw:
        return draw(read_corpus(data / CCKS_TEST)[0])
    nlp = spacy.blank("zh")
    nlp.tokenizer = CharTokenizer(nlp.vocab)
    values = nlp.add_pipe("cner_values")
    assert isinstance(values, Values)
    nlp("三天")  # compiles the patterns
    if only in (None, "speed"):
        time_all(nlp, values, data)
    if only in (None, "dcic"):
        score_dcic(nlp, data)
    if only in (None, "diakg"):
        score_diakg(nlp, values, data)
    if only in (None, "sample"):
        score_sample(nlp, read_corpus(data / CCKS_TEST)[0])


if __name__ == "__main__":
    main()
