"""Parquet."""

from collections.abc import Iterator

import pyarrow as pa

from spacy_cner.annotate.notes import Item, Note
from spacy_cner.annotate.readers.source import Source
from spacy_cner.errors import CnerError


def read_parquet(source: Source) -> Iterator[Item]:
    import pyarrow.parquet as pq

    with source.open() as file:
        try:
            # Without these two settings a whole row group is held, and that can be the file.
            table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            names = table.schema_arrow.names
            text, name = source.require(names)
            wanted = [names[index] for index in {text, name} if index is not None]
            number = 0
            for batch in table.iter_batches(256, columns=wanted, use_threads=False):
                texts = strings_of(batch[names[text]])
                ids = [None] * len(texts) if name is None else strings_of(batch[names[name]])
                for note_id, note in zip(ids, texts, strict=True):
                    number += 1
                    yield Note(note_id or f"row {number}", f"row {number}", note or "")
        except pa.ArrowNotImplementedError:
            raise CnerError(
                f"{source}: the id or the text column cannot be read as text."
            ) from None
        except (pa.ArrowException, OSError) as error:
            raise CnerError(f"{source} is damaged or is not Parquet: {error}") from None


def strings_of(column: pa.Array) -> list[str | None]:
    """A column as text. Bytes that are not UTF-8 are kept, for `screen` to reject their note."""
    if pa.types.is_floating(column.type):  # What pandas makes of whole numbers with a gap.
        return [None if v is None else repr(v).removesuffix(".0") for v in column.to_pylist()]
    if column.type not in (pa.binary(), pa.large_binary()):
        column = column.cast(pa.large_string())
    values = column.cast(pa.large_binary()).to_pylist()
    return [None if value is None else value.decode("utf-8", "surrogateescape") for value in values]
