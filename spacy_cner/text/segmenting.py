"""jieba's words and parts of speech, for the systems that read words or learn a second task."""

from collections.abc import Container
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray


def segment(text: str, matches: NDArray[np.int64], singles: Container[str]) -> NDArray[np.int64]:
    """Words that cover `text`, in the form of its `matches`.

    The lexicon acts as jieba's user dictionary, longest term first: a term becomes one word if it
    has a label, or joins whole words. Going through the matches keeps that cross-fitted.
    `singles`, the entities of one character, are cut out of every word but a labelled term.
    """
    import rjieba

    cuts = {0, *accumulate(map(len, rjieba.cut(text)))}
    rows = {(first, last + 1): rest for first, last, *rest in matches.tolist()}
    taken = bytearray(len(text))
    for start, end in sorted(rows, key=lambda span: span[0] - span[1]):
        if (rows[start, end][1] or {start, end} <= cuts) and not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            cuts = cuts.difference(range(start, end)) | {start, end}
    for start, end in pairwise(sorted(cuts)):
        if not rows.get((start, end), (0, 0))[1]:
            cuts.update(cut for i in range(start, end) if text[i] in singles for cut in (i, i + 1))
    return np.array([(a, b - 1, *rows.get((a, b), (0, 0, 0))) for a, b in pairwise(sorted(cuts))])


def parts_of_speech(text: str) -> list[str]:
    """For each character, the tag of its word."""
    import rjieba

    return [tag for word, tag in rjieba.tag(text) for _ in word]
