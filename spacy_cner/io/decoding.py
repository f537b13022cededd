"""The one place where bytes become text."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from spacy_cner.errors import CnerError
from spacy_cner.io.paths import is_file

MAX_FILE_BYTES = 1 << 30
LONGEST_RECORD = 50_000_000
_KNOWN = "UTF-8, GB18030 (GBK), Big5 or UTF-16 with a byte-order mark"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAMPLE_BYTES, _SAMPLE_LINES = 20_000, 50
_LINE_END = re.compile(r"\r*\n|\r")
_ASCII = re.compile(rb"[\0-\x7f]*")
_PAIR = re.compile(rb"[\x80-\xff].?", re.DOTALL)
_UTF_8_RUN = re.compile(rb"(?:[\xe3-\xef][\x80-\xbf]{2}){2}")
_CHINESE = re.compile("[\u3000-\u9fff\ufeff-\uffef]")
# In a stream, a byte that is not valid becomes a lone surrogate, which spoils only its own row.
_MARK = "spacy_cner.mark"
codecs.register_error(_MARK, lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def encoding_of(data: bytes) -> str | None:
    """The encoding that `data` was written in, even if it is damaged; None if there is none."""
    if data.startswith(_UTF_16):
        return "utf-16"
    if _is_valid(data, "utf-8"):
        return "utf-8"
    sample = data[_ASCII.match(data).end() :][:_SAMPLE_BYTES]  # type: ignore[union-attr]
    # UTF-8 that was cut inside a character is often valid GB18030, as other characters.
    text = sample.decode("utf-8", "replace")
    if text.count("\ufffd") + (text[0] == "\ufffd") <= len(_CHINESE.findall(text)):
        return "utf-8"
    # The library takes some short notes for Big5, which hardly ever keeps within GB2312.
    if _is_valid(data, "gb2312"):
        return "gb18030"
    import chardet

    names = ["utf-8", "gb18030", "big5hkscs"]
    # Only the two-byte characters: markup and Latin letters would drown them.
    pairs = b"".join(match[0] for match in islice(_PAIR.finditer(data), _SAMPLE_BYTES // 2))
    found = chardet.detect(pairs, include_encodings=names, no_match_encoding="utf-8")
    return {"gb1": "gb18030", "big": "cp950"}.get(str(found["encoding"]).lower()[:3])


def _is_valid(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise CnerError(f"{encoding!r} is not the name of a text encoding.") from None


def _not_text(name: str) -> CnerError:
    return CnerError(
        f"{name}: not text in {_KNOWN}. If it is text, name its encoding with --encoding."
    )


def decode(data: bytes, encoding: str | None, name: str) -> str:
    """Text without its byte-order mark. Line ends stay as they are, since offsets count them."""
    chosen = encoding or encoding_of(data)
    if chosen is None:
        raise _not_text(name)
    check_encoding(chosen)
    try:
        text = data.decode(chosen)
    except UnicodeError as error:
        byte = getattr(error, "start", 0)
        raise CnerError(f"{name}: byte {byte} is not valid {chosen}.") from None
    if encoding is None and "\0" in text:
        raise _not_text(name)
    return text.removeprefix("\ufeff")


def decode_lines(file: BinaryIO, encoding: str | None, name: str) -> Iterator[str]:
    """The lines of a file or pipe of any size, with their ends, less any byte-order mark.

    Bytes that are not valid become lone surrogates: see `is_damaged`.
    """
    lines = _decoded(io.BufferedReader(file), encoding, name)  # type: ignore[type-var]
    return chain((first.removeprefix("\ufeff") for first in islice(lines, 1)), lines)


def is_damaged(text: str) -> bool:
    """Whether a text holds a lone surrogate, which stands for bytes that were not valid."""
    try:
        text.encode("utf-16-le")
    except UnicodeError:
        return True
    return False


def _decoded(file: Any, encoding: str | None, name: str) -> Iterator[str]:
    if encoding or file.peek(2).startswith(_UTF_16):
        check_encoding(encoding or "utf-16")
        yield from _lines(file, encoding or "utf-16", name)
        return
    # The others agree on ASCII and on line ends, so the choice waits for the first Chinese.
    lines = (line.encode("latin-1") for line in _lines(file, "latin-1", name))
    for first in lines:
        if first.isascii():
            yield first.decode("ascii")
            continue
        sample = [first, *islice(lines, _SAMPLE_LINES)]
        # A database that cut one character in half spoils the sample, but not its other lines.
        pieces = [b"".join(sample), *sorted(sample, key=len, reverse=True)]
        chosen = next(filter(None, (encoding_of(p) for p in pieces if not p.isascii())), None)
        if chosen is None:
            raise _not_text(name)
        for line in chain(sample, lines):
            # Exports get joined end to end, and UTF-8 is often valid GB18030, as other characters.
            joined = chosen != "utf-8" and _is_valid(line, "utf-8") and _UTF_8_RUN.search(line)
            yield line.decode("utf-8" if joined else chosen, _MARK)


def _lines(data: io.BufferedReader, encoding: str, name: str) -> Iterator[str]:
    with io.TextIOWrapper(data, encoding, errors=_MARK, newline="") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_RECORD), ""), 1):
                if len(line) == LONGEST_RECORD:
                    raise CnerError(f"{name}: line {number} is over {LONGEST_RECORD:,} long.")
                if number == 1 and ("\0" in line[:8] or line.startswith("\xd0\xcf\x11\xe0")):
                    raise _not_text(name)
                yield line
        except UnicodeError:
            raise CnerError(f"{name} is not in the encoding {encoding}.") from None


def read_bytes(path: Path) -> bytes:
    if not is_file(path):
        raise CnerError(f"{path}: no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CnerError(f"{path}: larger than {MAX_FILE_BYTES >> 20:,} MB. Split it into files.")
    return path.read_bytes()


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(read_bytes(path), encoding, str(path))


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at characters notes hold."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    return ((number, line) for number, line in enumerate(split_lines(text), 1) if line.strip())
