"""Prodigy's `db-out` JSON Lines."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import (
    Row,
    categories,
    get,
    has_key,
    objects,
    parse_entity,
    read_rows,
)
from spacy_cner.corpus.offsets import Unchecked
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.text.normalise import fold


def recognises(source: CorpusFile) -> bool:
    return has_key(source, "spans", "_input_hash")


def _parse(row: Row, tally: Tally) -> Unchecked | None:
    answer = fold(str(row.get("answer", "accept"))).strip()
    if answer not in ("accept", "reject", "ignore"):
        raise Invalid('"answer" is not accept, reject or ignore')
    if answer != "accept":
        tally.remark("Prodigy tasks rejected or ignored, left out")
        return None
    if row.get("_view_id") == "ner":
        raise Invalid("a yes-or-no answer about one entity does not label the rest of its text")
    spans = [] if "answer" in row and "spans" not in row else objects(row, "spans")
    entities = [parse_entity(span, "start", "end", span.get("label")) for span in spans]
    return Unchecked(get(row, "text", str), entities, categories(row.get("accept")))


def read(source: CorpusFile) -> Iterator[Record]:
    return read_rows(source, _parse)
