"""Finding the headings of a note."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spacy_cner.pipeline.phrases import Entry, longest_of, read_entries

_BUILT_IN = Path(__file__).with_name("headings.txt")
_OPEN, _CLOSE = "【[〔〖《〈<({「『*", "】]〕〗》〉>)}」』*"
# How far back from a heading its bracket, its number and the end of the last sentence may lie.
_LOOK_BACK = 12

_MARK = re.compile(rf" *+(?P<close>[{re.escape(_CLOSE)}]*+) *+(?P<colon>[:∶]?)")
_OPENED = re.compile(rf"[{re.escape(_OPEN)}] *\Z")
_STARTS = re.compile(r"(?:(?:\A|[\n 。;])[\d⑩-⑳]?|[!?.>#■●◆★]|[\d一二三四五六七八九十][、,)])\Z")
_AFTER_DURATION = re.compile(r"[\d一二两三四五六七八九十半数多余个小][天日周月年时]余?\Z")
_JOINED = re.compile(r"(?:[及和与据]|结合|[^\d一二三四五六七八九十]、)\Z")
_OWN_NUMBER = re.compile(r"(?<![\d.])(\d\d?)[、.,] *\Z")
_ITEM = re.compile(r"[\n 。;:](\d\d?)[、.](?!\d)")
_UNKNOWN = re.compile(r"\n *+【[\u4e00-\u9fff ]{2,12}】")


class Heading(NamedTuple):
    """Where a section begins. With no name, it only ends the section before it."""

    start: int
    end: int
    name: str | None


class _Rule(NamedTuple):
    name: str
    needs_start: bool
    needs_mark: bool


def bare(phrase: str) -> str:
    """A listed heading without its signs and brackets."""
    return phrase.strip(f"^:{_OPEN}{_CLOSE}")


class HeadingFinder:
    """Finds the built-in headings and the `added` ones in folded text."""

    def __init__(self, added: Iterable[Entry] = ()) -> None:
        listed = [*(entry for _, entry in read_entries(_BUILT_IN)), *added]
        self._rules = {
            bare(phrase): _Rule(name, phrase[0] == "^", phrase[-1] in f":{_CLOSE}")
            for name, phrase in listed
        }
        self._pattern = re.compile(longest_of(self._rules, between=" *+"))

    def __call__(self, text: str) -> list[Heading]:
        found = [h for match in self._pattern.finditer(text) if (h := self._judge(text, match))]
        if not found:
            return found
        # A bracketed title that is not listed still ends the section above it. It is put before
        # its bracket, so a listed heading inside the bracket follows it and wins.
        ends = [Heading(m.start(), m.start(), None) for m in _UNKNOWN.finditer(text)]
        limits = [*(heading.start for heading in found[1:]), len(text)]
        for heading, limit in zip(found, limits, strict=True):
            if (item := _next_item(text, heading, limit)) is not None:
                ends.append(Heading(item, item, None))
        return sorted(ends + found, key=lambda heading: heading.start)

    def _judge(self, text: str, match: re.Match[str]) -> Heading | None:
        rule = self._rules[match[0].replace(" ", "")]
        if rule.name.lower() == "false":
            return None
        start, end = match.span()
        before = text[max(0, start - _LOOK_BACK) : start]
        if before.endswith("</"):
            return Heading(start, end, None)
        mark = _MARK.match(text, end)
        assert mark is not None  # Every part of the pattern is optional.
        heading = Heading(start, mark.end(), rule.name)
        if mark["close"] and _OPENED.search(before):
            return heading
        starts = _STARTS.search(before)
        if mark["colon"]:
            if starts or before.endswith(","):
                return heading
            return None if rule.needs_start or _JOINED.search(before) else heading
        following = text[end : end + 1]
        if following in " \n":
            return heading if starts else None
        if rule.needs_mark or following in "、及和与。":
            return None
        # Notes that lost their punctuation: 腹痛3天现病史患者…, and 神清,查体T36.5℃.
        run_in = (match[0][-1] == "史" and _AFTER_DURATION.search(before)) or (
            before.endswith(",") and following.isascii() and following.isalpha()
        )
        return heading if starts or run_in else None


def _next_item(text: str, heading: Heading, limit: int) -> int | None:
    """Where item n + 1 begins, for a heading that is item n and has no list of its own."""
    own = _OWN_NUMBER.search(text, max(0, heading.start - _LOOK_BACK), heading.start)
    if own and (item := _ITEM.search(text, heading.end - 1, limit)):
        return item.start(1) if int(item[1]) == int(own[1]) + 1 else None
    return None


def sections_of(spans: Iterable[tuple[int, int]], headings: list[Heading]) -> list[str | None]:
    starts = [heading.start for heading in headings]
    names = [None, *(heading.name for heading in headings)]
    return [names[bisect_right(starts, start)] for start, _ in spans]
