"""Training windows, taken from a reference document's character offsets and its clean view."""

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
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.entity import Entity
from spacy_cner.text.segmenting import parts_of_speech
from spacy_cner.text.windows import cut

SOFT_LABELS_KEY = "cner_soft_labels"


class Sample(NamedTuple):
    """A window to learn from. It has either tags or, from teachers, soft labels."""

    text: str  # normalised
    tags: Ints
    parts_of_speech: Ints
    group: str
    soft_labels: Marginals | None = None


def entities_of(doc: Doc) -> list[Entity]:
    return [Entity(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def entities_in_view(doc: Doc) -> list[Entity]:
    """`doc.ents` in the offsets of the clean view, without white space at their edges."""
    view, found, free = view_of(doc), [], 0
    for entity in entities_of(doc):
        start, end = view.from_source(entity.start, entity.end)
        text = view.text[max(start, free) : end]
        if kept := len(text.strip()):
            start = end - len(text.lstrip())
            found.append(Entity(start, free := start + kept, entity.label))
    return found


def group_of(doc: Doc) -> str:
    """The group that the converter gave the document, or else the document itself."""
    if GROUP_KEY in doc.user_data:
        return str(doc.user_data[GROUP_KEY])
    return hashlib.sha256(view_of(doc).normalised.encode()).hexdigest()


def parts_of_speech_of(doc: Doc) -> list[str]:
    """For each character of the clean view, the document's own tag if it has any, else jieba's."""
    view = view_of(doc)
    if doc.has_annotation("TAG") or doc.has_annotation("POS"):
        tags = [token.tag_ or token.pos_ for token in doc for _ in token.text_with_ws]
        return [tags[view.to_source(at, at + 1)[0]] for at in range(len(view.text))]
    return parts_of_speech(view.normalised)


def samples_of(
    doc: Doc, labels: Sequence[str], window: int, pos_names: Sequence[str]
) -> Iterator[Sample]:
    """The document's windows. A token with no annotation may take any tag."""
    if soft := doc.user_data.get(SOFT_LABELS_KEY):
        if soft.labels != tuple(labels):
            raise CnerError("The teachers' labels are not this pipeline's. Run the teach step.")
        unknown = np.full(len(soft.text), UNKNOWN)
        yield Sample(soft.text, unknown, unknown, "", soft.marginals)
        return
    view, entities, group = view_of(doc), entities_in_view(doc), group_of(doc)
    text = view.normalised
    tags = np.full(len(text), OUTSIDE)
    tokens = doc.to_array([ENT_IOB, IDX, LENGTH])
    for _, start, length in tokens[tokens[:, 0] == 0].tolist():
        tags[slice(*view.from_source(start, start + length))] = UNKNOWN
    for entity in entities:
        if entity.label not in labels:
            raise CnerError(f"The label {entity.label} was not among those of `initialize`.")
        write_spans(tags, [(entity.start, entity.end, labels.index(entity.label))])
    pos = np.full(len(text), UNKNOWN)
    if numbers := {name: number for number, name in enumerate(pos_names)}:
        pos[:] = [numbers.get(name, UNKNOWN) for name in parts_of_speech_of(doc)]
    for start, end, _, _ in cut(text, window, entities):
        yield Sample(text[start:end], tags[start:end], pos[start:end], group)
