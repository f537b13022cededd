"""The one place where bytes become text."""

import re
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

from spacy_cner.errors import CnerError

ENCODINGS = ["utf_8", "utf_16", "gb18030"]
MAX_FILE_BYTES = 1 << 30
_LINE_END = re.compile(r"\r*\n|\r")


def _best_match(data: bytes) -> Any:
    from charset_normalizer import from_bytes

    # The library's scores are made for prose: they reject some short notes full of doses and
    # ranges, and rank GB18030 above valid UTF-8 for others. So no score counts, and UTF-8 wins.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
    return min(matches, key=lambda match: match.encoding == "gb18030", default=None)


def encoding_of(sample: bytes) -> str | None:
    """For files too big to decode at once. A sample holds whole characters, as a line does."""
    match = _best_match(sample)
    return None if match is None else match.encoding


def decode(data: bytes, encoding: str | None, name: str) -> str:
    """Text without its byte-order mark. Line ends stay as they are, since offsets count them."""
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise CnerError(f"{encoding!r} is not the name of a text encoding.") from None
        except UnicodeError as error:
            byte = getattr(error, "start", 0)
            raise CnerError(f"{name}: byte {byte} is not valid {encoding}.") from None
    match = _best_match(data)
    if match is None or "\0" in str(match):
        raise CnerError(
            f"{name}: not text in UTF-8, GB18030 (GBK) or UTF-16 with a byte-order mark. "
            "If it is text, name its encoding with --encoding."
        )
    return str(match).removeprefix("\ufeff")


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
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
