"""The linker of drugs, which matches exactly: names that differ by a character are other drugs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from spacy_cner.linking.codes import MAX_LENGTH, Code, Concept
from spacy_cner.linking.words import folded

_AMOUNT = re.compile(r"\d+(?:\.\d+)?(?:%|[mμu]?g|ml|万?i?u|万?单位|毫克|克|毫升)(?![a-z])")
_MARKS = re.compile(r"[\W_]")
_FORM = re.compile(
    r"^(?:注射用|吸入用)|(?:肠溶|缓释|控释|分散|咀嚼|泡腾|薄膜衣|口崩|软)*"
    r"(?:注射液|注射剂|粉针剂?|针剂?|片剂?|胶囊剂?|颗粒剂?|口服液|口服溶液|干?混悬[液剂]|糖浆|栓剂?"
    r"|气雾剂|吸入剂|粉吸入剂|喷雾剂|滴眼液|眼膏|[乳软]膏|凝胶|透皮贴剂?|贴剂|溶液)$"
)
_CARRIER = re.compile(r"(?<=..)(?:氯化钠|葡萄糖)$")
_ACID = re.compile(
    r"^(?:盐酸|硫酸氢?|磷酸|醋酸|乳酸|草酸|重?酒石酸|枸橼酸|马来酸|富马酸|琥珀酸|氢溴酸"
    r"|甲苯磺酸|[甲苯]磺酸)(?!亚?[铁铝镁锌钡钙钾钠铋]|氢)(?=..)"
)
# In 氯化钾 and 葡萄糖酸钙 the metal is the drug.
_METAL = re.compile(r"(?<=.[^酸化氢钠钾钙镁铝铋])[钠钾钙镁]")
_BRACKETED = re.compile(r"[()\[\]【】]")
_JOINED = re.compile(r"[+、,/]")


def _keys(name: str) -> tuple[str, str, str]:
    """The name as it is, without amount and form, and without salt too."""
    whole = _MARKS.sub("", folded(name))
    plain = _FORM.sub("", _MARKS.sub("", _AMOUNT.sub("", folded(name))))
    return whole, plain, _METAL.sub("", _ACID.sub("", _CARRIER.sub("", plain)))


@cache
def built_in_drugs() -> list[Concept]:
    """Each name of the built-in list, with its generic name as the code."""
    lines = files("spacy_cner.linking").joinpath("drugs.txt").read_text("utf-8").splitlines()
    drugs = (line.split() for line in lines if not line.startswith("#"))
    return [Concept(names[0], name) for names in drugs for name in names]


def share_of_drugs(names: Sequence[str]) -> float:
    """The share of the names that are in the built-in list, or have a dosage form."""
    known = DrugLinker(built_in_drugs()).rank(names)
    drugs = (codes or _FORM.search(name) for codes, name in zip(known, names, strict=True))
    return sum(map(bool, drugs)) / len(names)


class DrugLinker:
    """A code may have several rows, of which the first has its standard name.

    A mention that fits n codes equally gives each the score 1/n, and so gets none of them.
    """

    threshold = 1.0

    def __init__(self, concepts: Sequence[Concept]) -> None:
        self.concepts = concepts
        self._names = dict(reversed(concepts))
        self._codes: list[dict[str, dict[str, None]]] = [defaultdict(dict) for _ in range(3)]
        for code, name in concepts:
            for codes, key in zip(self._codes, _keys(name), strict=True):
                codes[key][code] = None

    def rank(self, mentions: Sequence[str]) -> list[list[Code]]:
        found = {m: self._link(folded(m)) for m in set(mentions) if len(m) <= MAX_LENGTH}
        return [found.get(mention, []) for mention in mentions]

    def _link(self, mention: str) -> list[Code]:
        if codes := self._look_up(mention):
            return codes
        # In 奥沙利铂(乐沙定) the names must agree, and in 顺铂+紫杉醇 each must be known.
        for separator in (_BRACKETED, _JOINED):
            parts = [self._look_up(part) for part in separator.split(mention) if _keys(part)[1]]
            codes = list(dict.fromkeys(code for part in parts for code in part))
            if all(parts) and (separator is _JOINED or len(codes) == 1):
                return codes
        return []

    def _look_up(self, name: str) -> list[Code]:
        for codes, key in zip(self._codes, _keys(name), strict=True):
            if key and (found := codes.get(key)):
                return [Code(code, self._names[code], round(1 / len(found), 4)) for code in found]
        return []
