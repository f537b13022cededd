"""CHIP-2020: `text|||start end label|||...` on each line, with inclusive ends."""

import re
from collections.abc import Iterator

from spacy_cner.corpus.offsets import Draft, mark, settle
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Invalid
from spacy_cner.io.decoding import filled_lines


def recognises(source: Source) -> bool:
    return bool(re.search(r"\|\|\|\d+\s+\d+\s", source.head))


def _drafts(source: Source) -> Iterator[Draft]:
    for index, (number, line) in enumerate(filled_lines(source.text), 1):
        with source.tally.checking(source.where(number)):
            text, *entries = line.split("|||")
            fields = [entry.split() for entry in entries if entry.strip()]
            if not entries or any(len(entity) != 3 for entity in fields):
                raise Invalid("not `text|||start end label|||`")
            name, group = f"{source.name}:{number}", f"{source.name} note {index}"
            yield Draft(source.where(number), name, text, group, [mark(*f) for f in fields])


def read(source: Source) -> Iterator[Record]:
    return settle(_drafts(source), source.tally, inclusive=True)
