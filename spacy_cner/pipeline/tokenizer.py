"""A tokenizer in which a token's index is its character offset."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import DummyTokenizer, registry
from spacy.vocab import Vocab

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

    def __call__(self, text: str) -> Doc:
        doc = Doc(self.vocab, words=list(text), spaces=[False] * len(text))
        _texts[doc] = text
        return doc


def _for_pipeline(nlp: Language) -> CharTokenizer:
    return CharTokenizer(nlp.vocab)


@registry.tokenizers("spacy-cner.CharTokenizer.v1")
def create_tokenizer() -> Callable[[Language], CharTokenizer]:
    return _for_pipeline
