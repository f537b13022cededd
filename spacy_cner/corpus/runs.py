"""Grouping the loose sentences of a file that marks no documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from spacy_cner.corpus.groups import (
    LONG_RUN_CHARACTERS,
    RUN_CHARACTERS,
    group_of_text,
    groups_of_sentences,
    patient_in,
)
from spacy_cner.corpus.record import Record

# With fewer, a tenth of the runs is too few to hold out.
_FEWEST_LONG_RUNS = 20


def in_runs(sentences: Iterable[Record]) -> Iterator[Record]:
    """The records, each in a run of its neighbours unless it names a patient or a group."""
    records = list(sentences)
    texts = [record.text for record in records]
    is_large = sum(map(len, texts)) >= _FEWEST_LONG_RUNS * LONG_RUN_CHARACTERS
    runs = groups_of_sentences(texts, LONG_RUN_CHARACTERS if is_large else RUN_CHARACTERS)
    for record, run in zip(records, runs, strict=True):
        is_loose = record.group == group_of_text(record.text) and not patient_in(record.text)
        yield replace(record, group=run) if is_loose else record
