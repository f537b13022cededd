"""What each line of a BIO file means, whatever its separators and columns."""

import csv
import re
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from spacy_cner.corpus.source import CorpusFile
from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines, split_lines

NOTE_START = "-DOCSTART-"
ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\0": r"\0"}
_UNESCAPES = {escape: char for char, escape in ESCAPES.items()}
_PREFIXED = re.compile(r"(?P<role>[BIMESLU])[-_](?P<label>.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.+)[-_](?P<role>[BIMESLU])", re.IGNORECASE)
_WITH_POSITION = re.compile(r"(.[^0-9]*)?[0-9]+")
_LAST_CELL, _TYPED_SPACE = re.compile(r"[,;] *[^\s,;]{1,99} *$"), re.compile(r"(?<=[,;]) +(?=\S)")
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
    if line[1:2] in (",", ";") and line[0].strip() and line[1] not in line[2:] and _tag(line[2:]):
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


def _head(source: CorpusFile) -> list[str]:
    return [line for _, line in islice(filled_lines(source.head), 20)]


def _with_tags_last(lines: list[str], head: list[str]) -> list[str]:
    """A spreadsheet's lines with its tag column last, and without the columns after both."""
    if 2 * sum(bool(_LAST_CELL.search(line)) for line in head) > len(head):
        # People who type a table put a space after each comma.
        lines, head = ([_TYPED_SPACE.sub("", line) for line in part] for part in (lines, head))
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


def is_bio(source: CorpusFile) -> bool:
    head = _head(source)
    tagged = _is_mostly_tagged(_with_tags_last(head, head))
    return source.head.startswith(NOTE_START) or tagged or _has_a_sentence_a_line(source)


def _has_a_sentence_a_line(source: CorpusFile) -> bool:
    """Whether lines hold a tag for each of several tokens, as `胃/B-A 痛/O 。/O` does."""
    found = []
    for line in _head(source):
        pieces = re.findall(r"[^\s\2,;/]+", line)
        others = [piece for piece in pieces if not _tag(piece)]
        tags = len(pieces) - len(others)
        found.append(tags > 2 and (len(others) in (0, tags) or len("".join(others)) == tags))
    return 3 * sum(found) >= len(found) > 0 or found.count(True) > 2


def _check_layout(source: CorpusFile, known: dict[str, Token]) -> None:
    """Refuse the files that would read without a fault and give wrong entities."""
    if _has_a_sentence_a_line(source):
        raise CnerError(
            f"{source.shown}: BIO with a sentence on each line is not read. Put each token and its "
            "tag on a line of their own, with an empty line after each sentence."
        )
    # Label Studio tags whole runs between spaces, which in Chinese are clauses.
    words = [t.text for line, t in known.items() if " -X- _ " in line and _CHINESE.search(t.text)]
    clauses = sum(map(len, words)) > 3 * len(words) or re.search("[，。；、]", "".join(words))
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


def is_heading(line: str) -> bool:
    """A title or column names, as against a first character whose tag is wrong."""
    return len(_cells(line)[0].strip()) > 1


def tokens_of(source: CorpusFile) -> tuple[list[str], list[Token | None]]:
    """A file's lines, and the token on each line that has one."""
    lines = _with_tags_last(split_lines(source.text), _head(source))
    known = _tokens_by_line(lines)
    _check_layout(source, known)
    return lines, list(map(known.get, lines))
