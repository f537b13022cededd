"""Parquet."""

from collections.abc import Callable, Iterator
from itertools import count
from urllib.parse import unquote

import pyarrow as pa

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import readable
from spacy_cner.io.rows import Nested, Row, Source


def read_parquet(source: Source, is_wanted: Callable[[str], object] | None) -> Iterator[Row]:
    """The cells of columns that are not wanted stay on the disk, and read as empty."""
    import pyarrow.parquet as pq

    # Spark and Hive keep the columns that they partition by in the names of folders.
    folders = map(readable, source.path.parent.parts) if source.path else ()
    keys = dict(unquote(folder).split("=", 1) for folder in folders if "=" in folder)
    with source.open() as file:
        try:
            # Without these two settings a whole row group is held, and that can be the file.
            table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            stored = table.schema_arrow.names
            names = (*stored, *(key for key in keys if key not in stored))
            wanted, numbers = list(filter(is_wanted, stored)), count(1)
            for batch in table.iter_batches(256, columns=wanted, use_threads=False):
                found = dict(zip(batch.schema.names, map(strings_of, batch.columns), strict=True))
                columns = [found.get(name) or [keys.get(name)] * len(batch) for name in names]
                for cells in zip(*columns, strict=True):
                    yield Row(next(numbers), [cell or "" for cell in cells], None, names)
        except (pa.ArrowException, OSError) as error:
            cause = type(error).__name__  # Its message may quote the file's bytes.
            raise CnerError(f"{source} is damaged or is not Parquet ({cause}).") from None


def strings_of(column: pa.Array) -> list[str | None]:
    """A column as the user sees it. Bytes that are not UTF-8 become lone surrogates."""
    if pa.types.is_dictionary(kind := column.type):
        return strings_of(column.dictionary_decode())
    if kind == pa.binary(16):  # A UUID whose writer did not say so.
        return strings_of(column.cast(pa.uuid()))
    if any(is_kind(kind) for is_kind in _TEXT):
        values = column.cast(pa.large_binary()).to_pylist()
        return [None if v is None else v.decode("utf-8", "surrogateescape") for v in values]
    show: Callable[..., str] = str
    if pa.types.is_nested(kind):
        show = Nested
    elif pa.types.is_floating(kind):  # What pandas makes of whole numbers with a gap.
        show = lambda value: f"{value:.0f}" if value.is_integer() else str(value)  # noqa: E731
    elif pa.types.is_decimal(kind):  # Oracle's NUMBER arrives with ten decimal places.
        show = lambda value: f"{value:.0f}" if value == int(value) else f"{value:f}"  # noqa: E731
    return [None if v is None or v != v else show(v) for v in column.to_pylist()]


_TEXT = [
    getattr(pa.types, f"is_{name}")
    for kind in ("string", "binary")
    for name in (kind, f"large_{kind}", f"{kind}_view")
] + [pa.types.is_fixed_size_binary]
