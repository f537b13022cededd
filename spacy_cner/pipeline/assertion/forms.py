"""Answers on forms: 高血压:否, tick boxes, and a row of answers under a row of names."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from spacy_cner.pipeline.assertion.cues import FIELD_SEPARATORS
from spacy_cner.pipeline.assertion.note import Note, Scope
from spacy_cner.pipeline.phrases import HAN

_ANSWERS = {"yes": "present", "no": "absent", "unknown": "possible"}

_BOX = re.compile(r"[□☐][√✓✔]|[☑☒■●◉⊙√✓✔]|[\[(][x√✓✔][\])]|(?P<empty>[□☐○]|\[ ?\]|\( ?\))")
_SIGNS_OF_BOXES = re.compile(r"□|☐|☑|○|√|✓|✔|\[ ?\]")
_LINE = re.compile(r"[^\n。]+")
_OPTION = re.compile(r" ?((?:[^ \t,;:□☐○☑☒■●◉⊙√✓✔\[\]()]){,30})")
_WORD = re.compile(rf"[{HAN}BIa-z]")

# What may close an answer. After one of `FIELD_SEPARATORS`, more does.
_STOP = re.compile(r" ?(?:[,。;)]|\Z)")
_PAUSE = re.compile(r" ?(?:[,。;.、()|】\]\n\t]|\d\d?[.、]|\Z)")
_SPACE = re.compile(r"[ U](?!\d)")
_NAME = re.compile(rf"[ \n\t]?[{HAN}BI]{{,12}}")
_NAME_ENDING = re.compile(rf"[ :(]{{,2}}[{HAN}]{{,4}}?(I*+B)")  # reversed: 青霉素|过敏史:|无


def read_forms(note: Note) -> list[Scope]:
    """Return what the answers say of their entities, and mask them so that they are no cues."""
    scopes = _tick_boxes(note) if _SIGNS_OF_BOXES.search(note.text) else []
    if "\t" in note.text:
        scopes += _columns(note)
    return scopes + _fields(note)


def _assertion_of(note: Note, answer: str) -> str:
    """An answer whose boxes are all empty is unknown."""
    listed = note.cues.listed
    return next((_ANSWERS[role] for role in _ANSWERS if answer in listed[role]), "possible")


def _tick_boxes(note: Note) -> list[Scope]:
    """Deny the entities with empty boxes. Of 高血压:□有☑无, leave `高血压: U 无` for `_fields`."""
    scopes, patches = [], []
    for line in _LINE.finditer(note.text):
        for box, start, end in _options(note, *line.span()):
            is_answer = note.cues.answer.fullmatch(note.text, start, end)
            patches.append((box.start(), (" " if is_answer else ";") * len(box[0])))
            if box["empty"] and is_answer:
                patches.append((start, "U" * (end - start)))
            elif box["empty"]:
                scopes.append(Scope("absent", start, end))
    note.overwrite(sorted(patches))
    return scopes


def _options(note: Note, start: int, end: int) -> Iterator[tuple[re.Match[str], int, int]]:
    """Yield each box of a line with the offsets of its words, which may precede or follow it."""
    text = note.text
    boxes = list(_BOX.finditer(text, start, end))
    if all(box["empty"] for box in boxes):  # With nothing ticked, these are bullets or blanks.
        boxes = [box for box in boxes if box[0][0] not in "○("]
    elif not any(box["empty"] or box[0] == "☑" for box in boxes):  # And these bullets or answers.
        return
    if not boxes:
        return
    words_after = sum(bool(_WORD.match(text, box.end())) for box in boxes)
    words_before = sum(bool(note.match_back(_WORD, box.start())) for box in boxes)
    boxes_follow = words_before + (boxes[-1].end() == end) > words_after
    for box in boxes:
        if boxes_follow and (words := note.match_back(_OPTION, box.start())):
            first = max(start, box.start() - len(words[0]))
            yield box, first, box.start() - len(words[0]) + len(words[1])
        elif words := _OPTION.match(text, box.end(), end):
            yield box, *words.span(1)


def _columns(note: Note) -> list[Scope]:
    """Read each row that holds answers and no entities against the names in the row above."""
    lines = note.text.split("\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    scopes, patches = [], []
    for (start, names), (below, row) in pairwise(zip(starts, lines, strict=False)):
        if "B" in row or "\t" not in row or names.count("\t") != row.count("\t"):
            continue
        for name, answer in zip(names.split("\t"), row.split("\t"), strict=True):
            if "B" in name and note.cues.answer.fullmatch(answer):
                scopes.append(Scope(_assertion_of(note, answer), start, start + len(name)))
                patches.append((below, "。" * len(answer)))
            start, below = start + len(name) + 1, below + len(answer) + 1
    note.overwrite(patches)
    return scopes


def _fields(note: Note) -> list[Scope]:
    """Read each name that is followed by its answer.

    In 发热:无咳嗽:有 only the second field shows that 无 is an answer, so they are read backwards.
    """
    text, scopes, patches = note.text, [], []
    next_field = -1
    for field in reversed(list(note.cues.field.finditer(text))):
        separator, answer = field.groups()
        start, end = field.span(2)
        marked = separator in FIELD_SEPARATORS or "U" in field[0]
        assertion = _assertion_of(note, answer)
        if assertion == "possible" and answer and separator not in ":\t|=":  # 阿司匹林(不详)
            continue
        entity = _named_entity(note, field.start() + (separator in "BI史"), marked)
        after_heading = text.endswith("。", 0, field.start())  # 既往史:否认 肝炎
        spaced = marked and not after_heading and _SPACE.match(text, field.end() - 1)
        if (
            (_PAUSE if marked else _STOP).match(text, field.end())
            or spaced
            or (field.end() <= next_field and _NAME.fullmatch(text, field.end(), next_field))
        ):
            next_field = field.start()
            patches.append((start, "。" * (end - start)))
            if entity:
                scopes.append(Scope(assertion, note.list_start(entity[0]), start, by_end=True))
    note.overwrite(reversed(patches))
    return scopes


def _named_entity(note: Note, at: int, marked: bool) -> tuple[int, int] | None:
    """Return the entity in the name that ends at `at`."""
    if (entity := note.entity_before(at)) or not marked:
        return entity
    found = note.match_back(_NAME_ENDING, at)
    return found and (at - len(found[0]), at - len(found[0]) + len(found[1]))
