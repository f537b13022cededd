"""Patterns for sizes, TNM and stages, and for what may stand between one and its owner."""

from spacy_cner.pipeline.values.number_patterns import (
    COMPARATOR,
    DECIMAL,
    QUOTES,
    SPACE,
    TIMES,
    TO,
)

MILLIMETRES = {"cm": 10, "㎝": 10, "厘米": 10, "公分": 10, "mm": 1, "㎜": 1, "毫米": 1}
LENGTH_UNIT = f"(?:{'|'.join(MILLIMETRES)})"
SIZE = rf"""(?<!\d\d/)
    {DECIMAL}(?:{SPACE}{LENGTH_UNIT}?(?:{TIMES}|{TO}){DECIMAL}){{0,5}}{SPACE}{LENGTH_UNIT}
    (?!ol|[ ]?hg|h2o|/[a-z秒小分]|汞|水柱|l)"""
DIMENSION = f"({DECIMAL}){SPACE}({LENGTH_UNIT})?"
# One length after these is a distance.
DISTANCE = r"""(?:距[^,。;]{0,14}|[肋突缘脐][上下]|[门切]齿|肛[门缘]|[腹头胸腰]围|身[高长]|进镜)
    [约为达: ]{0,3}\Z"""

_PART = "[ ,]?"
TNM = rf"""
    (?P<prefix>(?:yr|ry|[yra])?[cpu]?){SPACE}
    t(?P<t>is|[xo0a]|[1-4](?:mi|[a-d][12]?)?)(?P<multiple>\(m\))?{_PART}
    (?P<n_prefix>[cp]?)n(?P<n>[xo0+]|[1-3](?:mi|[a-c])?)(?P<nodes>\((?:sn|i[+-])\))?
    (?:{_PART}(?P<m_prefix>[cp]?)m(?P<m>[xo0]|1(?:[a-d](?![a-z]))?))?
"""

_ROMAN = "(?:iv|i{1,3}|v|[ⅱⅲⅳ])"
_SUBSTAGE = "(?:[ ]?[a-c][1-3]?)?"
STAGE = rf"""(?<![第~-])(?:
    (?:{_ROMAN}|(?<![a-z])[0-5一二三四]){_SUBSTAGE}{SPACE}期
    (?!间|待|临床|试验|研究|愈合|缝合|吻合|手术|修复|切除|重建|[/、]?甲)
  | (?:(?<=分期)|(?<=分期[:为 ])|(?<=stage[ ])|(?<=m[01x])|(?<=m[01x][ ,(]))
    {_ROMAN}{_SUBSTAGE}(?![a-z\d级度型])
)"""
STAGE_NUMERALS = {"0": "0"} | {
    form: roman
    for roman, forms in {"I": "1一", "II": "2二ⅱ", "III": "3三ⅲ", "IV": "4四ⅳ", "V": "5"}.items()
    for form in forms
}

# A scan's report describes a finding before it measures it.
_DESCRIPTION = r"""(?:边[界缘]|境界|形态|(?:其?内部?)?(?:密度|回声|信号))
    [尚欠不较稍]?(?:清[晰楚]?|规则|光[滑整]|毛糙|模糊|均匀?)"""
_APPEARANCE = r"""(?:稍?[低高等强无]|混[杂合]|软组织|异常)(?:密度|回声|信号)|纯?磨玻璃(?:密度|样)?
    |(?:部分|囊)?实性|囊性|类?圆形|不规则|[微细]?小"""
BEFORE_SIZE = rf"""[{QUOTES})]?(?:形成|影|灶|性病[变灶]|\d个|一[个枚])?(?:,{_DESCRIPTION}){{0,3}}
    [ ,(:]{{0,2}}
    (?:其?(?:肿瘤|肿块|肿物|病灶|癌灶|瘤体)|[较最]大[者的]?(?:一[个枚])?|大者)?
    (?:位于[^,。;\n]{{1,10}},)?
    (?:大小|直径|[长短]径|最大径|最大直径|最大截面|截面|范围|体积|[最较液壁]?[厚深][度处]?
    |大|约|为|达|[ :]|{COMPARATOR}){{0,5}}"""
OWN_SIZE = ("大小", "体积", "直径")
AFTER_SIZE = f"(?:大小|左右)?的?(?:{_APPEARANCE}){{0,3}}"
SIZE_JOINER = "[、及和与,](?:直径|大小|约){0,2}"
BEFORE_STAGE = rf"""(?:[ ,(:){QUOTES}]|[根治切除]{{0,2}}术后|[放化]{{1,2}}疗后|病理|临床
    |tnm|figo|ajcc|stage|分期|为|属|[低中高-]{{1,3}}分化|[iⅱⅲⅳv1-4g]{{1,3}}级){{0,8}}"""
TUMOUR = "癌|瘤|(?<![a-z])(?:ca|mt|[a-z]{1,3}c)(?![a-z])"
SECONDARY = r"转移(?:性.{0,6}|[癌瘤灶])?\Z|癌栓|癌结节"
OWN_PRIMARY = r"癌.{1,12}转移"  # 胃癌伴肝转移 is still the primary tumour
