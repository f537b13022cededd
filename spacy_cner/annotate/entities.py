"""Notes to entities: the annotating code that the command and Spark share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_cner.io.notes import Item, Note, Reject
from spacy_cner.pipeline.attributes import ASSERTION, CONFIDENCE, SECTION


class Entity(NamedTuple):
    """Offsets count characters of the note, with an exclusive end."""

    text: str
    label: str
    start: int
    end: int
    confidence: float | None
    assertion: str | None
    section: str | None


EXTENSIONS = ("confidence", "assertion", "section")
ARROW_TYPES = ("string", "string", "int32", "int32", "float64", "string", "string")
ARROW_FIELDS = list(zip(Entity._fields, ARROW_TYPES, strict=True))


class Annotated(NamedTuple):
    id: str
    text: str
    ents: list[Entity]
    user_data: dict[Any, Any]


def annotate_batch(nlp: Language, items: Sequence[Item]) -> list[Annotated | Reject]:
    """One result an item, in order. A note that makes the pipeline fail is rejected alone."""
    results = iter(_annotate(nlp, [item for item in items if isinstance(item, Note)]))
    return [next(results) if isinstance(item, Note) else item for item in items]


def _annotate(nlp: Language, notes: list[Note]) -> list[Annotated | Reject]:
    try:
        docs = nlp.pipe(note.text for note in notes)
        return [_result(note, doc) for note, doc in zip(notes, docs, strict=True)]
    except MemoryError, OSError:
        raise  # The machine's fault, not the note's: the run stops and can be continued.
    except Exception as error:
        if len(notes) == 1:
            # The exception's message may quote the patient's text.
            cause = f"the pipeline raised {type(error).__name__}"
            return [Reject(notes[0].id, notes[0].place, cause)]
    return [result for note in notes for result in _annotate(nlp, [note])]


def _result(note: Note, doc: Doc) -> Annotated | Reject:
    text = note.text
    if len(text) != (doc[-1].idx + len(doc[-1].text_with_ws) if len(doc) else 0):
        return Reject(note.id, note.place, "the tokenizer changed the text, and so the offsets")
    spans = doc.ents
    places = [(span.start_char, span.end_char) for span in spans]
    ents = [
        Entity(
            text[span.start_char : span.end_char],
            span.label_,
            span.start_char,
            span.end_char,
            None if confidence is None else round(float(confidence), 4),
            assertion,
            section,
        )
        for span, confidence, assertion, section in zip(
            spans,
            map(CONFIDENCE.get, spans),
            ASSERTION.read(doc, places),
            SECTION.read(doc, places),
            strict=True,
        )
    ]
    return Annotated(note.id, text, ents, doc.user_data)
