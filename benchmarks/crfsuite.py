"""A linear CRF over character n-grams, as a spaCy pipeline."""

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


def bio_tags(record):
    tags = ["O"] * len(record.text)
    for start, end, label, *_ in record.flat:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags


def trained(corpus: Path, afresh: bool = False) -> Path:
    path = WORK / f"{corpus.name}.crfsuite"
    if afresh or not path.exists():
        WORK.mkdir(exist_ok=True)
        trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 100})
        trainer.verbose = False
        for record in read_docbin(corpus / "train.spacy"):
            trainer.append(features(record.text), bio_tags(record))
        trainer.train(str(path))
    return path


def pipeline(tag):
    """A spaCy pipeline around a function from characters' features to their BIO tags."""

    @spacy.Language.component("bio_tagger")
    def annotate(doc):
        spans = tags_to_entities(iob_to_biluo(tag(features(doc.text))))
        doc.ents = [Span(doc, first, last + 1, label) for label, first, last in spans]
        return doc

    tokenizer = {"@tokenizers": "spacy-cner.CharTokenizer.v1"}
    nlp = spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})
    nlp.add_pipe("bio_tagger")
    return nlp


def load(corpus: Path, afresh: bool = False):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(trained(corpus, afresh)))
    return pipeline(tagger.tag)


def strict_f(nlp, docbin: Path) -> float:
    """As `spacy cner evaluate` scores it."""
    records = read_docbin(docbin)
    return score(list(map(compare, records, predict(nlp, records), strict=True)))["strict"]["f"]
