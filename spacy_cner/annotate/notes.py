"""A note, the note that could not be used, and batches of them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_LENGTH = 1_000_000
# About a second of work: little is lost when a run is killed, and hand-overs cost nothing.
BATCH_CHARACTERS = 50_000
BATCH_NOTES = 500


class Note(NamedTuple):
    """`place` says where the note is in its file, such as "row 7"."""

    id: str
    place: str
    text: str


class Reject(NamedTuple):
    """A note that has no result. The cause never quotes its text."""

    id: str
    place: str
    cause: str


Item = Note | Reject


def screen(item: Item, max_length: int) -> Item:
    """Turn a note that is too long, or that holds undecodable bytes, into a reject.

    Readers keep such bytes as lone surrogates, so that one bad note does not end its file.
    """
    name, place = _printable(item.id), _printable(item.place)
    if isinstance(item, Reject):
        return Reject(name, place, item.cause)
    if len(item.text) > max_length:
        return Reject(name, place, f"{len(item.text):,} characters; the limit is {max_length:,}")
    if name != item.id or _printable(item.text) != item.text:
        return Reject(name, place, "holds bytes that are not valid in its encoding")
    return item


def _printable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def batched(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Batches that depend on the input alone, so that a second run cuts the same ones."""
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item.text) if isinstance(item, Note) else 0
        if size >= BATCH_CHARACTERS or len(batch) >= BATCH_NOTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
