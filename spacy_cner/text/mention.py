"""A labelled stretch of text."""

from typing import NamedTuple


class Mention(NamedTuple):
    """Character offsets, with an exclusive end. Only a prediction has a confidence."""

    start: int
    end: int
    label: str
    confidence: float | None = None
