"""The units, routes and frequencies that are listed, built in or by a user, and their spellings."""

import re
from collections.abc import Iterable
from pathlib import Path

from spacy_cner.pipeline.phrases import Entry, longest_of, read_entries
from spacy_cner.pipeline.values.number_patterns import SLASH, SPACE

KINDS = ("unit", "per", "dose_unit", "route", "frequency")
_BUILT_IN = Path(__file__).with_name("abbreviations.txt")
_SLOT = re.compile(r"<<(\w+)(?::([01]))?>>")


def fault_of(entry: Entry) -> str | None:
    """Return why a user's entry cannot be used, or None if it can."""
    kind, _, spelling = entry.key.partition(" ")
    if kind not in KINDS or not spelling:
        return f"expected a kind ({', '.join(KINDS)}) and a spelling, as in `route oral`."
    if not any(char.isalpha() or char in "%‰#℃°" for char in entry.phrase):
        return "a phrase holds nothing but digits and punctuation."
    return None


class Vocabulary:
    """Maps each kind's phrases to their spellings, and puts them into patterns."""

    def __init__(self, added: Iterable[Entry] = ()) -> None:
        self.spellings: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}
        for key, phrase in [*(entry for _, entry in read_entries(_BUILT_IN)), *added]:
            kind, _, spelling = key.partition(" ")
            self.spellings[kind][re.sub(SLASH, "/", phrase)] = spelling

    def spell(self, kind: str, phrase: str) -> str | None:
        return self.spellings[kind].get(re.sub(SLASH, "/", phrase.replace(" ", "")))

    def compile(self, pattern: str) -> re.Pattern[str]:
        """Compile a verbose pattern, in which `<<route>>` stands for any route, and so on.

        Inside a character class, `<<route:0>>` stands for their first characters, and
        `<<route:1>>` for their second.
        """

        def filled(slot: re.Match[str]) -> str:
            phrases = self.spellings[slot[1]]
            if slot[2]:
                at = int(slot[2])
                return re.escape("".join(sorted({phrase[at : at + 1] for phrase in phrases})))
            between = "[ ]?" if slot[1] in ("route", "frequency") else ""  # iv drip
            choice = longest_of(phrases, between=between)
            return f"(?:{choice.replace('/', f'{SPACE}{SLASH}{SPACE}')})"

        return re.compile(_SLOT.sub(filled, pattern), re.VERBOSE | re.ASCII)
