"""The cue lists, compiled into patterns.

The patterns read *masked* text: folded, so that it has no capitals of its own, with each entity
replaced by `BII…`.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spacy_cner.pipeline.phrases import Entry, longest_of, read_entries

_BUILT_IN = Path(__file__).with_name("cues.txt")

# Where several apply, the later one wins.
ASSERTIONS = ("present", "history", "possible", "family", "absent")
PRESENT, HISTORY, POSSIBLE, FAMILY, ABSENT = range(len(ASSERTIONS))

_ACTIONS = ("before", "list", "sentence", "next", "after", "previous", "end", "resume", "section")
ROLES = (
    *(f"{assertion} {action}" for assertion in ASSERTIONS[:0:-1] for action in _ACTIONS),
    *("false", "verb", "predicate", "filler", "joiner"),
)

# Commonest first, since `re` tries them in order. Each is one character, and scopes.py reads it.
PUNCTUATION = ",。、 ;.()\n!"
_QUOTES = "\"'“”‘’"


class Cue(NamedTuple):
    """What a phrase does. Assertions are given by their rank."""

    forward: tuple[tuple[int, str], ...]
    backward: tuple[tuple[int, str], ...]
    ends: tuple[int, ...]
    verb: bool
    predicate: bool


def role_of(entry: Entry) -> str:
    return re.sub("[_-]", " ", entry.key.lower())


def _cue(roles: set[str]) -> Cue:
    def acting(*actions: str) -> tuple[tuple[int, str], ...]:
        return tuple(
            (rank, action)
            for rank, assertion in enumerate(ASSERTIONS)
            for action in actions
            if f"{assertion} {action}" in roles
        )

    return Cue(
        forward=acting("next", "before", "list", "sentence"),
        backward=acting("previous", "after"),
        ends=tuple(rank for rank, _ in acting("end")),
        verb="verb" in roles,
        predicate="predicate" in roles,
    )


class Cues:
    """The built-in cues and the `added` ones."""

    def __init__(self, added: Iterable[Entry] = ()) -> None:
        roles: dict[str, set[str]] = {}
        for entry in [*(entry for _, entry in read_entries(_BUILT_IN)), *added]:
            role = role_of(entry)
            # The later line decides whether a phrase is false, so a user can overrule either way.
            kept = set() if role == "false" else roles.get(entry.phrase, set()) - {"false"}
            roles[entry.phrase] = kept | {role}

        def listed(role: str) -> list[str]:
            return [phrase for phrase in roles if role in roles[phrase]]

        self.by_phrase = {
            phrase: cue for phrase, own in roles.items() if any(cue := _cue(own)) or "false" in own
        }
        self.acting = {p for p, cue in self.by_phrase.items() if cue.forward or cue.backward}
        self.passive = {p for p, cue in self.by_phrase.items() if any(cue)} - self.acting
        self.by_section = {
            name: rank
            for rank, assertion in enumerate(ASSERTIONS)
            for name in listed(f"{assertion} section")
        }
        self.resumes = [tuple(listed(f"{assertion} resume")) for assertion in ASSERTIONS]
        # A name that takes in its cue, such as 高血压病史, still has it. A negative one does not:
        # 对光反射消失 is itself a finding.
        self.endings = [
            (rank, tuple(listed(f"{ASSERTIONS[rank]} after")))
            for rank in (FAMILY, POSSIBLE, HISTORY)
        ]
        self.last_of_endings = {phrase[-1] for _, phrases in self.endings for phrase in phrases}

        self.events = re.compile(longest_of([*PUNCTUATION, *self.by_phrase], between=" *+"))

        fillers = [*listed("filler"), *_QUOTES]
        leading = [*listed("joiner"), *_QUOTES]
        glue = [*fillers, *leading, "、", "/"]
        self.only_fillers = re.compile(f"(?:{longest_of(fillers)}| )*+")
        self.bare_list = re.compile(
            rf" *+(?:{longest_of(leading)})?(B(?:[BI]++|{longest_of(glue)})*+)(?=[,。;. \n]|\Z)"
        )
        # These two read the text reversed, from a cue back to the entities that it follows.
        self.nearest = re.compile(f"(?:{longest_of(f[::-1] for f in fillers)}|[ :(])*+(I*+B)")
        self.rest_of_list = re.compile(f"(?:(?:{longest_of(g[::-1] for g in glue)})*+I*+B)*+")
