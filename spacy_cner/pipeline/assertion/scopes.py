"""How far each cue reaches, found in one pass over the text."""

import re
from dataclasses import dataclass

from spacy_cner.pipeline.assertion.cues import (
    ABSENT,
    ASSERTIONS,
    FAMILY,
    HISTORY,
    PRESENT,
    PUNCTUATION,
    Cue,
    Cues,
)
from spacy_cner.pipeline.phrases import MAX_PHRASE_LENGTH
from spacy_cner.pipeline.sections.headings import Heading
from spacy_cner.text.entity import Offsets
from spacy_cner.text.normalise import fold

# Text that lacks punctuation must not be negated to its end: a scope fades this many characters
# after its cue or its last 、 or comma.
REACH = 30
# How far back a cue that follows a list looks for its first item.
LIST_REACH = 200

_CLAUSE_ENDS = re.compile(r" *+(?:[,。;.!?、)\n”]|\"[,。;收入]|\d\d?[.、](?!\d)|\Z)")
_SPACE_BETWEEN_WORDS = re.compile(r"(?<=[\u4e00-\u9fffBI]) ++[\u4e00-\u9fffB]")
_ITEM_NUMBER = re.compile(r"(?<=[\u4e00-\u9fff ,I])(?<![第颈胸腰骶])\d\d?、(?!\d)")
# A longer entity that fills a clause, such as 左肺叩诊浊音, is a statement and no list item.
_SHORT_NAME = re.compile("BI{,3}")
_LIST_CLOSED = re.compile("[等史]")
_UNMARKED_ITEM = re.compile(r"[\u4e00-\u9fff]{2,5},")


@dataclass(slots=True)
class _Scope:
    """A cue that is acting on the text after it."""

    action: str
    start: int
    last_break: int
    opens_clause: bool


def _mask(text: str, spans: dict[Offsets, int], headings: list[Heading], cues: Cues) -> str:
    """Hide the entities, so that the 无 of 无脑儿 is no cue, and turn headings into full stops.

    Only spans that hold no other are hidden: a group of sentences must not hide their cues.
    Nor is a span that is just a cue, as another component may mark those.
    """
    innermost: list[Offsets] = []
    for start, end in sorted(spans):
        if start == end or (end - start <= MAX_PHRASE_LENGTH and text[start:end] in cues.acting):
            continue
        while innermost and end <= innermost[-1][1]:
            innermost.pop()
        if not innermost or start > innermost[-1][0]:
            innermost.append((start, end))
    stops = [(heading.start, "。" * (heading.end - heading.start)) for heading in headings]
    hidden = [(start, "B".ljust(end - start, "I")) for start, end in innermost]
    return _overwrite(_overwrite(text, stops), hidden)


def _overwrite(text: str, patches: list[tuple[int, str]]) -> str:
    """Write each patch at its offset, in order. Where two overlap, the first stays."""
    pieces: list[str] = []
    done = 0
    for start, patch in patches:
        pieces += text[done:start], patch if start >= done else patch[done - start :]
        done = max(done, start + len(patch))
    return "".join(pieces) + text[done:]


class _Sweep:
    """Reads masked text from left to right, and collects the stretches that cues govern."""

    def __init__(self, text: str, labels: dict[int, int], cues: Cues) -> None:
        self.text = text
        self.reversed = text[::-1]
        self.labels = labels
        self.cues = cues
        self.open: dict[int, _Scope] = {}
        self.clause = 0  # Where the current clause began.
        self.barrier = 0  # The last cue or break, which 史 does not reach back past.
        self.bracket = len(text)  # The last bracket that is still open.
        # (rank, from, to): an entity is governed if it starts, or for `ends` ends, in the range.
        self.starts: list[tuple[int, int, int]] = []
        self.ends: list[tuple[int, int, int]] = []

    def run(self) -> None:
        by_phrase, passive, scopes = self.cues.by_phrase, self.cues.passive, self.open
        for match in self.cues.events.finditer(self.text):
            found = match[0]
            if not scopes:  # The usual state, in which the commonest events need little work.
                if found in ",。":
                    self.clause = self.barrier = match.end()
                    continue
                if found in passive:
                    self.barrier = match.end()
                    continue
                if found == "、":
                    continue
            if len(found) == 1 and found in PUNCTUATION:
                self._punctuation(found, match.start())
            else:
                self._cue(by_phrase[found.replace(" ", "")], *match.span())
        self._end_sentence(len(self.text))

    def _close(self, rank: int, at: int) -> None:
        if scope := self.open.pop(rank, None):
            self.starts.append((rank, scope.start, min(at, scope.last_break + REACH)))

    def _extend(self, rank: int, at: int) -> None:
        if at > self.open[rank].last_break + REACH:
            self._close(rank, at)
        else:
            self.open[rank].last_break = at

    def _punctuation(self, char: str, at: int) -> None:
        text = self.text
        if char == "(":
            self.bracket = at
        elif char == ")":
            for rank in [r for r, scope in self.open.items() if scope.start > self.bracket]:
                self._close(rank, at)
            self.bracket = len(text)
        elif char == "、" and not (text[at - 1].isdigit() and self._numbers_an_item(at)):
            for rank in list(self.open):
                self._extend(rank, at)
        elif char == "," or (char == " " and _SPACE_BETWEEN_WORDS.match(text, at)):
            for rank, scope in list(self.open.items()):
                if self._crosses_comma(rank, scope, at):
                    self._extend(rank, at)
                else:
                    self._close(rank, at)
            self.clause = self.barrier = at + 1
        elif char != " " and not self._is_inside_sentence(char, at):
            self._end_sentence(at)

    def _end_sentence(self, at: int) -> None:
        for rank in list(self.open):
            self._close(rank, at)
        self.clause = self.barrier = at + 1
        self.bracket = len(self.text)

    def _numbers_an_item(self, at: int) -> bool:
        return bool(_ITEM_NUMBER.search(self.text, max(0, at - 2), at + 2))

    def _is_inside_sentence(self, char: str, at: int) -> bool:
        """A decimal point, or a line that was wrapped in the middle of a list."""
        if char == ".":
            return self.text[at - 1 : at].isdigit() and self.text[at + 1 : at + 2].isdigit()
        return char == "\n" and self.text[max(0, at - 3) : at].rstrip().endswith("、")

    def _crosses_comma(self, rank: int, scope: _Scope, at: int) -> bool:
        """Whether a comma or a space only parts the items of a list."""
        text = self.text
        if scope.action == "sentence" or text.startswith(self.cues.resumes[rank], at + 1):
            return True
        if at == scope.start and text[at] == " ":
            return True
        if at > self.bracket >= scope.start:  # 无发热(体温36℃,自测)、咳嗽
            return True
        clause = self.cues.bare_list.match(text, at + 1)
        if not clause:
            # An item that the recogniser missed must not cut 否认A,B,C short.
            return scope.action == "list" and self._is_unmarked_item(scope, at)
        if scope.action == "list":
            return True
        # 无恶心,呕吐 is a list. In 头颅无畸形,头痛 and 无畏寒、发热,咳嗽 the comma starts afresh.
        last = text.rfind("B", max(scope.start, self.clause), at)
        if last < 0 or text[at - 1] not in "BI" or not scope.opens_clause:
            return False
        if self.labels.get(last) != self.labels.get(clause.start(1)):
            return False
        alone = _SHORT_NAME.fullmatch(clause[1]) and text[last - 1] != "、"
        return bool(alone or _LIST_CLOSED.search(clause[1]))

    def _is_unmarked_item(self, scope: _Scope, at: int) -> bool:
        return self.text[at - 1] != "史" and bool(_UNMARKED_ITEM.match(self.text, at + 1))

    def _cue(self, cue: Cue, start: int, end: int) -> None:
        if self.open:
            self._end_scopes(cue, start)
        forward, backward = cue.forward, cue.backward
        if forward and backward:  # 不除外肺炎 and 肺炎不除外
            form_field = self.text[start - 1 : start] == ":" and self.text[end : end + 1] == " "
            if form_field or _CLAUSE_ENDS.match(self.text, end):
                forward = ()
            else:
                backward = ()
        for rank, action in backward:
            self._reach_back(rank, action, start)
        for rank, action in forward:
            self._reach_forward(rank, action, start, end)
        if any(cue):
            self.barrier = end

    def _end_scopes(self, cue: Cue, at: int) -> None:
        for rank in cue.ends:
            self._close(rank, at)
        denial = self.open.get(ABSENT)
        if denial is None:
            return
        if cue.verb:
            # 否认曾患有 still denies, but 无红肿有压痛 has moved on.
            lead = at - denial.start
            if lead > REACH or not self.cues.only_fillers.fullmatch(self.text, denial.start, at):
                self._close(ABSENT, at)
        elif cue.predicate:
            # In 无压痛、肠鸣音正常 the last item is a statement of its own.
            if denial.last_break > denial.start:
                at = denial.last_break
            elif entity := self._nearest(at):
                at = len(self.text) - entity.end()
            self._close(ABSENT, at)

    def _nearest(self, at: int) -> re.Match[str] | None:
        """The entity that only filler words part from `at`, as a match in the reversed text."""
        size = len(self.text)
        return self.cues.nearest.match(self.reversed, size - at, size - at + LIST_REACH)

    def _reach_back(self, rank: int, action: str, at: int) -> None:
        if action == "after" and rank in (HISTORY, FAMILY):
            self.ends.append((rank, max(self.barrier, at - REACH) + 1, at + 1))
        # A wrong denial costs more, so it needs an unbroken list: 腺癌ER(-) denies no cancer.
        elif entity := self._nearest(at):
            size = len(self.text)
            first = size - entity.start(1)
            if action == "after":
                rest = self.cues.rest_of_list.match(self.reversed, entity.end(), entity.endpos)
                first = size - (rest or entity).end() + 1
            self.ends.append((rank, first, at + 1))

    def _reach_forward(self, rank: int, action: str, start: int, end: int) -> None:
        if action == "next":
            self.starts.append((rank, end, end + 1))
            return
        if rank in self.open and self.open[rank].action == "sentence":
            self._extend(rank, start)
            if rank in self.open:
                return
        self._close(rank, start)
        lead = self.text[max(self.clause, start - 4) : start]
        opens_clause = len(lead) < 4 and "B" not in lead
        self.open[rank] = _Scope(action, end, end, opens_clause)


def _paint(stretches: list[tuple[int, int, int]], size: int) -> bytearray:
    """The highest rank that covers each offset."""
    ranks = bytearray(size + 1)
    for rank, start, end in sorted(stretches):
        ranks[start:end] = rank.to_bytes() * (end - start)
    return ranks


def assertions_of(
    text: str,
    spans: dict[Offsets, int],
    sections: list[str | None],
    headings: list[Heading],
    cues: Cues,
) -> list[str]:
    """The assertion of each span of folded `text`, given its label and its section."""
    labels = {start: label for (start, _), label in spans.items()}
    sweep = _Sweep(_mask(text, spans, headings, cues), labels, cues)
    sweep.run()
    by_start, by_end = _paint(sweep.starts, len(text)), _paint(sweep.ends, len(text))
    by_section = {
        name: cues.by_section.get(fold(name).replace(" ", ""), PRESENT) if name else PRESENT
        for name in set(sections)
    }
    found = []
    for (start, end), section in zip(spans, sections, strict=True):
        rank = max(by_start[start], by_end[end], by_section[section])
        if text[end - 1] in cues.last_of_endings:
            own = (r for r, phrases in cues.endings if text.endswith(phrases, start + 1, end))
            rank = max(rank, next(own, PRESENT))
        found.append(ASSERTIONS[rank])
    return found
