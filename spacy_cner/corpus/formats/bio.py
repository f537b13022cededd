"""A token and its tag on each line: BIO, BIOES, BMES and BILUO, in their dialects."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, compress, count, islice, pairwise, starmap
from operator import not_
from typing import NamedTuple, cast

from spacy_cner.corpus.groups import RUN_CHARACTERS, group_of_text, groups_of_sentences
from spacy_cner.corpus.record import Record
from spacy_cner.corpus.source import Source
from spacy_cner.corpus.tally import Tally
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines, split_lines
from spacy_cner.text.entity import Entity

NOTE_START = "-DOCSTART-"
# Label Studio writes one mark at the top of an export, however many notes follow.
LONGEST_LONE_NOTE = 10_000
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\0": r"\0"}
_UNESCAPES = {escape: char for char, escape in _ESCAPES.items()}
_PREFIXED = re.compile(r"(?P<role>[BIMESLU])[-_](?P<label>.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.+)[-_](?P<role>[BIMESLU])", re.IGNORECASE)
_WITH_POSITION = re.compile(r"(.[^0-9]*)?[0-9]+")
_HEADING_LINES = 3
_CHINESE, _DIGIT = re.compile("[\u3400-\u9fff]"), re.compile("[0-9]")
_PATH_AS_TOKENS = re.compile(r"(?m)^(/ -X- _ \S+\s+data|https?|s3) -X- _ \S+\s+[/:] -X- ")


class Token(NamedTuple):
    text: str
    role: str
    label: str
    part_of_speech: str
    id: str  # from a first column, which may number tokens or sentences


@lru_cache(maxsize=4096)
def _tag(tag: str) -> tuple[str, str] | None:
    if tag in ("O", "o"):
        return "O", ""
    match = _PREFIXED.fullmatch(tag) or _SUFFIXED.fullmatch(tag)
    if match is None:
        return None
    label = match["label"].strip()
    return match["role"].upper(), label.upper() if match["role"].islower() else label


def _cells(line: str) -> list[str]:
    """A line's columns. The first is white space where the token is."""
    line = line.rstrip()
    if "\t" in line and _tag(line.rpartition("\t")[2].strip()):
        return line.split("\t")
    if line[1:2] in (",", ";") and line[0].strip() and _tag(line[2:]):
        return [line[0], line[2:]]  # The token may be a quotation mark or the separator.
    cells = line.split()
    if cells and _tag(cells[-1]) and (len(cells) > 1 or not re.search("[,;]", line)):
        return [line[0], *cells] if line[0].isspace() else cells
    separator = re.search(r"([,;])[^,;]*$", line[:1000])
    return next(csv.reader([line[:1000]], delimiter=separator[1])) if separator else cells


def _is_tagged(cells: list[str]) -> bool:
    return bool(cells and _tag(cells[-1].strip()))


def _is_mostly_tagged(lines: list[str]) -> bool:
    rows = list(map(_cells, lines))
    return 2 * sum(len(row) > 1 and _is_tagged(row) for row in rows) >= len(rows) > 0


def _head(source: Source) -> list[str]:
    return [line for _, line in islice(filled_lines(source.head), 20)]


def _with_tags_last(lines: list[str], head: list[str]) -> list[str]:
    """A spreadsheet's lines with its tag column last, and without the columns after both."""
    for separator in () if _is_mostly_tagged(head) else "\t,;":

        def cells(line: str, separator: str = separator) -> list[str]:
            return next(csv.reader([line[:1000].replace("\0", "")], delimiter=separator), [])

        tagged = Counter(i for x in head for i, cell in enumerate(cells(x)) if _tag(cell.strip()))
        for column, found in tagged.most_common(1):
            if 2 * found >= len(head) and any(len(cells(line)) > 1 for line in head):
                rows = {line: cells(line) for line in set(lines)}
                moved = {
                    line: "\t".join([*(row[:column] or row[1:2]), row[column]])
                    for line, row in rows.items()
                    if len(row) > column
                }
                return [moved.get(line, line) for line in lines]
    return lines


def recognises(source: Source) -> bool:
    head = _head(source)
    tagged = _is_mostly_tagged(_with_tags_last(head, head))
    return source.head.startswith(NOTE_START) or tagged or _has_a_sentence_a_line(source)


def _has_a_sentence_a_line(source: Source) -> bool:
    """Whether lines hold a tag for each of several tokens, as `胃/B-A 痛/O 。/O` does."""
    found = []
    for line in _head(source):
        pieces = re.findall(r"[^\s\2,;/]+", line)
        others = [piece for piece in pieces if not _tag(piece)]
        tags = len(pieces) - len(others)
        found.append(tags > 2 and (len(others) in (0, tags) or len("".join(others)) == tags))
    return 3 * sum(found) >= len(found) > 0 or found.count(True) > 2


def _check_layout(source: Source, known: dict[str, Token]) -> None:
    """Refuse the files that would read without a fault and give wrong entities."""
    if _has_a_sentence_a_line(source):
        raise CnerError(
            f"{source.shown}: BIO with a sentence on each line is not read. Put each token and its "
            "tag on a line of their own, with an empty line after each sentence."
        )
    # Label Studio tags whole runs between spaces, which in Chinese are clauses.
    words = [t.text for line, t in known.items() if " -X- _ " in line and _CHINESE.search(t.text)]
    clauses = sum(map(len, words)) > 3 * len(words) or any(
        re.search("[，。；、]", w) for w in words
    )
    if clauses or _PATH_AS_TOKENS.search(source.head):
        raise CnerError(
            f"{source.shown}: Label Studio's CoNLL export does not keep the edges of Chinese "
            "entities. Export JSON in its place."
        )


def _token_column(rows: list[list[str]]) -> int:
    """The first column, unless it holds ids and the tokens follow."""
    *columns, _ = [{cell.strip() for cell in column} - {""} for column in zip(*rows, strict=True)]
    chinese = [i for i, column in enumerate(columns) if any(map(_CHINESE.search, column))]
    if not chinese:
        return int(all(map(str.isdecimal, columns[0])))

    def likeness(index: int) -> tuple[bool, int]:
        # Ids have digits, or repeat down their sentence. Later columns may hold a character's word.
        cells = columns[index]
        variety = len(rows) if all(len(cell) == 1 for cell in cells) else len(cells)
        return not all(map(_DIGIT.search, cells)), variety

    return max(chinese, key=likeness)


def _tokens_by_line(lines: list[str]) -> dict[str, Token]:
    """The meaning of each distinct token line, of which even a large file has few."""
    counts = Counter(lines)
    rows = {line: _cells(line) for line in counts if not line.startswith(NOTE_START)}
    rows = {line: cells for line, cells in rows.items() if _is_tagged(cells)}
    widths = Counter[int]()
    for line, cells in rows.items():
        widths[len(cells)] += counts[line]
    width = max(widths, key=lambda width: (widths[width], width), default=2)
    full = [cells for cells in rows.values() if len(cells) == width]
    column = _token_column(full) if width > 2 else 0
    texts = {}
    for line, cells in rows.items():
        if len(cells) < column + 2:
            # An editor or a script stripped the space that was this line's token.
            texts[line] = " "
        elif (
            len(cells) == width + 1
            and cells[column] == cells[column + 1] == ""
            and "\t" not in line
        ):
            texts[line] = "," if ",," in line else ";"  # The separator, with no quotes.
        elif len(cells) <= width or not cells[0].strip() or "\t" in line:
            text = cells[column + (len(cells) > width and not cells[0].strip())]
            texts[line] = text.strip() or text[:1] or " "
    # Weibo follows every character with its position in its word.
    found = {line: _WITH_POSITION.fullmatch(text) for line, text in texts.items()}
    if all(found.values()) and any(re.fullmatch(r"[^ -~]0", text) for text in texts.values()):
        texts = {line: match[1] or " " for line, match in found.items() if match}
    # A second column of several tags is the part of speech; others hold offsets or a filler.
    second = {line: cells[1] for line, cells in rows.items() if len(cells) == width > 2}
    if column or len(set(second.values())) < 2 or all(map(str.isdecimal, second.values())):
        second = {}
    return {
        line: Token(
            _UNESCAPES.get(text, text), *tag, second.get(line, ""), rows[line][0] * (column > 0)
        )
        for line, text in texts.items()
        if (tag := _tag(rows[line][-1].strip()))
    }


def _sentences(source: Source) -> Iterator[tuple[int, int, list[Token]]]:
    """Each sentence's first line, its note's first line (0 with no marks), and its tokens."""
    lines = _with_tags_last(split_lines(source.text), _head(source))
    known = _tokens_by_line(lines)
    _check_layout(source, known)
    found = [*map(known.get, lines), None]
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
        elif not begun and headings < _HEADING_LINES and _is_heading(line):
            headings += 1
            source.tally.remark("Comment and heading lines passed over")
        elif valid:
            valid = False
            source.tally.reject(source.where(number), "not a token and a tag such as B-DRUG or O")


def _is_heading(line: str) -> bool:
    """A title or column names, as against a first character whose tag is wrong."""
    return len(_cells(line)[0].strip()) > 1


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


def read(source: Source) -> Iterator[Record]:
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
    for (first, _, _), (text, *rest), group in zip(sentences, labelled, groups, strict=True):
        yield Record(f"{source.name}:{first}", text, group, *rest)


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
        yield "".join([f"{_ESCAPES.get(char, char)}\t{tag}\n" for char, tag in pairs]) + "\n"
