"""Patterns for test results."""

from spacy_cner.pipeline.values.number_patterns import (
    COMPARATOR,
    DECIMAL,
    HAN,
    JOINED_DATE,
    JOINED_NUMBER,
    NUMBER,
    NUMBER_END,
    QUOTES,
    RATE,
    SLASH,
    SPACE,
    TIMES,
    TO,
    unnamed,
)
from spacy_cner.pipeline.values.time_patterns import FULL_DATE

_PER = f"(?:{SPACE}{SLASH}{SPACE}<<per>>)"
UNIT = rf"(?:<<unit>>(?:{_PER}{{1,2}}|(?![a-z/])|(?<![a-z])|(?=/\d))|{_PER})"
UNIT_PARTS = f"(?P<head><<unit>>)?(?P<rest>{_PER}{{0,2}})"
# A superscript is folded to a digit, so 109 after a times sign is 10^9.
POWER = rf"""(?:
    (?:{TIMES}10{SPACE}(?:\^/?|\*\*?|[e~∧ˆ]\+?)?|[ ]?10(?:\^|\*\*?|e)|e\+?)\d\d?(?!\d)
  | [ ]10~?(?:9|12)(?=/l)
)"""
EXPONENT = r"(?:10\D{0,3}|e\+?)(?P<exponent>\d\d?)"
_SCALE = rf"(?:{POWER}(?:{SPACE}{UNIT})?|(?![ ]l(?![a-z/])){SPACE}{UNIT})"

_COUNTED = r"""个(?!/)|[次天日月年周度级项型号时点岁分程期种类例袋片支组床]|小时|疗程
    |[余多]个?[天日月年周]|(?:h|d|w|min)(?![a-z])"""
# A number with no unit is a result only if it is nothing else.
_BARE_END = rf"""{NUMBER_END}(?![-~^*×]\d|:|\+|[ ]?[*×]|\)[ :]?[<>]?\d{{1,9}}(?:\.\d|[ ]?{RATE})
        |,\d\d?[ ]?(?:{RATE}|%)|[ ]{DECIMAL}{SPACE}{RATE})
    (?:(?<=\.\d)|(?<=\.\d\d)|(?<=\.\d\d\d)|(?!{_COUNTED}))(?![天月年]|小时)"""
MEASURE = rf"""
    (?P<comparator>{COMPARATOR})?{SPACE}(?!{FULL_DATE}(?![ \t]?{RATE}))
    (?:
        (?P<ratio>1:\d{{1,5}}(?![\d.])
          | \d{{2,3}}(?:{TO}\d{{2,3}})?{SPACE}{SLASH}{SPACE}(?:\d{{2,3}}(?:{TO}\d{{2,3}})?|\?)
            (?={SPACE}(?:mm/?hg|毫米汞柱)))
      | (?P<number>-?(?!0\d){JOINED_NUMBER})
        (?P<more>[+余多](?=[a-zμ%次毫微])|(?<=\d\d)[+余](?![^,。;、]))?
        (?P<upper>(?:%|{RATE}(?=[-~]))?{TO}(?!{JOINED_DATE}){DECIMAL})?
    )
    (?:(?P<scale>{_SCALE})|{_BARE_END})
"""
_MEASURE = unnamed(MEASURE)
# With no test before it, only a count or a concentration is known to be a result.
LONE_RESULT = rf"""(?<!ca)(?<!-){NUMBER}(?:{TO}{DECIMAL})?
    (?:{POWER}{SPACE}{UNIT}|{SPACE}<<unit>>{SPACE}/{SPACE}(?:[dmμu]?l|毫?升)|{SPACE}mm/?hg)"""
LONE_PRESSURE = rf"\d{{2,3}}/\d{{2,3}}{SPACE}mm/?hg"

# Verdicts: what the note itself says of a result, in words or signs.
_DEGREE = "(?:弱|强|中等?|局灶|灶性?|灶状|部分|少量|少数|个别|散在|弥漫性?|小灶|细胞|胞?[核浆膜质])"
FLAGS = {
    "positive": rf"{_DEGREE}{{0,3}}(?:阳性(?![率对细指])|[1-4]\+|\+{{1,4}}|\+[1-4])",
    "negative": r"阴性(?!对)|转阴|未检出|[-—–]",
    "high": r"↑{1,3}|[偏升增稍略较过]高|增多|高于正常值?|高(?=[,。;、)\t\n]|\Z)|h",
    "low": r"↓{1,3}|[偏降减稍略较过]低|减少|低下|低于正常值?|低(?=[,。;、)\t\n]|\Z)|l",
    "normal": r"(?:大致|基本)?正常"
    r"(?![值上下高低参<>≤≥]|(?:范围|[:为]){1,2}[<>≤≥\d]|\d[\d.]{0,6}[-~])"
    "|(?:未见|未发现|无)(?:明显)?异常",
}
_GRADE = r"(?:[1-4]\+|\+{1,4}|[-±])"
_SIGN = rf"""(?:{_GRADE}[~/至-]{_GRADE}|\+-|±|{_DEGREE}{{0,3}}(?:[1-4]\+|\+[1-4](?![\d.])|\+{{1,4}})
    |[-—–])(?:(?![\d+-]|[ ]?\d{{1,9}}\.\d|[ ]\d{{1,9}}{SPACE}{RATE})|{JOINED_DATE})"""
_WORD = rf"""(?:{_DEGREE}{{0,3}}阳性(?![率对细指])|可疑阳性|阴性(?!对)
    |转阴(?!性)|未检出|↑{{1,3}}|↓{{1,3}}
    |(?:[偏升增稍略较过]高|[偏降减稍略较过]低|增多|减少|低下)
     (?![至到了于]|约?{DECIMAL}{SPACE}[a-z%])
    |[高低]于正常值?|(?<!最)[高低](?=[,。;、)\t\n]|\Z)|{FLAGS["normal"]})"""
# + also joins the names of a list, and - those of a compound.
_VERDICT = rf"""(?:{_WORD}|(?<=[(:\t]){_SIGN}|{_SIGN}(?![a-z{HAN}])
    |(?=\+\+|\d\+){_SIGN}|(?<![a-z\d])[ab]{{1,2}}型|o型)"""

# What may stand between a test's name and its result.
CHANGED = "(?:[上下回]?[升降][高低]?|[增减][高低加少长]?|回落|恢复)[至到为达]"
_LINK = rf"""(?:
    [ \t:=(){QUOTES}\[\]【】%\#]|(?<=:)[\n,]|,(?=:|最[高低]|结果)
  | 计数|总数|数值?|值|浓度|水平|定[量性]|测定|检[测查验]|试验|含?量|结果|回报|[提显]?示|表达|染色
  | 百分[比率数]|比[率例值]|绝对[值数]|阳性(?:率|细胞数?|指数)|(?:增殖|标记)?指数|复查
  | {CHANGED}|[为是呈达至在于可均仍已曾则由从约近]|大约|最[高低]时?|高达|低[至达]
  | 波动|维持|控制|恢复|(?<=[由从])(?:术|[化放治]疗)前的?
  | 异常(?=[升增降减])|明显|显著|[轻中重]度|稍|略|处于|持续|进行性|一过性|逐渐|开始|继续|指标
  | [iⅱⅲⅳv1-4]{{1,3}}[度°]|转(?=[阴阳为])
  | \([^()\n]{{1,20}}\)|(?<=\t)[a-z][a-z\d%\#-]{{0,9}}(?=\t)|{FULL_DATE}
)"""
_NOT_REFERENCE = (
    rf"(?!{DECIMAL}{TO}{DECIMAL}{SPACE}(?:{RATE})?(?:\)[ :\t]?|\t){DECIMAL}(?![\d.]|{TO}))"
)
_REFERENCE = rf"""(?:(?:参考|正常)(?:值|范围|区间){{0,2}}[:为 ]?)?
    (?!{FULL_DATE})(?:{DECIMAL}{TO}|{COMPARATOR}{SPACE}){DECIMAL}{NUMBER_END}
    (?![-.]\d|[ ]?[{HAN}]|[ ]?(?!{RATE})[a-z]{{2}})(?:{POWER}?{SPACE}(?:{RATE}|/l|%))?"""
# Each of these ends in a group named `measure` or `verdict`, if it has one.
RESULT = rf"""
    (?P<link>(?:{_LINK}|(?<=\t){_REFERENCE}(?=\t)){{0,10}}?)
    (?:(?P<respectively>(?:分别|依次)[为是达]?[: ]?))?
    (?:(?P<verdict>{_VERDICT})|{_NOT_REFERENCE}(?P<measure>{_MEASURE}))
"""
UNIT_IN_HEADING = rf"[(\t](?P<scale>[×x*]?10[\^*e]?\d\d?/l|<<unit>>{_PER}{{0,2}})[)\t]"
# An ion's charge, which a recogniser may leave out of its name.
CHARGE = r"(?:(?<=na)|(?<=k)|(?<=ca)|(?<=mg)|(?<=cl)|(?<=hco3))(?:2?\+{1,2}|-)(?=[ :]?\d)"
CHANGE = rf"""{SPACE}(?:逐渐|迅速|明显)?(?:{CHANGED}|→|-{{1,2}}>){SPACE}
    (?:(?:术|[化放治]疗)后的?)?约?(?P<measure>{_MEASURE})"""
NEXT_RESULT = rf"""{SPACE}(?P<separator>[、,和及与\t;]|{SLASH}){SPACE}
    (?:(?P<verdict>{_WORD})|(?P<measure>{_MEASURE}))"""
MEASURE_AFTER_VERDICT = rf"""(?:[ ,(:)]|(?<=[+性])约|,约|最[高低]时?|可?达|为|阳性率约?|\(约){{0,4}}
    (?P<measure>{_MEASURE})"""
AFTER_MEASURE = rf"""(?![、。;])(?:
    左右|之间|以[上下内]
  | (?:[ \t(\[]{{1,3}}|,(?=参考|正常)){_REFERENCE}[)\]]?
  | [ \t,(]{{0,3}}(?:明显|显著|轻度)?
    (?P<verdict>{_WORD}(?:(?<=[↑↓])|(?![{HAN}]))|(?<=[\t(])[hl](?![^\t\n)])
      |(?<=[ ])[hl](?![^\t\n,;。])|(?:(?<=[(%])|(?<=%[ ,])){_SIGN}(?![a-z]))
  | (?:\t{{1,2}}|[ ]?\(|(?<=[↑↓h])[ ])(?P<unit>{_SCALE}|10~?(?:9|12)/l)(?:\)|(?![^ \t\n(,。;]))
)"""
# 血糖、肝肾功能均正常, where the later names need not be entities.
NORMAL_LIST = rf"""(?:[、及和][^、及和,。;:()\n\d查见无示行予]{{1,10}}?){{1,8}}?(?:结果|检查|等)?均?
    (?P<verdict>{FLAGS["normal"]})"""

TEST_JOINER = r"[\t +]|[ ]?(?:[、,/及和与]{1,2}|以及)[ ]?"
LOOSE_JOINERS = (",", " ", "\t")  # these may also end a clause
# The names of a list need not all be entities, so they are counted by their separators.
SEPARATOR = "[、,/及和与]+"
NAMES_BEFORE = r"[、及和与][^,。;:\n]{0,60}\Z"
NAMES_AFTER = r"(?:[、及和与][^、及和与,。;:\n]{1,16}?){1,12}?(?=分别|依次)"
NUMBERING = r"[.、)]\D"
STARTS_NAME = rf"[.、)-]?[a-zα-ω{HAN}]"
INSIDE_NUMBER = r"(?<=\d)\.?\d"
DENIED = r"(?:无|未见|未出现|未发现|否认|没有|预防|防止|避免|警惕)(?:明显)?\Z"
VALUE_IN_NAME = (
    rf"(?<=[ :({HAN}])(?:[<>≤≥]|\d|(?<=\()[+-])|[<>≤≥]|(?<![a-z\d])[弱强]?[阴阳]性|[阴阳]性"
)
# Names that end in digits, and so may be followed at once by their result's.
NUMBERED_NAME = r"(?:125|19-?9|15-?3|72-?4|242|ca-?50|21-?1|67|b12|[tc][34]|o[23]|he-?4)\Z"
MAY_BE_NEGATIVE = r"be|碱|[tz]值"
# HER2 is scored, and 1+ and 2+ do not mean positive.
SCORED_NAME = r"her-?2|erb-?b-?2"
SCORES = ("1+", "2+", "+1", "+2", "++")
