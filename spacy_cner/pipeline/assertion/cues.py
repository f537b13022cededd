"""The cue lists, compiled into look-up tables and patterns.

The patterns read masked text, as `note.py` makes it: each entity is replaced by `BII…`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from spacy_cner.pipeline.phrases import HAN, Entry, longest_of, read_entries
from spacy_cner.text.normalise import fold

_BUILT_IN = Path(__file__).with_name("cues.txt")

# Where several apply, the first wins.
ASSERTIONS = (
    *("absent", "allergy", "family", "hypothetical", "possible"),
    *("planned", "stopped", "history", "present"),
)
_MARKED = ASSERTIONS[:-1]

# How far a cue reaches.
FORWARD = ("next", "object", "before", "list", "sentence")
BACKWARD = ("previous", "after", "earlier")
ASSERTION_ROLES = (*FORWARD, *BACKWARD, "end", "resume", "blocker", "section", "never")
# A phrase with one of these roles is looked for wherever cues are.
_WORD_ROLES = ("false", "verb", "predicate", "object end", "refusal", "rule out", "workup")
OTHER_ROLES = (
    *_WORD_ROLES,
    *(
        "lesion",
        "compound",
        "modal",
        "description",
        "filler",
        "noun",
        "joiner",
        "yes",
        "no",
        "unknown",
    ),
)
ROLES = {*OTHER_ROLES, *(f"{a} {role}" for a in _MARKED for role in ASSERTION_ROLES)}

FIELD_SEPARATORS = ":(\t|=—?【["  # between a name and its answer on a form
_GAP = "[ \n]?+"  # A space or an unrecognised wrap may fall inside a phrase.
_QUOTES = "\"'“”‘’"
# Each alternative starts with a literal character, which lets `re` skip other characters quickly.
_PUNCTUATION = rf",|。|、|;|\n|\t|\.|\(|\)|!|“|:(?!\d\d)| (?<=[{HAN}BI] )(?=[{HAN}B])"


class Cue(NamedTuple):
    """What a listed word does."""

    roles: frozenset[str]
    forward: tuple[tuple[str, str], ...]  # pairs of an assertion and a reach
    backward: tuple[tuple[str, str], ...]
    ends: frozenset[str]  # the assertions whose scopes it ends
    acts: bool  # whether it can change an entity's assertion by itself
    is_barrier: bool  # whether it stops a later 史 from reaching further back

    @staticmethod
    @cache  # Thousands of phrases share a few sets of roles.
    def with_roles(roles: frozenset[str]) -> Cue:
        def acting(*reaches: str) -> tuple[tuple[str, str], ...]:
            return tuple(pair for pair in product(_MARKED, reaches) if " ".join(pair) in roles)

        ends = frozenset(assertion for assertion, _ in acting("end"))
        forward, backward = acting(*FORWARD), acting(*BACKWARD)
        acts = bool(forward or backward or roles & {"refusal", "workup"})
        is_barrier = acts or bool(
            ends & {"absent", "history", "possible", "family"} or roles & {"verb", "predicate"}
        )
        return Cue(roles, forward, backward, ends, acts, is_barrier)


def role_of(entry: Entry) -> str:
    return re.sub("[_-]", " ", entry.key.lower())


@cache
def _built_in() -> list[Entry]:
    """Read cues.txt, and write out its alternatives in braces."""
    found = []
    for _, entry in read_entries(_BUILT_IN):
        parts = (part.split("|") for part in re.split("[{}]", entry.phrase))
        found += [Entry(entry.key, "".join(choice)) for choice in product(*parts)]
    return found


def _roles_by_phrase(added: Iterable[Entry]) -> dict[str, set[str]]:
    """Return each phrase's roles. The user's entries overrule the built-in ones."""
    roles = defaultdict[str, set[str]](set)
    for entry in _built_in():
        roles[entry.phrase].add(entry.key)
    own = defaultdict[str, set[str]](set)
    for entry in added:
        role, phrase = role_of(entry), entry.phrase
        assertion, _, reach = role.partition(" ")
        if role == "false":
            roles[phrase].clear()
        elif reach in FORWARD + BACKWARD:
            # The built-in `stopped` must not outrank a user's `history before: 停用`.
            others = {f"{a} {r}" for a in _MARKED if a != assertion for r in FORWARD + BACKWARD}
            roles[phrase] -= others - own[phrase]
        roles[phrase].add(role)
        own[phrase].add(role)
    return roles


def _any_of(phrases: Iterable[str], *, backwards: bool = False) -> str:
    """Return a pattern for one of the phrases, in text or in reversed text."""
    return f"(?:{longest_of(p[::-1] if backwards else p for p in phrases) or '(?!)'})"


class Cues:
    """The built-in cues and the `added` ones."""

    def __init__(self, added: Iterable[Entry] = ()) -> None:
        roles = _roles_by_phrase(added)
        self.listed: dict[str, tuple[str, ...]] = dict.fromkeys(ROLES, ())
        for phrase, own in roles.items():
            for role in own:
                self.listed[role] += (phrase,)

        self.by_phrase = {}
        for phrase, own in roles.items():
            cue = Cue.with_roles(frozenset(own))
            if cue.acts or cue.ends or own.intersection(_WORD_ROLES):
                self.by_phrase[phrase] = cue
        self.acting = {phrase for phrase, cue in self.by_phrase.items() if cue.acts}
        # The cues that count inside a name. Denials do not: 对光反射消失 is itself a finding.
        self.endings = {a: self.listed[f"{a} after"] for a in ("family", "possible", "history")}
        self.last_characters = {phrase[-1] for own in self.endings.values() for phrase in own}
        self._listing: dict[tuple[str, str | None], frozenset[str]] = {}
        words = longest_of(self.by_phrase, between=_GAP)
        self.words = re.compile(words)
        self.acting_words = re.compile(longest_of(self._acting_and_hiding(), between=_GAP))
        self.words_and_punctuation = re.compile(f"{words}|{_PUNCTUATION}")
        self._compile_lists()

    def _acting_and_hiding(self) -> Iterator[str]:
        """Yield the words that act, and those that can hide one, as 无力 hides 无."""
        beginnings = {phrase[:i] for phrase in self.acting for i in range(1, len(phrase))}
        for phrase in self.by_phrase:
            tails = [phrase[i:] for i in range(len(phrase))]
            parts = (tail[: i + 1] for tail in tails for i in range(len(tail)))
            if not (self.acting.isdisjoint(parts) and beginnings.isdisjoint(tails[1:])):
                yield phrase

    def __getitem__(self, written: str) -> Cue:
        """Return the cue for a match of `words`."""
        return self.by_phrase.get(written) or self.by_phrase["".join(written.split())]

    def assertions_listing(self, role: str, name: str | None) -> frozenset[str]:
        """Return the assertions that list a section's name, or a label, under a role."""
        if (role, name) not in self._listing:
            phrase = fold(name or "").replace(" ", "")
            found = (a for a in _MARKED if phrase in self.listed[f"{a} {role}"])
            self._listing[role, name] = frozenset(found)
        return self._listing[role, name]

    def _compile_lists(self) -> None:
        listed = self.listed
        fillers = [*listed["filler"], *_QUOTES]
        trailing = [*fillers, *listed["noun"]]
        glue = [*trailing, *listed["joiner"], "、", "/"]

        # What stands between a cue and the first thing that it governs.
        self.lead = re.compile(f"(?:{_any_of([*fillers, *listed['verb']])}|[ \n])*+")
        # A clause that holds nothing but entities.
        self.bare_list = re.compile(
            rf"[ \n]?{_any_of([*listed['joiner'], *_QUOTES])}?(B(?:[BI]++|{_any_of(glue)})*+)"
            r"(?:(?=[,。;.\n\t]| (?!\d)|\Z)|(?<=史)(?=[否无]))"
        )
        answers = _any_of([*listed["yes"], *listed["no"], *listed["unknown"]])
        self.answer = re.compile(answers)
        self.field = re.compile(
            rf"([{re.escape(FIELD_SEPARATORS)} \nBI史])"
            rf"[ U]{{,12}}+({answers}|(?<=U)|(?<=U ))[ U]{{,12}}+"
            rf"(?=[,。;.、()|】\]\n\t]|\d\d?[.、]|\Z|(?<=[ U])|[{HAN}BI]{{1,12}}[:( ]?{answers})"
        )

        # These read the text reversed, from a cue back to what it follows.
        self.nearest = re.compile(f"(?:{_any_of(trailing, backwards=True)}|[ :(\n])*+(I*+B)")
        self.rest_of_list = re.compile(f"(?:{_any_of(glue, backwards=True)}*+I*+B)*+")
        link = _any_of(listed["compound"], backwards=True)
        ending = _any_of([*listed["noun"], *listed["compound"]], backwards=True)
        self.compound = re.compile(f"(?:(?:(?![后者])[{HAN}]){{,5}}?{link}{ending}*+I*+B)*+")
        self.blockers = {
            assertion: re.compile(
                f"{_any_of(fillers, backwards=True)}{{,3}}?{_any_of(phrases, backwards=True)}"
            )
            for assertion in _MARKED
            if (phrases := listed[f"{assertion} blocker"])
        }
