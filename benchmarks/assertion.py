"""Score and time `cner_sections` and `cner_assertion` on gold entity spans.

python benchmarks/assertion.py DATA          # DATA holds wilab/, ccks2017/ and ccks2019/
python benchmarks/assertion.py DATA --draw   # print the sample to label, with no predictions
"""

import argparse
import csv
import random
import re
import time
from collections.abc import Iterable
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_cner.corpus import Entity, Record, read_corpus
from spacy_cner.io.decoding import read_text
from spacy_cner.pipeline.assertion import Assertion
from spacy_cner.pipeline.assertion.cues import ASSERTIONS
from spacy_cner.pipeline.sections import Sections
from spacy_cner.pipeline.tokenizer import CharTokenizer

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
    print(f"{'class':10}{'gold':>6}{'found':>6}{'right':>6}{'P':>7}{'R':>7}{'F1':>7}")
    for name in ASSERTIONS:
        gold, found = (column.count(name) for column in zip(*pairs, strict=True))
        hits = pairs.count((name, name))
        ratios = [(hits, found), (hits, gold), (2 * hits, gold + found)]
        scores = "".join(f"{100 * a / b:7.1f}" if b else f"{'-':>7}" for a, b in ratios)
        print(f"{name:10}{gold:6}{found:6}{hits:6}{scores}")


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
    times = [0.0] * 3
    for attempt in range(3):
        for record in records:
            doc = with_entities(nlp, record)
            began = time.process_time()
            nlp(doc)
            times[attempt] += time.process_time() - began
    size = sum(len(record.text) for record in records)
    spacing = size / sum(len(record.entities) for record in records)
    print(
        f"{title}: {1e6 * min(times) / size:.2f} microseconds a character "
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
    args = parser.parse_args()
    records = read_ccks(args.data)
    if args.draw:
        return draw(records)
    nlp = rules()
    score_wilab(nlp, args.data / "wilab")
    score_sample(nlp, records)
    print()
    notes = [record for (source, _), record in records.items() if source.startswith("ccks2019")]
    measure(nlp, "CCKS-2019 training notes", notes)
    for size in (100_000, 1_000_000):
        measure(nlp, "One note with no punctuation", [run_together(notes * 3, size)])


if __name__ == "__main__":
    main()
