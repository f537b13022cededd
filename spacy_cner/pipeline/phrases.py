"""The phrase files of the rule components: reading them, and finding their phrases in text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spacy_cner.errors import CnerError
from spacy_cner.io.columns import fold_name
from spacy_cner.io.decoding import filled_lines, read_text
from spacy_cner.io.rows import Row
from spacy_cner.io.tables import EXTENSIONS, load_tables
from spacy_cner.text.normalise import fold

MAX_PHRASE_LENGTH = 50
HAN = "\u3400-\u9fff"  # Chinese characters, for a pattern's square brackets
# The names in a header row.
_KEY_COLUMNS = ("role", "section", "name", "key", "type", "角色", "类型", "类别", "章节", "名称")
_PHRASE_COLUMN = re.compile(
    r"(?:(?:phrase|cue|heading|word|term)s?|短语|词语|提示词|关键词|标题) ?\d*"
)


class Entry(NamedTuple):
    """A folded phrase with no spaces, and the role or section that it is listed under."""

    key: str
    phrase: str


def entries(key: str, phrases: Iterable[str]) -> list[Entry]:
    folded = ("".join(fold(phrase).split()) for phrase in phrases)
    return [Entry(" ".join(key.split()), phrase) for phrase in folded if phrase]


def read_entries(path: Path) -> list[tuple[str, Entry]]:
    """Read lines of `key: phrase, phrase`, or a spreadsheet's rows, and give each entry's place."""
    found = []
    for where, line in _lines(path):
        line = line.replace('"', "").strip(" \u3000\t,，;；")
        if not line or line.startswith("#"):
            continue
        place = f"{path}, {where}"
        key, *rest = re.split("[:：,，;；\t]", line, maxsplit=1)
        listed = entries(key, re.split("[,，、;；\t\n]", "".join(rest)))
        if not listed:
            raise CnerError(f"{place}: expected `name: phrase, phrase`. Start a title with #.")
        found += [(place, entry) for entry in listed]
    return found


def _lines(path: Path) -> list[tuple[str, str]]:
    """Return the lines of a text file, or a table's rows as lines, each with its place."""
    if EXTENSIONS.get(path.suffix.lower()) not in ("csv", "tsv", "excel"):
        return [(f"line {number}", line) for number, line in filled_lines(read_text(path))]
    return [
        (table.place(row), "\t".join(row.cells))
        for table in load_tables(path)
        for row in _below_header(list(table.rows))
    ]


def _below_header(rows: list[Row]) -> list[Row]:
    """Under a header such as `role, phrase`, return just the key and the phrases of each row."""
    for number, header in enumerate(rows, 1):
        names = [fold_name(cell) for cell in header.cells]
        keys = [i for i, name in enumerate(names) if name in _KEY_COLUMNS]
        phrases = [i for i, name in enumerate(names) if _PHRASE_COLUMN.fullmatch(name)]
        if keys and phrases:
            # A row may go on past the header with more phrases.
            unnamed = [i for i in range(phrases[0], len(names)) if not names[i]]
            columns = [keys[0], *phrases, *unnamed]
            return [
                row._replace(
                    cells=[row.cells[i] for i in columns if i < len(row.cells)]
                    + row.cells[len(names) :]
                )
                for row in rows[number:]
            ]
        if header.filled > 1:  # Only a title can stand above a header.
            break
    return rows


def longest_of(phrases: Iterable[str], *, between: str = "") -> str:
    """Return a pattern for the longest phrase at a position, with `between` allowed inside it.

    Phrases share their prefixes, so `re` tests a position against each first character once.
    """
    tails = defaultdict(list)
    for phrase in phrases:
        tails[phrase[0]].append(phrase[1:])
    branches = []
    for first, rests in tails.items():
        branch = re.escape(first)
        if longer := [rest for rest in rests if rest]:
            optional = "?" if "" in rests else ""
            branch += f"(?:{between}(?:{longest_of(longer, between=between)})){optional}"
        branches.append(branch)
    return "|".join(branches)
