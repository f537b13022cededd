"""A token and its tag on each line: BIO, BIOES, BMES and BILUO, in their dialects."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, count, pairwise, starmap
from operator import not_
from typing import cast

from spacy_cner.corpus.formats.bio_lines import (
    ESCAPES,
    NOTE_START,
    Token,
    is_bio,
    is_heading,
    tokens_of,
)
from spacy_cner.corpus.groups import RUN_CHARACTERS, group_of_text, groups_of_sentences
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Tally
from spacy_cner.text.entity import Entity

# Label Studio writes one mark at the top of an export, however many notes follow.
LONGEST_LONE_NOTE = 10_000
_HEADING_LINES = 3


def recognises(source: CorpusFile) -> bool:
    return is_bio(source)


def _sentences(source: CorpusFile) -> Iterator[tuple[int, int, list[Token]]]:
    """Each sentence's first line, its note's first line (0 with no marks), and its tokens."""
    lines, found = tokens_of(source)
    found.append(None)
    tokens: list[Token] = []
    first = note = previous = headings = 0
    valid, begun = True, False
    # Only the few lines that are not tokens need a look.
    for number in compress(count(1), map(not_, found)):
        if number > previous + 1:
            first, begun = first if tokens else previous + 1, True
            tokens += cast(list[Token], found[previous : number - 1])
        previous, line = number, lines[number - 1] if number <= len(lines) else ""
        if line.startswith(NOTE_START) or not line.strip().strip(",;"):
            if tokens and valid:
                yield first, note, tokens
            tokens, valid = [], True
            note = number if line.startswith(NOTE_START) else note
        elif not tokens and line.startswith("#"):
            source.tally.remark("Comment and heading lines passed over")
        elif not begun and headings < _HEADING_LINES and is_heading(line):
            headings += 1
            source.tally.remark("Comment and heading lines passed over")
        elif valid:
            valid = False
            source.tally.reject(source.where(number), "not a token and a tag such as B-DRUG or O")


def _labelled(tokens: list[Token], tally: Tally) -> tuple[str, tuple[Entity, ...], tuple]:
    texts, roles, labels, tags, _ = zip(*tokens, strict=True)
    text = "".join(texts)
    ends = range(1, len(text) + 1) if len(text) == len(texts) else [*accumulate(map(len, texts))]
    spans: list[list] = []
    previous = -2
    for index in compress(count(), labels):
        label, inside = labels[index], roles[index] in "IMEL"
        is_open = inside and previous == index - 1 and roles[previous] in "BIM"
        if is_open and (label == spans[-1][2] or label.casefold() == spans[-1][2].casefold()):
            spans[-1][1] = ends[index]
        else:
            spans.append([ends[index] - len(texts[index]), ends[index], label])
            if inside:
                tally.remark("Entities that begin with an inside or end tag")
        previous = index
    pos = [token.part_of_speech for token in tokens for _ in token.text] if any(tags) else ()
    return text, tuple(starmap(Entity, spans)), tuple(pos)


def _by_id(tokens: list[Token]) -> Iterator[tuple[int, list[Token]]]:
    """Pieces at each new id, if ids number sentences: on every row, or on the first of each."""
    starts, last = [0], tokens[0].id
    for index, token in enumerate(tokens):
        if token.id.strip() and token.id != last:
            starts.append(index)
            last = token.id
    for start, end in pairwise([*(starts if 2 * len(starts) <= len(tokens) else [0]), len(tokens)]):
        yield start, tokens[start:end]


def _cut(tokens: list[Token]) -> Iterator[tuple[int, list[Token]]]:
    """Pieces of a file with no sentence breaks, which could not otherwise be split."""
    start = 0
    for end, token in enumerate(tokens, 1):
        size = end - start
        at_stop = token.text in "。！？" and size >= RUN_CHARACTERS // 4
        if token.role == "O" and (at_stop or size >= 2 * RUN_CHARACTERS):
            yield start, tokens[start:end]
            start = end
    if start < len(tokens):
        yield start, tokens[start:]


def read(source: CorpusFile) -> Iterator[Record]:
    sentences = [
        (first + start, note, piece)
        for first, note, tokens in _sentences(source)
        for start, piece in (_by_id(tokens) if tokens[0].id else [(0, tokens)])
    ]
    if len(sentences) == 1 and not sentences[0][1] and len(sentences[0][2]) > RUN_CHARACTERS:
        first, _, tokens = sentences[0]
        sentences = [(first + start, 0, piece) for start, piece in _cut(tokens)]
    labelled = [_labelled(tokens, source.tally) for *_, tokens in sentences]
    notes: dict[int, list[str]] = {}
    for (_, note, _), (text, _, _) in zip(sentences, labelled, strict=True):
        notes.setdefault(note, []).append(text)
    groups: list[str] = []
    for note, texts in notes.items():
        if note and (len(notes) > 1 or sum(map(len, texts)) <= LONGEST_LONE_NOTE):
            groups += [group_of_text("\n".join(texts))] * len(texts)
        else:
            groups += groups_of_sentences(texts)
    ids = (f"{source.name}:{first}" for first, _, _ in sentences)
    for name, (text, entities, pos), group in zip(ids, labelled, groups, strict=True):
        yield Record(name, text, group, entities, pos)


def write(records: Iterable[Record], tally: Tally) -> Iterator[str]:
    group = None
    for record in records:
        if record.group != group:
            group = record.group
            yield f"{NOTE_START}\tO\n\n"
        left_out = len(record.entities) - len(record.flat)
        tally.remark("Overlapping or broken entities that BIO cannot hold, left out", left_out)
        tags = ["O"] * len(record.text)
        for start, end, label, *_ in record.flat:
            tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
        pairs = zip(record.text, tags, strict=True)
        yield "".join([f"{ESCAPES.get(char, char)}\t{tag}\n" for char, tag in pairs]) + "\n"
