"""Numbers in digits or in Chinese numerals, and the words that qualify them."""

import re
from functools import lru_cache

from spacy_cner.pipeline.values import number_patterns as patterns
from spacy_cner.pipeline.values.records import Value

COMPARATOR_SPELLINGS = {
    form: sign for sign, forms in patterns.COMPARATORS.items() for form in forms
}
_FRACTIONS = {"半": 0.5, "1/2": 0.5, "1/4": 0.25}
_QUALIFIER_BEFORE = re.compile(patterns.QUALIFIER_BEFORE)


@lru_cache(maxsize=1024)
def _chinese_number(text: str) -> float | None:
    import cn2an

    try:
        return float(cn2an.cn2an(text.replace("两", "二"), "strict"))
    except ValueError:  # 三四 is "three or four"
        return None


def number_of(text: str) -> float | None:
    """Return the number that the text stands for, or None if it is not one number."""
    if text in _FRACTIONS:
        return _FRACTIONS[text]
    return float(text.replace(",", "")) if text.isascii() else _chinese_number(text)


def qualify(text: str, value: Value) -> Value:
    """Add to the details what the words around the value say: 约, 左右, <, 以上."""
    if not value.details and value.label != "RESULT":  # a range, which gives no number to qualify
        return value
    start, end = value.start, value.end
    if text[start - 1 : start] in patterns.QUALIFIER_ENDS and (
        before := _QUALIFIER_BEFORE.search(text, max(0, start - 5), start)
    ):
        if before["about"]:
            value.details = value.details | {"approximate": True}
        else:
            sign = COMPARATOR_SPELLINGS[before["comparator"]]
            value.details = value.details | {"comparator": sign}
    after = text[end : end + 2]
    if after in patterns.ABOUT_AFTER:
        value.details = value.details | {"approximate": True}
    elif after in patterns.COMPARATORS_AFTER:
        value.details = value.details | {"comparator": patterns.COMPARATORS_AFTER[after]}
    return value
