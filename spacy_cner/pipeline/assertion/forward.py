"""How far a cue reaches into the text after it.

A walk goes from the cue over words and punctuation until one of them ends its scope. The next cue
of the same assertion takes over, so all the walks of a note take linear time.
"""

import re

from spacy_cner.pipeline.assertion.cues import Cue
from spacy_cner.pipeline.assertion.lists import Walk, is_new_field, next_item, open_list
from spacy_cner.pipeline.assertion.note import REACH, Note
from spacy_cner.pipeline.phrases import HAN

# The commonest scopes need no walk: up to a full stop or a new denial, they hold either a list of
# entities, or no entity at all.
_PLAIN_SCOPE = re.compile(
    rf"(?:(?:明显)?(?:BI{{,{REACH - 4}}}+(?:、|(?!B))){{1,20}}+|[{HAN}、]{{,{REACH}}}+)"
    r"(?=[。;]|,[无未])"
)
_CLOSERS = {"(": ")", "“": "”"}
# 36.5, h.pylori, e. coli, vit.b12
_DOT_INSIDE_NAME = re.compile(r"(?<=\d)\.\d|(?<=[a-z])\.[a-z0-9]|(?<![a-z0-9][a-z])(?<=[a-z])\.")
_TIME_OR_PERSON = "前后时间来中内期人属员"  # the last character of one


def scope_end(note: Note, assertion: str, reach: str, cue_start: int, cue_end: int) -> int:
    """Return where the scope of the cue in text[cue_start:cue_end] ends."""
    text = note.text
    if reach == "next":
        return cue_end + 1 + text.startswith((" ", "\n"), cue_end)
    if reach == "before" and (plain := _PLAIN_SCOPE.match(text, cue_end)):
        return plain.end()

    walk = Walk(note, assertion, reach, cue_start, cue_end, note.lead_end(cue_end), item=cue_end)
    at = cue_end
    while event := note.cues.words_and_punctuation.search(text, at, walk.item + REACH + 1):
        found, (here, at) = event[0], event.span()
        if found in _CLOSERS:
            closer = text.find(_CLOSERS[found], at, at + 2 * REACH)
            walk.enclosed_until = max(walk.enclosed_until, closer)
        elif found == ")":
            if here > walk.enclosed_until:  # The cue was inside the bracket.
                return here
        elif found == ":":
            if is_new_field(walk, here):
                return cue_end
            at = open_list(walk, at)
        elif found == "." and _DOT_INSIDE_NAME.match(note.unmasked, here):
            continue
        elif found in ",。、;.!\n\t ":
            if (item := next_item(walk, found, here)) is None:
                return here
            walk.item = at = item
        elif (end := _end_at_word(walk, note.cues[found], here, at)) is not None:
            return end
    return walk.item + REACH


def _end_at_word(walk: Walk, word: Cue, start: int, end: int) -> int | None:
    """Return where the listed word in text[start:end] ends the scope, or None if it does not."""
    leads = end <= walk.lead_end
    if walk.assertion == "absent":
        if "predicate" in word.roles:
            return _last_item(walk, start)
        if leads:  # 未发现患者有黄疸
            return None
        if "verb" in word.roles and not _is_denied_verb(walk, start):  # 无红肿有压痛
            return start
    if walk.assertion in word.ends or _takes_over(walk, word, start):
        return start
    if walk.reach == "object" and "object end" in word.roles and not leads:
        return None if _object_goes_on(walk, start, end) else start
    return None


def _last_item(walk: Walk, at: int) -> int:
    """Return the start of the item that a predicate makes a statement of: 无压痛、肠鸣音正常."""
    if walk.item > walk.start:
        return walk.item
    return entity[0] if (entity := walk.note.entity_before(at)) else at


def _is_denied_verb(walk: Walk, at: int) -> bool:
    """Whether only a time or a person stands between 否认 and a verb: 否认发作前有胸闷."""
    text = walk.note.text
    return walk.reach == "list" and text[at - 1] in _TIME_OR_PERSON and not walk.has_entity(at)


def _takes_over(walk: Walk, word: Cue, at: int) -> bool:
    """Whether a word opens a new scope of the same assertion. 曾 does not cut 既往 short."""
    for assertion, reach in word.forward:
        enough = reach == "sentence" if walk.reach == "sentence" else reach != "next"
        if assertion == walk.assertion and enough:
            return not walk.note.is_blocked(assertion, at)
    return False


def _object_goes_on(walk: Walk, start: int, end: int) -> bool:
    """Whether more follows 治疗 or 后: 未行抗病毒治疗及化疗, 建议三天后复查CT."""
    listed = walk.note.cues.listed
    verbs = () if walk.has_entity(start) else listed["verb"]
    return walk.note.text.startswith(("、", *listed["joiner"], *verbs), end)
