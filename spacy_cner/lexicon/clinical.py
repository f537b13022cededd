"""The project's own list of clinical terms, and which of a corpus's labels each kind answers to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files

from spacy_cner.lexicon.entries import Entry, as_term

# A kind of term takes a label of another name if training gives it to this many of its mentions,
# and to this share of those that the notes hold.
MIN_MENTIONS, MIN_SHARE = 3, 0.25

# A kind that the list or the starter gives to something in the notes, and its label there, if any.
Vote = tuple[str, str | None]


def clinical_entries() -> list[Entry]:
    """Each is labelled with its kind, which is one of the starter model's labels."""
    lines = (files(__package__) / "clinical.tsv").read_text("utf-8").splitlines()
    return [Entry(as_term(term), kind, "clinical") for term, kind in (x.split("\t") for x in lines)]


def labels_of_kinds(
    kinds: Iterable[str], labels: Sequence[str], votes: Sequence[Vote]
) -> dict[str, str]:
    """The label of each kind that answers to one. The kinds that agree most often come first."""
    named = {label.upper(): label for label in labels} | {label: label for label in labels}
    found = {kind: named[kind] for kind in kinds if kind in named}
    met, agreed = Counter(kind for kind, _ in votes), Counter(votes)
    for (kind, label), count in agreed.most_common():
        if label and count >= max(MIN_MENTIONS, MIN_SHARE * met[kind]):
            found.setdefault(kind, label)
    return dict(sorted(found.items(), key=lambda pair: (-agreed[pair], pair)))
