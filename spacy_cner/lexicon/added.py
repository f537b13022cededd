"""A user's own terms, as lexicon entries."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from spacy_cner.errors import CnerError
from spacy_cner.lexicon.entries import MAX_TERM, Entry, as_term
from spacy_cner.lexicon.term_lists import read_terms

Terms = str | Path | Mapping[str, str] | Iterable[str | tuple[str, str | None]]
# The user's word counts as that of so many groups, all of which marked the term.
TRUST = 3


def user_entries(
    terms: Terms, default: str | None, labels: Sequence[str], encoding: str | None
) -> list[Entry]:
    where = ""
    if isinstance(terms, str | Path):
        terms, where = read_terms(Path(terms), encoding), f"{terms}: "
    elif isinstance(terms, Mapping):
        terms = terms.items()
    known = {label.casefold(): label for label in labels} | {label: label for label in labels}
    entries = []
    for number, item in enumerate(terms, 1):
        text, label = (item, None) if isinstance(item, str) else item
        name = (label or default or "").strip()
        if not (label := known.get(name) or known.get(name.casefold())):
            raise CnerError(f"{where}term {number} needs one of the labels {', '.join(labels)}.")
        if not 2 <= len(term := as_term(text)) <= MAX_TERM:
            raise CnerError(f"{where}term {number} must have 2 to {MAX_TERM} characters.")
        entries.append(Entry(term, label, "user", held=TRUST, marked=TRUST))
    return entries
