"""A lattice network's weights, laid out for the kernel that runs it whole on a CPU.

What a layer makes of a character's own vector is worked out here, once for each character.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.arrays import as_array
from spacy_cner.network.batch import Batch
from spacy_cner.network.crf import Crf, Floats
from spacy_cner.network.elmo import Elmo
from spacy_cner.network.embed import Table
from spacy_cner.network.lattice import Lattice
from spacy_cner.network.linear import rounded
from spacy_cner.network.matches import Matches

# The embedders that the kernel knows, in their order. The last two may be missing.
_KINDS = {"bigrams": Table, "chars": Table, "elmo": Elmo, "matches": Matches}
# More windows a step make better use of the weights, and fewer stay in the cache.
AT_ONCE = 500


def _elmo(elmo: Any) -> tuple:
    if elmo is None:
        with torch.random.fork_rng(devices=[]):
            elmo = Elmo({"elmo_chars": 1, "elmo_width": 2}, width=1)
    return tuple(
        (
            as_array(elmo.bilm.index.keys),
            as_array(model.vectors),
            as_array(linear(model.vectors, model.lower.project.weight, model.lower.project.bias)),
            rounded(model.lower.w_c),
            model.upper.project.packed(),
            rounded(model.upper.w_c),
            as_array(elmo.shares()),
            projection.packed(),
        )
        for model, projection in zip(elmo.bilm.directions, elmo.projections, strict=True)
    )


def _projection(weight: Tensor, bias: Tensor, chars: Tensor, first: int) -> tuple:
    """The characters' vectors are the inputs from `first` on."""
    stop = first + chars.shape[1]
    others = torch.cat([weight[:, :first], weight[:, stop:]], 1)
    return rounded(others, transposed=True), as_array(linear(chars, weight[:, first:stop], bias))


def _direction(lstm: Any, chars: Tensor, first: int) -> tuple:
    """A character needs the forget gate, or where words end the gate of (11), and never both."""
    project, blocks = lstm.project, torch.arange(lstm.project.out_features).view(5, -1)
    gates = blocks[[0, 1, 2, 3]].flatten(), blocks[[0, 4, 2, 3]].flatten()
    return (
        tuple(_projection(project.weight[own], project.bias[own], chars, first) for own in gates),
        lstm.project_words.packed(),
        tuple(map(rounded, (lstm.w_c, lstm.w_w, lstm.w_l))),
    )


def _lattice(lattice: Any, embedders: Mapping[str, Any]) -> tuple:
    usages = lattice.usages
    if usages is None:
        usages = torch.zeros(USAGES, lattice.vectors.shape[1])
    chars, first = embedders["chars"].vectors, embedders["bigrams"].outputs
    directions = tuple(_direction(lstm, chars, first) for lstm in lattice.directions)
    inputs = sum(part.outputs for name, part in embedders.items() if name != "chars")
    tables = tuple(map(as_array, (lattice.vectors, lattice.labels, usages)))
    return inputs, lattice.outputs // 2, tables, directions


def compiled(
    embedders: Mapping[str, Any], encoders: Sequence[nn.Module], decoders: Sequence[Crf]
) -> Callable[[Batch], Floats] | None:
    """A function from a batch to the decoders' scores, or None if the kernel lacks some part."""
    if not (
        all(type(part) is _KINDS.get(name) for name, part in embedders.items())
        and all(getattr(embedders.get(name), "name", "") == name for name in ("bigrams", "chars"))
        and [type(part) for part in (*encoders, decoders[0])] == [Lattice, Crf]
        and decoders[0].transitions.is_cpu
    ):
        return None
    from spacy_cner.network.kernels.forward_pass import tag_scores

    chars, bigrams = embedders["chars"], embedders["bigrams"]
    matches = embedders["matches"].table() if "matches" in embedders else torch.zeros(0, 0)
    emit = torch.cat([crf.emit.weight[crf.shared] for crf in decoders])
    bias = as_array(torch.cat([crf.emit.bias[crf.shared] for crf in decoders]))
    weights = (
        tuple(map(as_array, (chars.index.keys, bigrams.index.keys, bigrams.vectors))),
        _elmo(embedders.get("elmo")),
        as_array(matches),
        _lattice(encoders[0], embedders),
        (rounded(emit, transposed=True), bias[np.newaxis]),
    )
    return lambda batch: tag_scores(
        batch.bigrams, batch.chars, batch.lengths, batch.words, weights, AT_ONCE
    )
