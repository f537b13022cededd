import re

import pytest
import spacy
from spacy.tokens import Span

import spacy_cner.pipeline.values  # noqa: F401
from spacy_cner.pipeline.tokenizer import CharTokenizer

LABELS = {
    "T": "LAB",
    "D": "DRUG",
    "I": "IMAGING",
    "O": "OPERATION",
    "P": "DISEASE",
    "S": "ANATOMY",
    "M": "MARKER",
    "R": "REGIMEN",
    "E": "ENDOSCOPY",
    "F": "SYMPTOM",
}


def _blank(**config):
    nlp = spacy.blank("zh")
    nlp.tokenizer = CharTokenizer(nlp.vocab)
    nlp.add_pipe("cner_values", config=config)
    return nlp


@pytest.fixture(scope="session")
def blank():
    return _blank


@pytest.fixture(scope="session")
def annotate():
    """Annotate a note whose entities are marked as {T CEA}, with a key of LABELS or any label."""
    default = _blank()

    def annotate(marked, nlp=default):
        text, places = "", []
        for plain, label, name in re.findall(r"([^{]*)(?:\{(\S+) (.*?)\})?", marked):
            text += plain + name
            if name:
                places.append((len(text) - len(name), len(text), LABELS.get(label, label)))
        doc = nlp.tokenizer(text)
        doc.ents = [Span(doc, *place) for place in places]
        return nlp(doc)

    return annotate


@pytest.fixture(scope="session")
def summary(annotate):
    """Each entity's details under some keys, as `5.2 ng/mL | - | high`."""

    def spelt(value):
        if isinstance(value, list):
            return "x".join(map(spelt, value))
        return "~" if value is True else f"{value:.10g}" if isinstance(value, float) else value

    def summary(marked, keys):
        details = [ent._.details for ent in annotate(marked).ents]
        return " | ".join(
            " ".join(spelt(each[key]) for key in keys.split() if key in each) or "-"
            for each in details
        )

    return summary
