"""The `cner_sentences` component."""

import re
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, IDX, SENT_START
from spacy.language import Language
from spacy.tokens import Doc

from spacy_cner.pipeline.views import view_of

_INSIDE_ENTITY = 1
# A stop, with the quotes and brackets that it closes, or the end of a line. A dot counts only after
# a Chinese character or a bracket, unlike those of 36.5, H.pylori and 1.
_BREAK = re.compile(
    r"(?:。|!|\n(?<![,、]\n)|\?(?![?,、;)”\"])|\.(?<=[\u3400-\u9fff)]\.)(?!\d))"
    r"(?:[。!?.”’)】」』]|\"(?=\s|\Z))*+\s*+(?=[^,、;])"
)


class Sentences:
    """Sets sentence starts from the clean view, unless the document has some already."""

    def __init__(self, span_groups: list[str]) -> None:
        self.span_groups = span_groups

    def __call__(self, doc: Doc) -> Doc:
        if doc.has_annotation("SENT_START"):
            return doc
        view = view_of(doc)
        offsets = [view.to_source(m.end(), m.end() + 1)[0] for m in _BREAK.finditer(view.text)]
        # The last place is for an offset that lies inside the last token.
        starts: Any = np.full(len(doc) + 1, -1, np.int64)
        if offsets:
            tokens: Any = doc.to_array([IDX, ENT_IOB]).view(np.int64)
            starts[tokens[:, 0].searchsorted(offsets)] = 1
            starts[:-1][tokens[:, 1] == _INSIDE_ENTITY] = -1
            for name in self.span_groups:
                for span in doc.spans.get(name, ()):
                    starts[span.start + 1 : span.end] = -1
        starts[0] = 1
        return doc.from_array([SENT_START], starts[:-1].view(np.uint64))


@Language.factory(
    "cner_sentences",
    default_config={"span_groups": ["cner"]},
    assigns=["token.is_sent_start", "doc.sents"],
)
def make_sentences(nlp: Language, name: str, span_groups: list[str]) -> Sentences:
    """No sentence starts inside an entity of `doc.ents`, or of the groups in `span_groups`."""
    return Sentences(span_groups)
