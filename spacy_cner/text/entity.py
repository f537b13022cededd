"""The one type for a labelled stretch of text, whether it is an answer or a prediction."""

from typing import Any, NamedTuple

Offsets = tuple[int, int]
# The key in `doc.spans` of all entities, inner ones included. `doc.ents` holds the outermost.
NESTED_KEY = "cner"


class Entity(NamedTuple):
    """Character offsets, with an exclusive end, and a label."""

    start: int
    end: int
    label: str
    confidence: float | None = None  # only a prediction has one
    fragments: tuple[Offsets, ...] = ()  # only an entity in pieces has them
    kb_id: str = ""  # its code
    attributes: tuple[tuple[str, Any], ...] = ()  # (name, value) pairs, as under `span._`
