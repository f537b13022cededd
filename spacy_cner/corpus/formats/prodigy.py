"""Prodigy's `db-out` JSON Lines."""

from collections.abc import Iterator

from spacy_cner.corpus.formats.json_rows import Row, get, has_key, objects, read_rows
from spacy_cner.corpus.offsets import Mark, mark
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid, Tally


def recognises(source: Source) -> bool:
    return has_key(source, "spans", "_input_hash")


def _parse(row: Row, tally: Tally) -> tuple[str, list[Mark]] | None:
    if row.get("answer", "accept") != "accept":
        tally.remark("Prodigy tasks rejected or ignored, left out")
        return None
    if row.get("_view_id") == "ner":
        raise Invalid("a yes-or-no answer about one entity does not label the rest of its text")
    spans = [] if "answer" in row and "spans" not in row else objects(row, "spans")
    marks = [mark(s.get("start"), s.get("end"), s.get("label"), s.get("text")) for s in spans]
    return get(row, "text", str), marks


def read(source: Source) -> Iterator[Record]:
    return read_rows(source, _parse)
