"""The notes that are annotated together."""

from collections.abc import Iterable, Iterator

from spacy_cner.io.notes import Item, Note, Reject

MAX_LENGTH = 1_000_000
# Under a second of work: little is lost when a run is killed, and hand-overs cost nothing.
BATCH_CHARACTERS = 50_000
BATCH_NOTES = 500


def screen(item: Item, max_length: int) -> Item:
    """Turn a note that is too long into a reject."""
    if isinstance(item, Note) and len(item.text) > max_length:
        cause = f"{len(item.text):,} characters; the limit is {max_length:,}"
        return Reject(item.id, item.place, cause)
    return item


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
