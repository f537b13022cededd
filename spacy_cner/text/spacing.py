"""Which white space of folded text means nothing, and which is a boundary.

What is neither stays as a gap, where only the words can tell, and the model decides.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from spacy_cner.text.web import Edit

# No system wraps at fewer characters, and fewer characters of full lines show no width.
MIN_WIDTH, MIN_WRAPPED = 8, 24
# In a proportional font, full lines differ by about this share of their width.
RAGGED = 0.1

_HAN = "[\u3400-\u9fff]"
_STOPS = "。;!?:"
_MARKER = (
    r"(?:\(?(?:\d\d?|[一二三四五六七八九十])[.、)](?!\d(?!型))|[-*>](?![\d)+-])|[•·●○■□◆◇▪►]) ?"
)
_ITEM = re.compile(_MARKER)
_NEW_LINE = re.compile(rf" *+(?:{_MARKER}|[【<]|{_HAN}{{2,6}}:)|  |\t")
_PROSE = re.compile(r"[,。;].|\D、.")
_SINGLES = re.compile(rf"(?<!\S){_HAN}(?: {_HAN}){{2,}}+(?![^\s,。;、:])")
_ONE_SPACE = re.compile(r" (?<![ \t] )(?![ \t])")
_ONE_SPACE_OUTSIDE_LATIN = re.compile(r" (?<![ \t] )(?![ \t])(?!(?<=[a-z0-9] )[a-z0-9])")
_RUN = re.compile(r"[ \t\n]{2,}|\A[ \n]|[ \n]\Z")


def _columns(line: str) -> int:
    """Two for a Chinese character and one for a Latin one."""
    return len(line.encode("gbk", "replace"))


def _full_lines(lines: Sequence[str], source_lines: Sequence[str]) -> dict[int, bool]:
    """The lines that reach the width at which the text was wrapped, if it was, and whether each
    does so exactly. A system may count characters or columns, before or after adding spaces.
    """
    best: tuple[int, dict[int, bool]] = (0, {})
    numbers = [i for i, line in enumerate(lines[:-1]) if len(line) >= MIN_WIDTH]
    unended = sum(lines[i][-1] not in _STOPS for i in numbers)
    measures = (len, 0), (_columns, 1), (lambda line: len(line) - line.count(" "), 0)
    for measure, slack in measures if len(numbers) > 1 else ():
        widths = np.array([measure(source_lines[i]) for i in numbers])
        ordered = np.sort(widths)
        for least, exact in ((ordered - slack, True), (ordered * (1 - RAGGED), False)):
            within = ordered.searchsorted(ordered, "right")
            counts, longer = within - ordered.searchsorted(least), len(ordered) - within
            top = int((counts - 2 * longer).argmax())
            count = int(counts[top])
            enough = count >= 2 if exact else count >= max(4, 0.7 * unended)
            if enough and count > 2 * longer[top] and count + exact > best[0]:
                (rows,) = ((least[top] <= widths) & (widths <= ordered[top])).nonzero()
                full = [numbers[row] for row in rows.tolist()]
                if _is_prose([lines[i] for i in full]):
                    best = count + exact, dict.fromkeys(full, exact)
    return best[1]


def _is_prose(lines: Sequence[str]) -> bool:
    """Items of a list can be equally long too, but are short and unpunctuated, or end alike."""
    ends = Counter(line.rstrip()[-1:] for line in lines if not line.endswith((",", "、")))
    punctuated = 3 * sum(bool(_PROSE.search(line)) for line in lines) > len(lines)
    return (
        sum(map(len, lines)) >= MIN_WRAPPED
        and (punctuated or (len(lines) > 3 and len(lines[0]) >= 20))
        and max(ends.values(), default=0) <= max(1, len(lines) / 2)
        and not any("\t" in line for line in lines)
    )


def wraps(text: str, unfolded: str) -> Iterator[Edit]:
    """The breaks that only wrap a paragraph. `unfolded` tells each character's width."""
    lines = text.split("\n")
    if len(lines) < 3:
        return
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    source_lines = [unfolded[a : a + len(line)] for a, line in zip(starts, lines, strict=False)]
    for i, exact in _full_lines(lines, source_lines).items():
        line, following, at = lines[i], lines[i + 1], starts[i + 1] - 1
        pair = line[-1] + following[:1]
        splits_number = exact and pair.isascii() and pair[-1].isdigit() and pair[0] not in _STOPS
        if following.strip() and (splits_number or not _NEW_LINE.match(following)):
            # A wrap between words took the place of their space, and 5.6 and 7 are not 5.67.
            between_words = not exact and pair.isascii() and pair.isalnum()
            doubled = pair == "  "
            yield at, at + 1 + doubled, " " * between_words


def _spaces_to_drop(line: str) -> re.Pattern[str] | None:
    """A pattern of the spaces in a line that has one after every character, or every word."""
    if 5 * line.count(" ") < len(line) or not re.search(_HAN, line):
        return None
    words = line.split()
    lengths = Counter(map(len, words))
    if len(words) > 2 and lengths[1] >= 0.9 * len(words):
        return _ONE_SPACE
    # A list also has short words between spaces. It has no space before its punctuation, and
    # few words of one character.
    marks = sum(map(line.count, ",。;、"))
    apart = sum(word in ",。;、" for word in words)
    singles = sum(len(word) == 1 and word.isalpha() for word in words)
    if 2 * apart > marks or (marks > 1 and len(words) > 10 and 6 * singles > len(words)):
        return _ONE_SPACE_OUTSIDE_LATIN
    return None


def idle_spaces(text: str) -> Iterator[Edit]:
    """The spaces that separate nothing, as in 胃 癌 根 治 术."""
    start = 0
    for line in text.split("\n") if " " in text else ():
        if line.count(" ") > 1:
            if pattern := _spaces_to_drop(line):
                places = [match.start() for match in pattern.finditer(line)]
            else:
                runs = (match.span() for match in _SINGLES.finditer(line))
                places = [at for first, end in runs for at in range(first + 1, end, 2)]
            yield from ((start + at, start + at + 1, "") for at in places)
        start += len(line) + 1


def runs(text: str) -> Iterator[Edit]:
    """Make each run of white space one character, or none at either end. Empty cells stay.

    An empty line becomes a carriage return, which folded text does not have otherwise.
    """
    for match in _RUN.finditer(text):
        if match.end() == len(text) or (match.start() == 0 and "\t" not in match[0]):
            yield *match.span(), ""
        elif breaks := match[0].count("\n"):
            yield *match.span(), "\n" if breaks == 1 else "\r"
        elif "\t" in match[0]:
            yield from ((at, at + 1, "") for at in range(*match.span()) if text[at] == " ")
        else:
            yield *match.span(), " "


def boundaries(text: str) -> Iterator[int]:
    """The offsets that no entity may hold: the ends of cells, items, headings and paragraphs,
    and the number or bullet of an item. `text` is as `runs` leaves it.
    """
    parts = re.split("([\t\n\r])", text)
    at = len(parts[0])
    if len(parts) > 1 and (item := _ITEM.match(parts[0])):
        yield from range(item.end())
    for line, mark, following in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        item = _ITEM.match(following)
        listed = len(parts) > 3 and not (_PROSE.search(line) or _PROSE.search(following))
        if mark != "\n" or item or listed or line[-1:] in _STOPS or not following:
            yield from range(at, at + 1 + (item.end() if item and mark != "\t" else 0))
        at += 1 + len(following)
