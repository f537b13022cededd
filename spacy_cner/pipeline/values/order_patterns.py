"""Patterns for what a note says of a drug: its dose, route, frequency and course."""

from spacy_cner.pipeline.values.number_patterns import (
    COMPARATOR,
    DECIMAL,
    HAN,
    NUMBER,
    NUMBER_END,
    NUMERALS,
    QUOTES,
    SPACE,
    TIMES,
    TO,
    unnamed,
)
from spacy_cner.pipeline.values.time_patterns import COUNTED_FREQUENCY, COURSE

# Exports run abbreviations together: 1500mgpobidd1-14.
_WORD_END = r"""(?:(?<![a-z])|(?![a-z])|(?<=mg)(?!d?l)
    |(?=[dxq]\d|i[vmhp]|po|[btq]id|q[dnwmo]|civ|st|prn))"""
_DOSE_PER = rf"""(?:{SPACE}[/·.*]{SPACE}\(?|每(?=[千公平]))(?!d\d(?![·.]))<<per>>
    (?:-1|(?<=kg)1)?{_WORD_END}"""
DOSE = rf"""
    (?P<number>1/[24](?=[片粒支袋包\#])|{NUMBER}|[{NUMERALS}]{{1,4}}|半)
    (?P<upper>(?:<<dose_unit>>(?=[-~]))?{TO}{DECIMAL})?{SPACE}(?P<myriad>万|w(?=i?u))?{SPACE}
    (?P<unit><<dose_unit>>)(?!{SPACE}/{SPACE}(?:[dmμu]?l|毫?升|mol|mmol)){_WORD_END}
    (?P<half>半)?(?:/次)?(?P<rest>(?:{_DOSE_PER}){{0,2}})(?!/(?:m|kg))
"""
PER = "<<per>>"
ROUTE = rf"""(?:<<route>>
    (?![液用剂器港性]|[期度级型段]|[ ]?[abc]期|(?<=po)2|(?<=ivd)\d){_WORD_END}
    |(?:皮下|静脉)(?=[{HAN}]{{0,5}}(?:注射|[输滴]注)))"""
# These are routes only before a drug, or before a word such as 注射.
BARE_ROUTES = {"皮下": "subcutaneous", "静脉": "intravenous", "服": "oral"}
FREQUENCY = rf"(?:{COUNTED_FREQUENCY}|<<frequency>>(?!段|-t){_WORD_END})"

_DAYS = r"""(?:d|第)[ ]?\d\d?(?:[ ]?[-~,、.至][ ]?d?\d\d?(?![\d.]|[mμ]?g|次|/)){0,6}
    [天日]?(?:/w)?"""
# A dose in grams is often written with no unit. A small whole number is part of a name.
_BARE_DOSE = rf"""(?:\d\d?\.\d{{1,3}}{NUMBER_END}(?![-~%×*/\d]|[ ]?[a-zμ{HAN}])
    | (?:\d\d?\.\d{{1,3}}|\d{{3,4}})
      (?=[ ]?(?:d\d|q\d|/次|持续|连|泵入|每|日[一二两三四双\d]|\d次?/|<<route>>|<<frequency>>)))"""
_DOSE = unnamed(DOSE)
_CONTAINER = "[片粒支袋包瓶丸盒贴枚s]"
_STRENGTH = rf"{DECIMAL}{SPACE}万?(?:[mμu]?g|ml|i?u|[毫微]?克|毫升|单位)"
_PACK = rf"""(?:(?:规格[: ]?|每{_CONTAINER}含?|{_STRENGTH}{SPACE}:{SPACE}){_STRENGTH}
    |{_STRENGTH}(?={TIMES}\d{{1,3}}{_CONTAINER}|/{_CONTAINER}(?![a-z])))
    (?:{TIMES}\d{{1,3}}{_CONTAINER}|/{_CONTAINER}){{0,3}}"""
SOLVENT = rf"""(?:{DECIMAL}%{SPACE})?
    (?:葡萄糖氯化钠|氯化钠|生理盐水|盐水|葡萄糖|糖盐水|糖水|(?:灭菌)?注射用水|g?ns|gs|n\.s)
    (?:注射液|溶液|液)?"""
_MIXED = "(?:[+加入]|[加溶兑配]入|溶于|配)"
_FORM = """(?:肠溶|[缓控]释|分散|咀嚼|软)?(?:片剂?|胶囊)|注射[液剂]|颗粒剂?|口服溶?液
    |混悬液|溶液|粉针剂?|针剂?|[软乳]膏|滴丸|脂质体|[钠钙]"""
ORDER_PART = rf"""
    [ \t:]{{0,3}}
    (?:
        (?P<comma>[,、]{{1,2}})
      | (?P<solvent>{_MIXED}?{SPACE}{SOLVENT}{SPACE}\(?{DECIMAL}{SPACE}(?:ml|毫升)\)?[中内]?)
      | (?P<alias>\((?!<<route>>|<<frequency>>|每|日|一[日天次])[^\d(),+、]{{1,14}}\))
      | (?P<open>[(\[【“‘])
      | (?P<close>[)\]】”’"'])
      | (?P<pack>{_PACK})
      | (?P<frequency>/?{FREQUENCY})
      | (?P<dose>{_DOSE}|(?<![\d.]){_BARE_DOSE})
      | (?P<days>d\d(?:-\d\d?)??(?=[1-9]\d{{1,3}}mg)|{_DAYS})
      | (?P<route>/?{ROUTE})
      | (?P<duration>{COURSE})
      | (?P<each>每次|一次|单次|实际|实予|实用)
      | (?P<daily>每[日天]|一[日天])
      | (?P<time>/?(?:[早中午晚]餐?[前后间上]?|晨起?|上午|下午))
      | (?P<change>(?:[加减增改调][量整加少]?[至为到]|→))
      | (?P<course>[×x*]|共计?|疗程|连[用服续]?|持续|维持|总疗程)
      | (?P<respectively>(?:分别|依次)[为是]?)
      | (?P<all>均|各)
      | (?P<other>{_FORM}|的|推荐|起始|初始|剂量|用量|用法|[为由从按约即服中注]
          |单药|方案|联合(?=静脉)|等|药物|治疗|化疗|用药|缓慢|快速|规律|长期|局部|空腹
          |餐[前后中时]|饭[前后]|微量?泵|泵入|/次|\d%|{COMPARATOR})
    )
"""
# After a comma, a value is the drug's only if its clause holds nothing else.
CLAUSE_END = rf"[{QUOTES}]?(?:[,。;、+)\n\t.]|\Z|后|[及和]|联合)"
OTHER_DRUG = rf"[{HAN}]{{0,6}}[药剂素]"
AT_NEXT_DRUG = rf"[{QUOTES} ]{{0,2}}\Z"
NEXT_DOSE = rf"[、,和及与]{SPACE}(?P<dose>{_DOSE})"
DOSE_IN_NAME = rf"(?<![-a-z\d.])(?=\d){_DOSE}"
# The end of a name whose digits are its own, though the dose's follow at once: 诺和锐3016u.
NUMBERED_DRUG = r"(?<=[^\d.](?:25|30|50))[1-9]"
# Between a drug and its other name, and after that name.
BEFORE_ALIAS = rf"(?:{_FORM})?[ ]?\((?:商品名:?)?"
AFTER_ALIAS = rf"(?:{_FORM})?[ ]?\)"
DRUG_JOINER = rf"""[ {QUOTES}]{{0,2}}(?:(?P<plus>\+|联合|加用?|[加溶兑配]?入|/)
    |[、,及和与]{{1,2}}|以及)?
    [ {QUOTES}]{{0,2}}(?:注射用|盐酸)?"""
# Between a value and the drug after it.
BEFORE_DRUG = rf"""(?:[ :{QUOTES}(]|的|了|过|给予|予以?|使用|[小大]剂量|单药|盐酸|注射用
    |[{HAN}]{{0,4}}药物?){{0,4}}"""
BEFORE_LEADING_DOSE = frozenset("予以用服入射注滴推点案,。;:( \n" + QUOTES)
STOPPED = rf"停[用服止药]?(?:服用|口服|使用)?[{QUOTES}]?\Z"
BARE_ROUTE = rf"(皮下|(?<![门腔颈股])静脉|(?<![口克不衣舒佩说])服)[{QUOTES}]?\Z"
INJECTED = "注射|针|胰岛素"
LONG_COURSE = r"[-~至]d?(?:[7-9]|\d\d)"
CYCLE = r"q(?:[2-6]w|(?:14|21|28)d)"
AMOUNT_UNITS = frozenset({"g", "mg", "μg", "U", "IU"})
COUNTED_UNITS = frozenset({"tablet", "capsule", "pill", "vial", "sachet"})
# Blood loss and tumours are measured in these too, so they are doses only beside a drug.
GENERAL_UNITS = frozenset({"g", "mL", "mmol", "vial", "sachet", "puff", "drop", "patch"})
