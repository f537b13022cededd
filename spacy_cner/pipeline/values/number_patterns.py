"""The pieces that all patterns share.

Patterns are verbose, and read the clean view: lower case and half width. Every repetition has a
bound, which keeps time linear. `Vocabulary.compile` fills slots such as `<<unit>>`.
"""

import re


def unnamed(pattern: str) -> str:
    """Return the pattern without its named groups, for use inside another."""
    return "(?:" + re.sub(r"\(\?P<\w+>", "(?:", pattern) + ")"


SPACE = "[ ]?"
HAN = "\u4e00-\u9fff"
NUMERALS = "一二两三四五六七八九十百"
DECIMAL = r"\d{1,9}+(?:\.\d{1,6}+)?+"
_THOUSANDS = r"[1-9]\d{0,2}+(?:,\d{3}){1,2}(?:\.\d{1,6})?(?=[ ]?[a-zμ])"
NUMBER = f"(?:{_THOUSANDS}|{DECIMAL})"
# This one gives back digits that belong to what follows, as in 6.510^9/L.
JOINED_NUMBER = rf"(?:{_THOUSANDS}|\d{{1,9}}(?:\.\d{{1,6}})?)"
# Exports drop line breaks, so a date may follow a number at once.
JOINED_DATE = r"(?=(?:19|20)\d\d[-./年]\d\d?[-./月]\d)"
NUMBER_END = rf"(?:(?!\d|\.[\d?])|(?=\.?{JOINED_DATE}))"
COUNT = rf"(?:\d{{1,3}}+(?:\.\d\d?)?+|[{NUMERALS}]{{1,4}})"
TO = f"{SPACE}(?:[-~—–]{{1,2}}|至|到){SPACE}"
TIMES = f"{SPACE}[×x*✕╳]{SPACE}"
# The start of a unit such as mmol/L, for guards. The list of units is slow to compile.
RATE = "[a-zμ]{1,5}/[dmμu]?l"
SLASH = r"[/\\∕]"
QUOTES = "\"“”'‘’"

COMPARATORS = {
    "<": ("<", "小于", "低于", "不足", "不到"),
    ">": (">", "大于", "高于", "超过"),
    "<=": ("<=", "≤", "≦", "⩽", "小于等于", "不超过", "不高于", "不大于"),
    ">=": (">=", "≥", "≧", "⩾", "大于等于", "不低于", "不小于", "至少"),
}
COMPARATOR = "(?:[<>]=?|[≤≦⩽≥≧⩾]|[大小]于等于|不?[大小高低]于|不?超过|不[足到]|至少)"
COMPARATORS_AFTER = {"以上": ">=", "以下": "<=", "以内": "<="}

# What stands around a number and qualifies it.
QUALIFIER_BEFORE = rf"(?:(?P<about>约为?|近)|(?P<comparator>{COMPARATOR}))[ :]?\Z"
QUALIFIER_ENDS = frozenset("约为近<>=≤≦⩽≥≧⩾于过足到少 :")
ABOUT_AFTER = ("左右", "上下")
