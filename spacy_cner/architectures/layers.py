"""The registered architecture, and the parts that a config combines in it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spacy.util import registry
from thinc.api import Model
from torch import Tensor

from ..errors import CnerError
from ..network.batch import Batch
from ..network.crf import Crf
from ..network.elmo import Elmo
from ..network.embed import Table
from ..network.lattice import Lattice
from ..network.tagger import Parts
from .shim import TaggerShim


@registry.architectures("spacy-cner.Tagger.v1")
def build_tagger(
    embedders: dict[str, Any], encoders: dict[str, Any], decoder: Callable, window: int = 200
) -> Model:
    """A batch of windows to each character's tag scores.

    Embedders stand side by side, and encoders stack in the order of their names. spaCy merges a
    config with the default one, so a default part is left out by setting it to null.
    """
    if window < 10:
        raise CnerError("The model's window must be at least 10 characters.")
    chosen = ({k: v for k, v in parts.items() if v is not None} for parts in (embedders, encoders))
    shim = TaggerShim(Parts(next(chosen), next(chosen), decoder))
    return Model("cner_tagger", _forward, shims=[shim], attrs={"window": window})


def _forward(model: Model, batch: Batch, is_train: bool) -> tuple[Tensor, Callable]:
    return model.shims[0](batch, is_train)


@registry.architectures("spacy-cner.Characters.v1")
def build_characters(tune: bool = True) -> Callable:
    return partial(Table, unit="chars", tune=tune)


@registry.architectures("spacy-cner.Bigrams.v1")
def build_bigrams(tune: bool = False) -> Callable:
    return partial(Table, unit="bigrams", tune=tune)


@registry.architectures("spacy-cner.Elmo.v1")
def build_elmo(width: int = 100) -> Callable:
    return partial(Elmo, width=width)


@registry.architectures("spacy-cner.Lattice.v1")
def build_lattice(width: int = 100) -> Callable:
    """`width` is that of one direction."""
    return partial(Lattice, width=width)


@registry.architectures("spacy-cner.Crf.v1")
def build_crf() -> Callable:
    return Crf
