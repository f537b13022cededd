"""A tokenizer in which a token's index is its character offset."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from spacy.language import Language
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.util import DummyTokenizer, registry
from spacy.vocab import Vocab

from spacy_cner.pipeline.serialising import remember_codecs
from spacy_cner.text.code_table import CodeTable

_string_ids = CodeTable(get_string_id, np.uint64)
_texts: WeakKeyDictionary[Doc, str] = WeakKeyDictionary()


def text_of(doc: Doc) -> str:
    """`doc.text`, which spaCy rebuilds from the tokens at each access."""
    if (text := _texts.get(doc)) is None:
        text = _texts[doc] = doc.text
    return text


class CharTokenizer(DummyTokenizer):
    """One token a character, white space included, in linear time."""

    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab
        remember_codecs()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.vocab,)  # so that `__init__` runs in a child process too

    def __call__(self, text: str) -> Doc:
        spaces = [False] * len(text)
        try:
            # Given ids, spaCy makes tokens in half the time.
            doc = Doc(self.vocab, words=_string_ids(text).tolist(), spaces=spaces)
        except KeyError:  # a character that the vocabulary has not met
            doc = Doc(self.vocab, words=list(text), spaces=spaces)
        _texts[doc] = text
        return doc


def _for_pipeline(nlp: Language) -> CharTokenizer:
    return CharTokenizer(nlp.vocab)


@registry.tokenizers("spacy-cner.CharTokenizer.v1")
def create_tokenizer() -> Callable[[Language], CharTokenizer]:
    return _for_pipeline
