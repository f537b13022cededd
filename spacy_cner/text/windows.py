"""Cutting a text into windows that cover it whole."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spacy_cner.text.entity import Entity

# The last place to cut at, in normalised text: a sentence's end, or else a lesser pause.
_SENTENCE, _PAUSE = (re.compile(f".*[{marks}]", re.DOTALL) for marks in ("。;!?", ",、"))
MARGIN = 24


class Window(NamedTuple):
    """The network reads text[start - before : end + after], and answers for text[start:end]."""

    start: int
    end: int
    before: int
    after: int


def cut(text: str, size: int, whole: Sequence[Entity] = ()) -> Iterator[Window]:
    """Windows of up to `size` characters, with a margin where a cut falls inside a sentence.

    No cut falls inside one of the sorted entities `whole`; the window grows past it.
    """
    start = before = 0
    while start < len(text):
        end, after = len(text), 0
        if end - start > size:
            # A cut near the start would leave a scrap with no context.
            limits = start + size // 4, start + size
            if found := _SENTENCE.match(text, *limits):
                end = found.end()
            else:
                found = _PAUSE.match(text, *limits)
                end, after = found.end() if found else start + size, MARGIN
            if begun := bisect_left(whole, end, key=lambda entity: entity.start):
                end = max(end, whole[begun - 1].end)
        yield Window(start, end, min(before, start), min(after, len(text) - end))
        start, before = end, after
