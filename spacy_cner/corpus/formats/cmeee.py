"""CMeEE JSON. Its first version has inclusive ends and its second exclusive ones."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, read_rows
from spacy_cner.corpus.offsets import Mark, mark
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Tally


def recognises(source: Source) -> bool:
    return has_key(source, "start_idx")


def _parse(row: Row, tally: Tally) -> tuple[str, list[Mark]]:
    return get(row, "text", str), [
        mark(e.get("start_idx"), e.get("end_idx"), e.get("type"), e.get("entity"))
        for e in objects(row, "entities")
    ]


def read(source: Source) -> Iterator[Record]:
    return read_rows(source, _parse, inclusive=True)
