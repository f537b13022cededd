"""A stream of documents, in batches of bounded size."""

from collections.abc import Iterable, Iterator

from spacy.tokens import Doc

# However large `batch_size` is, a batch ends here, to bound memory.
BATCH_TOKENS = 100_000


def batches_of(docs: Iterable[Doc], size: int) -> Iterator[list[Doc]]:
    batch, tokens = [], 0
    for doc in docs:
        batch.append(doc)
        tokens += len(doc)
        if len(batch) >= size or tokens >= BATCH_TOKENS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch
