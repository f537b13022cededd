"""A file or a pipe of any size, decoded a line at a time."""

import codecs
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from spacy_cner.annotate.readers.source import Source
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import encoding_of

LONGEST_RECORD = 50_000_000
_SAMPLE_LINES = 50
# A byte that is not valid becomes a lone surrogate, for which `screen` rejects that one note.
_MARK = "spacy_cner.mark"
codecs.register_error(_MARK, lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def decoded_lines(source: Source) -> Iterator[str]:
    """Lines with their ends as they are in the file, less any byte-order mark."""
    lines = _decoded(source)
    for first in lines:
        yield first.removeprefix("\ufeff")
        yield from lines


def _decoded(source: Source) -> Iterator[str]:
    with source.open() as file:
        data: Any = io.BufferedReader(file)  # type: ignore[type-var]
        wide = data.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        if source.encoding or wide:
            yield from _lines(data, source.encoding or "utf_16", source)
            return
        # UTF-8 and GBK agree on ASCII and on line ends, so the choice waits for the first Chinese.
        lines = (line.encode("latin_1") for line in _lines(data, "latin_1", source))
        for first in lines:
            if first.isascii():
                yield first.decode("ascii")
                continue
            sample = [first, *islice(lines, _SAMPLE_LINES)]
            encoding = _encoding(sample, source)
            yield from (line.decode(encoding, _MARK) for line in chain(sample, lines))


def _encoding(sample: list[bytes], source: Source) -> str:
    # Asked line by line, since a database that cut one character in half spoils a whole sample.
    # A line counts for its non-ASCII bytes: a GBK character or two can be valid UTF-8 by chance.
    names: Counter[str | None] = Counter()
    for line in sample:
        if not line.isascii():
            names[encoding_of(line)] += len(line) - len(line.decode("ascii", "ignore"))
    del names[None]
    if not names:
        raise CnerError(f"{source} is not text in UTF-8, GBK or UTF-16. See --encoding, --format.")
    return str(names.most_common(1)[0][0])


def _lines(data: io.BufferedReader, encoding: str, source: Source) -> Iterator[str]:
    with io.TextIOWrapper(data, encoding, errors=_MARK, newline="") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_RECORD), ""), 1):
                if len(line) == LONGEST_RECORD:
                    raise CnerError(f"{source}: line {number} is over {LONGEST_RECORD:,} long.")
                if number == 1 and ("\0" in line[:8] or line.startswith("\xd0\xcf\x11\xe0")):
                    raise CnerError(
                        f"{source} is not text, or is UTF-16 with no BOM. See --encoding."
                    )
                yield line
        except UnicodeError:
            raise CnerError(f"{source} is not in the encoding {encoding}.") from None
