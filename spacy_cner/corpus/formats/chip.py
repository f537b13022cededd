"""CHIP-2020: `text|||start end label|||...` on each line, with inclusive ends."""

import re
from collections.abc import Iterator

from spacy_cner.corpus.offsets import Unchecked, checked, written
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.runs import in_runs
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines


def recognises(source: CorpusFile) -> bool:
    return bool(re.search(r"\|\|\|\d+\s+\d+\s", source.head))


def _notes(source: CorpusFile) -> Iterator[Unchecked]:
    for number, line in filled_lines(source.text):
        with source.tally.checking(source.where(number)):
            text, *entries = line.split("|||")
            fields = [entry.split() for entry in entries if entry.strip()]
            if not entries or any(len(entity) != 3 for entity in fields):
                raise Invalid("not `text|||start end label|||`")
            entities = [written(*entity) for entity in fields]
            yield Unchecked(text, entities, {}, source.where(number), f"{source.name}:{number}")


def read(source: CorpusFile) -> Iterator[Record]:
    return in_runs(checked(_notes(source), source.tally, inclusive=True))
