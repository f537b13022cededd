"""Patterns for the results that only genes and pathology stains have."""

from spacy_cner.pipeline.values.number_patterns import HAN

_METHOD = "(?:fish|ngs|pcr|ihc|22c3|sp263|sp142|28-8|e1l3n|d5f3|4b5)"
# Between a stain and a result that is then read as any test's: PD-L1(22C3) CPS=10.
QUALIFIER = rf"(?:[ (),:]{{0,3}}(?:{_METHOD}|[tc]ps|热点区域?|肿瘤细胞)){{1,3}}[ ),]{{0,2}}"

_LINK = rf"(?:[ :()]|{_METHOD}|基因|蛋白|检测|结果|[提显]?示|[均为呈有]|存在|检出|检测到){{0,8}}?"
_VARIANT = r"""(?:(?:e|ex|exon[ ]?)?\d\d?[ -]?(?:del|ins)|(?:p\.)?[a-z]\d{2,4}[a-z](?![a-z])
    |c\.\d[\d_+-]{0,12}(?:[acgt]>[acgt]|del|ins|dup))"""
_PLACE = r"第?\d\d?号?(?:外显子|密码子)|(?:外显子|exon[ ]?|e)\d\d?|胚系|体系|体细胞"
_KIND = "点|错义|无义|移码|跳跃|插入|缺失|敏感|耐药|致病性?|基因"
_DETAIL = rf"(?:(?:{_VARIANT}|{_PLACE}|{_KIND})[ ()]{{0,2}}){{0,5}}"
_CHANGE = "(?:突变|扩增|融合|重排|断裂|(?<=外显子)(?:缺失|插入))"
_ALTERATION = rf"{_DETAIL}(?:{_CHANGE}|{_VARIANT})"
_TESTED = rf"{_ALTERATION}(?:基因|检测|结果|[提显]?示|[ :为呈]){{0,4}}"
_NOT_FOUND = "(?:未见|未检出|未检测[到出]|未发现|没有|[无未])(?:明显)?"
# EGFR突变检测 and EGFR突变状态 name the question, and no answer.
_NO_ANSWER = "[ :(]?(?:检[测查]|状态|分析|情况|筛查|结果|待|与否|可能|[未无不率?]|负荷|风险|基因检)"

# The last group names the flag. An `alteration` is positive unless the text before it asks.
# `unanswered` is matched so that the 19 of 19del is never read as a number.
RESULT = rf"""(?P<link>{_LINK})(?!基因)(?:
    (?P<negative>野生型?|{_NOT_FOUND}{_DETAIL}{_CHANGE}|表达缺失|[不无]表达
        |{_TESTED}(?:阴性|\(?(?:-|阴性)\)))
  | (?P<positive>{_TESTED}(?:阳性(?!率)|\(?(?:\+|阳性)\)))
  | (?P<alteration>(?>{_ALTERATION}型?)(?!{_NO_ANSWER}))
  | (?P<unflagged>(?:{_NOT_FOUND})?缺失|(?<=\()0(?=\))
        |(?<=\()(?:血管|脉管|淋巴管|间质|肌?上皮|内皮|神经|基底)[{HAN}]{{0,4}}[+-](?=\)))
  | (?P<unanswered>{_VARIANT}|\d\d?号?(?:外显子|密码子))
)"""
ASKED = r"(?:[查测行如若]|有无|是否|排除|除外|未检出|未检测到)\Z"
