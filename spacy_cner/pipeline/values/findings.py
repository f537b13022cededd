"""Giving durations, sizes, TNM and stages to the problems and sites that they describe."""

from bisect import bisect_right

from spacy_cner.pipeline.values import finding_patterns as patterns
from spacy_cner.pipeline.values import time_patterns
from spacy_cner.pipeline.values.records import Mention, Role, Value
from spacy_cner.pipeline.values.vocabulary import Vocabulary

_MAX_LIST = 12
_MAX_SENTENCE = 300
_KEYS = {"DURATION": "duration", "SIZE": "size_mm", "TNM": "tnm", "STAGE": "stage"}


class Findings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        compile = vocabulary.compile
        self._before_duration = compile(time_patterns.BEFORE_DURATION)
        self._problem_joiner = compile(time_patterns.PROBLEM_JOINER)
        self._before_size = compile(patterns.BEFORE_SIZE)
        self._after_size = compile(patterns.AFTER_SIZE)
        self._size_joiner = compile(patterns.SIZE_JOINER)
        self._before_stage = compile(patterns.BEFORE_STAGE)
        self._tumour = compile(patterns.TUMOUR)
        self._secondary = compile(patterns.SECONDARY)
        self._own_primary = compile(patterns.OWN_PRIMARY)

    def attach(self, text: str, values: list[Value], mentions: list[Mention]) -> None:
        """`values` have no owner yet. They and `mentions` are in order, and no mentions nest."""
        starts = [mention.start for mention in mentions]
        for i, value in enumerate(values):
            if not value.details:
                continue
            count = bisect_right(starts, value.start)
            earlier = mentions[max(0, count - _MAX_LIST) : count]
            following = mentions[count] if count < len(mentions) else None
            if value.label == "DURATION":
                owners = self._of_duration(text, value, earlier)
            elif value.label == "SIZE":
                neighbour = values[i + 1] if i + 1 < len(values) else None
                owners = self._of_size(text, value, earlier, following, neighbour)
            else:
                owners = self._of_stage(
                    text, value, earlier, following, values[i - 1] if i else None
                )
            key = _KEYS[value.label]
            if owners:
                value.give(*[owner for owner in owners if key not in owner.details])

    def _of_duration(self, text: str, value: Value, earlier: list[Mention]) -> list[Mention]:
        """Return the problems listed just before it: 咳嗽、咳痰3天."""
        if not earlier or earlier[-1].role is not Role.PROBLEM:
            return []
        owners = [earlier.pop()]
        end = owners[0].end
        if value.end < end or (
            end <= value.start and not self._before_duration.fullmatch(text, end, value.start)
        ):
            return []
        while (
            earlier
            and earlier[-1].role is Role.PROBLEM
            and self._problem_joiner.fullmatch(text, earlier[-1].end, owners[-1].start)
        ):
            owners.append(earlier.pop())
        return owners

    def _of_size(
        self,
        text: str,
        value: Value,
        earlier: list[Mention],
        following: Mention | None,
        neighbour: Value | None,
    ) -> list[Mention]:
        if (
            neighbour
            and neighbour.label == "SIZE"
            and self._size_joiner.fullmatch(text, value.end, neighbour.start)
        ):
            return []
        if (
            following
            and following.role is Role.PROBLEM
            and self._after_size.fullmatch(text, value.end, following.start)
        ):
            return [following]
        if not earlier:
            return []
        owner = earlier[-1]
        if owner.role not in (Role.PROBLEM, Role.SITE):
            return []
        fits = value.start < owner.end or self._before_size.fullmatch(text, owner.end, value.start)
        return [owner] if fits else []

    def _is_primary(self, text: str, mention: Mention) -> bool:
        span = text, mention.start, mention.end
        return bool(
            self._tumour.search(*span)
            and (not self._secondary.search(*span) or self._own_primary.search(*span))
        )

    def _of_stage(
        self,
        text: str,
        value: Value,
        earlier: list[Mention],
        following: Mention | None,
        previous: Value | None,
    ) -> list[Mention]:
        problems = [mention for mention in earlier if mention.role is Role.PROBLEM]
        nearest = problems[-1] if problems else None
        if nearest and value.start < nearest.end:
            return [nearest]
        touches = nearest and nearest.end == value.start
        if (
            following
            and following.role is Role.PROBLEM
            and following.start == value.end
            and not touches
        ):
            return [following]  # IV期胃癌
        if (
            previous
            and previous.label in ("TNM", "STAGE")
            and self._before_stage.fullmatch(text, previous.end, value.start)
        ):
            return list(previous.owners)
        if not nearest:
            return []
        if self._before_stage.fullmatch(text, nearest.end, value.start):
            if self._is_primary(text, nearest) or (
                value.label == "STAGE"
                and not self._secondary.search(text, nearest.start, nearest.end)
            ):
                return [nearest]
        elif value.label == "STAGE" and "分期" not in text[max(0, value.start - 4) : value.start]:
            return []
        # Further off, it belongs to the sentence's tumour, if that has only one.
        start = max(0, value.start - _MAX_SENTENCE)
        start = max(start, text.rfind("。", start, value.start))
        tumours = [
            each for each in problems if each.start >= start and self._is_primary(text, each)
        ]
        return tumours if len(tumours) == 1 else []
