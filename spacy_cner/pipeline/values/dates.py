"""Giving each date to the entities that it governs."""

from bisect import bisect_left
from itertools import pairwise

from spacy_cner.pipeline.values import time_patterns as patterns
from spacy_cner.pipeline.values.records import Mention, Role, Value
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_GAP = 200
_LOOKING = (Role.TEST, Role.EXAMINATION)
_TREATING = (Role.DRUG, Role.PROCEDURE)


class DateScopes:
    def __init__(self, vocabulary: Vocabulary) -> None:
        compile = vocabulary.compile
        self._joiner = compile(patterns.DATE_JOINER)
        self._more_dates = compile(patterns.MORE_DATES)
        self._not_governing = compile(patterns.NOT_GOVERNING)
        self._before_own = compile(patterns.BEFORE_OWN_DATE)
        self._after_own = compile(patterns.AFTER_OWN_DATE)
        self._before_row = compile(patterns.BEFORE_ROW_DATE)
        self._after_row = compile(patterns.AFTER_ROW_DATE)
        self._before_said = compile(patterns.BEFORE_SAID_DATE)
        self._after_said = compile(patterns.AFTER_SAID_DATE)
        self._reports = compile(patterns.REPORTS)
        self._after_date = compile(patterns.AFTER_DATE)
        self._clause_ends = compile(patterns.CLAUSE_ENDS)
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
                if before.reach > before.end or not self._reports.match(text, end):
                    continue
                start = end
            elif text[start : start + 1] in (",", ";", "。", ")", "\n") and not self._opens(
                text, date
            ):
                continue
            if first < last:
                self._govern(text, date, start, mentions[first:last])

    def _own_date_end(self, text: str, date: Value, mention: Mention) -> int | None:
        """Return where the date ends, if it is the own date of the entity before it."""
        if date.start < mention.end:
            return date.end
        if self._before_own.fullmatch(text, mention.reach, date.start):
            found = self._after_own.match(text, date.end)
            return found.end() if found else None
        if mention.reach > mention.end:
            before, after = self._before_row, self._after_row
        else:
            before, after = self._before_said, self._after_said
        fits = before.fullmatch(text, mention.reach, date.start) and after.match(text, date.end)
        return date.end if fits else None

    def _opens(self, text: str, date: Value) -> bool:
        """Whether a date that is followed by punctuation heads what comes after it."""
        if text[date.end] == ")":
            return text[date.end + 1 : date.end + 2] not in ",;。"
        if text[date.end] == "\n" and text[date.start - 1 : date.start] in (" ", "\t"):
            return text[date.start - 2] == ":"
        return not date.start or text[date.start - 1] in patterns.BEFORE_OPENING_DATE

    def _govern(self, text: str, date: Value, start: int, mentions: list[Mention]) -> None:
        """Give the date to the mentions that follow it, up to a change of time or of event."""
        opening = self._after_date.match(text, start)
        assert opening
        position = start = opening.end()
        comma = None  # the last one so far
        owners: list[Mention] = []
        for mention in mentions:
            end = mention.start
            if end > position and text[position:end] not in patterns.LIST_MARKS:
                if end - position > _MAX_GAP or self._shift.search(text, position, end):
                    break
                if self._sentence_end.search(text, position, end) and not (
                    owners and self._in_panel(text, owners[-1], position, mention)
                ):
                    break
                if clauses := self._clause_ends.search(text, position, end):
                    position = position if comma else clauses.start()
                    comma = clauses.end()
                if comma and self._later_shift.search(text, position, end):
                    break
            if "date" not in mention.details and (
                not comma or self._same_event(text, start, comma, owners, mention)
            ):
                owners.append(mention)
            position = max(position, mention.reach)
        date.give(*owners)

    def _in_panel(self, text: str, earlier: Mention, position: int, mention: Mention) -> bool:
        """Whether two tests have results, and little stands between them."""
        return (
            earlier.role is mention.role is Role.TEST
            and earlier.end < earlier.reach == position
            and mention.end < mention.reach
            and bool(self._within_panel.fullmatch(text, position, mention.start))
        )

    def _same_event(
        self, text: str, start: int, end: int, owners: list[Mention], mention: Mention
    ) -> bool:
        """Whether a date passes through the clauses of text[start:end] to the mention."""
        if mention.role is Role.PROBLEM:
            return False
        if owners and owners[-1].role is mention.role:  # the clauses before that one let it pass
            start = min(end, owners[-1].reach)
        elif mention.role in _LOOKING and any(each.role in _TREATING for each in owners[-3:]):
            return False
        return end - start <= _MAX_GAP and not self._other_events[mention.role].search(
            text, start, end
        )
