"""doccano's JSON Lines, and any other rows of `text` with `start`, `end` and `label` entities.

doccano's editor counts UTF-16 units, so a rare character such as 𬌗 moves later offsets by two.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from spacy_cner.corpus.formats.json_rows import (
    Row,
    categories,
    get,
    has_key,
    parse_entity,
    read_rows,
)
from spacy_cner.corpus.offsets import Unchecked, Utf16, Written, in_characters, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid, Tally

# Format 1 had no version, only the keys below, and offsets in characters.
FORMAT, _FORMAT_1 = 2, {"text", "label", "group"}
_KEYS = ("entities", "label", "labels", "annotations", "ents")
_EXPORTED_KEYS = {"label", "labels", "Comments", "relations", "cats", "annotation_approver"}
# A project that counts grapheme clusters takes CRLF for one, and its export does not say so.
_DOUBT = "doccano records to check, as offsets after CRLF depend on the project's settings"


def recognises(source: CorpusFile) -> bool:
    return has_key(source, *_KEYS)


def _entity(item: Any) -> Written:
    if isinstance(item, list) and len(item) == 3:
        return written(*item)
    if not isinstance(item, dict):
        raise Invalid("an entity is not [start, end, label]")
    edges = ("start_offset", "end_offset") if "start_offset" in item else ("start", "end")
    return parse_entity(item, *edges, item.get("label", item.get("type")))


def _parse(row: Row, tally: Tally) -> Unchecked | None:
    present = [key for key in _KEYS if isinstance(row.get(key), list)] or ["label"]
    key = next((key for key in present if row.get(key)), present[0])
    if isinstance(relations := row.get("relations"), list):
        tally.remark("doccano relations left out", len(relations))
    if key == "ents" and "text" not in row:
        raise Invalid("it has no note; annotate to .spacy, or with `--keep text`")
    # Some versions export the text as "data".
    text = get(row, "data" if "data" in row and "text" not in row else "text", str)
    items, cats = get(row, key, list), categories(row.get("cats"))
    exported = "id" in row and not _EXPORTED_KEYS.isdisjoint(row)
    if exported and not (items or cats):
        # Each member's file has every row, and nothing tells an unread one from an empty one.
        tally.remark("doccano rows that nobody has labelled, left out")
        return None
    entities = [_entity(item) for item in items]
    if exported:
        tally.remark(_DOUBT, "\r\n" in text[: max((e.end for e, _ in entities), default=0) + 1])
    as_triples = key in ("label", "labels") and row.keys() != _FORMAT_1
    utf16 = exported or as_triples or any(type(i) is dict and "start_offset" in i for i in items)
    return Unchecked(text, in_characters(text, entities, utf16=utf16), cats)


def read(source: CorpusFile) -> Iterator[Record]:
    return read_rows(source, _parse)


def write(records: Iterable[Record], tally: Tally) -> Iterator[str]:
    """doccano keeps `group` as metadata and exports it again, so a patient stays one group."""
    for record in records:
        units = Utf16(record.text).units
        spans = [[units(e.start), units(e.end), e.label] for e in record.unbroken]
        left_out = len(record.entities) - len(spans)
        tally.remark("Broken entities that doccano cannot hold, left out", left_out)
        row = {"text": record.text, "label": spans, "group": record.group, "cner_format": FORMAT}
        yield json.dumps(row, ensure_ascii=False) + "\n"
