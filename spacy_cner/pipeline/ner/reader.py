"""The corpus reader for training: labelled windows, and those that teachers have labelled."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, POS, TAG
from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry

from spacy_cner.architectures.soft_labels import SoftLabels, read_soft_labels
from spacy_cner.corpus.docbin import GROUP_KEY
from spacy_cner.errors import CnerError
from spacy_cner.pipeline.ner.gold import SOFT_LABELS_KEY, entities_in_view, group_of
from spacy_cner.pipeline.ner.recogniser import recogniser_of
from spacy_cner.pipeline.views import set_view, view_of
from spacy_cner.text.windows import cut

_COLUMNS: list[int | str] = [ENT_IOB, ENT_TYPE, ENT_KB_ID, TAG, POS]
# Any more, and a student learns a few labelled notes by heart.
MOST_REPEATS = 8


def repeats(labelled: int, soft: Iterable[SoftLabels]) -> int:
    """How often `labelled` characters come in one pass, to match the unlabelled notes' in it.

    Variations of the labelled notes do not count, as they repeat much of those already.
    """
    unlabelled = sum(len(window.text) for window in soft if not window.group)
    return min(max(1, round(unlabelled / max(labelled, 1))), MOST_REPEATS)


def other_learners(nlp: Language) -> list[str]:
    """The names of the trainable components beside the recogniser."""
    ours = recogniser_of(nlp)
    return [
        n for n, pipe in nlp.components if pipe is not ours and getattr(pipe, "is_trainable", False)
    ]


@registry.readers("spacy-cner.Windows.v1")
def create_reader(
    path: str | None, taught: str | None = None
) -> Callable[[Language], Iterator[Example]]:
    """Read DocBins as one example a window, so that a batch mixes many notes, however long.

    If another component trains too, documents stay whole, since its labels may be of the whole.
    taught: a file of windows with teachers' soft labels, which only the recogniser learns from.
    """

    @lru_cache(maxsize=1)  # spaCy asks again for each epoch
    def examples(nlp: Language) -> list[Example]:
        return list(read(nlp))

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise CnerError("No training data: give --paths.train.")
        window = recogniser_of(nlp).model.attrs["window"]
        whole = set(other_learners(nlp)) - set(nlp.config["training"]["frozen_components"])
        labelled = [
            Example(nlp.make_doc(part.text), part)
            for file in walk_corpus(Path(path), ".spacy")
            for doc in DocBin().from_disk(file).get_docs(nlp.vocab)
            for part in ([doc] if whole else _windows(doc, window))
        ]
        soft = read_soft_labels(Path(taught)) if taught else []
        if soft and whole:
            # It would take their windows for notes in which there is nothing to find.
            raise CnerError(
                f"{min(whole)} cannot train beside teachers: set workflow.teachers to 0."
            )
        yield from labelled * repeats(sum(map(len, labelled)), soft)
        for labels in soft:
            # Batchers measure the first document; the recogniser reads only the soft labels.
            reference = Doc(nlp.vocab, user_data={SOFT_LABELS_KEY: labels})
            yield Example(nlp.make_doc(labels.text), reference)

    return lambda nlp: iter(examples(nlp))


def _windows(doc: Doc, size: int) -> list[Doc]:
    """Each keeps the codes, spans and span attributes that lie within it."""
    view, group = view_of(doc), group_of(doc)
    windows = list(cut(view.normalised, size, entities_in_view(doc)))
    offsets = np.append(doc.to_array(IDX).astype(int), len(view.source))
    starts = offsets.searchsorted([view.to_source(w.start, w.end)[0] for w in windows[1:]])
    edges = np.unique([0, *starts, len(doc)]).tolist()
    columns: Any = doc.to_array(_COLUMNS)
    parts = []
    for start, end in pairwise(edges):
        words, spaces = zip(*((t.text, bool(t.whitespace_)) for t in doc[start:end]), strict=True)
        part = Doc(doc.vocab, words=list(words), spaces=list(spaces), user_data={GROUP_KEY: group})
        own = columns[start:end].copy()
        if own[0, 0] == 1:  # the cut fell in white space at an entity's edge: I becomes B
            own[0, 0] = 3
        set_view(part, view.part(*offsets[[start, end]].tolist()))
        parts.append(part.from_array(_COLUMNS, own))
        part.spans.update({key: [] for key in doc.spans})
    for key, spans in doc.spans.items():
        for span in spans:
            number = np.searchsorted(edges, span.start, "right") - 1
            if span.end <= edges[number + 1]:
                part, shift = parts[number], edges[number]
                moved = Span(
                    part, span.start - shift, span.end - shift, span.label, kb_id=span.kb_id
                )
                part.spans[key].append(moved)
    for key, value in doc.user_data.items():
        match key:
            case ("._.", name, int(start), int(end)):
                number = np.searchsorted(offsets[edges], start, "right") - 1
                shift = offsets.item(edges[number])
                parts[number].user_data["._.", name, start - shift, end - shift] = value
    return parts
