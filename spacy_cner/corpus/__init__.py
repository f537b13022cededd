"""One reader a format, all yielding one record type; checks; DocBin."""

from spacy_cner.corpus.reading import read_corpus
from spacy_cner.corpus.record import Record
from spacy_cner.text.entity import Entity

__all__ = ["Entity", "Record", "read_corpus"]
