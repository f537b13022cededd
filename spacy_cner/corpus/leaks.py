"""Keeping held-out text out of what a model learns from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from spacy_cner.corpus.record import Record
from spacy_cner.io.decoding import split_lines
from spacy_cner.text.normalise import fold

# A shorter text inside a longer one is a stock phrase that many patients' notes share.
SHORTEST_COPY = 100


def comparable(text: str) -> str:
    """A text without the differences that copying makes: white space, width and letter case."""
    return fold("".join(text.split()))


def _passages(records: Sequence[Record], texts: list[str]) -> Iterator[tuple[str, range]]:
    """Each text, joined with its neighbours in the group until it has `SHORTEST_COPY` characters.

    So a note is still found when one side holds it whole and the other as sentences or lines.
    """
    for _, run in groupby(range(len(records)), key=lambda index: records[index].group):
        indices = list(run)
        for index in indices:
            start, stop, size = index, index + 1, len(texts[index])
            while size < SHORTEST_COPY and stop - start < min(len(indices), SHORTEST_COPY):
                added = stop if stop <= indices[-1] else start - 1
                start, stop, size = (
                    min(start, added),
                    max(stop, added + 1),
                    size + len(texts[added]),
                )
            if size >= SHORTEST_COPY:
                yield "".join(texts[start:stop]), range(start, stop)


def _found(passages: Iterable[str], texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a passage and a text that holds it."""
    import ahocorasick

    automaton = ahocorasick.Automaton()
    for passage in set(passages):
        opening = passage[:SHORTEST_COPY]
        if opening not in automaton:
            automaton.add_word(opening, [])
        automaton.get(opening).append(passage)
    if len(automaton):
        automaton.make_automaton()
        for text in set(texts):
            for last, candidates in automaton.iter(text):
                start = last + 1 - SHORTEST_COPY
                yield from ((p, text) for p in candidates if text.startswith(p, start))


def without_copies(
    records: Sequence[Record], held_out: Sequence[Record]
) -> tuple[list[Record], list[Record]]:
    """Records that are kept, and those that equal, hold or are part of a held-out record."""
    texts, held_texts = (
        [comparable(record.text) for record in side] for side in (records, held_out)
    )
    copies = {comparable(line) for record in held_out for line in split_lines(record.text)}
    copies.update(held_texts)
    copies.update(
        text for _, text in _found((p for p, _ in _passages(held_out, held_texts)), texts)
    )
    passages = list(_passages(records, texts))
    parts = {passage for passage, _ in _found((p for p, _ in passages), held_texts)}
    copied = {index for index, text in enumerate(texts) if text in copies}
    copied.update(index for passage, span in passages if passage in parts for index in span)
    kept = [record for index, record in enumerate(records) if index not in copied]
    return kept, [records[index] for index in sorted(copied)]
