"""Character folding that moves no offset."""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray
from opencc import OpenCC

from spacy_cner.text.code_table import CodeTable

# Text taken from a PDF often has a radical for the character that looks the same. NFKC folds the
# Kangxi radicals, but not these, of the block CJK Radicals Supplement.
_RADICALS = dict(
    zip(
        "⺁⺇⺌⺎⺏⺐⺒⺓⺛⺜⺝⺞⺠⺧⺩⺫⺬⺯⺶⺷⺸⺺⺻⺼⺽⻁⻃⻄⻅⻆⻇⻉⻊⻋⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻞⻟⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
        "厂几小兀尣尢巳幺旡日月歹民牛王目示糸羊羊羊聿聿月臼虎西西见角角贝足车长长长门雨青韦页风飞食食食首马骨鬼鱼鸟卤麦黄黾齐齐齿齿龙龙龟龟",
        strict=True,
    )
)
_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
_SHORT = 60  # characters, below which `str.translate` is quicker than NumPy
_converter = cache(OpenCC)


def _simplified(char: str) -> str:
    """By OpenCC's tables. Regional ones apply only outside GB 2312, or 显著 would become 显着."""
    for tables in ("t2s", "tw2s", "hk2s"):
        if len(converted := _converter(tables).convert(char)) == 1:
            char = converted
        if char.encode("gb2312", "ignore"):
            break
    return char


def _fold(char: str) -> str:
    if char.isspace():
        return "\n" if char in _LINE_BREAKS else "\t" if char == "\t" else " "
    char = _RADICALS.get(char, char)
    # A form that would take more than one character (Ⅲ, ℃, ㎎, İ) stays as it is.
    for form in (lambda c: unicodedata.normalize("NFKC", c), str.lower):
        if len(folded := form(char)) == 1:
            char = folded
    return _simplified(char) if char >= "\u3400" and char.isalpha() else char


class _Table(dict[int, str]):
    """A `str.translate` table that fills as characters are met."""

    def __init__(self, for_model: bool) -> None:
        self.for_model = for_model
        self._codes = CodeTable(lambda char: ord(self[ord(char)]), "<u4")

    def apply(self, text: str) -> str:
        if len(text) < _SHORT:
            return text.translate(self)
        return self._codes(text).tobytes().decode("utf-32-le")

    def __missing__(self, code: int) -> str:
        char = "\ufffd" if 0xD800 <= code <= 0xDFFF else _fold(chr(code))
        if self.for_model:
            char = "0" if char.isdecimal() else " " if char.isspace() else char
        self[code] = char
        return char


_table = cache(_Table)


def fold(text: str) -> str:
    """Fold width, letter case, traditional characters and kinds of white space, one for one."""
    return _table(False).apply(text)


def normalise(text: str) -> str:
    """Fold for the model, which reads every digit as 0 and all white space as a space."""
    return _table(True).apply(text)


def code_points(text: str) -> NDArray[np.int64]:
    return np.frombuffer(text.encode("utf-32-le"), dtype="<u4").astype(np.int64)
