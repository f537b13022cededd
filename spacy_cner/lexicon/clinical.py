"""The project's own list of clinical terms, under the labels of whichever corpus is trained on."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from importlib.resources import files

from spacy_cner.lexicon.entries import Entry, as_term

# A kind of term takes a label of another name if training gives it to this many of its terms,
# and to this share of those that the notes hold.
MIN_TERMS, MIN_SHARE = 3, 0.25


def clinical_entries() -> list[Entry]:
    """Each is labelled with its kind, which is one of the starter model's labels."""
    lines = (files(__package__) / "clinical.tsv").read_text("utf-8").splitlines()
    return [Entry(as_term(term), kind, "clinical") for term, kind in (x.split("\t") for x in lines)]


def in_labels(
    listed: Sequence[Entry], labels: Sequence[str], entities: Iterable[Entry], held: Container[str]
) -> list[Entry]:
    """`listed`, with each kind as one of `labels`. A kind that answers to none is left out."""
    given = {entry.term: entry.label for entry in entities}
    names = {label.upper(): label for label in labels} | {label: label for label in labels}
    for kind in {entry.label for entry in listed}.difference(names):
        met = [entry.term for entry in listed if entry.label == kind and entry.term in held]
        for label, count in Counter(given[term] for term in met if term in given).most_common(1):
            if count >= max(MIN_TERMS, MIN_SHARE * len(met)):
                names[kind] = label
    return [entry._replace(label=names[entry.label]) for entry in listed if entry.label in names]
