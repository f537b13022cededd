"""The phrase files of the rule components: reading them, and finding their phrases in text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spacy_cner.errors import CnerError
from spacy_cner.io.decoding import filled_lines, read_text
from spacy_cner.text.normalise import fold

MAX_PHRASE_LENGTH = 50


class Entry(NamedTuple):
    """A folded phrase with no spaces, and the role or section that it is listed under."""

    key: str
    phrase: str


def entries(key: str, phrases: Iterable[str]) -> list[Entry]:
    folded = ("".join(fold(phrase).split()) for phrase in phrases)
    return [Entry(" ".join(key.split()), phrase) for phrase in folded if phrase]


def read_entries(path: Path) -> list[tuple[str, Entry]]:
    """Read lines of `key: phrase, phrase`, or a spreadsheet's rows; give each entry's place."""
    found = []
    for number, line in filled_lines(read_text(path)):
        line = line.replace('"', "").strip(" \u3000\t,，;；")
        if not line or line.startswith("#"):
            continue
        place = f"{path}, line {number}"
        key, *rest = re.split("[:：,，;；\t]", line, maxsplit=1)
        listed = entries(key, re.split("[,，、;；\t]", "".join(rest)))
        if not listed:
            raise CnerError(f"{place}: expected `name: phrase, phrase`. Start a title with #.")
        found += [(place, entry) for entry in listed]
    return found


def longest_of(phrases: Iterable[str], *, between: str = "") -> str:
    """A pattern for the longest phrase at a position, with `between` allowed inside it.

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
