"""Whether punctuation ends a cue's scope, or only parts the items of the list that it governs."""

import re
from dataclasses import dataclass

from spacy_cner.pipeline.assertion.note import Note
from spacy_cner.pipeline.phrases import HAN

_ITEM_MARK = re.compile(r"[ \n]?(\(?\d\d?[.、)](?!\d)|\d\d?[.、](?=\d型)|[-*•·●◆])?")
_ITEM_NUMBER = re.compile(rf"(?<=[{HAN} ,I])(?<![第颈胸腰骶])\d\d?、(?!\d)")
_ANNOUNCES_LIST = re.compile("[以如]下|下[列述]")
_OPENS_CLAUSE = re.compile(r"[^B]{,3}?(?:[,。;.!\n\t ]|\Z)")  # reversed

# A longer entity that fills a clause, such as 左肺叩诊浊音, is a statement and no list item.
_SHORT_ENTITY = re.compile("BI{,3}")
_LIST_ENDING = re.compile("[等史]|及(?!.*、)")
# These allow for items that the recogniser missed.
_LONGEST_NAME = 6
_NAME = re.compile(rf"[{HAN}]{{2,5}}[,\n]")
_NAMES = re.compile(
    rf"(?!感)(?:[{HAN}BI]{{2,{_LONGEST_NAME}}}[、及和]){{1,9}}[{HAN}BI]{{2,7}}?"
    r"(?:等(?:不适|症状)?|史)(?=[,。;\n否无]|\Z)"
)


@dataclass(slots=True)
class Walk:
    """A cue, and what is known of its scope so far."""

    note: Note
    assertion: str
    reach: str
    cue_start: int
    start: int  # the end of the cue
    lead_end: int  # the end of the fillers after it: 否认|近期有|发热
    item: int  # where the current item of the list began
    enclosed_until: int = -1  # the end of the last bracket or quotation that opened
    after_colon: bool = False  # whether a colon introduced the list
    numbered: bool = False

    def has_entity(self, at: int) -> bool:
        """Whether the current item holds an entity before `at`."""
        return "B" in self.note.text[self.item : at]


def is_new_field(walk: Walk, at: int) -> bool:
    """Whether the colon at `at` ends a title that stands apart from the cue: 可能 超声所见:"""
    text = walk.note.text
    if not walk.item <= walk.lead_end < at or text[walk.start] not in " \n":
        return False
    return not walk.has_entity(at) and not _ANNOUNCES_LIST.search(text, walk.start, at)


def open_list(walk: Walk, at: int) -> int:
    """Record whether the colon before `at` introduces a list, and return where to go on."""
    text = walk.note.text
    if walk.item > walk.start:
        return at
    if not walk.has_entity(at) or _ANNOUNCES_LIST.search(text, walk.start, at):
        mark = _ITEM_MARK.match(text, at)
        assert mark is not None  # Every part of the pattern is optional.
        walk.after_colon, walk.numbered = True, bool(mark[1])
        walk.item = at = mark.end()
    return at


def next_item(walk: Walk, mark: str, at: int) -> int | None:
    """Return where the next item begins, or None if the punctuation at `at` ends the scope."""
    text = walk.note.text
    follows_digit = mark in ".、" and text[at - 1].isdigit()
    if walk.numbered:
        if (following := _ITEM_MARK.match(text, at + 1)) and following[1]:
            return following.end()
        if follows_digit:
            return at + 1
    match mark:
        case "、":
            goes_on = not (follows_digit and _ITEM_NUMBER.search(text, at - 2, at + 2))
        case " " if at < walk.lead_end:
            goes_on = True
        case "," | " " | "\t":
            goes_on = _crosses_comma(walk, at)
        case "\n":
            goes_on = _is_wrap(walk, at) or _continues_after_colon(walk, at)
        case ";":
            goes_on = _continues_after_colon(walk, at)
        case _:
            goes_on = False
    return at + 1 if goes_on else None


def _is_wrap(walk: Walk, at: int) -> bool:
    """Whether the words show that a line break only wraps the sentence."""
    text = walk.note.text
    if at < walk.lead_end:  # 无\n发热, unless the cue is an answer, as in 吸烟史 无\n
        return walk.cue_start == 0 or text[walk.cue_start - 1] not in "史: \t\n"
    joiners = ("、", ",", *walk.note.cues.listed["joiner"])
    return text.endswith(joiners, 0, at) or text.startswith(joiners, at + 1)


def _continues_after_colon(walk: Walk, at: int) -> bool:
    """Whether another item follows, in a list such as 否认以下疾病:A;B."""
    if not walk.after_colon:
        return False
    note = walk.note
    if clause := note.cues.bare_list.match(note.text, at + 1):
        return not walk.has_entity(at) or _same_label(walk, at, clause)
    return bool(_NAME.match(note.text, at + 1))


def _crosses_comma(walk: Walk, at: int) -> bool:
    """Whether a comma, a space or a tab only parts the items of a list."""
    note, text = walk.note, walk.note.text
    if walk.reach == "sentence" or at < walk.enclosed_until:
        return True
    if text.startswith(note.cues.listed[f"{walk.assertion} resume"], at + 1):
        return True
    clause = note.cues.bare_list.match(text, at + 1)
    if at == walk.start or (clause and _is_described(note, clause.end())):
        return False
    if walk.reach == "list":  # 否认A,B,C病史
        unmarked = text[at - 1] != "史" and (_NAME.match(text, at + 1) or _names_follow(walk, at))
        return bool(clause or unmarked)
    if clause and _continues_after_colon(walk, at):
        return True
    if not note.match_back(_OPENS_CLAUSE, walk.cue_start):  # 头颅无畸形,头痛
        return False
    if not clause or text[at - 1] not in "BI":
        return walk.assertion == "absent" and _names_follow(walk, at)
    # 无恶心,呕吐 is a list. In 无畏寒、发热,咳嗽 the comma starts afresh.
    alone = _SHORT_ENTITY.fullmatch(clause[1]) and text[walk.item - 1] != "、"
    return _same_label(walk, at, clause) and bool(alone or _LIST_ENDING.search(clause[1]))


def _same_label(walk: Walk, at: int, clause: re.Match[str]) -> bool:
    """Whether the last entity before `at` has the label of the clause's first."""
    labels = walk.note.labels
    return labels.get(walk.note.text.rfind("B", walk.item, at)) == labels.get(clause.start(1))


def _names_follow(walk: Walk, at: int) -> bool:
    """Whether a short item is followed by a list of short names that 等 or 史 closes."""
    starts_afresh = walk.note.lead_end(at + 1) > at + 1 or at - walk.item > _LONGEST_NAME
    return not starts_afresh and bool(_NAMES.match(walk.note.text, at + 1))


def _is_described(note: Note, at: int) -> bool:
    """Whether the clause that ends at `at` is followed by its details: 腹泻,每日10次."""
    text = note.text
    is_count = text[at + 1 : at + 2].isdigit() and "次" in text[at : at + 8]
    return text.startswith(",", at) and (
        is_count or text.startswith(note.cues.listed["description"], at + 1)
    )
