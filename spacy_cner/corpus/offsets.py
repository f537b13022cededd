"""From offsets as a file gives them to entities that are known to fit their text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from spacy_cner.corpus.record import Record
from spacy_cner.corpus.tally import Invalid, Tally
from spacy_cner.text.entity import Entity
from spacy_cner.text.normalise import fold


class Mark(NamedTuple):
    """An entity as written: its end may be inclusive, and its mention may be given."""

    start: int
    end: int
    label: str
    mention: str | None = None
    fragments: tuple[tuple[int, int], ...] = ()
    where: str = ""


class Draft(NamedTuple):
    where: str
    id: str
    text: str
    group: str
    marks: list[Mark]


def offset(value: Any) -> int:
    if type(value) is int and 0 <= value < 10**11:
        return value
    digits = str(value).strip().removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 12):
        raise Invalid("an offset is not a whole number from 0 up")
    return int(digits)


def mark(start: Any, end: Any, label: Any, mention: Any = None) -> Mark:
    if type(label) not in (str, int) or not (label := str(label).strip()):
        raise Invalid("an entity has no label")
    if mention is not None and not isinstance(mention, str):
        raise Invalid("a mention is not text")
    return Mark(offset(start), offset(end), label, mention)


def _same(found: str, mention: str) -> bool:
    # White space at a mention's edge does not survive editors and line-based formats.
    return found == mention or fold(found).split() == fold(mention).split()


def _overhang(text: str, mark: Mark, usual: int) -> int | None:
    """What to add to a mark's end: 1 if inclusive, 0 if exclusive, None if neither fits."""
    if mark.mention is None:
        return usual if mark.start < mark.end + usual <= len(text) else None
    if mark.fragments:
        pieces = [text[start:end] for start, end in mark.fragments]
        fits = _same(" ".join(pieces), mark.mention) or _same("".join(pieces), mark.mention)
        return 0 if fits and mark.end <= len(text) else None
    # Try first the reading that makes the entity as long as its mention.
    likely = mark.start + len(mark.mention) - mark.end
    for extra in (likely, 1 - likely) if likely in (0, 1) else (usual, 1 - usual):
        end = mark.end + extra
        if mark.start < end <= len(text) and _same(text[mark.start : end], mark.mention):
            return extra
    return None


def _forms(text: str) -> Iterator[str]:
    yield text
    unix = text.replace("\r\n", "\n")
    yield unix
    yield unix.replace("\n", "\r\n")
    yield "\n".join(line.rstrip(" \t") for line in unix.split("\n"))
    yield "\ufeff" + text


def as_annotated(text: str, marks: list[Mark], tally: Tally, *, inclusive: bool) -> str:
    """A note's file as its offsets count it. Editors and git change line ends, and brat counts
    a byte-order mark. Another form is taken only if every mention then fits."""
    if all(mark.mention is not None for mark in marks):
        for form in _forms(text):
            if all(_overhang(form, mark, inclusive) is not None for mark in marks):
                tally.remark("Notes read with the line ends that their offsets count", form != text)
                return form
    return text


def settle(drafts: Iterable[Draft], tally: Tally, *, inclusive: bool) -> Iterator[Record]:
    """One file's records. Its mentions say how it writes ends; with none, `inclusive` does."""
    drafts = list(drafts)
    given = (mark for draft in drafts for mark in draft.marks if mark.mention is not None)
    votes = Counter(mark.start + len(mark.mention or "") - mark.end for mark in given)
    usual = int(inclusive if votes[0] == votes[1] else votes[1] > votes[0])
    for draft in drafts:
        entities = []
        for number, mark in enumerate(draft.marks, 1):
            extra = _overhang(draft.text, mark, usual)
            if extra is None:
                fault = (
                    f"is empty or outside the text's {len(draft.text):,} characters"
                    if mark.mention is None
                    else "does not match its mention, with an inclusive end or an exclusive one"
                )
                cause = f"entity {number} ({mark.start}, {mark.end}) {fault}"
                tally.reject(mark.where or draft.where, cause)
                break
            if extra != usual:
                tally.remark("Entities whose end is written unlike their file's others")
            entities.append(Entity(mark.start, mark.end + extra, mark.label, None, mark.fragments))
        else:
            yield Record(draft.id, draft.text, draft.group, tuple(entities))
