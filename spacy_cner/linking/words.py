"""Reading mentions and names as sequences of units: a listed word, a Latin run, or a character."""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spacy_cner.text.normalise import code_points, fold

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float32]

WEAK = np.float32(0.15)  # the weight of a word that says little, where a common word has about 1
_BREAKS = ",;。、+/:?()[] "
_NUMERALS = dict(zip("i ii iii iv 一 二 三 四 五".split(), "123412345", strict=True))  # noqa: SIM905
_GRADE = re.compile(r"(?:(?<![a-z])(?:iv|i{1,3})|[一二三四五])(?=[abc]?[级度期型])")
_IGNORED = re.compile(r"[^\w,;。、+/:?()\[\] ]|_")
_LOOSE_SPACE = re.compile(r" (?:(?<!\w\w )|(?!\w\w))")  # beside one character, which is no clause
_BRACKETS = str.maketrans("【】〔〕\t\n", "[][]  ")
_LATIN = re.compile(r"[a-z]+|[0-9]+")


def folded(text: str) -> str:
    """Offsets do not matter here, so Ⅲ may become iii."""
    return unicodedata.normalize("NFKC", fold(text)).lower()


def clean(text: str) -> str:
    """The text folded, with only the punctuation that parts clauses."""
    return _LOOSE_SPACE.sub("", _IGNORED.sub("", folded(text).translate(_BRACKETS)))


def key_of(text: str) -> str:
    """What is the same in texts that differ only in width, case, spaces and stray marks."""
    return clean(text).replace(" ", "").strip(",;。、:")


def unit_of(word: str) -> int:
    """A character's code point, or a number past all of those for a longer word."""
    return ord(word) if len(word) == 1 else 0x110000 + zlib.crc32(word.encode())


class Texts(NamedTuple):
    """Many texts end to end. Text i has the units from `starts[i]` to `starts[i + 1]`.

    A mention's written units are followed by the broader ones that they imply. `sources` gives,
    for each unit, the place within its text of the written unit that it stands for, and the
    weight of an implied unit is the share of that one that it accounts for.
    """

    starts: Ints
    units: Ints
    weights: Floats
    sources: Ints
    clauses: Ints

    @property
    def rows(self) -> Ints:
        """The text that each unit is in."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def written(self) -> NDArray[np.bool_]:
        return self.sources == np.arange(len(self.units)) - self.starts[self.rows]


class Split(NamedTuple):
    """The units of many texts end to end, with their clause marks, and how many each text has."""

    units: Ints
    lengths: Ints


def _texts(units: Ints, counts: Ints) -> Texts:
    """Texts from units among which the clause marks still stand. Bracketed units weigh 0."""
    rows = np.repeat(np.arange(len(counts)), counts)
    marks = np.isin(units, code_points(_BREAKS))
    steps = np.isin(units, code_points("([")).astype(np.int64) - np.isin(units, code_points(")]"))
    depth = np.concatenate([[0], np.cumsum(steps)])
    outside = depth[1:] <= depth[np.cumsum(counts) - counts][rows]
    rows = rows[~marks]
    starts = rows.searchsorted(np.arange(len(counts) + 1))
    places = np.arange(len(rows)) - starts[rows]
    weights = outside[~marks].astype(np.float32)
    return Texts(starts, units[~marks], weights, places, np.cumsum(marks & (steps == 0))[~marks])


def characters(texts: Sequence[str]) -> Texts:
    """Clean texts, a character a unit."""
    return _texts(code_points("".join(texts)), np.fromiter(map(len, texts), np.int64))


def built_in_words() -> str:
    return files("spacy_cner.linking").joinpath("words.txt").read_text("utf-8")


class Words:
    """A list of synonyms, broader words and weak words, in the form of words.txt."""

    def __init__(self, source: str) -> None:
        self.source = source
        sections: dict[str, list[list[str]]] = defaultdict(list)
        for line in source.splitlines():
            if line.startswith("["):
                lines = sections[line.strip("[]")]
            elif line and not line.startswith("#"):
                lines.append(line.split())
        kinds = [(word, float(share), others) for word, share, *others in sections["kinds"]]
        standard = {other: word for word, *others in sections["same"] for other in others}
        whole = {*chain(*sections["weak"], *sections["details"], *sections["whole"])}
        whole |= {each for word, _, others in kinds for each in (word, *others)}
        whole |= {word for word in standard.values() if len(word) <= 2}
        self._units = {word: [unit_of(word)] for word in whole - standard.keys()}
        self._lengths: dict[str, list[int]] = defaultdict(list)
        for word in sorted({*whole, *standard, *standard.values()}, key=len, reverse=True):
            if len(word) not in self._lengths[word[0]]:
                self._lengths[word[0]].append(len(word))
        # Shorter words first, as a longer one is read through them.
        for word, *others in sorted(sections["same"], key=lambda line: len(line[0])):
            self._units |= dict.fromkeys([word, *others], self._read(word))
        self.weak, self.details, ends = (
            [unit_of(word) for word in chain(*sections[name])]
            for name in ("weak", "details", "ends")
        )
        self._broader: dict[int, dict[int, float]] = defaultdict(dict)
        for word, share, others in kinds:
            for other in others:
                self._broader[unit_of(other)][unit_of(word)] = share
        for found in self._broader.values():
            for unit in (queue := list(found)):  # which grows, until it has the broadest word
                for broader, share in self._broader.get(unit, {}).items():
                    if broader not in found:
                        found[broader] = found[unit] * share
                        queue.append(broader)
        self._ends = ends + [unit for unit, found in self._broader.items() if found.keys() & ends]

    def _listed(self, text: str, at: int) -> str:
        """The longest listed word that begins at a place, or nothing."""
        for length in self._lengths.get(text[at : at + 1], ()):
            if (word := text[at : at + length]) in self._units:
                return word
        return ""

    def _read(self, text: str) -> list[int]:
        units: list[int] = []
        at = 0
        while at < len(text):
            if text[at] > "z" and text[at] not in self._lengths:  # most characters, so be quick
                units.append(ord(text[at]))
                at += 1
                continue
            word = self._listed(text, at)
            if text[at] <= "z" and (run := _LATIN.match(text, at)):
                word = max(word, run[0], key=len)
            elif (  # 伴发热 is 伴 and 发热, though 伴发 is listed
                word[:-1] in self._units
                and len(self._listed(text, at + len(word) - 1)) > 1
                and not self._listed(text, at + len(word))
            ):
                word = word[:-1]
            word = word or text[at]
            units += self._units.get(word) or [unit_of(word)]
            at += len(word)
        return units

    def split(self, texts: Sequence[str]) -> Split:
        """Clean texts as units, with every synonym in its standard form."""
        units, lengths = [], []
        for text in texts:
            units += (read := self._read(_GRADE.sub(lambda m: _NUMERALS[m[0]], text)))
            lengths.append(len(read))
        return Split(np.array(units, np.int64), np.array(lengths, np.int64))

    def texts(self, split: Split) -> Texts:
        found = _texts(*split)
        ends = np.isin(found.units, self._ends)
        return found._replace(clauses=found.clauses + ends.cumsum() - ends)

    def with_implied(self, texts: Texts) -> Texts:
        """The texts, each followed by the broader words that it implies."""
        implied = [
            (at, *broader)
            for at, unit in enumerate(texts.units.tolist())
            for broader in self._broader.get(unit, {}).items()
        ]
        places, added, shares = np.array(implied).reshape(-1, 3).T
        origins = np.concatenate([np.arange(len(texts.units)), places.astype(np.int64)])
        rows = texts.rows[origins]
        order = rows.argsort(kind="stable")
        return Texts(
            rows[order].searchsorted(np.arange(len(texts.starts))),
            np.concatenate([texts.units, added.astype(np.int64)])[order],
            np.concatenate([texts.weights, shares.astype(np.float32)])[order],
            texts.sources[origins[order]],
            texts.clauses[origins[order]],
        )
