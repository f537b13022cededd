"""The starter on real notes: CCKS-2019's entities, CHIP-CDEE's findings, CCKS-2017's symptoms.

    python benchmarks/starter.py zh_cner_lattice DATA [--split test]

It reads corpus/ccks2019 and corpus/ccks2017, as `spacy cner prepare` writes them.
"""

import argparse
from pathlib import Path

import spacy
from assertion import read_cdee

from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.evaluation.results import compare, predict
from spacy_cner.evaluation.scores import score

# CCKS-2019 marks none of these.
UNMARKED = ("SYMPTOM", "REGIMEN", "ENDOSCOPY", "MARKER")
FINDINGS = ("SYMPTOM", "DISEASE")


def overlaps(span, others):
    return any(span[0] < other[1] and other[0] < span[1] for other in others)


def on_ccks2019(nlp, records, keep_inside=False):
    pairs = zip(records, predict(nlp, records), strict=True)
    return score([compare(*pair, ignore=UNMARKED, keep_inside=keep_inside) for pair in pairs])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="dev", choices=["dev", "test"])
    args = parser.parse_args()
    nlp = spacy.load(args.model)

    records = read_docbin(Path(f"corpus/ccks2019/{args.split}.spacy"))
    strict = on_ccks2019(nlp, records)["strict"]
    print("CCKS-2019:", *(f"{key.upper()} {100 * strict[key]:.1f}" for key in "fpr"))
    print(" ", *(f"{label} {100 * row['f']:.1f}" for label, row in strict["by_label"].items()))
    kept = on_ccks2019(nlp, records, keep_inside=True)["strict"]["f"]
    print(f"  with body parts inside symptoms counted as missed: F {100 * kept:.1f}")

    found = []
    for text, findings in read_cdee(args.data / "chip_cdee", args.split == "dev"):
        ents = [(e.start_char, e.end_char) for e in nlp(text).ents if e.label_ in FINDINGS]
        found += [overlaps(finding, ents) for finding, answer in findings if answer == "affirmed"]
    share = sum(found) / len(found)
    print(f"CHIP-CDEE: a symptom or a disease overlaps {share:.1%} of {len(found):,} findings")

    records, right = read_docbin(Path(f"corpus/ccks2017/{args.split}.spacy")), []
    for record, entities in zip(records, predict(nlp, records), strict=True):
        answers = [e for e in record.entities if e.label in FINDINGS]
        right += [overlaps(e, answers) for e in entities if e.label == "SYMPTOM"]
    share = sum(right) / len(right)
    print(f"CCKS-2017: {share:.1%} of {len(right):,} symptoms overlap a symptom or a disease")


if __name__ == "__main__":
    main()
