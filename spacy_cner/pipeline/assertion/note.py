"""A note as the assertion rules read it."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from spacy_cner.pipeline.assertion.cues import Cues
from spacy_cner.pipeline.phrases import MAX_PHRASE_LENGTH
from spacy_cner.pipeline.sections.headings import Heading
from spacy_cner.text.entity import Offsets

# Text that lacks punctuation must not be negated to its end, so a scope fades this many characters
# after its cue, or after the start of the last item of its list.
REACH = 30
# How far back a cue that follows a list looks for its first item.
LIST_REACH = 200


class Scope(NamedTuple):
    """The entities that start in text[start:end] have the assertion.

    For a cue that follows its entities, `by_end` is true, and it is those that end there.
    """

    assertion: str
    start: int
    end: int
    by_end: bool = False


class Note:
    """The clean view with its entities and headings masked, and every offset in place.

    An entity becomes `BII…`, so that the 无 of 无脑儿 is no cue; folded text has no capitals of
    its own. A heading becomes `。。。:`, so that no scope crosses it.
    """

    def __init__(
        self, text: str, entities: dict[Offsets, str], headings: list[Heading], cues: Cues
    ) -> None:
        self.unmasked = text
        self.cues = cues
        hidden = _innermost(text, entities, cues)
        self.labels = {start: entities[start, end] for start, end in hidden}
        self.text = text
        self.overwrite([(a, ":".rjust(b - a, "。")) for a, b, _ in headings if a < b])
        self.overwrite([(start, "B".ljust(end - start, "I")) for start, end in hidden])

    def overwrite(self, patches: Iterable[tuple[int, str]]) -> None:
        """Write each patch at its offset, in order. Where two overlap, the first stays."""
        pieces: list[str] = []
        text, done = self.text, 0
        for start, patch in patches:
            pieces += text[done:start], patch if start >= done else patch[done - start :]
            done = max(done, start + len(patch))
        if pieces:
            self.text = "".join(pieces) + text[done:]
            self.__dict__.pop("_reversed", None)

    @cached_property
    def _reversed(self) -> str:
        return self.text[::-1]

    def match_back(self, pattern: re.Pattern[str], at: int) -> re.Match[str] | None:
        """Match a pattern against the text before `at`, read from right to left."""
        start = len(self.text) - at
        return pattern.match(self._reversed, start, start + LIST_REACH)

    def entity_before(self, at: int) -> Offsets | None:
        """Return the entity that only fillers part from `at`."""
        if found := self.match_back(self.cues.nearest, at):
            return len(self.text) - found.end(1), len(self.text) - found.start(1)
        return None

    def list_start(self, entity_start: int) -> int:
        """Return where the unbroken list begins whose last entity starts here."""
        found = self.match_back(self.cues.rest_of_list, entity_start)
        return entity_start - len(found[0]) if found else entity_start

    def lead_end(self, at: int) -> int:
        """Return where the fillers and verbs that start at `at` end."""
        found = self.cues.lead.match(self.text, at, at + REACH)
        return found.end() if found else at

    def is_blocked(self, assertion: str, at: int) -> bool:
        """Whether the cue at `at` is cancelled by the word before it, as in 不可自行停用."""
        blocker = self.cues.blockers.get(assertion)
        return bool(blocker and self.match_back(blocker, at))


def _innermost(text: str, entities: Iterable[Offsets], cues: Cues) -> list[Offsets]:
    """Return the spans to mask, in order.

    A span that holds another is left out, since a group of sentences must not hide their cues.
    So is a span that is just a cue, as another component may mark those.
    """
    found: list[Offsets] = []
    for start, end in sorted(entities):
        if start == end or (end - start <= MAX_PHRASE_LENGTH and text[start:end] in cues.acting):
            continue
        while found and end <= found[-1][1]:
            found.pop()
        if not found or start > found[-1][0]:
            found.append((start, end))
    return found
