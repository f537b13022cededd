"""What the JSON formats share: rows with line numbers, typed fields, entities and categories."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy_cner.corpus.groups import group_of_fields
from spacy_cner.corpus.offsets import Unchecked, Written, checked, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines

Row = dict[str, Any]
# Returns None for a row that its tool marks as not to be used.
Parser = Callable[[Row, Tally], Unchecked | None]

_ATTRIBUTES = ("assertion", "section", "details", "codes")
_EXTRA_KEYS = frozenset({"confidence", "kb_id", "code", *_ATTRIBUTES})
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
_BETWEEN = re.compile(r"[\s,]*")
# Not strict, because CCKS files hold raw tabs inside strings.
_DECODER = json.JSONDecoder(strict=False)


def is_json(source: CorpusFile) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*["}]|\[\s*\]\s*$', source.head))


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
    return "JSON nested too deeply" if isinstance(error, RecursionError) else "not valid JSON"


def _multiline(source: CorpusFile) -> Iterator[tuple[int, Any]]:
    """The items of an array, or objects that each take several lines."""
    text = source.text.rstrip()
    is_array = source.head.startswith("[")
    position = text.index("[") + 1 if is_array else 0
    line, counted = 1, 0
    while (gap := _BETWEEN.match(text, position)) and (position := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        if is_array and position == len(text) - 1 and text[position] == "]":
            return
        try:
            value, position = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            where = source.where(getattr(error, "lineno", line))
            raise CnerError(f"{where}: {_fault(error)}.") from None
        yield line, value
    if is_array:
        raise CnerError(f"{source.where(line)}: the file ends before its JSON array does.")


def _lines(source: CorpusFile) -> Iterator[tuple[int, Any]]:
    for number, line in filled_lines(source.text):
        try:
            value = _DECODER.decode(line.strip().removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            source.tally.reject(source.where(number), _fault(error))
        else:
            yield number, value


def rows(source: CorpusFile) -> Iterator[tuple[int, str, Row]]:
    """Each object of a JSON or JSON Lines file, with its number and its place for messages."""
    multiline = re.match(r"\[|\{\s*[\r\n]", source.head)
    for index, (line, value) in enumerate(_multiline(source) if multiline else _lines(source), 1):
        where = source.where(line) + (f", record {index}" if multiline else "")
        if isinstance(value, dict):
            yield (index if multiline else line), where, value
        else:
            source.tally.reject(where, "not a JSON object")


def get[T](row: Any, key: str, kind: type[T]) -> T:
    if not isinstance(row, dict) or not isinstance(row.get(key), kind):
        raise Invalid(f'"{key}" is missing or is not {_KINDS[kind]}')
    return row[key]


def objects(row: Any, key: str) -> list[Row]:
    items = get(row, key, list)
    if not all(isinstance(item, dict) for item in items):
        raise Invalid(f'"{key}" holds something other than objects')
    return items


def parse_entity(fields: Row, start: str, end: str, label: Any) -> Written:
    """The entity that an object gives, with its mention, code and attributes if it has them."""
    field = fields.get
    mention = field("text") or field("mention") or field("word") or field("entity") or None
    entity, mention = written(field(start), field(end), label, mention)
    if _EXTRA_KEYS.isdisjoint(fields):
        return entity, mention
    confidence, code = fields.get("confidence"), fields.get("kb_id", fields.get("code"))
    return entity._replace(
        confidence=confidence if type(confidence) is float else None,
        kb_id=str(code) if type(code) in (str, int) else "",
        attributes=tuple((key, fields[key]) for key in _ATTRIBUTES if fields.get(key)),
    ), mention


def categories(value: Any) -> dict[str, float]:
    """A text's categories, from a list of those that apply or an object with a number for each."""
    if isinstance(value, dict):
        return {k: float(v) for k, v in value.items() if isinstance(v, int | float) and 0 <= v <= 1}
    return dict.fromkeys(map(str, value), 1.0) if isinstance(value, list) else {}


def read_rows(
    source: CorpusFile,
    parse: Parser,
    chosen: Iterable[tuple[int, str, Row]] | None = None,
    *,
    inclusive: bool = False,
) -> Iterator[Record]:
    """The records of a file's rows, or of those `chosen` from them."""
    records = []
    for number, where, row in rows(source) if chosen is None else chosen:
        try:
            record = parse(row, source.tally)
        except Invalid as cause:
            source.tally.reject(where, cause)
            continue
        if record:
            record.where, record.id = where, f"{source.name}:{number}"
            record.group = group_of_fields(row)
            records.append(record)
    # Tools list the categories that apply, and spaCy must also be told those that do not.
    if absent := {name: 0.0 for record in records for name in record.cats}:
        for record in records:
            record.cats = record.cats and absent | record.cats
    return checked(records, source.tally, inclusive=inclusive)


def has_key(source: CorpusFile, *keys: str) -> bool:
    """Whether a JSON file uses any of these keys. Quotes inside its strings are escaped."""
    return is_json(source) and any(re.search(rf'"{key}"\s*:', source.text) for key in keys)
