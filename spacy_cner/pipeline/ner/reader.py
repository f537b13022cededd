"""The corpus reader for training: labelled windows, and those that teachers have labelled."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDX, POS, TAG
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry

from spacy_cner.architectures.soft_labels import read_soft_labels
from spacy_cner.corpus.docbin import GROUP_KEY
from spacy_cner.errors import CnerError
from spacy_cner.pipeline.ner.gold import SOFT_LABELS_KEY, group_of, mentions_of
from spacy_cner.pipeline.ner.recogniser import recogniser_of
from spacy_cner.text.normalise import normalise
from spacy_cner.text.windows import cut

_COLUMNS: list[int | str] = [ENT_IOB, ENT_TYPE, TAG, POS]


def repeats(labelled: int, taught: int) -> int:
    """How often labelled windows come in one pass, so that they make about half of it."""
    return max(1, round(taught / max(labelled, 1)))


@registry.readers("spacy-cner.Windows.v1")
def create_reader(
    path: str | None, taught: str | None = None
) -> Callable[[Language], Iterator[Example]]:
    """DocBins as one example a window, so that a batch mixes many notes, however long they are."""

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise CnerError("No training data: give --paths.train.")
        window = recogniser_of(nlp).model.attrs["window"]
        labelled = [
            Example(nlp.make_doc(part.text), part)
            for file in walk_corpus(Path(path), ".spacy")
            for doc in DocBin().from_disk(file).get_docs(nlp.vocab)
            for part in _parts(doc, window)
        ]
        lessons = read_soft_labels(Path(taught)) if taught else []
        size = sum(len(lesson.text) for lesson in lessons)
        yield from labelled * repeats(sum(map(len, labelled)), size)
        for lesson in lessons:
            # Batchers measure the first document; the component reads only the lesson.
            yield Example(
                nlp.make_doc(lesson.text), Doc(nlp.vocab, user_data={SOFT_LABELS_KEY: lesson})
            )

    return read


def _parts(doc: Doc, window: int) -> Iterator[Doc]:
    ends = [end for _, end, _, _ in cut(normalise(doc.text), window, mentions_of(doc))]
    edges = np.unique(np.searchsorted(doc.to_array(IDX), [0, *ends])).tolist()
    columns: Any = doc.to_array(_COLUMNS)
    group = group_of(doc)
    for start, end in pairwise(edges):
        words, spaces = zip(*((t.text, bool(t.whitespace_)) for t in doc[start:end]), strict=True)
        part = Doc(doc.vocab, words=list(words), spaces=list(spaces), user_data={GROUP_KEY: group})
        yield part.from_array(_COLUMNS, columns[start:end])
