"""CCKS-2019 and 2020 JSON Lines."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, read_rows
from spacy_cner.corpus.labels import CCKS_LABELS
from spacy_cner.corpus.offsets import Mark, mark
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Tally


def recognises(source: Source) -> bool:
    return has_key(source, "originalText")


def _parse(row: Row, tally: Tally) -> tuple[str, list[Mark]]:
    marks = [
        mark(e.get("start_pos"), e.get("end_pos"), e.get("label_type"))
        for e in objects(row, "entities")
    ]
    marks = [Mark(m.start, m.end, CCKS_LABELS.get(m.label, m.label)) for m in marks]
    return get(row, "originalText", str), marks


def read(source: Source) -> Iterator[Record]:
    return read_rows(source, _parse)
