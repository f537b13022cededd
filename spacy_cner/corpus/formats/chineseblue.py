"""ChineseBLUE JSON Lines, as in cMedQANER: a mention and where it starts."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, read_rows
from spacy_cner.corpus.offsets import Unchecked, offset, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Tally


def recognises(source: CorpusFile) -> bool:
    return has_key(source, "mention_data")


def _parse(row: Row, tally: Tally) -> Unchecked:
    entities = []
    for entity in objects(row, "mention_data"):
        start, mention = offset(entity.get("offset")), get(entity, "mention", str)
        entities.append(written(start, start + len(mention), entity.get("type"), mention))
    return Unchecked(get(row, "text", str), entities)


def read(source: CorpusFile) -> Iterator[Record]:
    return read_rows(source, _parse)
