"""Finding a note's cues, and giving each entity the assertion that wins."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from operator import itemgetter

from spacy_cner.pipeline.assertion.backward import looks_back, scope_before
from spacy_cner.pipeline.assertion.cues import ASSERTIONS, Cue
from spacy_cner.pipeline.assertion.forms import read_forms
from spacy_cner.pipeline.assertion.forward import scope_end
from spacy_cner.pipeline.assertion.note import REACH, Note, Scope
from spacy_cner.pipeline.phrases import HAN
from spacy_cner.text.entity import Offsets

_FEW_WORDS = re.compile(f"[{HAN}]{{,5}}")
_OWN_OBJECT = re.compile(r"[^,。;.!\n\t B]{,8}(BI*)")


def assertions_of(
    note: Note, entities: dict[Offsets, str], sections: dict[Offsets, str | None]
) -> dict[Offsets, str]:
    """Return the assertion of each entity, given its label and its section."""
    cues, text = note.cues, note.unmasked
    found = _governed(entities, read_forms(note) + _scopes(note))
    by_section = {name: cues.assertions_listing("section", name) for name in set(sections.values())}
    by_label = {label: cues.assertions_listing("never", label) for label in set(entities.values())}
    assertions = {}
    for place, label in entities.items():
        start, end = place
        applying = by_section[sections[place]]
        if place in found:
            applying |= found[place]
        if start < end and text[end - 1] in cues.last_characters:
            # A name that takes in its cue, such as 高血压病史, still has it.
            applying |= {a for a, own in cues.endings.items() if text.endswith(own, start + 1, end)}
        assertions[place] = _winner(applying - by_label[label]) if applying else "present"
    return assertions


@cache
def _winner(applying: frozenset[str]) -> str:
    if "present" in applying:  # A form answers yes, so 是否有高血压 is no longer in doubt.
        applying -= {"absent", "possible"}
    return min(applying, key=ASSERTIONS.index, default="present")


def _governed(entities: dict[Offsets, str], scopes: list[Scope]) -> dict[Offsets, set[str]]:
    """Return the assertions of the scopes that hold each entity."""
    by_start = sorted(entities)
    by_end = sorted(by_start, key=itemgetter(1))
    starts, ends = [start for start, _ in by_start], [end for _, end in by_end]
    found = defaultdict(set)
    for assertion, start, end, is_by_end in scopes:
        if is_by_end:
            held = by_end[bisect_right(ends, start) : bisect_right(ends, end)]
        else:
            held = by_start[bisect_left(starts, start) : bisect_left(starts, end)]
        for place in held:
            found[place].add(assertion)
    return found


def _scopes(note: Note) -> list[Scope]:
    """Return the scope of every cue, from left to right."""
    scopes = []
    plan = None  # the last thing that was planned
    for match in note.cues.acting_words.finditer(note.text):
        cue = note.cues[match[0]]
        if not cue.acts:
            continue
        start, end = match.span()
        for scope in _scopes_of(note, cue, start, end):
            if scope.assertion == "planned":
                plan = scope
            elif "rule out" in cue.roles and _is_aim(note, plan, start):
                scope = scope._replace(assertion="possible")
            scopes.append(scope)
        if "refusal" in cue.roles and plan and _refuses(note, plan, start, end):
            scopes.append(plan._replace(assertion="absent"))
            plan = None
        if "workup" in cue.roles:
            scopes += _open_diagnosis(note, start)
    return scopes


def _scopes_of(note: Note, cue: Cue, start: int, end: int) -> list[Scope]:
    """Return the scopes of the cue in text[start:end]. It acts one way, even if it has both."""
    both_ways = cue.backward and cue.forward and cue.forward[0][1] != "next"
    scopes = []
    if not both_ways or looks_back(note, start, end, denies=cue.forward[0][0] == "absent"):
        for assertion, reach in cue.backward:
            if not note.is_blocked(assertion, start) and (
                scope := scope_before(note, assertion, reach, start)
            ):
                scopes.append(scope)
    if not (both_ways and scopes):
        for assertion, reach in cue.forward:
            if not note.is_blocked(assertion, start):
                scopes.append(Scope(assertion, end, scope_end(note, assertion, reach, start, end)))
    return scopes


def _is_aim(note: Note, plan: Scope | None, at: int) -> bool:
    """Whether the 排除 at `at` is an aim and no result: 应首先排除, 建议增强CT排除."""
    before = note.match_back(_FEW_WORDS, at)
    if before and any(modal in before[0][::-1] for modal in note.cues.listed["modal"]):
        return True
    return (
        plan is not None and plan.start <= at <= plan.end + 1 and note.text[at - 1] not in "。;\n"
    )


def _refuses(note: Note, plan: Scope, start: int, end: int) -> bool:
    """Whether the refusal in text[start:end] is of the plan: 建议行胃癌根治术,患者拒绝."""
    if not plan.end <= start <= plan.end + REACH:
        return False
    own = _OWN_OBJECT.match(note.text, end)
    return not own or note.unmasked[slice(*own.span(1))] in note.unmasked[plan.start : plan.end]


def _open_diagnosis(note: Note, at: int) -> Iterator[Scope]:
    """肺部占位待查 questions a diagnosis. 腹痛待查 questions only the cause of a symptom."""
    entity = note.entity_before(at)
    if entity and any(
        note.unmasked.endswith(note.cues.listed["lesion"], 0, end) for end in (entity[1], at)
    ):
        yield Scope("possible", entity[0], at, by_end=True)
