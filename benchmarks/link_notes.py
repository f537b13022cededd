"""Score the linkers on what a recogniser finds in the CCKS-2019 test notes, against model labels.

python benchmarks/link_notes.py DATA --draw PIPELINE   # print a sample to label
python benchmarks/link_notes.py DATA                   # DATA holds ccks2019/ and icd/

link_labels.tsv has each mention's place, the codes that it got, and a verdict: `right`, `broader`
(true, but it loses what a coder would keep), `wrong` (any of them) or `none`.
A mention that now gets other codes is printed, to be labelled again.
"""

import argparse
import csv
import random
from collections import Counter
from pathlib import Path

import spacy

from spacy_cner.corpus import read_corpus
from spacy_cner.linking.building import build_linker
from spacy_cner.linking.codes import given
from spacy_cner.linking.drugs import DrugLinker, built_in_drugs
from spacy_cner.linking.published import table_path
from spacy_cner.text.view import clean_view

LABELS = Path(__file__).with_name("link_labels.tsv")
TEST = "ccks2019/subtask1_test_set_with_answer.json"
SAMPLE = 200


def draw(pipeline: str, texts: list[str]) -> list[dict]:
    docs = enumerate(spacy.load(pipeline).pipe(texts))
    found = [
        {"label": e.label_, "note": note, "start": e.start_char, "end": e.end_char}
        for note, doc in docs
        for e in doc.ents
    ]
    kinds = ([row for row in found if row["label"] == label] for label in ("DISEASE", "DRUG"))
    return [row for rows in kinds for row in random.Random(0).sample(rows, SAMPLE)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draw", metavar="PIPELINE")
    args = parser.parse_args()
    texts = [record.text for record in read_corpus(args.data / TEST)[0]]
    if args.draw:
        rows = draw(args.draw, texts)
    else:
        with LABELS.open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
    linkers = {
        "DISEASE": build_linker(table_path(Path("icd10"), args.data)).linker,
        "DRUG": DrugLinker(built_in_drugs()),
    }
    for label, linker in linkers.items():
        own = [row for row in rows if row["label"] == label]
        mentions = [texts[int(r["note"])][int(r["start"]) : int(r["end"])] for r in own]
        rankings = linker.rank([clean_view(mention).text for mention in mentions])
        verdicts = Counter()
        for row, mention, ranked in zip(own, mentions, rankings, strict=True):
            codes = given(ranked, linker.threshold)
            if (listed := " ".join(code.code for code in codes)) != row.get("codes"):
                place = (row[key] for key in ("label", "note", "start", "end"))
                print(*place, listed, mention, *(code.name for code in codes), sep="\t")
            else:
                verdicts[row["model_label"]] += 1
        if verdicts:
            print(label, dict(verdicts))


if __name__ == "__main__":
    main()
