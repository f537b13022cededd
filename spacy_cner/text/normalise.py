"""Character folding that moves no offset."""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray


def _fold(char: str) -> str:
    if char in "\n\r":
        return "\n"
    if char.isspace():
        return " "
    # A form that would take more than one character (Ⅲ, ℃, ㎎, İ) stays as it is.
    for form in (lambda c: unicodedata.normalize("NFKC", c), str.lower):
        if len(folded := form(char)) == 1:
            char = folded
    return char


class _Table(dict[int, str]):
    """A `str.translate` table that fills as characters are met."""

    def __init__(self, digits: bool) -> None:
        self.digits = digits

    def __missing__(self, code: int) -> str:
        char = "\ufffd" if 0xD800 <= code <= 0xDFFF else _fold(chr(code))
        self[code] = "0" if self.digits and char.isdecimal() else char
        return self[code]


_table = cache(_Table)


def fold(text: str) -> str:
    """Fold width, letter case and kinds of white space, one character for one."""
    return text.translate(_table(False))


def normalise(text: str) -> str:
    """The text as the model reads it: folded, with every digit as 0."""
    return text.translate(_table(True))


def code_points(text: str) -> NDArray[np.int64]:
    return np.frombuffer(text.encode("utf-32-le"), dtype="<u4").astype(np.int64)
