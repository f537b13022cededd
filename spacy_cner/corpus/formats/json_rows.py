"""What the JSON formats share: rows with line numbers, typed fields, and a row's patient."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from spacy_cner.corpus.offsets import Draft, Mark, settle
from spacy_cner.corpus.record import Record, patient_group
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines

Row = dict[str, Any]
# A row's text and entities, or None for a row that its tool marks as not to be used.
Parser = Callable[[Row, Tally], tuple[str, list[Mark]] | None]

_PATIENT_KEYS = ("patient", "patientid", "患者", "患者id", "患者编号", "病案号", "住院号")
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
_BETWEEN = re.compile(r"[\s,]*")
# Not strict, because CCKS files hold raw tabs inside strings.
_DECODER = json.JSONDecoder(strict=False)


def is_json(source: Source) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*["}]|\[\s*\]\s*$', source.head))


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')})"
    return "JSON nested too deeply" if isinstance(error, RecursionError) else "not valid JSON"


def _spread(source: Source) -> Iterator[tuple[int, Any]]:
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


def _lines(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in filled_lines(source.text):
        try:
            value = _DECODER.decode(line.strip().removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            source.tally.reject(source.where(number), _fault(error))
        else:
            yield number, value


def rows(source: Source) -> Iterator[tuple[int, str, Row]]:
    """Each object of a JSON or JSON Lines file, with its number and its place for messages."""
    spread = re.match(r"\[|\{\s*[\r\n]", source.head)
    for index, (line, value) in enumerate(_spread(source) if spread else _lines(source), 1):
        where = source.where(line) + (f", record {index}" if spread else "")
        if isinstance(value, dict):
            yield (index if spread else line), where, value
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


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


def group_of(row: Row) -> str | None:
    """The patient or group that a row names, at its top or where its tool keeps extra fields."""
    places = [p for p in (row, row.get("meta"), row.get("data")) if isinstance(p, dict)]
    fields = {
        _plain(key): str(value).strip()
        for place in places
        for key, value in place.items()
        if type(value) in (str, int, float)
    }
    patient = next(filter(None, map(fields.get, _PATIENT_KEYS)), None)
    return patient_group(patient) if patient else fields.get("group") or None


def read_rows(source: Source, parse: Parser, *, inclusive: bool = False) -> Iterator[Record]:
    drafts = []
    for index, (number, where, row) in enumerate(rows(source), 1):
        with source.tally.checking(where):
            if parsed := parse(row, source.tally):
                text, marks = parsed
                group = group_of(row) or f"{source.name} note {index}"
                drafts.append(Draft(where, f"{source.name}:{number}", text, group, marks))
    return settle(drafts, source.tally, inclusive=inclusive)


def has_key(source: Source, *keys: str) -> bool:
    """Whether a JSON file uses any of these keys. Quotes inside its strings are escaped."""
    return is_json(source) and any(re.search(rf'"{key}"\s*:', source.text) for key in keys)
