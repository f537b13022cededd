"""Character n-grams as numbers."""

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text.normalise import code_points

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def ngram_hashes(text: str, size: int) -> NDArray[np.uint64]:
    """A hash of the `size` characters at each offset, which is the same in every process."""
    codes = code_points(text).astype(np.uint64)
    hashes = np.full(max(len(text) - size + 1, 0), size, np.uint64)
    for offset in range(size):
        hashes = hashes * _MULTIPLIER + codes[offset : offset + len(hashes)]
    return hashes
