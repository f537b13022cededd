"""Text that a person can read and correct: a note a paragraph, with entities as `[胃癌|DISEASE]`.

Entities may nest. Brackets that do not close with `|LABEL]` are plain text. The full-width bar and
brackets, which a Chinese keyboard types, do the same as the narrow ones.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from spacy_cner.corpus.formats.bio_lines import is_bio
from spacy_cner.corpus.formats.json_rows import is_json
from spacy_cner.corpus.groups import group_of_text
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import CorpusFile
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import split_lines
from spacy_cner.text.entity import Entity

FORMAT = 1
_HEADER = re.compile(r"^# spacy-cner inline (\d{1,9})[ \t]*(?=\r|$)", re.MULTILINE)
_OPEN, _CLOSE, _BAR = r"\[［【", r"\]］】", "|｜"
_CODE = r"\\u[0-9a-fA-F]{4}"
_LABEL = rf"(?:[^\W\d]|{_CODE})(?:[\w\-./ ]|{_CODE}){{0,200}}+"
_ESCAPE = re.compile(rf"{_CODE}|\\[nr\\{_OPEN}{_CLOSE}{_BAR}]")
_ENDING = rf"[{_BAR}] ?(?P<label>{_LABEL})[{_CLOSE}]"
_MARK = re.compile(
    rf"(?P<escape>{_ESCAPE.pattern})|(?P<open>[{_OPEN}])|(?P<close>[{_CLOSE}])|{_ENDING}"
    rf"|(?P<bar>[{_BAR}])(?= ?(?:[^\W\d]|[{_CLOSE}]))"
)
# Notes have headings such as 【入院记录|内科】, so wide brackets count only with a Latin label.
_TELLING = re.compile(
    rf"\[[^\[\n]{{1,200}}?[{_BAR}] ?{_LABEL}\]"
    rf"|[{_OPEN}][^{_OPEN}{_CLOSE}\n]{{1,200}}?[{_BAR}][A-Z]{{3}}"
)
_SPECIAL = rf"\\{_OPEN}{_CLOSE}{_BAR}\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff"
# A pair of brackets with nothing special inside reads as plain text, so it needs no escape.
_TO_ESCAPE = re.compile(rf"(?P<pair>[{_OPEN}][^{_SPECIAL}]*[{_CLOSE}])|[{_SPECIAL}]")
_TO_ESCAPE_IN_LABEL = re.compile(r"^[\W\d]|[^\w\-./ ]| $")


def recognises(source: CorpusFile) -> bool:
    if _HEADER.match(source.head):
        return True
    return not (is_json(source) or is_bio(source)) and bool(_TELLING.search(source.text))


class _Typo(Invalid):
    """A fault at an offset in a paragraph."""

    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset


def _unescape(match: re.Match[str]) -> str:
    name = match[0][1:]
    return chr(int(name[1:], 16)) if name[0] == "u" else {"n": "\n", "r": "\r"}.get(name, name)


def _marks(paragraph: str, labels: tuple[str, ...]) -> tuple[list[re.Match[str]], dict[int, int]]:
    """The marks in a paragraph, and for each that ends an entity the number of its opening one."""
    marks, opened, openings = list(_MARK.finditer(paragraph)), list[int](), dict[int, int]()
    for number, mark in enumerate(marks):
        if mark["open"]:
            opened.append(number)
        elif mark["close"] and opened:
            opened.pop()
        elif mark["label"]:
            if not opened:
                raise _Typo("an entity ends with |LABEL] but has no [ before it", mark.start())
            openings[number] = opened.pop()
            if marks[openings[number]].end() == mark.start():
                raise _Typo("an entity is empty", mark.start())
        elif mark["bar"] and (opened or paragraph.startswith(labels, mark.end())):
            cause = r"an entity is not written as [text|LABEL]; a bar that is plain text is \|"
            raise _Typo(cause, mark.start())
    return marks, openings


def _parse(paragraph: str, labels: tuple[str, ...]) -> tuple[str, tuple[Entity, ...]]:
    """A paragraph's text and entities. A bar before one of `labels` must end an entity."""
    marks, openings = _marks(paragraph, labels)
    starts = dict.fromkeys(openings.values(), 0)
    pieces, entities, size, done = [], set(), 0, 0
    for number, mark in enumerate(marks):
        pieces.append(paragraph[done : mark.start()])
        size, done = size + len(pieces[-1]), mark.end()
        if number in starts:
            starts[number] = size
        elif number in openings:
            label = _ESCAPE.sub(_unescape, mark["label"].rstrip())
            entities.add(Entity(starts[openings[number]], size, label))
        else:
            pieces.append(_unescape(mark) if mark["escape"] else mark[0])
            size += 1
    return "".join([*pieces, paragraph[done:]]), tuple(entities)


def read(source: CorpusFile) -> Iterator[Record]:
    if any(int(version) > FORMAT for version in _HEADER.findall(source.text)):
        raise CnerError(f"{source.shown}: written by a newer spacy-cner. Upgrade to read it.")
    labels = tuple({label.rstrip() for label in re.findall(_ENDING, source.text)})
    lines = enumerate(split_lines(_HEADER.sub("", source.text)), 1)
    for filled, numbered in groupby(lines, lambda pair: bool(pair[1].strip())):
        if filled:
            numbers, texts = zip(*numbered, strict=True)
            paragraph = "\n".join(texts)
            try:
                text, entities = _parse(paragraph, labels)
            except _Typo as typo:
                line = numbers[paragraph.count("\n", 0, typo.offset)]
                source.tally.reject(source.where(line), typo)
            else:
                yield Record(f"{source.name}:{numbers[0]}", text, entities=entities)


def _code(match: re.Match[str]) -> str:
    return f"\\u{ord(char):04x}" if ord(char := match[0]) <= 0xFFFF else char


def _escape(match: re.Match[str]) -> str:
    if match["pair"]:
        return match[0]
    if match[0] == "\r":
        return r"\r"
    return f"\\{match[0]}" if match[0].isprintable() else _code(match)


def _nested(record: Record) -> list[tuple[int, str]]:
    """The offsets and marks of the entities, in order, less those that cross an earlier one."""
    marks: list[tuple[int, str]] = []
    endings: list[tuple[int, str]] = []
    for start, end, label, *_ in sorted(record.unbroken, key=lambda e: (e.start, -e.end)):
        while endings and endings[-1][0] <= start:
            marks.append(endings.pop())
        if not endings or end <= endings[-1][0]:
            marks.append((start, "["))
            endings.append((end, f"|{_TO_ESCAPE_IN_LABEL.sub(_code, label)}]"))
    return marks + endings[::-1]


def _as_paragraph(text: str) -> str:
    """Escape whatever would read as a blank line or as the header."""
    first, *others = text.split("\n")
    lines = [first]
    for line in others:
        if line.strip() and lines[-1].strip():
            lines.append(line)
        else:
            lines[-1] += rf"\n{line}"
    text = _HEADER.sub(lambda match: r"\u0023" + match[0][1:], "\n".join(lines))
    return text if text.strip() else re.sub(r"\s", _code, text)


def write(records: Iterable[Record], tally: Tally) -> Iterator[str]:
    yield f"# spacy-cner inline {FORMAT}\n"
    for record in records:
        marks, pieces, done = _nested(record), list[str](), 0
        left_out = len(record.entities) - len(marks) // 2
        tally.remark("Crossing or broken entities that inline text cannot hold, left out", left_out)
        lost = record.group.startswith("patient ") and record.group != group_of_text(record.text)
        tally.remark("Records whose patient inline text cannot hold", lost)
        for offset, mark in [*marks, (len(record.text), "")]:
            pieces += _TO_ESCAPE.sub(_escape, record.text[done:offset]), mark
            done = offset
        yield f"\n{_as_paragraph(''.join(pieces))}\n"
