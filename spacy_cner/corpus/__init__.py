"""One reader a format, all yielding one record type; checks; DocBin."""

from .reading import read_corpus
from .record import Entity, Record

__all__ = ["Entity", "Record", "read_corpus"]
