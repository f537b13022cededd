"""Giving each date to the entities that it governs."""

from bisect import bisect_left
from itertools import pairwise

from spacy_cner.pipeline.values import time_patterns as patterns
from spacy_cner.pipeline.values.records import Mention, Role, Value
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_GAP = 200


class DateScopes:
    def __init__(self, vocabulary: Vocabulary) -> None:
        compile = vocabulary.compile
        self._joiner = compile(patterns.DATE_JOINER)
        self._more_dates = compile(patterns.MORE_DATES)
        self._not_governing = compile(patterns.NOT_GOVERNING)
        self._before_own = compile(patterns.BEFORE_OWN_DATE)
        self._after_own = compile(patterns.AFTER_OWN_DATE)
        self._reports = compile(patterns.REPORTS)
        self._after_date = compile(patterns.AFTER_DATE)
        self._clause_end = compile(f"[{patterns.CLAUSE_ENDS}]")
        self._sentence_end = compile(patterns.SENTENCE_END)
        self._shift = compile(patterns.TIME_SHIFT)
        self._later_shift = compile(patterns.LATER_SHIFT)
        self._within_panel = compile(patterns.WITHIN_PANEL)
        self._other_events = {role: compile(each) for role, each in patterns.OTHER_EVENTS.items()}

    def attach(self, text: str, dates: list[Value], mentions: list[Mention]) -> None:
        """`dates` and `mentions` are in order, and no mention is a site."""
        starts = [mention.start for mention in mentions]
        listed = False
        for date, following in pairwise([*dates, None]):
            assert date
            was_listed = listed
            limit = following.start if following else len(text)
            listed = bool(following and self._joiner.fullmatch(text, date.end, limit))
            if listed or was_listed or date.owners or not date.details:
                continue
            first = bisect_left(starts, date.start)
            last = bisect_left(starts, limit, first)
            before = mentions[first - 1] if first else None
            if not (before or first < last) or self._more_dates.match(text, date.end):
                continue
            if self._not_governing.search(text, max(0, date.start - 9), date.start):
                continue
            start = date.end
            if before and (end := self._own_date_end(text, date, before)):
                date.give(before)
                if "value" in before.details or not self._reports.match(text, end):
                    continue
                start = end
            elif text[start : start + 1] in (",", ";", "。", ")", "\n") and not self._opens(
                text, date
            ):
                continue
            if first < last:
                self._govern(text, date, start, mentions[first:last])

    def _own_date_end(self, text: str, date: Value, mention: Mention) -> int | None:
        """Return the end of the brackets, if they follow the entity and hold its date."""
        if date.start < mention.end:
            return date.end
        if self._before_own.fullmatch(text, mention.reach, date.start):
            found = self._after_own.match(text, date.end)
            return found.end() if found else None
        return None

    def _opens(self, text: str, date: Value) -> bool:
        """Whether a date that is followed by punctuation heads what comes after it."""
        if text[date.end] == ")":
            return text[date.end + 1 : date.end + 2] not in ",;。"
        return not date.start or text[date.start - 1] in patterns.BEFORE_OPENING_DATE

    def _govern(self, text: str, date: Value, start: int, mentions: list[Mention]) -> None:
        opening = self._after_date.match(text, start)
        assert opening
        position = start = opening.end()
        comma = None  # the last one before the present mention
        owners: list[Mention] = []
        blocked: set[Role] = set()
        for mention in mentions:
            role, gap_end = mention.role, max(position, mention.start)
            if gap_end - position > _MAX_GAP or self._shift.search(text, position, gap_end):
                break
            in_panel = role is Role.TEST and owners and owners[-1].role is Role.TEST
            if self._sentence_end.search(text, position, gap_end) and not (
                in_panel
                and owners[-1].reach == position > owners[-1].end
                and mention.reach > mention.end
                and self._within_panel.fullmatch(text, position, gap_end)
            ):
                break
            commas = [found.start() for found in self._clause_end.finditer(text, position, gap_end)]
            later = position if comma else commas[0] if commas else gap_end
            if self._later_shift.search(text, later, gap_end):
                break
            if commas:
                comma = commas[-1]
                blocked |= {Role.PROBLEM} | {
                    Role(name)
                    for name, events in self._other_events.items()
                    if events.search(text, start, comma)
                }
                if any(owner.role in (Role.DRUG, Role.PROCEDURE) for owner in owners[-3:]):
                    blocked |= {Role.TEST, Role.EXAMINATION}
                start = comma
            if role not in blocked and "date" not in mention.details:
                owners.append(mention)
            position = max(position, mention.reach)
        date.give(*owners)
