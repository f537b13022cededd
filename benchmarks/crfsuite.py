"""A linear CRF over character n-grams, as a spaCy pipeline.

python benchmarks/crfsuite.py corpus/cmedqaner    # trains it, and prints its test F1
"""

import sys
from pathlib import Path

import pycrfsuite
import spacy
from spacy.tokens import Span
from spacy.training import iob_to_biluo
from spacy.training.iob_utils import tags_to_entities

from spacy_cner.corpus.docbin import read_docbin
from spacy_cner.evaluation.results import compare, predict
from spacy_cner.evaluation.scores import score
from spacy_cner.text.normalise import normalise

WORK = Path(__file__).parent / "work"
# Unigrams, bigrams and trigrams within two characters, as (first, stop) from the current one.
GRAMS = [(i, i + n) for n in (1, 2, 3) for i in range(-2, 4 - n)]


def features(text):
    padded = f"^^{normalise(text)}$$"
    columns = (
        [f"{number}|{padded[i + a : i + b]}" for i in range(2, len(text) + 2)]
        for number, (a, b) in enumerate(GRAMS)
    )
    return list(zip(*columns, strict=True))


def trained(corpus: Path) -> Path:
    path = WORK / f"{corpus.name}.crfsuite"
    if not path.exists():
        WORK.mkdir(exist_ok=True)
        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 100})
        trainer.verbose = False
        for record in read_docbin(corpus / "train.spacy"):
            tags = ["O"] * len(record.text)
            for start, end, label, _ in record.flat:
                tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
            trainer.append(features(record.text), tags)
        trainer.train(str(path))
    return path


@spacy.Language.factory("crfsuite")
def make_tagger(nlp, name, path: str):
    tagger = pycrfsuite.Tagger()
    tagger.open(path)

    def tag(doc):
        spans = tags_to_entities(iob_to_biluo(tagger.tag(features(doc.text))))
        doc.ents = [Span(doc, first, last + 1, label) for label, first, last in spans]
        return doc

    return tag


def load(corpus: Path):
    tokenizer = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})
    nlp.add_pipe("crfsuite", config={"path": str(trained(corpus))})
    return nlp


def strict_f(nlp, docbin: Path) -> float:
    """As `spacy cner evaluate` scores it."""
    records = read_docbin(docbin)
    return score(list(map(compare, records, predict(nlp, records))))["strict"]["f"]


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    print(f"CRFsuite, strict test F1: {100 * strict_f(load(corpus), corpus / 'test.spacy'):.1f}")
