"""Where a section ends before the next listed heading.

A section of past history changes the assertion of all that it holds, so less is needed to end one.
"""

import re
from collections.abc import Container

from spacy_cner.pipeline.phrases import HAN

ALLERGIES = "过敏史"
PAST = ("既往史", "家族史", "个人史", "婚育史")

_NUMBER = r"(?:\(?(?:\d\d?|[一二三四五六七八九十])[.、)] ?)"
_DATE = r"(?:\d\d){1,2} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?日?|\d\d?月\d\d?日"
_NOTE_TITLE = rf"[{HAN} ]{{,16}}(?:记录|查房|小结|同意书|病程)"

# Each pattern starts at a break, and its first group is where the next part of the note begins.
_NEW_PART = re.compile(
    rf"\n ?(【[{HAN} ]{{2,12}}】"
    rf"|(?:{_DATE})[\d :,t]{{,12}}{_NOTE_TITLE}"
    rf"|[{HAN}]{{,10}}(?:记录|小结|同意书)(?=:|\n)"
    rf"|[{HAN}]{{2,6}}(?:名称|意见|签名):)"
)
_PRESENT_STAY = re.compile(
    rf"[\n。] ?({_NUMBER}?(?:患者|患儿)?"
    r"(?:入院[后时当以]|入科后|[本此这]次|今[日天晨]|昨[日天晚夜]|缘于|术后第)"
    rf"|(?:{_DATE})(?:[ ,t]?\d\d?:\d\d|\n))"
)
_TITLE = re.compile(
    rf"[\n。] ?({_NUMBER}?(?P<title>[{HAN}a-z]{{2,8}})"
    r"(?: ?:|(?<=所见|结果|经过|检查|评估|报告)\n))"
)
# Titles that belong inside a history: a kind of history, a disease, a relative, a lead-in, or a
# name that is followed by its answer or its duration.
_SUBHEADING = re.compile(
    r"[史病症炎癌瘤核喘伤敏术血压梗中风石肿疡为有是下他它过][ :]"
    r"|系统|既往|过去|以往|曾|否认|家[族庭中]"
    r"|[父母兄弟姐妹爷奶叔伯舅姑姨]|[儿长次]子|子女|女儿|配偶|外[公婆]|亲属|健康|接种|用药|服药|肝:"
    r"|: ?(?:[无否有是□☐☑]|不详|[\d一二两三四五六七八九十半数多]+[余多个+]*[年月]|确诊)"
)
_FREE_TITLES = ("个人史", "婚育史")  # Any word may be a subheading there: 职业, 初潮年龄.

_ITEM = re.compile(r"[\n 。;:](\d\d?)[、.](?!\d)")
_OWN_NUMBER = re.compile(r"(?<![\d.])(\d\d?)[、.,] ?\Z")

_NO_ALLERGY = re.compile(r"\s?(?:无|否认|不详|未)[^,。;\n\t ]*+")
_NUMBERED_LIST = re.compile(rf"\s?{_NUMBER}")
_OTHER_TOPIC = "现|目前|长期|平时|平素|既往|否认|改|换|予|给予|口服|服用|继续|拟|建议"
_ALLERGIES_PAUSE = re.compile(rf"[。;\t]|(?<![、,])\n|[, ](?={_OTHER_TOPIC})")
_ALLERGEN = re.compile(
    rf"\n?(?!{_OTHER_TOPIC})(?:[{HAN}a-z、()•·-]{{1,16}}(?:[。;\n]|\Z)|过敏|[药食]物:|其[他它]:)"
)


def early_end(
    text: str, name: str, start: int, body: int, limit: int, switched_off: Container[str]
) -> int | None:
    """Return where a section ends, if that is before `limit`.

    Its heading is text[start:body]. `switched_off` holds the titles that the user has switched off.
    """
    ends = [_next_item(text, start, body, limit), _first(_NEW_PART, text, body, limit)]
    if name == ALLERGIES:
        ends.append(_end_of_allergies(text, body, limit))
    elif name in PAST or name == "鉴别诊断":
        ends.append(_first(_PRESENT_STAY, text, body, limit))
    if name in PAST and name not in _FREE_TITLES:
        ends.append(_unlisted_title(text, body, limit, switched_off))
    return min((end for end in ends if end is not None), default=None)


def _first(pattern: re.Pattern[str], text: str, start: int, limit: int) -> int | None:
    found = pattern.search(text, start, limit)
    return found.start(1) if found else None


def _next_item(text: str, start: int, body: int, limit: int) -> int | None:
    """Return where item n + 1 begins, for a heading that is item n and has no list of its own."""
    own = _OWN_NUMBER.search(text, max(0, start - 4), start)
    if own and (item := _ITEM.search(text, body - 1, limit)):
        return item.start(1) if int(item[1]) == int(own[1]) + 1 else None
    return None


def _unlisted_title(text: str, body: int, limit: int, switched_off: Container[str]) -> int | None:
    for found in _TITLE.finditer(text, body, limit):
        if found["title"] not in switched_off and not _SUBHEADING.search(
            text, found.start("title"), found.end() + 6
        ):
            return found.start(1)
    return None


def _end_of_allergies(text: str, body: int, limit: int) -> int | None:
    """过敏史 is one statement or one list, and is usually followed by other history."""
    if denial := _NO_ALLERGY.match(text, body, limit):
        return denial.end()
    numbered = _NUMBERED_LIST.match(text, body)
    for pause in _ALLERGIES_PAUSE.finditer(text, body + 1, limit):
        at = pause.end()
        goes_on = _ALLERGEN.match(text, at, limit) or (numbered and _NUMBERED_LIST.match(text, at))
        if pause[0] == "\t" or not goes_on:
            return at
    return None
