"""BILUO tags. Tag 0 is O; label number n has B, I, L and U at 4n + 1 to 4n + 4."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from spacy_cner.network.batch import Ints

OUTSIDE, UNKNOWN = 0, -1
BEGIN, INSIDE, LAST, UNIT = range(4)


def tag_count(labels: int) -> int:
    return 4 * labels + 1


def legal_transitions(labels: int) -> NDArray[np.bool_]:
    """(from, to): whether one tag may follow another."""
    label, role = np.divmod(np.arange(tag_count(labels)) - 1, 4)  # O comes out as a UNIT
    still_open, continuing = np.isin(role, (BEGIN, INSIDE)), np.isin(role, (INSIDE, LAST))
    same = label[:, None] == label
    return np.where(still_open[:, None], continuing & same, ~continuing)


def edge_tags(labels: int) -> NDArray[np.bool_]:
    """The tags that make a character an entity's first or last."""
    tags = np.arange(tag_count(labels))
    return (tags != OUTSIDE) & ((tags - 1) % 4 != INSIDE)


def write_spans(tags: Ints, spans: Iterable[tuple[int, int, int]]) -> None:
    """Mark each (start, end, label number) in `tags`."""
    for start, end, label in spans:
        base = 4 * label + 1
        tags[start:end] = base + INSIDE
        tags[start] = base + BEGIN
        tags[end - 1] = base + (LAST if end - start > 1 else UNIT)


def read_spans(tags: Ints) -> tuple[Ints, Ints, Ints]:
    """The starts, ends and label numbers in a legal sequence."""
    (rows,) = tags.nonzero()
    label, role = np.divmod(tags[rows] - 1, 4)
    opens = (role == BEGIN) | (role == UNIT)
    return rows[opens], rows[role >= LAST] + 1, label[opens]


def shared_tags(labels: int, scheme: str) -> Ints:
    """The tag of `scheme` that each BILUO tag is written as.

    Legal sequences of the two schemes pair off one to one. So a BIO model is exactly a BILUO one
    in which U has the scores of B, and L those of I.
    """
    label, role = np.divmod(np.arange(4 * labels), 4)
    if scheme == "BIO":
        return np.concatenate([[OUTSIDE], 2 * label + 1 + np.isin(role, (INSIDE, LAST))])
    return np.arange(tag_count(labels))


def widen(tags: Ints, starts: Ints) -> Ints:
    """Characters' tags as those of the words at `starts`. A word goes to its first entity."""
    widened, free = np.where(tags[starts] == UNKNOWN, UNKNOWN, OUTSIDE), 0
    for start, end, label in zip(*read_spans(tags.clip(OUTSIDE)), strict=True):
        first, stop = int(starts.searchsorted(start, "right")) - 1, int(starts.searchsorted(end))
        if first >= free:
            write_spans(widened, [(first, stop, int(label))])
            free = stop
    return widened
