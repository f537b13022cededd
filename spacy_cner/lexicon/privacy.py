"""Keeping people's and places' names out of the words and bigrams that a pipeline stores."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import ahocorasick

from spacy_cner.lexicon.clinical import clinical_entries

# A word or bigram of the notes is kept only if this many groups (patients) share it.
MIN_GROUPS = 5
# jieba's tags for people, places and organisations begin with these.
NAME_TAGS = ("nr", "ns", "nt")

# A name in more groups than this is what de-identification wrote for every patient.
_MOST_NOTES = 50
_NAME = r"([\u3400-\u9fff]{2,4}?)"
_NAME_END = r"(?=性别|年龄|科室|床号|[^\u3400-\u9fff]|$)"
_PATIENT = re.compile(rf"(?<!医师|医生|护士|系人)姓\s?名[\s:]{{1,3}}{_NAME}{_NAME_END}")
_PEOPLE = (
    re.compile(rf"(?:姓\s?名[\s:]|签名:|联系人:|医师:|护士:)[\s:]?{_NAME}{_NAME_END}"),
    re.compile(rf"患者:?(?![为系]|.?.?年|.?性){_NAME}[, ][男女]"),
)


def without_names(notes: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The pieces between the names in (normalised text, group) pairs, each with its group.

    A name is a word that jieba tags as one and that is in no clinical term, or one that any note
    introduces, as after 姓名. Groups whose notes give the same patient's name become one group.
    """
    import rjieba

    people, patients = ahocorasick.Automaton(), dict[str, str]()
    for text, group in notes:
        for name in (name for pattern in _PEOPLE for name in pattern.findall(text)):
            people.add_word(name, len(name))
        if (patient := _PATIENT.search(text)) and "某" not in patient[1]:
            patients.setdefault(group, f"name {patient[1]}")
    people.make_automaton()
    sizes = Counter(patients.values())
    patients = {group: name for group, name in patients.items() if sizes[name] <= _MOST_NOTES}
    # jieba also takes 子宫 and 阿莫西林 for names.
    is_clinical = cache("\n".join(entry.term for entry in clinical_entries()).__contains__)

    def pieces(text: str) -> Iterator[str]:
        characters = list(text)
        for last, size in people.iter(text) if len(people) else ():
            characters[last + 1 - size : last + 1] = "\0" * size
        words = (
            "\0" if tag.startswith(NAME_TAGS) and len(word) > 1 and not is_clinical(word) else word
            for word, tag in rjieba.tag("".join(characters))
        )
        return filter(None, "".join(words).split("\0"))

    return [(piece, patients.get(group, group)) for text, group in notes for piece in pieces(text)]
