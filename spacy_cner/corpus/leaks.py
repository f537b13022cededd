"""Keeping held-out text out of what a model learns from."""

from collections.abc import Sequence

from ..text.normalise import fold
from .record import Record

# A shorter text inside a longer one is a stock phrase that many patients' notes share.
SHORTEST_COPY = 100


def comparable(text: str) -> str:
    """A text without the differences that copying makes: white space, width and letter case."""
    return fold("".join(text.split()))


def _containments(needles: Sequence[str], texts: Sequence[str]) -> set[tuple[int, int]]:
    """Pairs of a long needle and a text that holds it."""
    import ahocorasick

    by_opening: dict[str, list[int]] = {}
    for index, needle in enumerate(needles):
        if len(needle) >= SHORTEST_COPY:
            by_opening.setdefault(needle[:SHORTEST_COPY], []).append(index)
    if not by_opening:
        return set()
    automaton = ahocorasick.Automaton()
    for opening, indices in by_opening.items():
        automaton.add_word(opening, indices)
    automaton.make_automaton()
    return {
        (index, number)
        for number, text in enumerate(texts)
        for last, indices in automaton.iter(text)
        for index in indices
        if text.startswith(needles[index], last + 1 - SHORTEST_COPY)
    }


def without_copies(
    records: Sequence[Record], held_out: Sequence[Record]
) -> tuple[list[Record], list[Record]]:
    """Records that are kept, and those that equal, hold or are part of a held-out record."""
    texts = [comparable(record.text) for record in records]
    secrets = {comparable(record.text) for record in held_out}
    distinct, listed = list(set(texts) - secrets), list(secrets)
    copies = secrets | {distinct[i] for _, i in _containments(listed, distinct)}
    copies |= {distinct[i] for i, _ in _containments(distinct, listed)}
    pairs = list(zip(records, texts, strict=True))
    return [r for r, text in pairs if text not in copies], [
        r for r, text in pairs if text in copies
    ]
