"""ChineseBLUE JSON Lines, as in cMedQANER: a mention and where it starts."""

from collections.abc import Iterator

from ..offsets import Mark, mark, offset
from ..record import Record
from ..source import Source
from ..tally import Tally
from .json_rows import Row, get, has_key, objects, read_rows


def recognises(source: Source) -> bool:
    return has_key(source, "mention_data")


def _parse(row: Row, tally: Tally) -> tuple[str, list[Mark]]:
    marks = []
    for entity in objects(row, "mention_data"):
        start, mention = offset(entity.get("offset")), get(entity, "mention", str)
        marks.append(mark(start, start + len(mention), entity.get("type"), mention))
    return get(row, "text", str), marks


def read(source: Source) -> Iterator[Record]:
    return read_rows(source, _parse)
