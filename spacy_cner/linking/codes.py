"""The things that a linker takes and gives."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

MAX_LENGTH = 300  # characters of a mention or a name
_MORPHOLOGY = re.compile(r"M?\d{4,6}/\d")


class Concept(NamedTuple):
    """A row of a code table."""

    code: str
    name: str


class Pair(NamedTuple):
    """What a doctor wrote, and the index of each concept that a coder gave it."""

    mention: str
    answers: tuple[int, ...]


class Code(NamedTuple):
    """`score` is the probability that the code is right for a mention."""

    code: str
    name: str
    score: float


class Linker(Protocol):
    threshold: float  # the least score of a code that is given, unless the user names another

    def rank(self, mentions: Sequence[str]) -> list[list[Code]]:
        """Each mention's likeliest codes, best first."""


def is_morphology(code: str) -> bool:
    """Whether the code is one of ICD-O's, such as M81400/3, which go beside a tumour's site."""
    return bool(_MORPHOLOGY.match(code))


def given(ranked: Sequence[Code], threshold: float) -> list[Code]:
    """The codes that pass a threshold, best first, but with a site before any morphology."""
    passing = (code for code in ranked if code.score >= threshold)
    return sorted(passing, key=lambda code: is_morphology(code.code))
