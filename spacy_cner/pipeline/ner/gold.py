"""Training windows, taken from a reference document's character offsets and its clean view."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.attrs import ENT_IOB, IDX, LENGTH
from spacy.tokens import Doc, Span

from spacy_cner.corpus.docbin import GROUP_KEY
from spacy_cner.errors import CnerError
from spacy_cner.network.batch import Ints
from spacy_cner.network.crf import Marginals
from spacy_cner.network.tags import OUTSIDE, UNKNOWN, write_spans
from spacy_cner.pipeline.nesting import nested_ents
from spacy_cner.pipeline.views import view_of
from spacy_cner.text.entity import NESTED_KEY, Entity
from spacy_cner.text.segmenting import parts_of_speech
from spacy_cner.text.view import View
from spacy_cner.text.windows import cut

SOFT_LABELS_KEY = "cner_soft_labels"


class Sample(NamedTuple):
    """A window to learn from. It has either tags or, from teachers, soft labels."""

    text: str  # normalised
    tags: Ints
    parts_of_speech: Ints
    group: str
    soft_labels: Marginals | None = None
    inner_tags: Ints | None = None  # those of the entities inside others, if they are known
    hidden: Sequence[tuple[int, int]] = ()  # the (first, last) of matches that it must not see


def entities_of(doc: Doc, key: str = NESTED_KEY) -> list[Entity]:
    """All entities, inner ones included."""
    spans = (span for span, _ in nested_ents(doc, None if key == NESTED_KEY else key))
    return [Entity(span.start_char, span.end_char, span.label_) for span in spans]


def entities_in_view(doc: Doc) -> list[Entity]:
    """`doc.ents` in the offsets of the clean view, without white space at their edges."""
    return _in_view(doc.ents, view_of(doc))


def inner_entities_in_view(doc: Doc) -> list[Entity]:
    """Likewise the entities inside those. Of two that overlap, the earlier or longer is kept."""
    if NESTED_KEY not in doc.spans:
        return []
    inner, layer = [span for span, outer in nested_ents(doc) if outer is not None], list[Span]()
    for span in sorted(inner, key=lambda span: (span.start, -span.end)):
        if not layer or span.start >= layer[-1].end:
            layer.append(span)
    return _in_view(layer, view_of(doc))


def _in_view(spans: Sequence[Span], view: View) -> list[Entity]:
    found, free = [], 0
    for span in spans:
        start, end = view.from_source(span.start_char, span.end_char)
        text = view.text[max(start, free) : end]
        if kept := len(text.strip()):
            start = end - len(text.lstrip())
            found.append(Entity(start, free := start + kept, span.label_))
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
        yield Sample(soft.text, unknown, unknown, soft.group, soft.marginals)
        return
    view, entities, group = view_of(doc), entities_in_view(doc), group_of(doc)
    text = view.normalised
    tags = np.full(len(text), OUTSIDE)
    tokens = doc.to_array([ENT_IOB, IDX, LENGTH])
    for _, start, length in tokens[tokens[:, 0] == 0].tolist():
        tags[slice(*view.from_source(start, start + length))] = UNKNOWN
    inner = tags.copy()
    for layer, own in ((tags, entities), (inner, inner_entities_in_view(doc))):
        for entity in own:
            if entity.label not in labels:
                raise CnerError(f"The label {entity.label} was not among those of `initialize`.")
            write_spans(layer, [(entity.start, entity.end, labels.index(entity.label))])
    pos = np.full(len(text), UNKNOWN)
    if numbers := {name: number for number, name in enumerate(pos_names)}:
        pos[:] = [numbers.get(name, UNKNOWN) for name in parts_of_speech_of(doc)]
    for start, end, _, _ in cut(text, window, entities):
        yield Sample(
            text[start:end], tags[start:end], pos[start:end], group, None, inner[start:end]
        )
