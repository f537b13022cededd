"""Score and time `cner_sections` and `cner_assertion` on gold entity spans.

python benchmarks/assertion.py DATA          # DATA holds chip_cdee/, wilab/, ccks2017/, ccks2019/
python benchmarks/assertion.py DATA --test   # score CHIP-CDEE's test half too
python benchmarks/assertion.py DATA --draw   # print the sample to label, with no predictions
"""

import argparse
import csv
import json
import random
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_cner.corpus import Entity, Record, read_corpus
from spacy_cner.io.decoding import read_text
from spacy_cner.pipeline.assertion import Assertion
from spacy_cner.pipeline.sections import Sections
from spacy_cner.pipeline.tokenizer import CharTokenizer
from spacy_cner.pipeline.views import view_of

LABELS = Path(__file__).with_name("assertion_labels.tsv")
CCKS_TRAINING = (
    "ccks2017/train",
    "ccks2019/subtask1_training_part1.txt",
    "ccks2019/subtask1_training_part2.txt",
)
PROBLEMS = {"DISEASE", "SYMPTOM"}
WILAB_LINE = re.compile(r"C=(.*) P=(\d+):(\d+) T=(\w+)(?: A=(\w+))?")
# The WI Lab's two further classes are things that the patient does have.
WILAB_CLASSES = {"conditional": "present", "occasional": "present"}
# It has no class for these, and calls them present.
NEWER_CLASSES = {"planned": "present", "stopped": "present"}
CDEE_LABELS = {"": "affirmed", "否定": "absent", "不确定": "uncertain"}
CDEE_CLASSES = {"absent": "absent", "possible": "uncertain", "hypothetical": "uncertain"}
CDEE_NORMAL = re.compile("[常可好佳无]")


def rules() -> Language:
    nlp = spacy.blank("zh")
    nlp.tokenizer = CharTokenizer(nlp.vocab)
    assert isinstance(nlp.add_pipe("cner_sections"), Sections)
    assert isinstance(nlp.add_pipe("cner_assertion"), Assertion)
    return nlp


def with_entities(nlp: Language, record: Record) -> Doc:
    """A document as the recogniser leaves it: entities in `doc.ents` and in a span group."""
    doc = nlp.tokenizer(record.text)
    doc.ents = [Span(doc, e.start, e.end, e.label) for e in record.flat]
    doc.spans["cner"] = [Span(doc, e.start, e.end, e.label) for e in record.entities]
    return doc


def report(title: str, pairs: list[tuple[str, str]]) -> None:
    """Print accuracy, and scores by class, for (gold, predicted) pairs."""
    right = sum(gold == found for gold, found in pairs)
    print(f"\n{title}: {right} of {len(pairs)} right, accuracy {100 * right / len(pairs):.1f}")
    print(f"{'class':13}{'gold':>6}{'found':>6}{'right':>6}{'P':>7}{'R':>7}{'F1':>7}")
    for name in sorted({name for pair in pairs for name in pair}):
        gold, found = (column.count(name) for column in zip(*pairs, strict=True))
        hits = pairs.count((name, name))
        ratios = [(hits, found), (hits, gold), (2 * hits, gold + found)]
        scores = "".join(f"{100 * a / b:7.1f}" if b else f"{'-':>7}" for a, b in ratios)
        print(f"{name:13}{gold:6}{found:6}{hits:6}{scores}")


def score_wilab(nlp: Language, folder: Path) -> None:
    pairs = []
    for path in sorted(folder.glob("*.xml")):
        text = read_text(path)  # Offsets count the XML's tags too.
        entities, answers = [], {}
        for mention, start, end, label, answer in WILAB_LINE.findall(
            read_text(path.with_suffix(".xml.ent"))
        ):
            entity = Entity(int(start), int(end), label)
            if text[entity.start : entity.end] != mention:
                raise SystemExit(f"{path}: the entity at {start} does not match the text.")
            entities.append(entity)
            if answer:  # Tests have no assertion in this corpus.
                answers[entity] = WILAB_CLASSES.get(answer, answer)
        doc = nlp(with_entities(nlp, Record(path.name, text, path.name, tuple(entities))))
        pairs += [(answer, doc[e.start : e.end]._.assertion) for e, answer in answers.items()]
    report("WI Lab", pairs)
    report("WI Lab, in its own classes", [(a, NEWER_CLASSES.get(b, b)) for a, b in pairs])


def read_cdee(folder: Path, parity: int) -> Iterator[tuple[str, list[tuple[Entity, str]]]]:
    """Yield each sentence whose id has this parity, with its findings and their answers.

    Findings have no offsets, so only those that the sentence names exactly once are kept. An
    affirmed finding that is normal, such as 食欲正常, is left out.
    """
    for row in json.loads(read_text(folder / "CHIP-CDEE_train.json")):
        if row["id"] % 2 != parity:
            continue
        text, findings = row["text"], []
        for event in row["event"]:
            name, answer = event["core_name"], CDEE_LABELS[event["tendency"].strip()]
            normal = answer == "affirmed" and CDEE_NORMAL.search("".join(event["character"]))
            if text.count(name) == 1 and not normal:
                start = text.index(name)
                findings.append((Entity(start, start + len(name), "FINDING"), answer))
        yield text, findings


def score_cdee(nlp: Language, folder: Path, parity: int) -> None:
    pairs = []
    for text, findings in read_cdee(folder, parity):
        doc = nlp.tokenizer(text)
        doc.spans["cner"] = [Span(doc, e.start, e.end, e.label) for e, _ in findings]
        for span, (_, answer) in zip(nlp(doc).spans["cner"], findings, strict=True):
            pairs.append((answer, CDEE_CLASSES.get(span._.assertion, "affirmed")))
    report(f"CHIP-CDEE, {'odd ids (dev)' if parity else 'even ids (test)'}", pairs)


def read_ccks(data: Path) -> dict[tuple[str, str], Record]:
    return {
        (source, record.id): record
        for source in CCKS_TRAINING
        for record in read_corpus(data / source)[0]
    }


def draw(records: dict[tuple[str, str], Record]) -> None:
    """Print 200 diseases and symptoms and 100 other entities, each in its context."""
    mentions = [(key, entity) for key in sorted(records) for entity in records[key].entities]
    rng = random.Random(0)
    sample = rng.sample([m for m in mentions if m[1].label in PROBLEMS], 200)
    sample += rng.sample([m for m in mentions if m[1].label not in PROBLEMS], 100)
    for key, (start, end, label, *_) in sample:
        text = records[key].text
        context = f"{text[max(0, start - 60) : start]}⟦{text[start:end]}⟧{text[end : end + 25]}"
        print(*key, start, end, label, " ".join(context.split()), sep="\t")


def score_sample(nlp: Language, records: dict[tuple[str, str], Record]) -> None:
    problems: list[tuple[str, str]] = []
    others: list[tuple[str, str]] = []
    with LABELS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            doc = nlp(with_entities(nlp, records[row["source"], row["record"]]))
            place = int(row["start"]), int(row["end"])
            span = next(s for s in doc.spans["cner"] if (s.start, s.end) == place)
            pairs = problems if span.label_ in PROBLEMS else others
            pairs.append((row["model_label"], span._.assertion))
    report("CCKS, model-labelled", problems + others)
    report("Of these, diseases and symptoms", problems)
    report("Of these, other entities", others)


def measure(nlp: Language, title: str, records: list[Record]) -> None:
    """Print the best of three passes, each over new documents, in CPU time."""
    times, views = [0.0] * 3, [0.0] * 3
    for attempt in range(3):
        for record in records:
            doc = with_entities(nlp, record)
            began = time.process_time()
            view_of(doc)  # In a pipeline, the recogniser has made it already.
            viewed = time.process_time()
            nlp(doc)
            times[attempt] += time.process_time() - viewed
            views[attempt] += viewed - began
    size = sum(len(record.text) for record in records)
    spacing = size / sum(len(record.entities) for record in records)
    print(
        f"{title}: {1e6 * min(times) / size:.2f} microseconds a character, "
        f"and {1e6 * min(views) / size:.2f} for the clean view "
        f"({size:,} characters, an entity every {spacing:.0f})"
    )


def run_together(records: Iterable[Record], size: int) -> Record:
    """One note of `size` characters, with a plain character in place of all punctuation."""
    text, entities = "", []
    for record in records:
        entities += [
            e._replace(start=e.start + len(text), end=e.end + len(text)) for e in record.flat
        ]
        text += re.sub(r"\W", "口", record.text)
        if len(text) >= size:
            break
    return Record("long", text[:size], "long", tuple(e for e in entities if e.end <= size))


def main() -> None:
    parser = argparse.ArgumentParser(description="Score and time the rule components.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--draw", action="store_true")
    parser.add_argument("--test", action="store_true")
    args = parser.parse_args()
    records = read_ccks(args.data)
    if args.draw:
        return draw(records)
    nlp = rules()
    for parity in (1, 0) if args.test else (1,):
        score_cdee(nlp, args.data / "chip_cdee", parity)
    score_wilab(nlp, args.data / "wilab")
    score_sample(nlp, records)
    print()
    notes = [record for (source, _), record in records.items() if source.startswith("ccks2019")]
    measure(nlp, "CCKS-2019 training notes", notes)
    for size in (100_000, 1_000_000):
        measure(nlp, "One note with no punctuation", [run_together(notes * 3, size)])


if __name__ == "__main__":
    main()
