"""doccano's JSON Lines, and any other rows of `text` with `start`, `end` and `label` entities."""

import json
import re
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
from spacy_cner.corpus.offsets import Unchecked, Written, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid, Tally

_KEYS = ("entities", "label", "labels", "annotations")
# doccano's editor is reported to count CRLF as one character and a rare one, such as 𬌗, as two.
# Its exports give no mention to check against.
_MISCOUNTED = re.compile("\r\n|[\U00010000-\U0010ffff]")
_DOUBT = "Records to check, as doccano may miscount after CRLF or a rare character"


def recognises(source: Source) -> bool:
    return has_key(source, *_KEYS)


def _mark(entity: Any) -> Written:
    if isinstance(entity, list) and len(entity) == 3:
        return written(*entity)
    if not isinstance(entity, dict):
        raise Invalid("an entity is not [start, end, label]")
    edges = ("start_offset", "end_offset") if "start_offset" in entity else ("start", "end")
    return parse_entity(entity, *edges, entity.get("label"))


def _parse(row: Row, tally: Tally) -> Unchecked:
    present = [key for key in _KEYS if isinstance(row.get(key), list)] or ["label"]
    key = next((key for key in present if row.get(key)), present[0])
    if isinstance(relations := row.get("relations"), list):
        tally.remark("doccano relations left out", len(relations))
    # Some versions export the text as "data".
    text = get(row, "data" if "data" in row and "text" not in row else "text", str)
    marks = [_mark(entity) for entity in get(row, key, list)]
    last = max((e.end for e, mention in marks if mention is None), default=0)
    tally.remark(_DOUBT, bool(_MISCOUNTED.search(text, 0, last)))
    return Unchecked(text, marks, categories(row.get("cats")))


def read(source: Source) -> Iterator[Record]:
    return read_rows(source, _parse)


def write(records: Iterable[Record], tally: Tally) -> Iterator[str]:
    """doccano keeps `group` as metadata and exports it again, so a patient stays one group."""
    for record in records:
        spans = [[e.start, e.end, e.label] for e in record.entities if record.is_unbroken(e)]
        left_out = len(record.entities) - len(spans)
        tally.remark("Broken entities that doccano cannot hold, left out", left_out)
        row = {"text": record.text, "label": spans, "group": record.group}
        yield json.dumps(row, ensure_ascii=False) + "\n"
