"""JSON Lines, and the ways in which one JSON document holds a table."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from spacy_cner.errors import CnerError
from spacy_cner.io.rows import HEAD, Nested, Row, Source, Table

MAX_DOCUMENT_CHARACTERS = 200_000_000
# Numbers stay as typed, and a raw tab inside a string is let through.
_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
).decode


def read_json(source: Source) -> Table:
    lines = source.lines()
    head = list(islice(lines, HEAD))
    values = [_parse(line) for line in head if line.strip()]
    objects = sum(isinstance(value, dict) for value in values)
    opens = next((line.strip() for line in head if line.strip()), "")
    if len(values) == 1 and len(head) < HEAD and (records := _records(values[0])) is not None:
        pass
    elif 2 * objects < len(values) or opens[:1] == "[" or opens == "{":
        records = _records(document := _document(chain(head, lines), source))
        records = [document] if records is None else records
    else:
        numbered = enumerate(chain(head, lines), 1)
        return Table((_row(n, _parse(line)) for n, line in numbered if line.strip()), "line")
    return Table((_row(*numbered) for numbered in enumerate(records, 1)), "record")


def _parse(line: str) -> Any:
    try:
        # Files that were joined end to end have a byte-order mark at each seam.
        return _decode(line.lstrip("\ufeff"))
    except ValueError, RecursionError:
        return None


def _document(lines: Iterator[str], source: Source) -> Any:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT_CHARACTERS:
            raise CnerError(
                f"{source} is one JSON document of over {MAX_DOCUMENT_CHARACTERS:,} characters. "
                "Save it as JSON Lines, with one object on each line."
            )
    try:
        return _decode("".join(kept))
    except (ValueError, RecursionError) as error:
        raise CnerError(
            f"{source} is neither JSON Lines, which has one whole object on each line, nor one "
            f"JSON document (line {getattr(error, 'lineno', 1)})."
        ) from None


def _records(document: Any) -> list[Any] | None:
    """The objects in an array or in any of pandas' layouts. None for a single record."""
    columns = list(document.values()) if isinstance(document, dict) else []
    match document:
        case list():
            return document
        case {"columns": list(names), "data": list(rows)}:
            fitting = (
                row if type(row) is list and len(row) == len(names) else None for row in rows
            )
            return [row and dict(zip(map(str, names), row, strict=True)) for row in fitting]
        case {"schema": dict(), "data": list(records)}:
            return records
        case dict() if len(document) == 1 and _all(dict, columns[0]):
            return columns[0]  # As Navicat's {"RECORDS": [...]}.
        case dict() if _all(list, columns):
            return _transposed({name: dict(enumerate(cells)) for name, cells in document.items()})
        case dict() if _all(dict, columns):
            # By default pandas writes {column: {row: cell}}, and on request {row: {column: cell}}.
            return columns if all(map(str.isdecimal, document)) else _transposed(document)
    return None


def _all(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _transposed(columns: dict[str, dict[Any, Any]]) -> list[Any]:
    labels = dict.fromkeys(chain.from_iterable(columns.values()))
    return [{name: c[label] for name, c in columns.items() if label in c} for label in labels]


def _row(number: int, record: Any) -> Row:
    if not isinstance(record, dict):
        return Row(number, [], "not a JSON object", ())
    cells = [value if type(value) is str else _cell(value) for value in record.values()]
    return Row(number, cells, None, tuple(record))


def _cell(value: Any) -> str:
    return "" if value is None else Nested(json.dumps(value, ensure_ascii=False))
