"""The registered architecture, and the parts that a config combines in it."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, cast

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch import Tensor

from spacy_cner.architectures.shim import TaggerShim
from spacy_cner.errors import CnerError
from spacy_cner.lexicon.entries import Lexicon
from spacy_cner.lexicon.matching import Matcher
from spacy_cner.network.batch import Batch
from spacy_cner.network.crf import Crf
from spacy_cner.network.elmo import Elmo
from spacy_cner.network.embed import RandomTable, Table
from spacy_cner.network.lattice import BiLstm, Lattice
from spacy_cner.network.matches import Matches
from spacy_cner.network.softmax import PartOfSpeech, Softmax
from spacy_cner.network.tagger import Parts
from spacy_cner.network.transformer import Transformer
from spacy_cner.network.words import CharCnn, CharLstm, Words
from spacy_cner.text.view import model_text


@registry.architectures("spacy-cner.Tagger.v1")
def build_tagger(
    embedders: dict[str, Any],
    encoders: dict[str, Any],
    decoder: Callable,
    pos: Callable | None = None,
    window: int = 200,
) -> Model:
    """Map a batch of windows, or a list of documents, to each unit's tag scores.

    Embedders stand side by side, and encoders stack in the order of their names. spaCy merges a
    config with the default one, so a default part is left out by setting it to null.
    """
    if window < 10:
        raise CnerError("The model's window must be at least 10 characters.")
    embedders, encoders = ({k: v for k, v in x.items() if v} for x in (embedders, encoders))
    shim = TaggerShim(Parts(embedders, encoders, decoder, pos))
    attrs = {"window": window, "matcher": Matcher(Lexicon(), ())}
    return Model("cner_tagger", _forward, shims=[shim], attrs=attrs)


def _forward(model: Model, batch: Batch | list[Doc], is_train: bool) -> tuple[Tensor, Callable]:
    if not isinstance(batch, Batch):  # as from `spacy debug model`
        batch = batch_of(model, [text for doc in batch if (text := model_text(doc.text))])
    return model.shims[0](batch, is_train)


def batch_of(model: Model, windows: list[str]) -> Batch:
    """Normalised windows with their lexicon matches, as the model reads them."""
    matcher, network = model.attrs["matcher"], cast(TaggerShim, model.shims[0]).network
    return network.batch(windows, list(map(matcher, windows)), matcher.singles)


@registry.architectures("spacy-cner.Characters.v1")
def build_characters(tune: bool = True) -> Callable:
    return partial(Table, name="chars", tune=tune)


@registry.architectures("spacy-cner.Bigrams.v1")
def build_bigrams(tune: bool = False) -> Callable:
    return partial(Table, name="bigrams", tune=tune)


@registry.architectures("spacy-cner.RandomCharacters.v1")
def build_random_characters(width: int = 100) -> Callable:
    return partial(RandomTable, width=width)


@registry.architectures("spacy-cner.FileCharacters.v1")
def build_file_characters(tune: bool = True) -> Callable:
    return partial(Table, name="extra", tune=tune)


@registry.architectures("spacy-cner.Matches.v1")
def build_matches(width: int = 32) -> Callable:
    return partial(Matches, width=width)


@registry.architectures("spacy-cner.Elmo.v1")
def build_elmo(width: int = 50) -> Callable:
    """`width`, here and in every LSTM, is that of one direction."""
    return partial(Elmo, width=width)


@registry.architectures("spacy-cner.Transformer.v1")
def build_transformer(
    name: str, tune: bool = False, layers: int | None = None, width: int | None = None
) -> Callable:
    return partial(Transformer, name=name, tune=tune, layers=layers, width=width)


@registry.architectures("spacy-cner.Words.v1")
def build_words(tune: bool = True) -> Callable:
    return partial(Words, tune=tune)


@registry.architectures("spacy-cner.CharCnn.v1")
def build_char_cnn(char_width: int = 50, width: int = 50) -> Callable:
    return partial(CharCnn, char_width=char_width, width=width)


@registry.architectures("spacy-cner.CharLstm.v1")
def build_char_lstm(char_width: int = 50, width: int = 25) -> Callable:
    return partial(CharLstm, char_width=char_width, width=width)


@registry.architectures("spacy-cner.Lattice.v1")
def build_lattice(width: int = 100, labels: bool = True, usages: bool = False) -> Callable:
    return partial(Lattice, width=width, labels=labels, usages=usages)


@registry.architectures("spacy-cner.BiLstm.v1")
def build_bilstm(width: int = 100) -> Callable:
    return partial(BiLstm, width=width)


@registry.architectures("spacy-cner.Crf.v1")
def build_crf(scheme: Literal["BILUO", "BIO"] = "BILUO") -> Callable:
    return partial(Crf, scheme=scheme)


@registry.architectures("spacy-cner.Softmax.v1")
def build_softmax(scheme: Literal["BILUO", "BIO"] = "BIO") -> Callable:
    return partial(Softmax, scheme=scheme)


@registry.architectures("spacy-cner.PartOfSpeech.v1")
def build_part_of_speech(reads: str, encoder: Callable, joint: bool = False) -> Callable:
    """A second task. It takes every other batch, or with `joint` its loss is added to each."""
    return partial(PartOfSpeech, reads=reads, encoder=encoder, joint=joint)
