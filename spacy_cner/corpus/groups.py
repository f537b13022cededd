"""Naming a record's group. No name depends on a file's name or on a record's place in its file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Any

from spacy_cner.text.normalise import fold

PATIENT_FIELDS = ("patient", "patient_id", "患者", "患者ID", "患者编号", "病案号", "住院号")
# Where a file marks no notes, about this many characters of sentences stand in for one.
RUN_CHARACTERS = 1_000
_WRITTEN_NUMBER = re.compile(
    r"(?:病案|住院|门诊|病历|患者编|身份证)号码?[\s:：=]{0,4}([A-Za-zＡ-Ｚａ-ｚ]{0,4}-?\d{4,18}[Xx]?)(?![\d*])"
)


def patient_group(patient: object) -> str:
    """The group of a patient, however a spreadsheet wrote the number: 007, 7 or 7.0."""
    name = fold(str(patient)).strip().removesuffix(".0")
    return f"patient {(name.lstrip('0') or '0') if name.isdecimal() else name}"


@lru_cache(maxsize=1024)
def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()


def group_of_fields(row: Mapping[str, Any]) -> str:
    """The patient or group that a row names, at its top or under `meta` or `data`; else empty."""
    places = [p for p in (row, row.get("meta"), row.get("data")) if isinstance(p, dict)]
    fields = {
        _plain(key): str(value).strip()
        for place in places
        for key, value in place.items()
        if type(value) in (str, int, float)
    }
    patient = next(filter(None, map(fields.get, map(_plain, PATIENT_FIELDS))), None)
    return patient_group(patient) if patient else fields.get("group", "")


def patient_in(text: str) -> str:
    """The group of the first record number that a note gives, as in 住院号：20311; else empty."""
    numbers = (match[1] for match in _WRITTEN_NUMBER.finditer(text)) if "号" in text else ()
    # 000000 and the like are what de-identification leaves.
    return next((patient_group(n) for n in numbers if len(set(re.findall(r"\d", n))) > 1), "")


def _digest(text: str) -> str:
    return sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:16]


def share_of(name: str) -> float:
    """A number from 0 to 1 that is fixed for a name, and evenly spread over names."""
    return int(_digest(name), 16) / 16**16


def group_of_text(text: str) -> str:
    """The patient whose number a note gives, or else a name made from its text."""
    return patient_in(text) or f"note {_digest(text)}"


def groups_of_sentences(sentences: Iterable[str]) -> Iterator[str]:
    """The group of each of a file's sentences, in runs of `RUN_CHARACTERS` on average.

    A sentence's own hash decides whether it begins a run, and names that run, so that sentences
    added in one place leave the runs elsewhere as they were.
    """
    half, seen = RUN_CHARACTERS // 2, set()
    group, size = "", 0
    for text in sentences:
        # A stock phrase begins one run at most, or all the runs that it began would be one group.
        if not group or (size >= half and text not in seen and share_of(text) < len(text) / half):
            group, size = f"run {_digest(text)}", 0
        seen.add(text)
        size += len(text)
        yield group
