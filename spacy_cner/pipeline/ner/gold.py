"""Training windows, taken from a reference document's character offsets."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, IDX, LENGTH
from spacy.tokens import Doc

from spacy_cner.corpus.docbin import GROUP_KEY
from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Ints
from spacy_cner.network.crf import Marginals
from spacy_cner.network.tags import OUTSIDE, UNKNOWN, write_spans
from spacy_cner.pipeline.tokenizer import text_of
from spacy_cner.text.entity import Entity
from spacy_cner.text.normalise import normalise
from spacy_cner.text.segmenting import parts_of_speech
from spacy_cner.text.windows import cut

SOFT_LABELS_KEY = "cner_taught"


class Sample(NamedTuple):
    text: str  # normalised
    tags: Ints
    parts_of_speech: Ints
    group: str
    taught: Marginals | None = None


def mentions_of(doc: Doc) -> list[Entity]:
    return [Entity(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def group_of(doc: Doc) -> str:
    """The group that the converter gave the document, or else the document itself."""
    if GROUP_KEY in doc.user_data:
        return str(doc.user_data[GROUP_KEY])
    return hashlib.sha256(normalise(doc.text).encode()).hexdigest()


def parts_of_speech_of(doc: Doc) -> list[str]:
    """Each character's: the document's own if it has any, else jieba's."""
    if doc.has_annotation("TAG") or doc.has_annotation("POS"):
        return [token.tag_ or token.pos_ for token in doc for _ in token.text_with_ws]
    return parts_of_speech(normalise(doc.text))


def samples_of(
    doc: Doc, labels: Sequence[str], window: int, pos_names: Sequence[str]
) -> Iterator[Sample]:
    """Entities lose white space at their edges. A token with no annotation may take any tag."""
    if lesson := doc.user_data.get(SOFT_LABELS_KEY):
        if lesson.labels != tuple(labels):
            raise CnerError("The teachers' labels are not this pipeline's. Run the teach step.")
        unknown = np.full(len(lesson.text), UNKNOWN)
        yield Sample(lesson.text, unknown, unknown, "", lesson.marginals)
        return
    text, mentions, group = normalise(text_of(doc)), mentions_of(doc), group_of(doc)
    tags = np.full(len(text), OUTSIDE)
    tokens = doc.to_array([ENT_IOB, IDX, LENGTH])
    for _, start, length in tokens[tokens[:, 0] == 0].tolist():
        tags[start : start + length] = UNKNOWN
    for start, end, label, *_ in mentions:
        if label not in labels:
            raise CnerError(f"The label {label} was not among those of `initialize`.")
        if kept := len(text[start:end].strip()):
            first = end - len(text[start:end].lstrip())
            write_spans(tags, [(first, first + kept, labels.index(label))])
    pos = np.full(len(text), UNKNOWN)
    if numbers := {name: number for number, name in enumerate(pos_names)}:
        pos[:] = [numbers.get(name, UNKNOWN) for name in parts_of_speech_of(doc)]
    for start, end, _, _ in cut(text, window, mentions):
        yield Sample(text[start:end], tags[start:end], pos[start:end], group)
