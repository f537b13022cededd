"""How far a cue reaches into the text before it."""

import re

from spacy_cner.pipeline.assertion.note import REACH, Note, Scope
from spacy_cner.pipeline.phrases import HAN
from spacy_cner.text.entity import Offsets

# These may follow words that are no entities: 高血压十年病史, 青霉素及海鲜过敏.
_WHOLE_CLAUSE = ("history", "family", "allergy")
# Systems wrap at more characters than this, so the break after a shorter line was meant.
_SHORTEST_WRAP = 12

_CLAUSE_ENDS = re.compile(
    r" ?(?:[,。;.!?、()”\t]|\"[,。;收入]|\d\d?[.、](?!\d)|\Z"
    r"|[\d半数一两二三四五六七八九十]{1,3}[余多个]{,2}[年月周天日])"
)
# These read the text reversed.
_CLAUSE = re.compile(rf"病?[ \n]?(?:[^,。;.!\n\t ]|\.(?=\d)| (?![{HAN}BI])){{,{REACH}}}")
_ALLERGENS = re.compile(r"(?:,[^,。;.!\n\t 对]{1,8}){1,4}对")
_LAST_ENTITY = re.compile(rf"[^。;!\nBI]{{,{REACH}}}+(I*+B)")


def looks_back(note: Note, start: int, end: int, denies: bool) -> bool:
    """Whether a cue that can act both ways follows its entities: 肺炎不除外, not 不除外肺炎."""
    text = note.text
    if _CLAUSE_ENDS.match(text, end):
        return True
    if text[end] not in " \n":
        return False
    short_line = start < _SHORTEST_WRAP or "\n" in text[start - _SHORTEST_WRAP : start]
    if text[end] == "\n" and short_line and note.entity_before(start):
        return True
    # 肝囊肿可能 子宫肌瘤; but 咳嗽 无 发热 has spaces between words, and 双下肢无\n水肿 is wrapped.
    may_lead = denies or text[start - 1 : start] not in ("B", "I")
    return not (may_lead and text.startswith("B", note.lead_end(end)))


def scope_before(note: Note, assertion: str, reach: str, at: int) -> Scope | None:
    """Return the scope of the cue that starts at `at`."""
    if reach == "after" and assertion in _WHOLE_CLAUSE:
        start = _clause_start(note, assertion, at)
        if assertion == "allergy" and note.is_blocked(assertion, start):  # 预防紫杉醇过敏
            return None
        return Scope(assertion, start, at, by_end=True)
    entity = _earlier_entity(note, assertion, at) if reach == "earlier" else note.entity_before(at)
    if assertion == "possible":
        return _doubted(note, reach, at, entity)
    if not entity:
        return None
    # A wrong denial costs more than a missed one, so the list must be unbroken.
    start = entity[1] - 1 if reach == "previous" else note.list_start(entity[0])
    # 肝脾未触及 and 因疼痛未查 deny something else.
    if note.text.startswith("未", at) and assertion == "absent":
        is_body_part = note.labels.get(entity[0]) == "ANATOMY"
        if is_body_part or note.text.endswith("因", 0, start):
            return None
    return Scope(assertion, start, at, by_end=True)


def _doubted(note: Note, reach: str, at: int, entity: Offsets | None) -> Scope | None:
    """A doubt covers all of a compound diagnosis: 肿瘤复发可能, 结肠癌伴不全肠梗阻?"""
    start = at
    if entity:
        start = entity[0] if reach == "previous" else note.list_start(entity[0])
    if more := note.match_back(note.cues.compound, start):
        start -= len(more[0])
    return Scope("possible", start, at, by_end=True) if start < at else None


def _earlier_entity(note: Note, assertion: str, at: int) -> Offsets | None:
    """Return the last entity that can have the assertion: 口服|阿司匹林|,因黑便停药."""
    limit = at - REACH
    while at > limit and (found := note.match_back(_LAST_ENTITY, at)):
        at -= len(found[0])
        if assertion not in note.cues.assertions_listing("never", note.labels.get(at)):
            return at, at + len(found[1])
    return None


def _clause_start(note: Note, assertion: str, at: int) -> int:
    """Return the end of the last punctuation, cue or verb before `at`."""
    clause = note.match_back(_CLAUSE, at)
    start = at - len(clause[0]) if clause else at
    if assertion == "allergy" and (more := note.match_back(_ALLERGENS, start)):  # 对A,B过敏
        start -= len(more[0])
    words = note.cues.words.finditer(note.text, start, at)
    return max((word.end() for word in words if note.cues[word[0]].is_barrier), default=start)
