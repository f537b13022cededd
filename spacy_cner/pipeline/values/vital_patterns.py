"""Patterns for vital signs, which are found by their names and need no entity."""

from spacy_cner.pipeline.phrases import longest_of
from spacy_cner.pipeline.values.number_patterns import SLASH, SPACE, TO, unnamed
from spacy_cner.pipeline.values.result_patterns import CHANGED, MEASURE

# Each sign's names, and the units that it may have.
VITAL_SIGNS = {
    "temperature": (("t", "体温", "tmax"), ("℃",)),
    "pulse": (("p", "脉搏", "脉率"), ("/min",)),
    "heart_rate": (("hr", "心率", "心室率"), ("/min",)),
    "respiration": (("r", "rr", "呼吸", "呼吸频率"), ("/min",)),
    "blood_pressure": (("bp", "血压"), ("mmHg", "kPa")),
    "oxygen_saturation": (("spo2", "血氧饱和度", "指脉氧"), ("%",)),
    "weight": (("w", "wt", "体重"), ("kg", "g", "斤")),
    "height": (("身高", "身长"), ("cm",)),
}
VITAL_NAMES = {name: sign for sign, (names, _) in VITAL_SIGNS.items() for name in names}
VITAL_NAME = f"(?:{longest_of(VITAL_NAMES)})"
_VITAL_LINK = rf"(?:[ \t:=值为达至在于约可]|最[高低]时?|高达|波动|维持|控制|{CHANGED}){{0,5}}"
_PRESSURE = rf"\d{{2,3}}(?:{TO}\d{{2,3}})?"
VITAL_START = rf"{VITAL_NAME}(?={_VITAL_LINK}[<>]?\d\d)"
VITAL_SIGN = rf"""(?P<name>{VITAL_NAME}){_VITAL_LINK}
    (?:(?P<pair>(?>{_PRESSURE}{SLASH}{_PRESSURE})(?![\d/]|{SPACE}(?:mm/?hg|毫米)))
      |(?P<degrees>[34]\d(?:\.\d)?度)
      |(?P<measure>{unnamed(MEASURE)}))"""
# P53 and T12 are no vital signs, so a name in Latin letters needs a unit or this form.
PLAIN_VITAL_SIGN = r"t[ :]{0,2}(?:3[4-9]|4[0-2])(?:\.\d)?|(?:hr|[pr]):[ ]?\d{2,3}|spo2.*"
