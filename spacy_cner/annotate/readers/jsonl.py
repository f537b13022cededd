"""JSON Lines."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from spacy_cner.annotate.columns import find_column
from spacy_cner.annotate.notes import Item, Note, Reject
from spacy_cner.annotate.readers.lines import decoded_lines
from spacy_cner.annotate.readers.source import HEAD, Source
from spacy_cner.errors import CnerError

# Numbers stay as typed, and a raw tab inside a string is let through.
_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
).decode


def read_jsonl(source: Source) -> Iterator[Item]:
    lines = enumerate(decoded_lines(source), 1)
    records = ((f"line {number}", _parse(line)) for number, line in lines if line.strip())
    head = list(islice(records, HEAD))
    if not head:
        return
    if sum(record is not None for _, record in head) * 2 < len(head):
        raise CnerError(f"{source} is not JSON Lines, which has one whole object on each line.")
    keys = [list(record) for _, record in head if record is not None]
    source.require(next((names for names in keys if source.find(names)), keys[0]))

    @lru_cache(maxsize=64)
    def key_of(names: tuple[str, ...], wanted: str) -> str | None:
        index = find_column(names, wanted, str(source))
        return None if index is None else names[index]

    for place, record in chain(head, records):
        if record is None:
            yield Reject(place, place, "not a JSON object")
            continue
        name = record.get(key_of(tuple(record), source.id or "id")) or place
        name = name if isinstance(name, str) else json.dumps(name, ensure_ascii=False)
        key = key_of(tuple(record), source.text or "text")
        if key is None or not isinstance(record[key], str | None):
            yield Reject(name, place, "the text is missing or is not a string")
        else:
            yield Note(name, place, record[key] or "")


def _parse(line: str) -> dict[Any, Any] | None:
    try:
        # Files that were joined end to end have a byte-order mark at each seam.
        record = _decode(line.lstrip("\ufeff"))
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) else None
