"""One reader a format. Each yields notes and rejects, in the order of the input."""

from collections.abc import Iterator

from spacy_cner.annotate.notes import Item
from spacy_cner.annotate.readers.delimited import read_delimited
from spacy_cner.annotate.readers.excel import read_excel
from spacy_cner.annotate.readers.jsonl import read_jsonl
from spacy_cner.annotate.readers.parquet import read_parquet
from spacy_cner.annotate.readers.source import Source
from spacy_cner.annotate.readers.text import read_folder, read_lines, read_whole
from spacy_cner.errors import CnerError

__all__ = ["Source", "read_notes"]

_READERS = {
    "text": read_whole,
    "lines": read_lines,
    "jsonl": read_jsonl,
    "csv": lambda source: read_delimited(source, ","),
    "tsv": lambda source: read_delimited(source, "\t"),
    "excel": read_excel,
    "parquet": read_parquet,
}
_EXTENSIONS = {
    ".txt": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".parquet": "parquet",
}


def read_notes(source: Source) -> Iterator[Item]:
    path = source.path
    if path and not path.exists():
        raise CnerError(f"{path} does not exist.")
    folder = path is not None and path.is_dir()
    name = source.format or (
        _EXTENSIONS.get(path.suffix.lower()) if path and not folder else "text"
    )
    if name is None or name.lower() not in _READERS:
        raise CnerError(f"{source}: unknown format. Pass --format, one of {', '.join(_READERS)}.")
    name = name.lower()
    if name in ("text", "lines") and (source.id or source.text):
        raise CnerError(f"{source} is read as plain text, which has no columns. See --format.")
    if name in ("excel", "parquet") and path is None:
        raise CnerError("Excel and Parquet cannot be read from standard input. Give the file.")
    if folder and name not in ("text", "lines"):
        raise CnerError(f"{source} is a folder, which is read as text files. Give one {name} file.")
    if source.encoding:
        try:
            "".encode(source.encoding)
        except LookupError:
            raise CnerError(f"Unknown encoding {source.encoding!r}.") from None
    items = read_folder(source, name == "lines") if folder else _READERS[name](source)
    return _at_least_one(items, source)


def _at_least_one(items: Iterator[Item], source: Source) -> Iterator[Item]:
    # An empty export is a failed one, and an empty result would hide that.
    first = next(items, None)
    if first is None:
        raise CnerError(f"{source} holds no notes.")
    yield first
    yield from items
