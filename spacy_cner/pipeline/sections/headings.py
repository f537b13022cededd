"""Finding the headings of a note."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy_cner.pipeline.phrases import Entry, longest_of, read_entries
from spacy_cner.pipeline.sections.endings import ALLERGIES, PAST, early_end

_BUILT_IN = Path(__file__).with_name("headings.txt")
_OPEN, _CLOSE = "【[〔〖《〈<({「『*", "】]〕〗》〉>)}」』*"
# How far back from a heading its bracket, its number and the end of the last sentence may lie.
_LOOK_BACK = 12

_MARK = re.compile(rf" *+(?P<close>[{re.escape(_CLOSE)}]*+) *+(?P<colon>[:∶]?)")
_OPENED = re.compile(rf"[{re.escape(_OPEN)}] *\Z")
_STARTS = re.compile(r"(?:(?:\A|[\n\t 。;])[\d⑩-⑳]?|[!?.>#■●◆★]|[\d一二三四五六七八九十][、,)])\Z")
_AFTER_DURATION = re.compile(r"[\d一二两三四五六七八九十半数多余个小][天日周月年时]余?\Z")
_PREFIX = re.compile(
    rf"(?:(?<![^\s。;])\(?[\d一二三四五六七八九十]{{1,2}}[、.)] ?)?"
    rf"(?:[{re.escape(_OPEN)}]{{1,2}}/? ?)?\Z"
)
_JOINED = re.compile(r"(?:[及和与据]|结合|[^\d一二三四五六七八九十]、)\Z")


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
    """Return a listed heading without its signs and brackets."""
    return phrase.strip(f"^:{_OPEN}{_CLOSE}")


class HeadingFinder:
    """Finds the built-in headings and the `added` ones in the clean view of a note."""

    def __init__(self, added: Sequence[Entry] = ()) -> None:
        self._switched_off = {bare(phrase) for name, phrase in added if name.lower() == "false"}
        listed = [*(entry for _, entry in read_entries(_BUILT_IN)), *added]
        self._rules = {
            bare(phrase): _Rule(name, phrase[0] == "^", phrase[-1] in f":{_CLOSE}")
            for name, phrase in listed
        }
        self._pattern = re.compile(longest_of(self._rules, between=" *+"))

    def __call__(self, text: str) -> list[Heading]:
        found = [
            h for match in self._pattern.finditer(text) if (h := self._heading_at(text, match))
        ]
        headings: list[Heading] = []
        outer = None  # the section of past history that a 过敏史 lies in
        limits = [*(heading.start for heading in found), len(text)][1:]
        for heading, limit in zip(found, limits, strict=True):
            headings.append(heading)
            start, body, name = heading
            if name != ALLERGIES:
                outer = name if name in PAST else None
            while name:
                if (end := early_end(text, name, start, body, limit, self._switched_off)) is None:
                    break
                # The history goes on after its allergies, unless it ends there too.
                name = outer if name == ALLERGIES else None
                headings.append(Heading(end, end, name))
                start, body = end, end - 1
        return headings

    def _heading_at(self, text: str, match: re.Match[str]) -> Heading | None:
        """Return a heading if the listed phrase is used as one here."""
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
        if mark["close"] and (opened := _OPENED.search(before)):
            # An everyday word in round brackets is a remark: 哮喘(既往).
            is_remark = rule.needs_mark and opened[0][0] == "(" and not mark["colon"]
            return None if is_remark and not _STARTS.search(before[: opened.start()]) else heading
        starts = _STARTS.search(before)
        if mark["colon"]:
            if starts or before.endswith(","):
                return heading
            return None if rule.needs_start or _JOINED.search(before) else heading
        following = text[end : end + 1]
        if following in " \n\t":
            return heading if starts else None
        if rule.needs_mark or following in "、及和与。":
            return None
        # Notes that lost their punctuation: 腹痛3天现病史患者…, and 神清,查体T36.5℃.
        run_in = (match[0][-1] == "史" and _AFTER_DURATION.search(before)) or (
            before.endswith(",") and following.isascii() and following.isalpha()
        )
        return heading if starts or run_in else None


def start_of(text: str, heading: Heading) -> int:
    """Return where a heading starts, with its number and its opening bracket."""
    if heading.start == heading.end:
        return heading.start
    prefix = _PREFIX.search(text, max(0, heading.start - _LOOK_BACK), heading.start)
    return prefix.start() if prefix else heading.start


def sections_of(spans: Iterable[tuple[int, int]], headings: list[Heading]) -> list[str | None]:
    """Return the name of the section that each span starts in."""
    starts = [heading.start for heading in headings]
    names = [None, *(heading.name for heading in headings)]
    return [names[bisect_right(starts, start)] for start, _ in spans]
