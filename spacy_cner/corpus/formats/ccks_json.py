"""CCKS-2019 and 2020 JSON Lines."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, parse_entity, read_rows
from spacy_cner.corpus.offsets import Unchecked
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Tally
from spacy_cner.text.label_names import CCKS_LABELS


def recognises(source: CorpusFile) -> bool:
    return has_key(source, "originalText")


def _parse(row: Row, tally: Tally) -> Unchecked:
    entities = []
    for entity in objects(row, "entities"):
        label = entity.get("label_type")
        label = CCKS_LABELS.get(str(label).strip(), label)
        entities.append(parse_entity(entity, "start_pos", "end_pos", label))
    return Unchecked(get(row, "originalText", str), entities)


def read(source: CorpusFile) -> Iterator[Record]:
    return read_rows(source, _parse)
