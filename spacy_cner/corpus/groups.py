"""Naming a record's group. No name depends on a file's name or on a record's place in its file."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from typing import Any

from spacy_cner.text.normalise import fold

PATIENT_FIELDS = ("patient", "patient_id", "患者", "患者ID", "患者编号", "病案号", "住院号")
# Where a file marks no notes, about this many characters of sentences stand in for one.
RUN_CHARACTERS = 1_000
# A textbook stays on one disease for longer, so shorter runs would share their terms.
LONG_RUN_CHARACTERS = 5_000
_WRITTEN_NUMBER = re.compile(
    r"号(?<=病案号|住院号|门诊号|病历号|者编号|份证号)码?[\s:：=]{0,4}"
    r"([A-Za-zＡ-Ｚａ-ｚ]{0,4}-?\d{4,18}[Xx]?)(?![\d*])"
)


def patient_group(patient: object) -> str:
    """The group of a patient, however a spreadsheet wrote the number: 007, 7 or 7.0."""
    name = fold(str(patient)).strip().removesuffix(".0")
    return f"patient {(name.lstrip('0') or '0') if name.isdecimal() else name}"


@lru_cache(maxsize=1024)
def _naming_keys(keys: tuple[str, ...]) -> list[tuple[int, str]]:
    """The keys that name a patient or a group, in any spelling, each with its rank."""
    ranks = {_plain(name): rank for rank, name in enumerate((*PATIENT_FIELDS, "group"))}
    return [(ranks[_plain(key)], key) for key in keys if _plain(key) in ranks]


def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


def group_of_fields(row: dict[str, Any]) -> str:
    """The patient or group that a row names, at its top or under `meta` or `data`; else empty."""
    found = {
        rank: name
        for place in (row, row.get("meta"), row.get("data"))
        if isinstance(place, dict)
        for rank, key in _naming_keys(tuple(place))
        if type(place[key]) in (str, int, float) and (name := str(place[key]).strip())
    }
    if not found:
        return ""
    return patient_group(found[rank]) if (rank := min(found)) < len(PATIENT_FIELDS) else found[rank]


def patient_in(text: str) -> str:
    """The group of the first record number that a note gives, as in 住院号：20311; else empty."""
    for number in _WRITTEN_NUMBER.findall(text):
        # 000000 and the like are what de-identification leaves.
        if len(set(filter(str.isdecimal, number))) > 1:
            return patient_group(number)
    return ""


def _digest(text: str) -> str:
    return sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:16]


def share_of(name: str) -> float:
    """A number from 0 to 1 that is fixed for a name, and evenly spread over names."""
    return int(_digest(name), 16) / 16**16


def group_of_text(text: str) -> str:
    """The patient whose number a note gives, or else a name made from its text."""
    return patient_in(text) or f"note {_digest(text)}"


def groups_of_sentences(sentences: Iterable[str], run: int = RUN_CHARACTERS) -> Iterator[str]:
    """The group of each of a file's sentences, in runs of `run` characters on average.

    A sentence's own hash decides whether it begins a run, and names that run, so that sentences
    added in one place leave the runs elsewhere as they were.
    """
    half, seen = run // 2, set()
    group, size = "", 0
    for text in sentences:
        # A stock phrase begins one run at most, or all the runs that it began would be one group.
        if not group or (size >= half and text not in seen and share_of(text) < len(text) / half):
            group, size = f"run {_digest(text)}", 0
        seen.add(text)
        size += len(text)
        yield group
