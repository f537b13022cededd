"""Patterns for dates, durations and frequencies, and for how far a date reaches."""

from spacy_cner.pipeline.values.number_patterns import (
    COUNT,
    NUMERALS,
    QUOTES,
    RATE,
    SPACE,
    TO,
    unnamed,
)

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:1[0-2]|0?[1-9])"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_HAN_MONTH = "(?:十[一二]?|[一二三四五六七八九])"
_HAN_DAY = "(?:[二三]?十[一二三四五六七八九]?|[一二三四五六七八九])"
_DASH = f"{SPACE}(?:--|[-./—]){SPACE}"
_DATE_END = r"(?:(?!\d)|(?=\d\d:\d\d))"  # exports join the time of day to the date
_NAMED_DAY = rf"""(?:{SPACE}(?:{_DAY}|{_HAN_DAY}){SPACE}[日号]
    | {_DAY}(?![\d.天次周个程月年余]|-\d))"""
_NAMED_MONTH = f"(?:{_MONTH}|{_HAN_MONTH}){SPACE}月"
_EVENT = "行|查|复查|予|给予|开始|始|起|[于在至]?[我本外当]|入院|出院|化验|血常规|随访"

FULL_DATE = rf"""(?:
    (?:{_YEAR}|(?:一九|二[〇零○o0])[〇零○o0一二三四五六七八九]{{2}}){SPACE}年
    (?:{SPACE}{_NAMED_MONTH}{_NAMED_DAY}?)?
  | {_YEAR}{_DASH}{_MONTH}{_DASH}{_DAY}{_DATE_END}日?
  | (?<!号)(?<!号[:为 ])(?<![a-z-]){_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?!\d|\.\d)
  | {_YEAR}[-./]{_MONTH}(?!\d|[-./]\d|{SPACE}(?:{RATE}|[mμun]?[gu](?![a-z])|ml|%))月?
)"""
DATE = rf"""(?:
    {FULL_DATE}
  | (?:\d\d年)?{_NAMED_MONTH}{_NAMED_DAY}
  | (?:(?<=[于自至])|(?<=[今同去次当]年)){_NAMED_MONTH}(?![前余后内多])
  | {_NAMED_MONTH}(?=份|初|底|[上中下]旬)
  # 5-26 could be a range and 5.26 a number, so what follows must be an event.
  | (?<![^,。;、于 \n]){_MONTH}[-.]{_DAY}(?:日(?![一二三两\d]次)|(?=[, ]?(?:{_EVENT})))
  | (?<![^,。;、于 \n]){_MONTH}-{_DAY}(?=[, ]{{0,2}}\Z)
)"""

DURATION_PART = rf"""
    (?: (?P<count>{COUNT}|数|几)(?P<upper>{TO}{COUNT})?[余多+]?个?(?P<half>半)?多? | 半个?多? )
    {SPACE}(?P<unit>年|月|周(?![期岁围])|星期|天|日|小时|分钟|秒钟?|(?:h|d|w|min)(?![a-z\d]))
    (?P<and_half>半(?![年月天]))?
"""
DURATION = rf"""(?<![第每于])(?!0\d|[7-9]\d年)
    (?>(?:{unnamed(DURATION_PART)}零?){{1,2}}(?:余|\+(?![\w\u4e00-\u9fff])|多(?![次发饮食尿]))?)
    (?!(?:左右)?[之以]?[前内]|[之以]后|后|尿|份|[{NUMERALS}\d]次)
"""
# 治疗3天后好转 gives the length of the course, but 服用1小时后 does not.
COURSE = f"(?:{DURATION}|(?<=疗){DURATION.replace('|[之以]后|后|', '|')})"

_PERIOD = "(?:个?小时|日|天|周|星期|个?月|晚|晨|早|(?:h|d|w)(?![a-z]))"
_TIMES_GIVEN = rf"(?:[≤<]?{COUNT}(?:(?:{TO}|次?或){COUNT})?|多|双)"
FREQUENCY_FORMS = (
    rf"""(?:每隔?(?P<every>{COUNT}(?:{TO}{COUNT})?)?|(?P<alternate>隔|双)|[一1]|(?=日)
            |(?P<weeks>[2-4两二三四])(?=周[一1]次))
        (?P<period>{_PERIOD}){SPACE}分?(?P<times>{_TIMES_GIVEN}){SPACE}次""",
    rf"""(?P<times>{_TIMES_GIVEN}{SPACE}(?=次)|[1-4](?=/[日天d周晚]))次?{SPACE}[/每]{SPACE}
        (?P<every>{COUNT})?(?P<period>{_PERIOD})""",
    rf"每隔?(?P<every>{COUNT}(?:{TO}{COUNT})?){SPACE}(?P<period>{_PERIOD})",
    r"q[ ]?(?P<every>\d\d?)[ ]?(?P<period>[hdw])",
)
_STARTS_FREQUENCY = rf"(?=[每隔双日多≤<q]|[\d{NUMERALS}][^次/]{{0,9}}[次/])"
COUNTED_FREQUENCY = f"(?:{_STARTS_FREQUENCY}(?:{'|'.join(map(unnamed, FREQUENCY_FORMS))}))"

# Several dates, or a period: nothing that follows has one date.
DATE_JOINER = r"[ ,、.;/及和与至到~—-]{0,3}于?"
MORE_DATES = r"""[ ]?(?:[、/及和至到~—-]{1,2}[ ]?\d|,\d\d?[-.]\d\d?[,、行予]|至今
    |[初底]?[之以]?[前后来]|约?为)"""
# Nor does the end of a period govern, or the date of an earlier scan, or of the last dose.
NOT_GOVERNING = r"""(?:\d[日号月]?[ ]?(?:[、及和至到~]|--)|(?:[与较同]|对比|对照|比较)[^,。;\d]{0,4}
    |[末上]次[^,。;\d]{0,6}|(?:出生|生日|入院|出院|记录)(?:日期|时间|年月)?:|生于)[ (]?\Z"""
# A date that closes its clause, as in 末次化疗2012-12-20, belongs to what stands before it.
BEFORE_OPENING_DATE = frozenset(",。;:、.!?\n\t ()[]【】于在自从至后" + QUOTES)
# Between an entity and its date in brackets.
BEFORE_OWN_DATE = rf"[{QUOTES}]?(?:检查|平扫|增强|结果|\+){{0,3}}[ :]?[(\[][^\d()]{{0,8}}"
AFTER_OWN_DATE = r"(?:[ ]\d\d?:\d\d)?[^()\d]{0,12}[)\]]"
# Between a result and the date at the end of its row, and after that date.
BEFORE_ROW_DATE = r"[ ]|(?:\t[^\t\n]{0,20}){0,4}\t"
AFTER_ROW_DATE = r"(?:[ ]?\d\d?:\d\d(?::\d\d)?)?(?:(?:\t[^\t\n\d]{0,20}){0,4}(?:\n|\Z))"
# 阑尾切除术于2017年完成, and 胸部CT 2020-3-16示.
BEFORE_SAID_DATE = "[ 于]?"
AFTER_SAID_DATE = r"[ ]?(?:完成|[提显]?示|回报|报告)"
REPORTS = r"[ ,]?(?:结果|检查)?(?:[提显]?示|回报|报告|:|见)"
AFTER_DATE = r"(?:[ ]?\d\d?:\d\d(?::\d\d)?)?[ ,:)\]\n\t]{0,3}" + (
    "(?:术后|入院后|再次?|[^,。;后术]{0,16}+术[前后](?=新?辅助|第|首|[放化]疗|复查))?"
)

LIST_MARKS = frozenset("、+ ")
CLAUSE_ENDS = r"[,;](?s:.*[,;])?"  # from the first to the last
SENTENCE_END = r"[。\n!?]"
_SHORT_DATE = r"\d\d?[-./]\d\d?(?![\d.a-zμ%×*]|[ ][a-zμ%]|[-./]\d{1,9}[a-z])"
# Words that move the story to another time. Each choice starts with a plain character, which lets
# `re` skip all others.
TIME_SHIFT = rf"""
    后(?<![餐饭先膜]后)(?![壁叶段方缘侧])|前(?<=[天日周月年余时术疗院目]前)|现(?<![发出表呈]现)
    |次(?<=[此本上末]次)|次日|翌日|既往|曾|今|昨|近[期日来\d一半]|期间|平[素时日]
    |长期|定期|规律|病史|拟|建议|计划
    |19\d\d[-./年]|20\d\d[-./年]|月(?<=\d月)|,{_SHORT_DATE}|;{_SHORT_DATE}|于{_SHORT_DATE}
"""
LATER_SHIFT = "再|又|改|换|停|继续|随访|复发|第.{1,3}[天日周次程]"
# A date does not pass from a clause with these words to an entity of this role in a later one.
OTHER_EVENTS = {
    "test": "[化放治]疗|术|予|出院|出现|始|服|方案|周期|完成",
    "examination": "[化放治]疗|术|予|出院|出现|开始|服|[入住]院|示",
    "drug": "查|示|诊|(?:[入住出]院|[入住]我|收[入住]|转入)(?![^,;]*化疗)|[出发]现|放疗|手术",
    "procedure": "查|示|诊|[入住出]院|[入住]我|收[入住]|出现|[化放治]疗",
}
# Between two results of one panel, which may stand in sentences or lines of their own.
WITHIN_PANEL = r"[^\d复前后]{0,14}"

BEFORE_DURATION = rf"""[{QUOTES})]?
    (?:病史|史|确诊|症状|不适|反复|间断|发作|已经?|有|持续|约|近|达|长达|[ :(]){{0,4}}"""
PROBLEM_JOINER = "[、及和与并]|伴有?|合并"
