"""Notes to entities: the annotating code that the command and Spark share."""

from collections.abc import Sequence
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_cner.annotate.fields import Fields, Mention
from spacy_cner.io.notes import Item, Note, Reject


class Annotated(NamedTuple):
    """`span_keys` are those of `doc.spans`."""

    note: Note
    ents: list[Mention]
    span_keys: tuple[str, ...]


def annotate_batch(
    nlp: Language, items: Sequence[Item], fields: Fields
) -> list[Annotated | Reject]:
    """One result an item, in order. A note that makes the pipeline fail is rejected alone."""
    results = iter(_annotate(nlp, [item for item in items if isinstance(item, Note)], fields))
    return [next(results) if isinstance(item, Note) else item for item in items]


def _annotate(nlp: Language, notes: list[Note], fields: Fields) -> list[Annotated | Reject]:
    try:
        docs = nlp.pipe(note.text for note in notes)
        return [_result(note, doc, fields) for note, doc in zip(notes, docs, strict=True)]
    except MemoryError, OSError:
        raise  # The machine's fault, not the note's: the run stops and can be continued.
    except Exception as error:
        if len(notes) == 1:
            # The exception's message may quote the patient's text.
            cause = f"the pipeline raised {type(error).__name__}"
            return [Reject(notes[0].id, notes[0].place, cause)]
    return [result for note in notes for result in _annotate(nlp, [note], fields)]


def _result(note: Note, doc: Doc, fields: Fields) -> Annotated | Reject:
    if len(note.text) != (doc[-1].idx + len(doc[-1].text_with_ws) if len(doc) else 0):
        return Reject(note.id, note.place, "the tokenizer changed the text, and so the offsets")
    return Annotated(note, fields.mentions(doc, note.text), tuple(doc.spans))
