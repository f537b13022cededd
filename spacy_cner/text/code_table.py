"""Applying a function to every character of a text at once."""

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike, NDArray


class CodeTable:
    """The number that `function` gives each character, worked out when it is first met."""

    def __init__(self, function: Callable[[str], int], dtype: DTypeLike) -> None:
        self._function = function
        # Zero stands for a character not yet met. Pages that are never written take no memory.
        self._numbers = np.zeros(sys.maxunicode + 1, dtype)

    def __call__(self, text: str) -> NDArray[np.unsignedinteger]:
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        numbers = self._numbers.take(codes)
        if np.count_nonzero(numbers) < len(numbers):
            for code in set(codes[numbers == 0].tolist()):
                self._numbers[code] = self._function(chr(code))
            numbers = self._numbers.take(codes)
        return numbers
