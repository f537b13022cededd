"""The `cner_merge_entities` component."""

from spacy.language import Language
from spacy.pipeline.functions import merge_entities
from spacy.tokens import Doc

from spacy_cner.pipeline.nesting import labelled, nested_ents
from spacy_cner.text.entity import NESTED_KEY


@Language.component("cner_merge_entities", requires=["doc.ents"], retokenizes=True)
def merge_keeping_spans(doc: Doc) -> Doc:
    """Make one token of each entity, as spaCy's `merge_entities` does, and move `doc.spans` too.

    A span that begins or ends inside an entity is widened to take it in. Inner entities
    can have no tokens of their own, and so leave `doc.spans["cner"]`.
    """
    if inner := set(labelled(span for span, outer in nested_ents(doc) if outer is not None)):
        spans = list(doc.spans[NESTED_KEY])
        kept = zip(spans, labelled(spans), strict=True)
        doc.spans[NESTED_KEY] = [span for span, place in kept if place not in inner]
    places = {
        key: [(s.start_char, s.end_char, s.label, s.kb_id, s.id) for s in group]
        for key, group in doc.spans.items()
    }
    merge_entities(doc)
    for key, group in doc.spans.items():
        for number, (start, end, label, kb_id, span_id) in enumerate(places[key]):
            span = doc.char_span(start, end, label, kb_id, alignment_mode="expand", span_id=span_id)
            group[number] = span
    return doc
