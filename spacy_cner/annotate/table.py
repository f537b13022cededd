"""A table with a row for each entity."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from spacy.tokens import Doc

from spacy_cner.annotate.fields import Fields, Mention, unique
from spacy_cner.errors import CnerError

_BEFORE_ROW = 7  # The columns from text to section, which users know by their positions.


def entity_rows(
    fields: Fields,
    ents: Sequence[list[Mention]],
    notes: Mapping[str, pa.Array],
    kept: Mapping[str, pa.Array],
) -> pa.RecordBatch:
    """Each note's entities beside its `id`, `row` and any `patient`, and the columns kept."""
    owners = pa.array(np.repeat(np.arange(len(ents)), [len(mentions) for mentions in ents]))
    own = {name: column.take(owners) for name, column in notes.items()}
    found = list(fields.columns([mention for mentions in ents for mention in mentions]).items())
    columns = {"id": own.pop("id"), **dict(found[:_BEFORE_ROW]), "row": own.pop("row")}
    columns |= dict(found[_BEFORE_ROW:]) | own
    for name, column in zip(unique(list(kept), list(columns), "note_"), kept.values(), strict=True):
        columns[name] = column.take(owners)
    return pa.record_batch(columns)


def to_table(
    docs: Iterable[Doc] | Iterable[tuple[Doc, Mapping[str, Any]]],
    *,
    spans: str | None = None,
    context: int | None = None,
    attributes: Sequence[str] = (),
    outermost: bool = False,
) -> pa.Table:
    """Return an Arrow table of the documents' entities, with the columns that `annotate` writes.

    docs: documents, or pairs as `nlp.pipe(..., as_tuples=True)` yields them, each of a document and
        a dict of its own columns. `row` counts the documents from 1, and is the `id` of any that
        has none.
    spans: a key of `doc.spans` to take in place of `doc.ents`.
    context: how many characters on each side of an entity go in a column `context`.
    attributes: names under `span._` to add as columns.
    outermost: whether to leave out inner entities, which are those with a value under `inside`.
    """
    wanted = (attributes,) if isinstance(attributes, str) else (*attributes,)
    fields = Fields(spans, context, wanted, outermost)
    fields.check_attributes()
    ents, records, keys = [], [], set[str]()
    for item in docs:
        doc, record = (item, {}) if isinstance(item, Doc) else item
        ents.append(fields.mentions(doc, doc.text))
        records.append(record if isinstance(record, Mapping) else {"id": record})
        keys.update(doc.spans)
    if records and (message := fields.lacks_spans(list(keys))):
        raise CnerError(message)
    ids = [str(record.get("id", row)) for row, record in enumerate(records, 1)]
    notes = {"id": pa.array(ids, pa.string()), "row": pa.array(np.arange(len(ids)) + 1)}
    names = dict.fromkeys(name for record in records for name in record if name != "id")
    kept = {str(n): pa.array([r.get(n) for r in records], from_pandas=True) for n in names}
    return pa.table(entity_rows(fields, ents, notes, kept))
