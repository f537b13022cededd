"""A document's clean view, made once and shared by all components."""

from weakref import WeakKeyDictionary

from spacy.tokens import Doc

from spacy_cner.pipeline.tokenizer import text_of
from spacy_cner.text.view import View, clean_view

_views: WeakKeyDictionary[Doc, View] = WeakKeyDictionary()


def view_of(doc: Doc) -> View:
    if (view := _views.get(doc)) is None:
        view = _views[doc] = clean_view(text_of(doc))
    return view


def set_view(doc: Doc, view: View) -> None:
    """For a document cut from a longer one, whose layout only the whole shows."""
    _views[doc] = view
