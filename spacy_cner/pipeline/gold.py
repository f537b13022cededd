"""Training windows, taken from a reference document's character offsets."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDX, LENGTH
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry

from ..corpus.docbin import GROUP_KEY
from ..errors import CnerError
from ..network.batch import Ints
from ..network.tags import OUTSIDE, UNKNOWN, write_spans
from ..text.mention import Mention
from ..text.normalise import normalise
from ..text.windows import cut


class Sample(NamedTuple):
    text: str  # normalised
    tags: Ints
    group: str


def mentions_of(doc: Doc) -> list[Mention]:
    return [Mention(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def group_of(doc: Doc) -> str:
    """The group that the converter gave the document, or else the document itself."""
    if GROUP_KEY in doc.user_data:
        return str(doc.user_data[GROUP_KEY])
    return hashlib.sha256(normalise(doc.text).encode()).hexdigest()


def samples_of(doc: Doc, labels: Sequence[str], window: int) -> Iterator[Sample]:
    """Entities lose white space at their edges. A token with no annotation may take any tag."""
    text, mentions, group = normalise(doc.text), mentions_of(doc), group_of(doc)
    tags = np.full(len(text), OUTSIDE)
    tokens = doc.to_array([ENT_IOB, IDX, LENGTH])
    for _, start, length in tokens[tokens[:, 0] == 0].tolist():
        tags[start : start + length] = UNKNOWN
    for start, end, label, _ in mentions:
        if label not in labels:
            raise CnerError(f"The label {label} was not among those of `initialize`.")
        if kept := len(text[start:end].strip()):
            first = end - len(text[start:end].lstrip())
            write_spans(tags, [(first, first + kept, labels.index(label))])
    for start, end, _, _ in cut(text, window, mentions):
        yield Sample(text[start:end], tags[start:end], group)


@registry.readers("spacy-cner.Windows.v1")
def create_reader(path: str | None) -> Callable[[Language], Iterator[Example]]:
    """DocBins as one example a window, so that a batch mixes many notes, however long they are."""

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise CnerError("No training data: give --paths.train.")
        ours = (pipe for name, pipe in nlp.components if nlp.get_pipe_meta(name).factory == "cner")
        window = cast(Any, next(ours)).model.attrs["window"]
        for file in walk_corpus(Path(path), ".spacy"):
            for doc in DocBin().from_disk(file).get_docs(nlp.vocab):
                yield from (Example(nlp.make_doc(part.text), part) for part in _parts(doc, window))

    return read


def _parts(doc: Doc, window: int) -> Iterator[Doc]:
    ends = [end for _, end, _, _ in cut(normalise(doc.text), window, mentions_of(doc))]
    edges = np.unique(np.searchsorted(doc.to_array(IDX), [0, *ends])).tolist()
    entities: Any = doc.to_array([ENT_IOB, ENT_TYPE])
    group = group_of(doc)
    for start, end in pairwise(edges):
        words, spaces = zip(*((t.text, bool(t.whitespace_)) for t in doc[start:end]), strict=True)
        part = Doc(doc.vocab, words=list(words), spaces=list(spaces), user_data={GROUP_KEY: group})
        yield part.from_array([ENT_IOB, ENT_TYPE], entities[start:end])
