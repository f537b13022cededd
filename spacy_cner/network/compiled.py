"""A lattice network's weights, laid out for the kernel that runs it whole on a CPU."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_cner.lexicon.matching import USAGES
from spacy_cner.network.batch import Batch
from spacy_cner.network.crf import Crf, Floats
from spacy_cner.network.elmo import Elmo
from spacy_cner.network.embed import Table
from spacy_cner.network.lattice import Lattice
from spacy_cner.network.linear import rounded
from spacy_cner.network.matches import Matches

# The embedders that the kernel knows, in their order. The last two may be missing.
_KINDS = {"bigrams": Table, "chars": Table, "elmo": Elmo, "matches": Matches}


def _array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()


def _elmo(elmo: Any) -> tuple:
    if elmo is None:
        with torch.random.fork_rng(devices=[]):
            elmo = Elmo({"elmo_chars": 1, "elmo_width": 2}, width=1)
    return tuple(
        (
            _array(elmo.bilm.index.keys),
            _array(model.vectors),
            tuple((x.project.packed(), rounded(x.w_c)) for x in (model.lower, model.upper)),
            _array(elmo.shares()),
            projection.packed(),
        )
        for model, projection in zip(elmo.bilm.directions, elmo.projections, strict=True)
    )


def _lattice(lattice: Any, inputs: int) -> tuple:
    usages = lattice.usages
    if usages is None:
        usages = torch.zeros(USAGES, lattice.vectors.shape[1])
    directions = tuple(
        (x.project.packed(), x.project_words.packed(), tuple(map(rounded, (x.w_c, x.w_w, x.w_l))))
        for x in lattice.directions
    )
    tables = tuple(map(_array, (lattice.vectors, lattice.labels, usages)))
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
    from spacy_cner.network.kernels.matmul import pack_rounded

    tables = (embedders["bigrams"], embedders["chars"])
    matches = embedders["matches"].table() if "matches" in embedders else torch.zeros(0, 0)
    emit = _array(torch.cat([crf.emit.weight[crf.shared] for crf in decoders]).T)
    bias = _array(torch.cat([crf.emit.bias[crf.shared] for crf in decoders]))
    weights = (
        tuple((_array(table.index.keys), _array(table.vectors)) for table in tables),
        _elmo(embedders.get("elmo")),
        _array(matches),
        _lattice(encoders[0], sum(part.outputs for part in embedders.values())),
        (pack_rounded(emit), bias[np.newaxis]),
    )
    return lambda batch: tag_scores(batch.bigrams, batch.chars, batch.lengths, batch.words, weights)
