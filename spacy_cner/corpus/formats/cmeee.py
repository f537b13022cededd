"""CMeEE JSON. Its first version has inclusive ends and its second exclusive ones."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, parse_entity, read_rows
from spacy_cner.corpus.offsets import Unchecked
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.runs import in_runs
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Tally


def recognises(source: CorpusFile) -> bool:
    return has_key(source, "start_idx")


def _parse(row: Row, tally: Tally) -> Unchecked:
    entities = [
        parse_entity(e, "start_idx", "end_idx", e.get("type")) for e in objects(row, "entities")
    ]
    return Unchecked(get(row, "text", str), entities)


def read(source: CorpusFile) -> Iterator[Record]:
    return in_runs(read_rows(source, _parse, inclusive=True))
