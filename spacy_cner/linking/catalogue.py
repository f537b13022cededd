"""A table's names, made ready to be searched and compared with mentions."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from spacy_cner.linking.alignment import Alignment, align
from spacy_cner.linking.codes import MAX_LENGTH, Concept, is_morphology
from spacy_cner.linking.likeness import gains_of
from spacy_cner.linking.search import Grams, Index, best_of, grams_of
from spacy_cner.linking.words import (
    WEAK,
    Floats,
    Ints,
    Split,
    Texts,
    Words,
    characters,
    clean,
    folded,
    unit_of,
)

ROUNDS, HINTED_ROUNDS, CONTAINED = (26, 12, 8), (14,), 14
# 心房颤动[心房纤颤] and 经皮肾镜碎石术(pcnl) each end in another name for the whole.
_ALIAS = re.compile(r"(.{2,})(?:\[([^\[\]]{2,})\]|\(([a-z]{3,})\))")
# A code, which is often another table's; a TNM stage; an item's number, as in 1.2型糖尿病.
_NOT_WORDS = re.compile(
    r"[a-z]?\d\d\.\d{3,4}(?:x\d+)?|y?[cpr]?t[\dx][a-d]?n[\dx][a-c]?m[\dx]"
    r"|(?<!\d)\d\d?\.(?=\d[型级度])"
)
_CODE_PARTS = re.compile(r"\.(\d)"), re.compile(r"(\d\d?)$")


class Mentions(NamedTuple):
    words: Texts
    characters: Texts
    grams: Grams


class Candidates(NamedTuple):
    """Pairs of a mention and a name of the table, in the order of the mentions."""

    names: Ints
    words: Alignment
    characters: Alignment
    cosines: Floats
    groups: Ints  # of the code: its category, its subcategory, and the name itself
    layers: Ints  # 1 for a tumour's morphology

    @property
    def rows(self) -> Ints:
        return self.words.rows

    def take(self, pairs: Ints) -> Candidates:
        words, chars = self.words.take(pairs), self.characters.take(pairs)
        rest = self.cosines[pairs], self.groups[pairs], self.layers[pairs]
        return Candidates(self.names[pairs], words, chars, *rest)


def _forms(name: str) -> list[str]:
    if not (found := _ALIAS.fullmatch(name)):
        return [name]
    # In 脾囊肿袋形缝术[造袋术] the bracket stands for only the last word.
    aliases = (found[2] or found[3]).split("/")
    return [found[1], *(a for a in aliases if a[-1:] != "术" or 2 * len(a) > len(found[1]))]


class Catalogue:
    """Each concept has one or more forms: its name, and any other that this has in brackets."""

    def __init__(
        self, concepts: Sequence[Concept], words: Words, split: Split | None = None
    ) -> None:
        """`split` is that of an earlier catalogue of the same concepts, and saves reading them."""
        self.concepts, self.words = concepts, words
        forms = [_forms(clean(row.name)[:MAX_LENGTH]) for row in concepts]
        self.name_of = np.repeat(np.arange(len(concepts)), [len(each) for each in forms])
        self.first_form = self.name_of.searchsorted(np.arange(len(concepts)))
        texts = [form for each in forms for form in each]
        self.split = split if split and len(split.lengths) == len(texts) else words.split(texts)
        read = words.texts(self.split), characters(texts)
        self._counts = [np.unique(each.units, return_counts=True) for each in read]
        self.form_words, self.form_characters = (
            self._weighed(each, kind, named=True) for kind, each in enumerate(read)
        )
        self.index = Index(grams_of(self.form_words, self.form_characters))
        self.morphology = np.array([is_morphology(row.code) for row in concepts], np.int64)
        # ICD-10's category and subcategory are 3 and 5 characters; ICD-9-CM-3's are 2 and 4 or 5.
        keys = (key for code, name in concepts for key in (f"{code[:3]} ", f"{code[:5]} ", name))
        self.groups = np.fromiter(map(unit_of, keys), np.int64).reshape(-1, 3)

    @cached_property
    def shapes(self) -> Floats:
        """Each code's length, subcategory and last digits, which tell a rest class from a leaf."""
        shapes = [
            (len(code), *(int(m[1]) if (m := part.search(code)) else -1 for part in _CODE_PARTS))
            for code, _ in self.concepts
        ]
        return np.array(shapes, np.float32)

    def _weighed(self, texts: Texts, kind: int, named: bool) -> Texts:
        """Weigh the words (`kind` 0) or the characters (1) of names or of mentions.

        Rare units weigh more. The smoothing makes a table of a few rows weigh all alike.
        """
        units, counts = self._counts[kind]
        at = np.minimum(units.searchsorted(texts.units), len(units) - 1)
        share = (np.where(units[at] == texts.units, counts[at], 0) + 5) / (len(self.name_of) + 500)
        weights = 0.6 - 0.1 * np.log(np.minimum(share, 1))
        if kind == 0:
            weights *= np.where(texts.units >= 0x110000, 1.4, 1)
            weights[np.isin(texts.units, self.words.weak)] = WEAK
            weights[np.isin(texts.units, self.words.details)] = 0.8 if named else WEAK
        weights *= np.where(texts.weights > 0, 1, WEAK if named else 0.7)  # brackets
        return texts._replace(weights=weights.astype(np.float32))

    def read(self, mentions: Sequence[str]) -> Mentions:
        texts = [clean(_NOT_WORDS.sub(",", folded(mention)))[:MAX_LENGTH] for mention in mentions]
        written = self.words.texts(self.words.split(texts))
        words = self.words.with_implied(self._weighed(written, 0, named=False))
        chars = self._weighed(characters(texts), 1, named=False)
        return Mentions(words, chars, grams_of(words, chars))

    def search(
        self, mentions: Mentions, hints: csr_array | None = None, also: csr_array | None = None
    ) -> csr_array:
        """The forms that are most like each mention or a part of it, with their cosines.

        `hints` are words to try adding to each mention, and `also` names to include anyway. What is
        found only through these, or only for lying within the mention, has a cosine near 0.
        """
        queries = self.index.vectors(mentions.grams)
        others = self.index.within(queries, CONTAINED)
        if hints is not None:
            hinted = (queries + hints * (0.1 * self.index.idf)).tocsr()
            others += self.index.search(hinted, HINTED_ROUNDS)
        if also is not None:
            forms = self.first_form[also.indices]
            others += csr_array((also.data, forms, also.indptr), others.shape)
        return self.index.search(queries, ROUNDS).maximum(others.sign() * np.float32(1e-3))

    def compare(self, mentions: Mentions, found: csr_array) -> Candidates:
        """Align the forms that were found, and keep each name's best."""
        pairs = found.tocoo()
        rows, forms = pairs.row.astype(np.int64), pairs.col.astype(np.int64)
        candidates = Candidates(
            self.name_of[forms],
            align(mentions.words, self.form_words, rows, forms),
            align(mentions.characters, self.form_characters, rows, forms),
            pairs.data,
            self.groups[self.name_of[forms]],
            self.morphology[self.name_of[forms]],
        )
        keys = rows * len(self.concepts) + candidates.names
        return candidates.take(best_of(keys, gains_of(candidates.words, candidates.characters)))
